"""What tuning is given: the frame scores of dev clips, and what was said in them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from asr_oracle.model.model import Model
from asr_oracle.model.settings import DecoderSettings

if TYPE_CHECKING:
    from asr_oracle.grammar import Grammar


class Example(NamedTuple):
    """Words outside the vocabulary are other speech: noise has none, and a sentence any."""

    scores: np.ndarray  # (steps, units + cues)
    words: Sequence[str]
    weight: float = 1.0
    slots: Mapping[str, str] | None = None  # of a command whose words are not known
    is_synthetic: bool = False


class Trial(NamedTuple):
    """A grammar, and examples within it and outside it."""

    grammar: "Grammar"
    examples: Sequence[Example]
    spots: bool = False
    # The most false alarms: a share of the other examples, or in spotting so many an hour.
    false_alarms: float | None = None
    hits: float | None = None  # the share of its matches to keep, pooled with other such trials


def changed(settings: DecoderSettings, changes: Mapping[str, Any]) -> DecoderSettings:
    return replace(settings, **changes)


def with_settings(model: Model, settings: DecoderSettings) -> Model:
    return replace(model, decoder=settings)

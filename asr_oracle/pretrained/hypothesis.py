"""What a pretrained recognizer is asked, and what it answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

SAMPLE_RATE = 16_000


@dataclass(frozen=True)
class Hypothesis:
    text: str  # as the recognizer writes it
    confidence: float  # the geometric mean of its tokens' probabilities
    log_likelihood: float = 0.0  # of the text
    phrase_scores: Sequence[float] = ()  # the log likelihood of each phrase that was offered
    no_speech: float = 0.0  # a probability, from recognizers that give one
    languages: Mapping[str, float] = field(default_factory=dict)  # the likeliest few, likewise
    is_finished: bool = True  # False if it ran on for longer than anyone could speak


@dataclass(frozen=True)
class Identity:
    """What a recognizer's answers depend on."""

    name: str
    language: str
    parameters: int
    size: int  # of its weights' files, in bytes
    digest: str  # of some of its weights


class Pretrained(Protocol):
    identity: Identity
    least_confidence: float  # below this, it is unsure
    longest: float  # seconds that it takes at once

    def recognize(
        self, clips: Sequence[np.ndarray], phrases: Sequence[str] = ()
    ) -> list[Hypothesis]:
        """One batch: float32 samples at SAMPLE_RATE, best of about the same length."""

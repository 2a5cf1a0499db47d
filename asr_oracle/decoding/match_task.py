"""The fields of an asr_task that are for a grammar: see decoders/decoder.h."""

from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from asr_oracle._native import lib
from asr_oracle.decoding.match_graph import GARBAGE_WITHIN, garbage_penalty
from asr_oracle.decoding.match_weights import weights_for
from asr_oracle.decoding.packing import whole_cost
from asr_oracle.decoding.task import Rows
from asr_oracle.decoding.word_units import HUMMED, units_of_word
from asr_oracle.grammar.pronunciations.dictionary import VOWELS
from asr_oracle.model.model import Model

if TYPE_CHECKING:
    from asr_oracle.grammar import Grammar

# In seconds.
MATCH_DELAY = 0.16  # after which a match is final, if nothing extends it
NEGATION_REACH = 1.0

# In nats.
_EXTENSION_LEAD = 10.0  # beyond the penalty of garbage, that a match needs over a longer one
_SILENCE_BONUS = 0.5  # a step
_ASIDE_FIT = 1.3  # a step
_MARGIN_BIAS, _MARGIN_WEIGHT = 0.45, 2.4
_TREE = ("branches", "branch_units", "leaf_costs")  # all that the verifier needs


def match_fields(grammar: "Grammar", model: Model, spots: bool) -> dict[str, Any]:
    settings, steps = model.decoder, Rows.of(model).steps
    whole_weights, word_weights = weights_for(model).applied(settings, spots)
    garbage = whole_cost(garbage_penalty(grammar, model))
    fields = {
        "scoring": {
            "garbage_penalty": min(max(garbage, 0), lib.ASR_MAX_BONUS // 2),
            "silence_bonus": whole_cost(_SILENCE_BONUS),
            "cue_weight": 0.0,
        },
        "commit_lead": whole_cost(GARBAGE_WITHIN + _EXTENSION_LEAD),
        "commit_steps": steps(MATCH_DELAY),
        "word_bias": _MARGIN_BIAS,
        "margin_weight": _MARGIN_WEIGHT,
        "whole_weights": whole_weights.tolist(),
        "word_weights": word_weights.tolist(),
        "aside_fit": _ASIDE_FIT,
        "negation_steps": steps(NEGATION_REACH),
        "wake_steps": steps(grammar.source.wake_timeout) if grammar.source.wake else 0,
    }
    if model.language_model:
        fields["pronunciations"] = _pronunciations(grammar, model)
        if grammar.dictation is None:
            fields["graph"] = {"language": {key: model.language_model.arrays[key] for key in _TREE}}
    return fields


def _pronunciations(grammar: "Grammar", model: Model) -> dict[str, np.ndarray]:
    """The asr_pronunciations of decoders/verifier.h."""
    firsts: list[int] = []
    cells: list[int] = []
    for word, ways in zip(grammar.words, grammar.pronunciations, strict=True):
        firsts.append(len(cells))
        for units in filter(None, units_of_word(model.lexicon, word, ways, HUMMED)):
            cells += [len(units), *units]
        cells.append(0)
    return {
        "first_ways": np.array(firsts, np.uint32),
        "ways": np.array(cells, np.uint16),
        "is_vowel": _vowels_among(model.lexicon.units),
    }


@lru_cache(maxsize=4)
def _vowels_among(units: tuple[str, ...]) -> np.ndarray:
    return np.array([unit.partition(".")[0] in VOWELS for unit in units], np.uint8)

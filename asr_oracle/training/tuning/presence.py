"""What tells a word that was said from one that the search only proposed."""

from collections import Counter
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from asr_oracle._native import ffi, lib
from asr_oracle.decoding.decoder import Heard
from asr_oracle.decoding.packing import SCALE
from asr_oracle.training.tuning.logistic import AGAINST, FOR, FREE, logistic_regression

# For each weight of decoders/decoder_words.c.
PRIOR = (3.0, -1.0, -2.0, -2.0, -3.0, 0.3, 1.0, 1.5, 1.5)
_LIMITS = (FREE, *[AGAINST] * 4, FOR, (0.0, 1.5), FOR, FREE)
_FEWEST = 20  # of true words, and of false ones
_UNSEEN_TRUE, _UNSEEN_FALSE = 5, 4  # added to a word's counts: any word may be said
_CONTEXT = [0, 3, 4, 7]  # the bias, and the weights of speech before, after and on both sides
_SHIFTS = np.array([*product((-1, 0, 1), *[np.arange(-3.5, 1.1, 0.5)] * 2, np.arange(-2, 4.1))])
_PRICE_OF_EXCESS = 6.0  # errors, for each false alarm beyond the rate
_PRICE_OF_SHIFT = 0.3  # for its square: a large one spoils confidence, and fits dev's luck


class Proposal(NamedTuple):
    heard: Heard
    was_said: bool
    weight: float
    is_timed: bool  # its clip counts towards the rate of false alarms


class Judge(NamedTuple):
    weights: tuple[float, ...]
    odds: tuple[float, ...]
    log_odds: np.ndarray  # of each proposal


def were_said(
    words: Sequence[Heard], meanings: Sequence[object], said: Sequence[object | None]
) -> list[bool]:
    """`said` has each word's meaning, or None for other speech. The likeliest proposals are true.

    Where there is no other speech, a wrong word still stands for one that was said.
    """
    left, truths = Counter(said), [False] * len(words)
    order = sorted(range(len(words)), key=lambda at: 16 * words[at].fit - words[at].cue)
    for at in order:
        truths[at] = left[meanings[words[at].word]] > 0
        left[meanings[words[at].word]] -= truths[at]
    for at in [at for at in order if not truths[at]][: 0 if None in left else left.total()]:
        truths[at] = True
    return truths


def fit_judge(proposals: Sequence[Proposal], word_count: int, false_alarms: float) -> Judge | None:
    """With at most `false_alarms` in the timed clips, unless that would lose too many words."""
    if not proposals:
        return None
    heard, *columns = zip(*proposals, strict=True)
    was_said, weights, is_timed = map(np.array, columns)
    if min(was_said.sum(), (~was_said).sum()) < _FEWEST:
        return None
    odds = _odds(heard, was_said, word_count)
    evidence = _evidence(heard, odds)

    likeliest = logistic_regression(evidence, was_said, weights, PRIOR, _LIMITS)
    # False words that sound just like true ones can be told only by their context.
    tried = np.tile(likeliest, (len(_SHIFTS), 1))
    tried[:, _CONTEXT] += _SHIFTS
    taken = (1 + np.tanh(2 * tried @ evidence.T)) / 2  # in part near the threshold, against luck
    errors = taken @ np.where(was_said, -weights, weights)
    excess = np.maximum(taken @ is_timed - false_alarms, 0)
    prices = _PRICE_OF_EXCESS * excess + _PRICE_OF_SHIFT * (_SHIFTS**2).sum(axis=1)
    best = tried[np.argmin(errors + prices)].round(2)
    return Judge(tuple(best.tolist()), odds, evidence @ best)


def _odds(heard: Sequence[Heard], was_said: np.ndarray, word_count: int) -> tuple[float, ...]:
    words = np.array([each.word for each in heard])
    amid_speech = np.array([each.speech_before + each.speech_after >= 8 for each in heard])
    true, false = (
        np.bincount(words[amid_speech & which], minlength=word_count)
        for which in (was_said, ~was_said)
    )
    return tuple(np.log((true + _UNSEEN_TRUE) / (false + _UNSEEN_FALSE)).round(1).tolist())


def _evidence(heard: Sequence[Heard], odds: Sequence[float]) -> np.ndarray:
    words = ffi.new("asr_word[]", [{"odds": round(np.clip(each, -7, 7) * SCALE)} for each in odds])
    graph, table = (
        ffi.new("asr_graph *", {"words": words}),
        np.empty((len(heard), lib.ASR_EVIDENCE), "f"),
    )
    rows = ffi.from_buffer("float[]", table)
    for at, each in enumerate(heard):
        lib.asr_word_evidence(graph, ffi.new("asr_event *", each), rows + at * lib.ASR_EVIDENCE)
    return table.astype(float)

"""How sure a score is, and whether two recognizers differ by more than chance.

A speaker's utterances succeed and fail together, so the speaker is the unit that is resampled.
"""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal

import numpy as np

from asr_oracle.evaluation.wer import Score

CONFIDENCE = 0.95
RESAMPLES = 2000
# With five speakers, even a clean sweep has p = 0.0625: the test could never find a difference.
MIN_SPEAKERS_TO_TEST = 6
_MAX_EXACT_WORK = 2e8

Measure = Literal["word", "sentence"]
Speakers = Sequence[Hashable | None] | None


@dataclass(frozen=True)
class PairedTest:
    difference: float  # a's accuracy minus b's, in points
    p_value: float  # two-sided
    interval: tuple[float, float]  # of the difference
    unit: Literal["speaker", "utterance"]  # what was taken to be independent


def accuracy_interval(
    scores: Sequence[Score], speakers: Speakers = None, measure: Measure = "word"
) -> tuple[float, float]:
    """The 95% interval of accuracy in per cent, from each utterance's score and speaker.

    A bootstrap over speakers, or over utterances if there is only one speaker. It is widened to
    Wilson's interval where that is wider, as a bootstrap of no errors would claim certainty.
    """
    groups, _ = _groups(speakers, len(scores), min_speakers=2)
    errors, totals = _tally(scores, groups, measure)
    low, high = _bootstrap(errors, totals)
    if errors.sum() <= totals.sum() > 0:
        wilson_low, wilson_high = _wilson(int(errors.sum()), int(totals.sum()))
        low, high = min(low, wilson_low), max(high, wilson_high)
    return 100 * (1 - high), 100 * (1 - low)


def paired_test(
    a: Sequence[Score], b: Sequence[Score], speakers: Speakers = None, measure: Measure = "word"
) -> PairedTest:
    """A permutation test of two recognizers' scores on the same utterances, in the same order.

    If they are equally good, each speaker's two results could as well have been swapped.
    """
    groups, unit = _groups(speakers, len(a), MIN_SPEAKERS_TO_TEST)
    errors_a, totals = _tally(a, groups, measure)
    errors_b, _ = _tally(b, groups, measure)
    gains = errors_b - errors_a
    low, high = _bootstrap(gains, totals)
    difference = 100 * int(gains.sum()) / max(int(totals.sum()), 1)
    return PairedTest(difference, _sign_flip_p_value(gains), (100 * low, 100 * high), unit)


def mcnemar(only_a: int, only_b: int) -> float:
    """The exact two-sided p-value, from the counts of cases that only a, or only b, got right."""
    cases, fewer = int(only_a + only_b), int(min(only_a, only_b))
    log_scale = math.lgamma(cases + 1) - cases * math.log(2)
    tail = math.fsum(
        math.exp(log_scale - math.lgamma(count + 1) - math.lgamma(cases - count + 1))
        for count in range(fewer + 1)
    )
    return min(1.0, 2 * tail)


def _groups(
    speakers: Speakers, utterances: int, min_speakers: int
) -> tuple[np.ndarray, Literal["speaker", "utterance"]]:
    """Each utterance's group. One whose speaker is unknown is a group of its own."""
    if speakers is not None and any(speaker is not None for speaker in speakers):
        numbers: dict[Hashable, int] = {}
        keys = (object() if speaker is None else speaker for speaker in speakers)
        groups = [numbers.setdefault(key, len(numbers)) for key in keys]
        if len(numbers) >= min_speakers:
            return np.array(groups), "speaker"
    return np.arange(utterances), "utterance"


def _tally(
    scores: Sequence[Score], groups: np.ndarray, measure: Measure
) -> tuple[np.ndarray, np.ndarray]:
    """For each group, its errors and the number of words or sentences that they are out of."""
    if measure == "word":
        counts = [(score.errors, score.reference_words) for score in scores]
    else:
        counts = [(score.wrong_utterances, score.utterances) for score in scores]
    sums = np.zeros((groups.max(initial=0) + 1, 2), np.int64)
    np.add.at(sums, groups, np.array(counts, np.int64).reshape(len(groups), 2))
    return sums[:, 0], sums[:, 1]


def _bootstrap(counts: np.ndarray, totals: np.ndarray) -> tuple[float, float]:
    """The percentile interval of sum(counts) / sum(totals), drawing groups with replacement."""
    # Equal groups are drawn together, so that a million utterances cost no more than a hundred.
    kinds, copies = np.unique(np.stack([counts, totals], axis=1), axis=0, return_counts=True)
    draws = np.random.default_rng(0).multinomial(len(counts), copies / len(counts), RESAMPLES)
    sums = draws @ kinds
    tail = (1 - CONFIDENCE) / 2
    low, high = np.quantile(sums[:, 0] / np.maximum(sums[:, 1], 1), [tail, 1 - tail])
    return float(low), float(high)


def _wilson(count: int, total: int) -> tuple[float, float]:
    z = NormalDist().inv_cdf((1 + CONFIDENCE) / 2)
    centre = count + z * z / 2
    spread = z * math.sqrt(count * (total - count) / total + z * z / 4)
    low, high = (centre - spread) / (total + z * z), (centre + spread) / (total + z * z)
    return (low if count else 0.0), (high if count < total else 1.0)


def _sign_flip_p_value(gains: np.ndarray) -> float:
    """The chance that random signs on these whole numbers give a sum as far from 0 as theirs."""
    sizes = np.abs(gains[gains != 0])
    total, observed = int(sizes.sum()), abs(int(gains.sum()))
    if observed == 0:
        return 1.0
    if len(sizes) * total > _MAX_EXACT_WORK:
        return math.erfc(observed / math.sqrt(2 * np.square(sizes, dtype=float).sum()))
    chances = np.zeros(total + 1)  # of each sum of the sizes that draw a minus sign
    chances[0] = 1.0
    for size in sizes:
        chances[size:] = chances[size:] + chances[:-size]
        chances /= 2
    return min(1.0, 2 * float(chances[: (total - observed) // 2 + 1].sum()))

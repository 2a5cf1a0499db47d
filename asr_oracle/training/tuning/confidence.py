"""The confidence of decoding without a grammar, fitted to which numbers are right."""

from collections.abc import Iterator, Sequence

import numpy as np

from asr_oracle._native import lib
from asr_oracle.decoding.decoder import WORD, Heard
from asr_oracle.decoding.packing import SCALE
from asr_oracle.model.settings import DecoderSettings
from asr_oracle.training.tuning.dev import Dev
from asr_oracle.training.tuning.examples import changed

# How far the data may easily move each coefficient from its default, and its limits.
_COEFFICIENTS = {
    "word_bias": (1.5, -8.0, 8.0),
    "margin_weight": (1.5, 0.3, 12.0),
    "fit_weight": (0.7, 0.0, 5.0),
    "gap_bias": (1.5, -8.0, 12.0),
    "language_bias": (1.5, -8.0, 8.0),
}


def calibrate_confidence(dev: Dev, settings: DecoderSettings) -> DecoderSettings:
    """The defaults are its prior, so few examples change little."""
    from scipy.optimize import minimize

    rows, phrases, weights, is_right = [], [], [], list[bool]()
    lenient = changed(settings, {"least_word_confidence": 0.0})  # to see the doubtful words too
    for events, was_said, weight in dev.phrases(lenient):
        rows += (own := list(_evidence(events)))
        phrases += [len(is_right)] * len(own)
        is_right.append(was_said)
        weights.append(weight)
    if not rows:
        return settings
    evidence, counted = np.array(rows), np.unique(phrases)
    were_said, shares = np.take(is_right, counted), np.take(weights, counted)
    spread, lowest, highest = np.array(list(_COEFFICIENTS.values())).T
    default = np.array([getattr(DecoderSettings, name) for name in _COEFFICIENTS])

    def log_beliefs(coefficients: np.ndarray) -> np.ndarray:
        return np.bincount(phrases, -np.logaddexp(0, -evidence @ coefficients))[counted]

    def negative_log_likelihood(coefficients: np.ndarray) -> float:
        right = log_beliefs(coefficients)
        wrong = np.log(1e-4 - np.expm1(right))  # the floor forgives a wrong transcript on dev
        prior = np.sum(((coefficients - default) / spread) ** 2) / 2
        return prior - np.where(were_said, right, wrong) @ shares

    best = minimize(
        negative_log_likelihood, default, bounds=list(zip(lowest, highest, strict=True))
    ).x
    fitted = {name: round(float(each), 2) for name, each in zip(_COEFFICIENTS, best, strict=True)}
    return changed(settings, fitted)


def _evidence(events: Sequence[Heard]) -> Iterator[tuple[float, ...]]:
    """What multiplies each coefficient, for each factor of the confidence that the C computes."""
    for event in events:
        if event.kind == WORD:
            yield 1, np.log1p(event.margin / 10), -event.fit, 0, event.doubts
        if event.gap_margin * SCALE < lib.ASR_SURE:
            yield 0, np.log1p(event.gap_margin / 10), 0, 1, 0

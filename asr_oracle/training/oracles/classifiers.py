"""Oracles that are not networks: Gaussian mixtures and a forest, fitted to labelled frames.

They live in memory alone. scikit-learn stores a model by pickling it, and fitting again with the
same seed gives the same oracle.
"""

import warnings
from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import softmax
from scipy.stats import norm
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from asr_oracle.features import FEATURES, HOP_MS, SAMPLE_RATE
from asr_oracle.model.lexicon import Lexicon
from asr_oracle.training.oracles.protocol import ClipOracle
from asr_oracle.training.read.clips import Clip

_GAUSSIANS, _FRAMES_PER_GAUSSIAN = 8, 40
_VARIANCE_FLOOR = 0.05  # of the variance of all frames
_TREES, _MOST_LEAVES = 50, 2000  # each node of each tree stores a count for every unit
_FOREST_FLOOR = 1e-4  # for a unit that no tree votes for, so that a decoder may still pass it

Classify = Callable[[np.ndarray], np.ndarray]  # (frames, inputs) -> (frames, units) probabilities


class ClassifierOracle(ClipOracle):
    """`kind` is "mixture", as in a GMM-HMM, or "forest", of extremely randomized trees."""

    sample_rate, hop_ms = SAMPLE_RATE, float(HOP_MS)

    def __init__(self, kind: str, clips: Sequence[Clip], lexicon: Lexicon, seed: int = 0) -> None:
        self.name, self.lexicon, self.units = kind, lexicon, lexicon.units
        fit = _mixtures if kind == "mixture" else _forest
        self._offsets = [0] if kind == "mixture" else [-6, -3, 0, 3, 6]
        rows = np.concatenate([self._rows(clip) for clip in clips])
        classes = np.concatenate([np.asarray(clip.labels) for clip in clips])
        counts = np.bincount(classes, minlength=len(self.units)) + 1
        self.log_priors = np.log(counts / counts.sum()).astype(np.float32)
        self._classify = fit(rows, classes, self.log_priors, seed)

    def outputs(self, clips: Sequence[Clip]) -> list[np.ndarray]:
        rows = np.concatenate([self._rows(clip) for clip in clips])
        outputs = self._classify(rows) if len(rows) else np.empty((0, len(self.units)))
        return np.split(outputs, np.cumsum([clip.frames for clip in clips])[:-1])

    def _rows(self, clip: Clip) -> np.ndarray:
        at = np.add.outer(np.arange(clip.frames), self._offsets)
        return clip.features.take(at, axis=0, mode="clip").reshape(-1, at.shape[1] * FEATURES)


def _mixtures(rows: np.ndarray, classes: np.ndarray, log_priors: np.ndarray, seed: int) -> Classify:
    centre, spread = rows.mean(0), np.maximum(rows.std(0), 1e-3)
    mixtures = {}
    for unit in np.flatnonzero(np.bincount(classes) > 1):
        own = ((rows[classes == unit] - centre) / spread).astype(np.float64)
        count = int(np.clip(len(own) // _FRAMES_PER_GAUSSIAN, 1, _GAUSSIANS))
        mixtures[unit] = GaussianMixture(
            count, covariance_type="diag", reg_covar=_VARIANCE_FLOOR, random_state=seed
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            mixtures[unit].fit(own)  # it warns of digital silence, whose frames are all alike

    def classify(frames: np.ndarray) -> np.ndarray:
        frames = (frames - centre) / spread
        unheard = norm.logpdf(frames).sum(1)  # a unit with no frames has the Gaussian of all
        densities = unheard[:, None].repeat(len(log_priors), 1)
        for unit, mixture in mixtures.items():
            densities[:, unit] = mixture.score_samples(frames)
        return softmax(densities + log_priors, axis=1)

    return classify


def _forest(rows: np.ndarray, classes: np.ndarray, log_priors: np.ndarray, seed: int) -> Classify:
    forest = ExtraTreesClassifier(
        _TREES, min_samples_leaf=2, max_leaf_nodes=_MOST_LEAVES, random_state=seed
    ).fit(rows, classes)

    def classify(frames: np.ndarray) -> np.ndarray:
        votes = np.full((len(frames), len(log_priors)), _FOREST_FLOOR)
        votes[:, forest.classes_] += forest.predict_proba(frames)
        return votes / votes.sum(1, keepdims=True)

    return classify

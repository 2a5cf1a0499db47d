"""A pool sampled from a distribution that was fitted to the little speech there is.

The samples are audio and not features, so that any oracle can label them, whatever its frontend.
The distribution is an autoregressive hidden Markov model of spectral envelopes: a state is a
cluster of frames, and within a state each frame is Gaussian around a linear function of the last
two. A vocoder then gives the envelopes a voice. It sounds like babble; nobody says anything.
"""

import math
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.signal import istft, stft
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from asr_oracle.errors import AsrOracleError
from asr_oracle.features import HOP_SAMPLES, SAMPLE_RATE

CLIP_SECONDS = 3
MAX_FITTED_FRAMES = 60_000  # ten minutes; a pool with more than that has no need of samples

_BANDS = 24
_MEMORY = 2  # frames
_MAX_STATES = 128
_FRAMES_PER_STATE = 150
_RIDGE = 20.0
_POWER_FLOOR = 1e-13
_PITCH_HZ = (85, 260)
_BREATH = 0.4  # noise beside the pulses, by amplitude
_TRANSFORM = {"nperseg": 2 * HOP_SAMPLES, "noverlap": HOP_SAMPLES, "nfft": 256}
_CLIPS_AT_ONCE = 32


@dataclass(frozen=True, eq=False)
class SpeechDistribution:
    """Envelopes are (frames, bands) of log power. A history is the last two, and a 1."""

    starts: np.ndarray  # (clips, history): how the real clips began
    start_states: np.ndarray  # (clips,)
    transitions: np.ndarray  # (states, states): each row's probabilities, summed up
    predictors: np.ndarray  # (states, history, bands)
    spreads: np.ndarray  # (states, bands, bands): square roots of the covariances
    lowest: np.ndarray  # (bands,)
    highest: np.ndarray

    def sample(self, clips: int, frames: int, random: np.random.Generator) -> np.ndarray:
        """(clips, frames, bands)"""
        chosen = random.integers(len(self.starts), size=clips)
        history, states = self.starts[chosen], self.start_states[chosen]
        envelopes = np.empty((clips, frames, _BANDS))
        for frame in range(frames):
            expected = np.einsum("ch,chb->cb", history, self.predictors[states])
            chance = np.einsum(
                "ca,cab->cb", random.normal(size=expected.shape), self.spreads[states]
            )
            envelopes[:, frame] = (expected + chance).clip(self.lowest, self.highest)
            history = np.hstack([history[:, _BANDS:-1], envelopes[:, frame], history[:, -1:]])
            states = (self.transitions[states, :-1] < random.random((clips, 1))).sum(1)
        return envelopes


def sample_pool(clips: Iterable[np.ndarray], seconds: float, seed: int = 0) -> Iterator[np.ndarray]:
    """New 8 kHz clips, at least `seconds` in all, that are distributed like the given ones."""
    if seconds <= 0:
        return
    distribution = fit_distribution(clips, seed)
    random = np.random.default_rng(seed)
    wanted = math.ceil(seconds / CLIP_SECONDS)
    frames = CLIP_SECONDS * SAMPLE_RATE // HOP_SAMPLES + 1
    for done in range(0, wanted, _CLIPS_AT_ONCE):
        for envelopes in distribution.sample(min(_CLIPS_AT_ONCE, wanted - done), frames, random):
            yield _vocode(envelopes, random)


def fit_distribution(clips: Iterable[np.ndarray], seed: int = 0) -> SpeechDistribution:
    windows = [
        np.lib.stride_tricks.sliding_window_view(envelopes, (_MEMORY + 1, _BANDS))[:, 0]
        for envelopes in _chosen_envelopes(clips, np.random.default_rng(seed))
    ]
    if sum(map(len, windows)) < _FRAMES_PER_STATE:
        raise AsrOracleError("a distribution needs at least two seconds of audio to be fitted to")
    runs = np.concatenate(windows)
    present = runs[:, -1]
    histories = np.hstack([runs[:, :-1].reshape(len(runs), -1), np.ones((len(runs), 1))])
    count = min(len(runs) // _FRAMES_PER_STATE, _MAX_STATES)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        clusters = KMeans(count, max_iter=20, random_state=seed)
        found = clusters.fit_predict(np.hstack([present, present - runs[:, 0]]))
    names, states = np.unique(found, return_inverse=True)  # equal frames can leave a cluster empty

    # Each clip's end leads to the next one's start, so no state is a dead end.
    transitions = np.zeros((len(names), len(names)))
    np.add.at(transitions, (states, np.roll(states, -1)), 1)
    fits = [_regress(histories[states == at], present[states == at]) for at in range(len(names))]
    firsts = np.cumsum([0, *map(len, windows[:-1])])
    return SpeechDistribution(
        starts=histories[firsts],
        start_states=states[firsts],
        transitions=transitions.cumsum(1) / transitions.sum(1, keepdims=True),
        predictors=np.stack([predictor for predictor, _ in fits]),
        spreads=np.stack([spread for _, spread in fits]),
        lowest=present.min(0),
        highest=present.max(0),
    )


def _chosen_envelopes(clips: Iterable[np.ndarray], random: np.random.Generator) -> list[np.ndarray]:
    """The envelopes of clips chosen at random, so that the first speakers do not prevail."""
    envelopes = [
        _envelopes(stft(clip, **_TRANSFORM)[2]).astype(np.float32)
        for clip in clips
        if len(clip) >= (_MEMORY + 1) * HOP_SAMPLES
    ]
    chosen, room = [], MAX_FITTED_FRAMES
    for at in random.permutation(len(envelopes)):
        if room > _MEMORY:
            chosen.append(envelopes[at][:room].astype(np.float64))
            room -= len(chosen[-1])
    return chosen


def _regress(histories: np.ndarray, present: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One state's ridge regression, and the square root of its residuals' covariance."""
    penalty = np.diag([*[_RIDGE] * (histories.shape[1] - 1), 0])
    predictor = np.linalg.solve(histories.T @ histories + penalty, histories.T @ present)
    residuals = present - histories @ predictor
    covariance = residuals.T @ residuals / len(residuals) + 1e-6 * np.eye(_BANDS)
    return predictor, np.linalg.cholesky(covariance).T


def _band_shapes() -> np.ndarray:
    """(bands, bins): triangles that are evenly spaced in mels and add up to 1 at every bin."""
    mels = np.log1p(np.fft.rfftfreq(_TRANSFORM["nfft"], 1 / SAMPLE_RATE) / 700)
    centres = np.linspace(0, mels[-1], _BANDS)
    return np.stack([np.interp(mels, centres, peak) for peak in np.eye(_BANDS)])


_BAND_SHAPES = _band_shapes()


def _envelopes(spectra: np.ndarray) -> np.ndarray:
    return np.log(_BAND_SHAPES @ np.abs(spectra) ** 2 + _POWER_FLOOR).T


def _vocode(envelopes: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Breathy pulses at a drifting pitch, filtered until they have these envelopes."""
    length = (len(envelopes) - 1) * HOP_SAMPLES
    middle, (first, last) = random.uniform(*_PITCH_HZ), random.uniform(0.85, 1.15, 2)
    pitch = middle * np.geomspace(first, last, length)
    pulses = np.diff(np.floor(np.cumsum(pitch / SAMPLE_RATE)), prepend=0)
    samples = pulses / pulses.std() + _BREATH * random.normal(size=length)
    for _ in range(3):  # frames and bands overlap, so one correction falls short
        spectra = stft(samples, **_TRANSFORM)[2]
        gains = np.exp(0.5 * (envelopes - _envelopes(spectra)) @ _BAND_SHAPES)
        samples = istft(spectra * gains.T, **_TRANSFORM)[1][:length]
    return samples.clip(-1, 1).astype(np.float32)

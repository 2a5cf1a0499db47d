"""The frontend in two halves, in torch, so that a voice and its surroundings can change between.

tests/training holds the halves together to the C frontend.
"""

import math

import numpy as np
import torch
from torch import Tensor

from asr_oracle.acoustic.frontend_tables import band_edges_hz, cosine_transform
from asr_oracle.features import FRAME_SAMPLES, HOP_SAMPLES, SAMPLE_RATE

BINS = FRAME_SAMPLES // 2
BIN_HZ = np.arange(BINS) * (SAMPLE_RATE / FRAME_SAMPLES)
SILENT = -30.0  # the logarithm of no power at all
_PREEMPHASIS = 0.97
_LEVEL_DECAY = math.log(10) / 100  # a frame
_LEVEL_MINIMUM, _BAND_FLOOR = 1e-6, 1e-6
_SCENES_APART = 100  # more than any two logarithms of a level differ


def emphasis(hz: np.ndarray) -> np.ndarray:
    """What pre-emphasis does to the power."""
    return np.abs(1 - _PREEMPHASIS * np.exp(2j * np.pi * hz / SAMPLE_RATE)) ** 2


def mel_filters() -> np.ndarray:
    """(bins, bands)"""
    edges = band_edges_hz()
    return np.stack([np.interp(BIN_HZ, edges, peak) for peak in np.eye(len(edges))[1:-1]], 1)


def log_spectra(samples: np.ndarray, frames: int) -> Tensor:
    """(frames, bins) of log power, in half precision. The clip is cut or padded to fit."""
    signal = torch.zeros((frames - 1) * HOP_SAMPLES + FRAME_SAMPLES + 1)
    kept = torch.tensor(samples[: len(signal) - 1])
    signal[1 : len(kept) + 1] = kept
    windows = (signal[1:] - _PREEMPHASIS * signal[:-1]).unfold(0, FRAME_SAMPLES, HOP_SAMPLES)
    spectra = torch.fft.rfft(windows * torch.hann_window(FRAME_SAMPLES))[:, :BINS]
    return (spectra.real.square() + spectra.imag.square()).log_().clamp_(min=SILENT).half()


class BandsToFeatures(torch.nn.Module):
    """Rows of scenes, each of which gets the features that it would have as a clip of its own."""

    transform: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("transform", torch.tensor(cosine_transform(), dtype=torch.float32))

    def forward(self, bands: Tensor, is_before: Tensor, is_after: Tensor) -> Tensor:
        """(rows, frames, bands) of power -> (rows, frames, 26).

        Two frames or more stand before and after each scene. They repeat its first and its last,
        as they do for a network that reads beyond a clip.
        """
        is_padding = is_before | is_after
        times = torch.arange(bands.shape[1], device=bands.device)
        latest = times.where(~is_padding, 0).cummax(1).values
        coming = times.where(~is_padding, len(times) - 1).flip(1).cummin(1).values.flip(1)
        nearest = coming.where(is_before, latest)[..., None]

        energy = bands.sum(-1).masked_fill(is_padding, 0).clamp(min=_LEVEL_MINIMUM).log()
        scene = (is_before & ~is_before.roll(1, 1)).cumsum(1)
        slope = _LEVEL_DECAY * times + _SCENES_APART * scene
        level = ((energy + slope).cummax(1).values - slope)[..., None]
        cepstra = (bands + _BAND_FLOOR * level.exp()).log() @ self.transform
        cepstra = cepstra.take_along_dim(nearest, 1)
        near, far = (cepstra.roll(-reach, 1) - cepstra.roll(reach, 1) for reach in (1, 2))
        features = torch.cat([cepstra, 0.1 * near + 0.2 * far], -1)
        features[..., :1] -= math.sqrt(bands.shape[-1]) * level
        return features.take_along_dim(nearest, 1)

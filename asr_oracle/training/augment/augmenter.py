"""Rows of a script, each at its own pace, with another vocal tract, room, noise and line.

It works on power spectra, a batch at a time, so it keeps up with a GPU.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from asr_oracle.features import HOP_SAMPLES, SAMPLE_RATE
from asr_oracle.training.augment.feature_cache import AFTER, PAUSE, STEP, FeatureCache
from asr_oracle.training.augment.sampler import Script
from asr_oracle.training.augment.spectra import (
    BIN_HZ,
    BINS,
    BandsToFeatures,
    emphasis,
    log_spectra,
    mel_filters,
)
from asr_oracle.training.config import Surroundings
from asr_oracle.training.fit.losses import rows_of

_DB = math.log(10) / 10  # a decibel, as the logarithm of a power
_ECHO_FRAMES = 40
_PHASE_SPREAD = 0.3  # of the cosine between speech and noise, averaged over a band


class Augmenter:
    def __init__(
        self, noises: Sequence[np.ndarray], settings: Surroundings, device: Any = "cpu"
    ) -> None:
        filters, band_hz = mel_filters(), BIN_HZ @ mel_filters() / mel_filters().sum(0)
        self._settings, self.frontend = settings, BandsToFeatures().to(device)
        self.filters, self.band_hz, self.weights = (
            torch.tensor(each, dtype=torch.float32, device=device)
            for each in (filters, band_hz, 1 / emphasis(band_hz))
        )

        def bands_of(samples: np.ndarray) -> Tensor:
            spectra = log_spectra(samples / (samples.std() + 1e-9), len(samples) // HOP_SAMPLES - 1)
            return spectra.to(device).float().exp() @ self.filters

        self.white = bands_of(np.random.default_rng(0).standard_normal(60 * SAMPLE_RATE, "f4"))
        self.noises = torch.cat([bands_of(each) for each in noises] or [self.white])

    def __call__(
        self, cache: FeatureCache, script: Script, starts: np.ndarray, length: int
    ) -> tuple[Tensor, Tensor]:
        """Rows of features from these places in the script, and each one's frame in the cache."""
        rows, settings = len(starts), self._settings
        pace = self._spread(rows, 1, 0.12) + self._wander(rows, length, 12, 0.2 * settings.accent)
        at = (starts[:, None] + (pace.exp().cumsum(1) - 0.5).long().cpu().numpy()) % len(
            script.frames
        )
        frames, gains = (torch.from_numpy(each[at]).to(pace.device) for each in script[:2])
        takes = (self._share(rows) < settings.telephone).long()
        spectra = rows_of(cache.spectra.flatten(0, 1), 2 * frames + takes)
        is_before, is_scene = frames < STEP * AFTER, frames >= STEP * PAUSE
        bands = self._with_another_vocal_tract(spectra.float().exp_())
        bands = self._in_a_room(bands * gains.float().exp()[..., None])
        bands = self._on_a_line(self._in_noise(bands, rows_of(cache.is_speech, frames // STEP)))
        return self.frontend(bands, is_before, ~is_before & ~is_scene), frames

    def _share(self, rows: int, low: float = 0, high: float = 1) -> Tensor:
        return self.band_hz.new_empty(rows, 1).uniform_(low, high)

    def _spread(self, rows: int, columns: int, deviation: float) -> Tensor:
        return deviation * self.band_hz.new_empty(rows, columns).normal_()

    def _wander(self, rows: int, length: int, period: int, deviation: float) -> Tensor:
        """Random lines, with a corner every `period` points."""
        corners = self._spread(rows, length // period + 2, deviation)[None]
        return functional.interpolate(corners, length, mode="linear", align_corners=True)[0]

    def _with_another_vocal_tract(self, power: Tensor) -> Tensor:
        """Bins to bands, with vocal tract length perturbation (Jaitly and Hinton, 2013)."""
        (rows, length, _), accent = power.shape, self._settings.accent
        is_child = self._share(rows) < self._settings.child
        shift = self._spread(rows, 1, 0.06) + is_child * self._share(rows, 0.05, 0.2)
        shift = shift + self._wander(rows, BINS, 14, 0.035 * accent)
        bins = torch.arange(BINS, device=power.device)
        heard_from = (bins * (-shift).exp()).clamp(max=BINS - 3)
        moves = (1 - (heard_from[:, None] - bins[:, None]).abs()).relu()
        bands = power @ (moves @ self.filters)
        corners = power.new_empty(1, rows, length // 14 + 2, 5).normal_()
        drift = functional.interpolate(corners, bands.shape[1:], mode="bilinear")[0]
        return bands * (2 * _DB * accent * drift).exp()

    def _in_a_room(self, bands: Tensor) -> Tensor:
        """The direct sound, then echoes that die away by 60 dB in 0.1 to 0.7 s."""
        if not (rows := int((self._share(len(bands)) < self._settings.room).sum())):
            return bands
        lags = torch.arange(_ECHO_FRAMES, 0, -1, device=bands.device)
        decay = (-60 * _DB * lags / self._share(rows, 10, 70)).softmax(1)
        decay *= (-_DB * self._share(rows, -3, 14)).exp()
        earlier = functional.pad(bands[:rows, :-1].permute(2, 0, 1), (_ECHO_FRAMES, 0))
        echoes = functional.conv1d(earlier, decay[:, None], groups=rows).permute(1, 2, 0).relu()
        echoes = echoes * (0.5 * torch.randn(echoes.shape, device=bands.device)).exp()
        return torch.cat([_together(bands[:rows], echoes), bands[rows:]])

    def _in_noise(self, bands: Tensor, is_speech: Tensor) -> Tensor:
        """Loud or faint, recorded or steady, and mostly coloured; and perhaps a talker nearby."""
        (rows, length, count), settings = bands.shape, self._settings
        times = torch.arange(length, device=bands.device)

        def from_somewhere_in(table: Tensor) -> Tensor:
            return functional.embedding(
                ((self._share(rows) * len(table)).long() + times) % len(table), table
            )

        is_loud = self._share(rows) < settings.noise
        is_recorded = is_loud & (self._share(rows) < 0.6)
        noise = from_somewhere_in(self.white) * (1 - is_recorded * 0.98)[..., None]
        noise += from_somewhere_in(self.noises) * is_recorded[..., None]
        slope = self._share(rows, -2.5, 0.5) * ~is_recorded * self.band_hz.log()
        colour = (slope + self._wander(rows, count, 4, 4 * _DB)) * (self._share(rows) < 0.75)
        noise = noise * colour.softmax(1)[:, None]
        snr_db = self._share(rows, settings.lowest_snr_db, 28)
        snr_db = snr_db.where(is_loud, self._share(rows, 28, 75))
        speech = ((bands @ self.weights) * is_speech).sum(1, True) / (is_speech.sum(1, True) + 1)
        ratio = (-_DB * snr_db).exp() * speech / ((noise @ self.weights).mean(1, True) + 1e-9)
        nearby = (self._share(rows) < settings.other_voice) * (
            -_DB * self._share(rows, 14, 26)
        ).exp()
        voice = bands.roll(1, 0) * (nearby * is_speech.roll(1, 0))[..., None]
        return _together(bands, noise * ratio[..., None] + voice)

    def _on_a_line(self, bands: Tensor) -> Tensor:
        """A microphone's response, perhaps a narrow band, a gain, and lost packets."""
        (rows, length, count), settings = bands.shape, self._settings
        tilt = self._spread(rows, 1, 4) * torch.linspace(-1, 1, count, device=bands.device)
        response = self._wander(rows, count, 4, 3.5) + tilt + self._spread(rows, count, 1)
        low_cut = (1 - self.band_hz / self._share(rows, 200, 500)).relu() * 40
        high_cut = (self.band_hz / self._share(rows, 2600, 3600) - 1).relu() * 80
        is_narrow = self._share(rows) < settings.telephone / 3
        decibels = response * (self._share(rows) < 0.7) - (low_cut + high_cut) * is_narrow
        bands = bands * (_DB * (decibels + self._share(rows, -35, 5))).exp()[:, None]
        rate = (self._share(rows) < settings.packet_loss) * self._share(rows, 0.01, 0.08)
        is_lost = (bands.new_empty(rows, length).uniform_() < rate / 2)[..., None]
        # Of the frames that a packet touches, one is silent, and the next has the click at its end.
        clicks = (bands + 0.02 * bands.mean(2, True)) / 2
        return clicks.where(is_lost.roll(1, 1) | is_lost.roll(-1, 1), bands) * ~is_lost


def _together(one: Tensor, other: Tensor) -> Tensor:
    """Two powers add up to more or less than their sum, as their phases meet."""
    cosine = (_PHASE_SPREAD * torch.randn(one.shape, device=one.device)).clamp_(-0.9, 0.9)
    return one + other + 2 * cosine * one.sqrt() * other.sqrt()

"""A small formant synthesizer that says the English digits in invented voices.

Pulses and noise are shaped, frame by frame, by resonances that glide from one sound to the next.
It is no more lifelike than the demo needs.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

SAMPLE_RATE = 8000
_HOP = 40
_WINDOW = 128
_FFT = 256
_BANDWIDTHS_HZ = np.array([80, 110, 170, 250])
_FOURTH_FORMANT_HZ = 3500


class _Sound(NamedTuple):
    ms: float
    f1: float
    f2: float
    f3: float
    voicing: float
    hiss: float = 0.0
    hiss_hz: float = 2500


_SOUNDS = {
    "iy": _Sound(170, 280, 2250, 2950, 1.0),
    "ih": _Sound(100, 400, 1950, 2550, 1.0),
    "eh": _Sound(110, 540, 1800, 2480, 1.0),
    "ah": _Sound(110, 640, 1200, 2400, 1.0),
    "aa": _Sound(140, 730, 1150, 2450, 1.0),
    "ao": _Sound(140, 560, 850, 2400, 1.0),
    "uh": _Sound(100, 420, 900, 2300, 0.8),
    "uw": _Sound(190, 310, 1050, 2250, 0.9),
    "w": _Sound(70, 300, 650, 2200, 0.5),
    "r": _Sound(80, 380, 1100, 1500, 0.7),
    "n": _Sound(80, 240, 1500, 2600, 0.3),
    "v": _Sound(60, 260, 1100, 2200, 0.2, 0.03, 2000),
    "z": _Sound(80, 260, 1550, 2600, 0.2, 0.12, 3700),
    "s": _Sound(110, 320, 1550, 2600, 0.0, 0.2, 3700),
    "f": _Sound(100, 340, 1100, 2200, 0.0, 0.05, 2000),
    "th": _Sound(90, 320, 1400, 2550, 0.0, 0.04, 2900),
    "stop": _Sound(55, 300, 1700, 2600, 0.0),
    "t": _Sound(45, 350, 1700, 2600, 0.0, 0.25, 3200),
    "k": _Sound(35, 320, 2000, 2500, 0.0, 0.2, 1900),
}
_PAUSE = _Sound(0, 500, 1500, 2500, 0.0)
_SPELLINGS = {
    "zero": "z iy r ao uh",
    "oh": "ao uh",
    "one": "w ah n",
    "two": "stop t uw",
    "three": "th r iy",
    "four": "f ao r",
    "five": "f aa ih v",
    "six": "s ih stop k s",
    "seven": "s eh v ah n",
    "eight": "eh ih stop t",
    "nine": "n aa ih n",
}
VOCABULARY = tuple(_SPELLINGS)


@dataclass(frozen=True)
class Voice:
    pitch_hz: float
    formant_scale: float  # above 1 for a shorter vocal tract
    slowness: float
    brightness: float  # the exponent of the spectrum's tilt
    snr_db: float
    accent: dict[str, np.ndarray]  # sound -> a factor for each of its three formants

    @classmethod
    def invent(cls, rng: np.random.Generator) -> Self:
        smallness = rng.uniform()
        return cls(
            pitch_hz=(95 + 150 * smallness) * rng.uniform(0.85, 1.15),
            formant_scale=0.9 + 0.32 * smallness,
            slowness=rng.uniform(0.75, 1.2),
            brightness=rng.uniform(-0.4, 0.4),
            snr_db=rng.uniform(8, 30),
            accent={name: rng.lognormal(0, 0.07, 3) for name in _SOUNDS},
        )


def say(words: Sequence[str], voice: Voice, rng: np.random.Generator) -> np.ndarray:
    """Digit words -> (samples,) at 8 kHz, with a pause at either end."""
    tracks = _glide(_targets(words, voice, rng))
    formants, voicing, hiss, hiss_hz = tracks[:, :3], tracks[:, 3:4], tracks[:, 4:5], tracks[:, 5:]
    hz = np.fft.rfftfreq(_FFT, 1 / SAMPLE_RATE)
    tilt = (1 + hz / 500) ** voice.brightness
    samples = _filter(_pulses(len(tracks), voice, rng), voicing * _tract(formants, hz) * tilt)
    noise = rng.standard_normal(len(tracks) * _HOP + _WINDOW)
    samples += _filter(noise, 4 * hiss * tilt / (1 + ((hz - hiss_hz) / 600) ** 2))
    samples += rng.standard_normal(len(samples)) * samples.std() * 10 ** (-voice.snr_db / 20)
    return (samples * rng.uniform(0.2, 0.8) / np.abs(samples).max()).astype(np.float32)


def _targets(words: Sequence[str], voice: Voice, rng: np.random.Generator) -> np.ndarray:
    """(frames, 6): what each sound aims at, held for as long as it lasts."""
    sounds = [_PAUSE._replace(ms=rng.uniform(100, 250))]
    for word in words:
        pace = voice.slowness * rng.lognormal(0, 0.12)
        for name in _SPELLINGS[word].split():
            sound = _SOUNDS[name]
            factors = voice.formant_scale * voice.accent[name] * rng.lognormal(0, 0.03, 3)
            f1, f2, f3 = factors * sound[1:4]
            sounds.append(sound._replace(ms=sound.ms * pace, f1=f1, f2=f2, f3=f3))
        sounds.append(_PAUSE._replace(ms=rng.uniform(20, 120)))
    sounds.append(_PAUSE._replace(ms=rng.uniform(80, 200)))
    table = np.array(sounds)
    frames = np.ceil(table[:, 0] * SAMPLE_RATE / 1000 / _HOP).astype(int)
    return np.repeat(table[:, 1:], frames, axis=0)


def _glide(targets: np.ndarray) -> np.ndarray:
    """The tongue moves slowly; voicing and hiss switch fast."""
    columns = []
    for column, reach in zip(targets.T, (8, 8, 8, 3, 1, 1), strict=True):
        kernel = np.hanning(2 * reach + 3)[1:-1]
        columns.append(np.convolve(np.pad(column, reach, "edge"), kernel / kernel.sum(), "valid"))
    return np.stack(columns, axis=1)


def _pulses(frames: int, voice: Voice, rng: np.random.Generator) -> np.ndarray:
    time = np.arange(frames * _HOP + _WINDOW) / SAMPLE_RATE
    melody = 1.08 - 0.2 * time / time[-1] + 0.05 * np.sin(rng.uniform(6, 16) * time)
    cycles = np.floor(np.cumsum(voice.pitch_hz * melody) / SAMPLE_RATE)
    pulses = np.diff(cycles, prepend=0) * np.sqrt(SAMPLE_RATE / voice.pitch_hz)
    return pulses - pulses.mean() + 0.05 * rng.standard_normal(len(time))


def _tract(formants: np.ndarray, hz: np.ndarray) -> np.ndarray:
    """(frames, bins): four resonators in a row, with unit power in every frame."""
    centres = np.column_stack([formants, np.full(len(formants), _FOURTH_FORMANT_HZ)])[:, :, None]
    gains = centres**2 / np.hypot(centres**2 - hz**2, _BANDWIDTHS_HZ[:, None] * hz)
    response = gains.prod(axis=1) / (1 + hz / 600)
    return response / np.sqrt(np.mean(response**2, axis=1, keepdims=True))


def _filter(source: np.ndarray, responses: np.ndarray) -> np.ndarray:
    """Overlap-add, with a (frames, bins) magnitude response that changes every frame."""
    starts = _HOP * np.arange(len(responses))[:, None]
    frames = source[starts + np.arange(_WINDOW)] * np.hanning(_WINDOW)
    margin = (_FFT - _WINDOW) // 2
    shaped = np.fft.irfft(np.fft.rfft(np.pad(frames, ((0, 0), (margin, margin)))) * responses)
    return np.bincount((starts + np.arange(_FFT)).ravel(), shaped.ravel())

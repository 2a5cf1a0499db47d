"""Sounds that are not speech and that noise corpora lack: music, tones, clatter and a crowd."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np

from asr_oracle.audio import resample
from asr_oracle.features import SAMPLE_RATE
from asr_oracle.training.augment.sampler import TONES

_LENGTH = 4 * SAMPLE_RATE
_KEYPAD_HZ = ((697, 770, 852, 941), (1209, 1336, 1477))


def _part(random: np.random.Generator) -> np.ndarray:
    """One instrument's tune. Without harmonics it is a drum."""
    beat, lowest = round(random.uniform(0.1, 0.5) * SAMPLE_RATE), 60 * 2 ** random.uniform(0, 3.5)
    timbre = random.random(random.integers(0, 20)) ** 2
    timbre /= np.arange(1, len(timbre) + 1) ** random.uniform(0, 1.5)
    attack, decay, vibrato = random.uniform([0.002, 0, 0], [0.08, 12, 0.02])
    notes: list[np.ndarray] = []
    while sum(map(len, notes)) < _LENGTH:
        times = np.arange(beat * random.integers(1, 4)) / SAMPLE_RATE
        hz = lowest * 2 ** (random.integers(13) / 12)
        phase = 2 * np.pi * hz * (times + vibrato * np.sin(35 * times) / 35)
        note = random.standard_normal(len(times)) * np.exp(-20 * times) * (len(timbre) == 0)
        for harmonic, gain in enumerate(timbre[: int(SAMPLE_RATE / 2 / hz)], 1):
            note += gain * np.sin(harmonic * phase)
        envelope = np.minimum(1, np.minimum(times, times[::-1]) / attack) * np.exp(-decay * times)
        notes.append(note * envelope * (random.random() < 0.85))
    return np.concatenate(notes)[:_LENGTH]


def _music(random: np.random.Generator) -> np.ndarray:
    return np.sum([_part(random) for _ in range(random.integers(1, 5))], axis=0)


def _beeps(random: np.random.Generator) -> np.ndarray:
    times, beeps = np.arange(round(random.uniform(0.08, 0.8) * SAMPLE_RATE)) / SAMPLE_RATE, []
    for _ in range(_LENGTH // len(times) // 2 + 1):
        keypad = [random.choice(choices) for choices in _KEYPAD_HZ]
        tones = (
            keypad if random.random() < 0.5 else random.uniform(200, 2500, random.integers(1, 3))
        )
        beeps += [np.sin(2 * np.pi * np.outer(tones, times)).sum(0), np.zeros(len(times))]
    return np.concatenate(beeps)


def _clatter(random: np.random.Generator) -> np.ndarray:
    """Things that knock and ring, over a faint hiss."""
    sound, times = 0.01 * random.standard_normal(_LENGTH), np.arange(4000) / SAMPLE_RATE
    for at in random.integers(_LENGTH - len(times), size=random.integers(3, 25)):
        hz, decay = random.uniform([200, 8], [3900, 120], (random.integers(2, 9), 2)).T[..., None]
        ring = (np.sin(2 * np.pi * hz * times) * np.exp(-decay * times)).mean(0)
        knock = random.standard_normal(len(times)) * np.exp(-random.uniform(40, 400) * times)
        sound[at : at + len(times)] += random.lognormal(0, 1) * (ring + random.random() * knock)
    return sound


def make_sounds(count: int, seed: int) -> dict[str, list[np.ndarray]]:
    """So many of each kind."""
    random, kinds = (
        np.random.default_rng(seed),
        {"music": _music, TONES: _beeps, "clatter": _clatter},
    )
    return {
        name: [0.05 * make(random).astype(np.float32) for _ in range(count)]
        for name, make in kinds.items()
    }


def vary_noise(noises: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Each again, deeper or shriller by turns: one dog stands for several."""
    rates = cycle((5600, 6800, 10_400))
    return [resample(each, next(rates), SAMPLE_RATE) for each in noises]


def make_crowds(talkers: Sequence[np.ndarray], count: int, seed: int) -> list[np.ndarray]:
    def talker(at: int) -> np.ndarray:
        samples = np.resize(talkers[at], _LENGTH).astype(np.float32)
        return samples / (samples.std() + 1e-9)

    chosen = np.random.default_rng(seed).integers(len(talkers), size=(count, 6))
    return [np.sum([talker(at) for at in voices], axis=0) for voices in chosen]

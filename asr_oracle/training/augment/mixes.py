"""The scenes that `train` and `distill` make of a user's audio."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from asr_oracle.features import HOP_SAMPLES, SAMPLE_RATE
from asr_oracle.training.augment.augmenter import Augmenter, Surroundings
from asr_oracle.training.augment.feature_cache import FeatureCache, silence_like
from asr_oracle.training.augment.sampler import Mix, Sampler
from asr_oracle.training.augment.scenes import Scenes, augmented
from asr_oracle.training.augment.sounds import make_sounds
from asr_oracle.training.read.clips import Clip, cap_frames, frames_in, loud_frames

OWN, OTHER, NOISE = "", "other", "noise"  # sources
_SOUNDS = cache(lambda: make_sounds(8, seed=0))
_MIX = Mix(
    whole={OWN: 5, OTHER: 5, NOISE: 0.3, "music": 0.1, "clatter": 0.1, "tones": 0.1},
    alone={OTHER: 1},
    joined={OWN: 3},
    beside={OTHER: 1},
)
_ROW_FRAMES = 384
_STRING_FRAMES = 20_000


def usual_augmenter(noises: Sequence[Clip] = (), device: Any = "cpu") -> Augmenter:
    recorded = [clip.audio() for clip in noises if clip.frames > 2]
    return Augmenter(
        [*recorded, *_SOUNDS()["music"], *_SOUNDS()["clatter"]], Surroundings(), device
    )


def usual_scenes(
    clips: Sequence[Clip], frames: int, seed: int, device: Any, bad_lines: float = 1
) -> Scenes:
    """The clips whole and in strings, among any other speech, and sounds that are no speech."""
    sounds = [silence_like(clips[0], each, name) for name, own in _SOUNDS().items() for each in own]
    bank = FeatureCache([*clips, *sounds], seed, bad_lines, device)
    joinable = {word for entry in bank.entries if entry.source == OWN for word in entry.words}
    augmenter = usual_augmenter([clip for clip in clips if clip.source == NOISE], device)
    return Scenes(bank, Sampler(bank, _MIX, joinable), augmenter, frames, _ROW_FRAMES)


def as_other_speech(clip: Clip, unit: int, step: int, rng: np.random.Generator) -> Clip:
    """What is loud gets this unit. It is cut into pieces as long as words, at random."""
    loud = loud_frames(clip.features)[::step]
    cuts = (rng.integers(20, 70, clip.frames // 20 + 1) // step).cumsum()
    edges = np.union1d(
        np.flatnonzero(np.diff(loud, prepend=False, append=False)), cuts[cuts < len(loud)]
    )
    spans = np.c_[edges[:-1], edges[1:]][loud[edges[:-1]]]
    return replace(clip, words=(), step=step, labels=unit * loud, spans=spans, source=OTHER)


def babble(clip: Clip, rng: np.random.Generator) -> Clip:
    """The clip's syllables in another order, some of them backwards."""
    cuts = rng.integers(SAMPLE_RATE // 12, SAMPLE_RATE // 3, clip.frames // 8 + 1).cumsum()
    parts = np.split(samples := clip.audio(), cuts[cuts < len(samples)])
    turned = [parts[at][:: rng.choice([1, -1])] for at in rng.permutation(len(parts))]
    return Clip(np.concatenate(turned), (), clip.step, source=OTHER)


def strings_of(clips: Sequence[Clip], seed: int = 0) -> list[Clip]:
    """A few minutes of the clips, up to four at a time, end to end."""
    rng, strings = np.random.default_rng(seed), []
    drawn = cap_frames([clip for clip in clips if clip.words] * 3, _STRING_FRAMES, seed)
    for group in np.array_split(rng.permutation(len(drawn)), len(drawn) // 3 + 1) if drawn else ():
        some = [drawn[at] for at in group[: 1 + (frames_in(drawn) < 400 * len(drawn)) * 3]]
        parts, margin = [], rng.choice([4, 12, 40])
        for clip in some:
            first, last = np.flatnonzero(loud_frames(clip.features))[[0, -1]]
            sound = clip.audio()[
                HOP_SAMPLES * max(first - margin, 0) : HOP_SAMPLES * (last + margin)
            ]
            parts.append(0.4 * sound / max(np.abs(sound).max(), 1e-4))
        strings.append(Clip(np.concatenate(parts), sum((clip.words or () for clip in some), ())))
    return strings


def hard_strings(clips: Sequence[Clip]) -> list[Clip]:
    """Clean single words cannot show that a word penalty is too high, or a model fragile."""
    return list(augmented(strings_of(clips), usual_augmenter(), 1, 0))

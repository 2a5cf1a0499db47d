"""Harder dev clips, cut from those that there are."""

from collections.abc import Sequence

import numpy as np

from asr_oracle.features import HOP_SAMPLES
from asr_oracle.training.read.clips import Clip, cap_frames, frames_in, loud_frames

_STRING_FRAMES = 20_000


def joined(clips: Sequence[Clip]) -> list[Clip]:
    """A few minutes of the clips, up to four at a time, end to end."""
    rng, strings = np.random.default_rng(0), []
    drawn = cap_frames([clip for clip in clips if clip.words] * 3, _STRING_FRAMES)
    most = 4 if frames_in(drawn) < 400 * len(drawn) else 1
    for group in np.array_split(rng.permutation(len(drawn)), len(drawn) // 3 + 1) if drawn else ():
        some, parts, margin = [drawn[at] for at in group[:most]], [], rng.choice([4, 12, 40])
        for clip in some:
            first, last = np.flatnonzero(loud_frames(clip.features))[[0, -1]]
            start, end = HOP_SAMPLES * max(first - margin, 0), HOP_SAMPLES * (last + margin)
            sound = clip.audio()[start:end]
            parts.append(0.4 * sound / max(np.abs(sound).max(), 1e-4))
        strings.append(Clip(np.concatenate(parts), sum((clip.words or () for clip in some), ())))
    return strings


def with_a_word_doubled(clips: Sequence[Clip]) -> list[Clip]:
    """Every fourth of the aligned clips, with a word said twice and no pause between.

    A fifth of TIDIGITS' strings have such a digit. Single words would choose a word insertion
    penalty so high that it is heard once.
    """
    doubled = []
    for turn, clip in enumerate(clips[::4]):
        if clip.words and clip.spans is not None:
            at, samples = turn % len(clip.words), clip.audio()
            start, end = HOP_SAMPLES * clip.step * clip.spans[at]
            words = clip.words[: at + 1] + clip.words[at:]
            doubled.append(Clip(np.r_[samples[:end], samples[start:]], words))
    return doubled

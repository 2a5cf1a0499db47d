"""Synthetic speech, which stands in for what a user's clips do not hold.

tools/synthesize_stand_ins.py made it: nine minutes of sentences, and three of numbers.
"""

import json
from collections.abc import Iterator, Sequence, Set
from functools import cache
from pathlib import Path

import numpy as np

from asr_oracle.audio import read_audio
from asr_oracle.features import SAMPLE_RATE
from asr_oracle.training.config import OTHER
from asr_oracle.training.read.clips import Clip, cap_frames


def stand_ins(frames: int, without: Set[str], with_numbers: bool) -> list[Clip]:
    """Up to about so many frames, of the clips that have none of these words."""
    said = _read("sentences") + (_read("numbers") if with_numbers else [])
    return cap_frames([clip for clip, words in said if without.isdisjoint(words)], frames)


def babble(clips: Sequence[Clip], frames: float, seed: int) -> Iterator[Clip]:
    """Other speech in the clips' own voices: their syllables shuffled, and some backwards."""
    rng = np.random.default_rng(seed)
    for clip in cap_frames(clips, frames):
        cuts = rng.integers(SAMPLE_RATE // 12, SAMPLE_RATE // 3, clip.frames // 8 + 1).cumsum()
        parts = np.split(samples := clip.audio(), cuts[cuts < len(samples)])
        turned = [parts[at][:: rng.choice([1, -1])] for at in rng.permutation(len(parts))]
        yield Clip(np.concatenate(turned), source=OTHER)


@cache
def _read(name: str) -> list[tuple[Clip, list[str]]]:
    stem = Path(__file__).parent / "synthetic" / name
    samples = read_audio(stem.with_suffix(".opus"))
    rows = map(json.loads, stem.with_suffix(".jsonl").read_text("ascii").splitlines())
    return [(Clip(samples[a:b], source=OTHER), text.split()) for a, b, _, text in rows]

"""Synthetic speech, which stands in for what a user's clips do not hold.

tools/synthesize_stand_ins.py made it: nine minutes of sentences, and three of numbers.
"""

import json
from collections.abc import Set
from functools import cache
from pathlib import Path

from asr_oracle.audio import read_audio
from asr_oracle.training.config import OTHER
from asr_oracle.training.read.clips import Clip, cap_frames


def stand_ins(frames: int, without: Set[str], with_numbers: bool) -> list[Clip]:
    """Up to about so many frames, of the clips that have none of these words."""
    said = _read("sentences") + (_read("numbers") if with_numbers else [])
    return cap_frames([clip for clip, words in said if without.isdisjoint(words)], frames)


@cache
def _read(name: str) -> list[tuple[Clip, list[str]]]:
    stem = Path(__file__).parent / "synthetic" / name
    samples = read_audio(stem.with_suffix(".opus"))
    rows = map(json.loads, stem.with_suffix(".jsonl").read_text("ascii").splitlines())
    return [(Clip(samples[a:b], source=OTHER), text.split()) for a, b, _, text in rows]

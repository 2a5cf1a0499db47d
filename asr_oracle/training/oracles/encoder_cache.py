"""A pretrained encoder's features of clips, each computed once in a run: a file for each clip."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import replace
from pathlib import Path

import numpy as np

from asr_oracle.files.arrays import digest, read_arrays, write_arrays
from asr_oracle.files.records import DamagedFileError
from asr_oracle.training.read.clips import ENCODER_RATE, Clip, in_batches

_folders: ContextVar[Sequence[Path]] = ContextVar("encoder caches", default=())
_AT_ONCE = 256  # clips


@contextmanager
def using(folders: Sequence[Path]) -> Iterator[None]:
    """All are read, and the first is written to."""
    token = _folders.set(folders)
    try:
        yield
    finally:
        _folders.reset(token)


def encode_clips(name: str, clips: Sequence[Clip]) -> list[Clip]:
    """The clips with the features of this encoder, which those that have them keep."""
    bare, done = [clip for clip in clips if clip.encoded is None], {}
    for some in in_batches(bare, _AT_ONCE):
        features = _features(name, [clip.audio(ENCODER_RATE) for clip in some])
        for clip, rows in zip(some, features, strict=True):
            done[clip] = replace(clip, encoded=rows[: (clip.frames + 1) // 2], wideband=None)
    return [done.get(clip, clip) for clip in clips]


def _features(name: str, recordings: Sequence[np.ndarray]) -> list[np.ndarray]:
    files = [f"{digest(name, samples)}.safetensors" for samples in recordings]
    found = {file: rows for file in files if (rows := _look_up(file)) is not None}
    if found.keys() < set(files):
        from asr_oracle.training.oracles.encoder import load_encoder  # which brings torch

        # All of them: other batches would round otherwise, and a resumed run would differ.
        for file, rows in zip(files, load_encoder(name).encode(recordings), strict=True):
            if found.setdefault(file, rows) is rows and _folders.get():
                write_arrays(_folders.get()[0] / file, {"encoded": rows}, {})
    return [found[file] for file in files]


def _look_up(file: str) -> np.ndarray | None:
    for folder in _folders.get():
        with suppress(DamagedFileError):
            return read_arrays(folder / file, "")[0]["encoded"]
    return None

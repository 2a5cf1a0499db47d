"""A label store as training data: shuffled across its shards, in memory that does not grow."""

from collections.abc import Iterator

import numpy as np

from asr_oracle.files.arrays import digest
from asr_oracle.training import processes
from asr_oracle.training.augment import mixes
from asr_oracle.training.augment.scenes import Scenes
from asr_oracle.training.fit.frames import Frames, Part, TrainingSet
from asr_oracle.training.label.store import LabelStore
from asr_oracle.training.read.clips import Clip, frames_in

_BLOCK_FRAMES = 2000  # whole clips, read in one go
_BUFFER_FRAMES = 200_000  # blocks from anywhere in the store, shuffled together
_HELD_OUT_FRAMES = 40_000
SCENE_BUFFER = 500_000  # frames; a pool that fits has its spectra made once


class StoreReader:
    """An epoch deals the store's blocks at random into buffers, and reads one buffer at a time."""

    def __init__(
        self,
        store: LabelStore,
        seed: int,
        buffer_frames: int = _BUFFER_FRAMES,
        holds_out: bool = True,
    ) -> None:
        self._store, self.seed, self._buffer_frames = store, seed, buffer_frames
        self.held_out: list[Clip] = []  # with the oracle's targets, and never trained on
        blocks = []
        for at in np.random.default_rng(0).permutation(len(store.shards)):
            lengths, first = store.lengths(shard := store.shards[at]), 0
            if holds_out and frames_in(self.held_out) < _HELD_OUT_FRAMES and shard.held_out:
                self.held_out += store.read(shard, 0, first := shard.held_out)
            before = np.r_[0, lengths.cumsum()]
            starts = first + np.unique(before[first:-1] // _BLOCK_FRAMES, return_index=True)[1]
            ends = np.r_[starts[1:], len(lengths)]
            blocks.append(
                np.c_[np.full(len(ends), at), starts, ends, before[ends] - before[starts]]
            )
        self._blocks = np.concatenate(blocks)  # each one's shard, first clip, end and frames
        self.frames = int(self._blocks[:, 3].sum())

    def buffers(self, epoch: int | None) -> Iterator[list[Clip]]:
        """This process's share of an epoch; with no epoch, all, alike in every process."""
        blocks = np.random.default_rng([self.seed, epoch or 0]).permutation(self._blocks)
        blocks = blocks if epoch is None else processes.share_of(blocks)
        count = min(-(-blocks[:, 3].sum() // self._buffer_frames), len(blocks))
        for chosen in np.array_split(blocks, count):
            reads = (self._store.read(self._store.shards[at], a, b) for at, a, b, _ in chosen)
            yield [clip for clips in reads for clip in clips]


def training_set(store: LabelStore, reader: StoreReader, step: int, device: str) -> TrainingSet:
    own, fingerprint = processes.own_device(device), digest(store.shards, store.copies)

    def scenes(clips: list[Clip], epoch: int, bad_lines: float) -> Scenes:
        frames = store.copies * frames_in(clips)
        return mixes.usual_scenes(clips, frames, reader.seed + epoch, own, bad_lines)

    def parts(epoch: int | None) -> Iterator[Part]:
        for clips in reader.buffers(epoch):
            # A second take of every clip would cost more than the scenes that are played from it.
            yield scenes(clips, epoch or 0, store.copies / 4) if store.copies else Frames(clips)

    if store.copies and reader.frames <= SCENE_BUFFER:
        return scenes(next(reader.buffers(None)), 0, 1).training_set(step, fingerprint)
    return TrainingSet(parts, max(store.copies, 1) * reader.frames // step, fingerprint)

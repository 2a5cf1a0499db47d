"""A label store as training data: shuffled across its shards, in memory that does not grow."""

from collections.abc import Iterator

import numpy as np

from asr_oracle.training import processes
from asr_oracle.training.config import Targets
from asr_oracle.training.label.labeller import Labeller, leaning_to_path
from asr_oracle.training.label.store import LabelStore, Shard
from asr_oracle.training.read.clips import Clip, frames_in

_BLOCK_FRAMES = 2000  # whole clips, read in one go
_HELD_OUT_FRAMES = 40_000


class StoreReader:
    """An epoch deals the store's blocks at random into buffers, and reads one buffer at a time."""

    def __init__(
        self, store: LabelStore, seed: int, buffer_frames: int, holds_out: bool, targets: Targets
    ) -> None:
        self._store, self.seed, self._buffer_frames = store, seed, buffer_frames
        self._targets = targets
        self.held_out: list[Clip] = []  # with the oracle's targets, and never trained on
        blocks = []
        for at in np.random.default_rng(0).permutation(len(store.shards)):
            lengths, first = store.lengths(shard := store.shards[at]), 0
            if holds_out and frames_in(self.held_out) < _HELD_OUT_FRAMES and shard.held_out:
                self.held_out += self._read(shard, 0, first := shard.held_out)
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
            reads = (self._read(self._store.shards[at], a, b) for at, a, b, _ in chosen)
            yield [leaning_to_path(clip, self._targets) for clips in reads for clip in clips]

    def _read(self, shard: Shard, first: int, end: int) -> list[Clip]:
        clips = self._store.read(shard, first, end)
        if clips[0].labels is not None:
            return clips
        with_path = Labeller(self._store.student).with_path  # the first release stored none
        return [with_path(clip) or clip for clip in clips]

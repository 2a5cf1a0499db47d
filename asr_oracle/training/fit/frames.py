"""What a network trains on, and its plain kind: clips as they are, shuffled frame by frame."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from asr_oracle.errors import AsrOracleError
from asr_oracle.files.arrays import digest
from asr_oracle.model.network import Network
from asr_oracle.training import processes
from asr_oracle.training.fit.losses import Batch, rows_of
from asr_oracle.training.fit.trainer import shuffled_rows
from asr_oracle.training.read.clips import Clip

_CHUNK_STEPS = 48  # a network with offsets in several layers shares work between its steps
_MOST_STEPS = {False: 2_000_000, True: 400_000}  # at once: of MFCCs, and of an encoder's features


class Part(Protocol):
    """As much as fits in memory."""

    def batches(
        self, network: Network, size: int, rng: np.random.Generator, piece: int = 0
    ) -> Iterator[Batch]:
        """With about `size` outputs in each; and with `piece`, in rows of such pieces of steps."""

    def typical_labels(self) -> Tensor:
        """Step by step."""


@dataclass(frozen=True)
class TrainingSet:
    # An epoch's number gives this process's share of it. None gives all, alike in every process.
    parts: Callable[[int | None], Iterable[Part]]
    steps: int  # in an epoch, over all processes
    fingerprint: str


def plain_set(clips: Sequence[Clip], passes: int = 1, encoded: bool = False) -> TrainingSet:
    """With `encoded`, the inputs are an encoder's features, which may lie on disk."""
    if not (steps := sum(clip.steps for clip in clips)):
        raise AsrOracleError("there is nothing to train on")
    count = -(-steps // _MOST_STEPS[encoded])
    whole = [Frames(clips, encoded)] if count == processes.count() == 1 else []

    def parts(epoch: int | None) -> Iterator[Frames]:
        for turn in range(passes):
            order = np.random.default_rng([epoch or 0, turn]).permutation(len(clips))
            own = np.array_split(order if epoch is None else processes.share_of(order), count)
            yield from whole or (Frames([clips[at] for at in some], encoded) for some in own)

    return TrainingSet(parts, passes * steps, fingerprint_of(clips))


def fingerprint_of(clips: Sequence[Clip]) -> str:
    return digest(*(digest(c.samples, c.stored, c.labels, c.targets, c.cues) for c in clips))


def label_table(clips: Sequence[Clip]) -> Batch:
    """All that is known of the clips' steps, end to end."""
    known = [x for x in ("labels", "targets", "units", "cues") if getattr(clips[0], x) is not None]
    columns = {name: np.concatenate([getattr(clip, name) for clip in clips]) for name in known}
    return Batch(None, **columns).map(torch.from_numpy)


def is_deep(network: Network) -> bool:
    first, *rest = network.layers
    return first.depthwise or any(layer.depthwise or layer.offsets != (0,) for layer in rest)


class Frames:
    def __init__(self, clips: Sequence[Clip], encoded: bool = False) -> None:
        inputs = [np.asarray(c.encoded)[: c.steps] if encoded else c.features for c in clips]
        self._step = 1 if encoded else clips[0].step
        self._lengths = np.array(list(map(len, inputs)))
        self._inputs, self._table = torch.from_numpy(np.concatenate(inputs)), label_table(clips)

    def batches(
        self, network: Network, size: int, rng: np.random.Generator, piece: int = 0
    ) -> Iterator[Batch]:
        """An MLP learns from every frame that has a target, whatever its own step."""
        deep, (before, after) = piece or is_deep(network), network.context
        stride, steps = (network.step, piece or _CHUNK_STEPS) if deep else (self._step, 1)
        reads = torch.arange(-before, (steps - 1) * stride + after + 1)
        reads = reads if deep else torch.tensor(network.layers[0].offsets)
        places = self._places(stride, steps)
        for chosen in shuffled_rows(len(places), max(size / steps, 1), rng):
            start, last, first_frame, first_row = rows_of(places, chosen).long().split(1, 1)
            inputs = rows_of(
                self._inputs, (start + reads).clamp_(min=0).minimum(last) + first_frame
            )
            at = start + stride * torch.arange(steps)
            rows, weights = at.minimum(last) // self._step + first_row, (at <= last).float()
            if not deep:
                inputs, rows, weights = inputs.flatten(1), rows[:, 0], None
            yield self._table.take(rows)._replace(inputs=inputs.float(), weights=weights)

    def typical_labels(self) -> Tensor:
        return self._table.labels

    def _places(self, stride: int, steps: int) -> Tensor:
        """For each chunk: its start and its clip's last frame, then where that clip is stored."""
        lengths = self._lengths
        outputs, rows = -(-lengths // stride), -(-lengths // self._step)
        chunks = -(-outputs // steps)
        stored = [lengths * 0, lengths - 1, lengths.cumsum() - lengths, rows.cumsum() - rows]
        places = np.stack(stored, axis=1).astype(np.int32).repeat(chunks, axis=0)
        index = np.arange(len(places)) - (chunks.cumsum() - chunks).repeat(chunks)
        # Chunks overlap a little, so that the last one ends with the clip.
        spacing = np.maximum(outputs - steps, 0) / np.maximum(chunks - 1, 1)
        places[:, 0] = stride * np.rint(index * spacing.repeat(chunks))
        return torch.from_numpy(places)

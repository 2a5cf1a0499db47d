"""Scenes as training data: a new script for each epoch, played through the augmenter."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from asr_oracle.model.network import Network
from asr_oracle.training import processes
from asr_oracle.training.augment.augmenter import Augmenter
from asr_oracle.training.augment.feature_cache import AFTER, BEFORE, PAUSE, STEP, FeatureCache
from asr_oracle.training.augment.sampler import Sampler, Script
from asr_oracle.training.fit.frames import TrainingSet
from asr_oracle.training.fit.losses import Batch, rows_of
from asr_oracle.training.read.clips import Clip

_CLIPS_AT_ONCE = 64
_TYPICAL_STEPS = 3_000_000


@dataclass(frozen=True)
class Scenes:
    cache: FeatureCache
    sampler: Sampler
    augmenter: Augmenter
    frames: int  # to play
    row_frames: int = 768  # that share their pace, voice, room, noise and line

    def batches(self, network: Network, size: int, rng: np.random.Generator) -> Iterator[Batch]:
        (before, after), step, length = network.context, network.step, self.row_frames
        rows = max(round(size * step / length), 1)
        count = max(self.frames // (rows * length), 1)
        script = self.sampler.script((count * rows + 1) * length // STEP, int(rng.integers(2**32)))
        due = rng.permutation(count * rows).reshape(count, rows) * length
        for starts in script.starts[np.searchsorted(script.starts, due, "right") - 1]:
            last = (length - 1) // step * step
            features, frames = self.augmenter(self.cache, script, starts, last + 1 + after)
            scored = frames[:, : last + 1 : step]
            yield self.cache.labels.take(rows_of(self.cache.rows, scored))._replace(
                inputs=torch.cat([features[:, :1].expand(-1, before, -1), features], 1),
                weights=(scored >= STEP * PAUSE).float(),
            )

    def typical_labels(self) -> torch.Tensor:
        """Those of some hours of scenes, step by step."""
        frames = self.sampler.script(min(self.frames // STEP, _TYPICAL_STEPS), 0).frames[::STEP]
        return self.cache.labels.labels.cpu()[self.cache.rows.cpu()[frames]]

    def training_set(self, step: int, fingerprint: str) -> TrainingSet:
        own = replace(self, frames=self.frames // processes.count())
        return TrainingSet(
            lambda epoch: [self if epoch is None else own], self.frames // step, fingerprint
        )


def augmented(
    clips: Sequence[Clip], augmenter: Augmenter, copies: int, seed: int
) -> Iterator[Clip]:
    """Each clip in other surroundings, so many times: features, with the original's labels."""
    torch.manual_seed(seed)
    clips = sorted((clip for clip in clips if clip.frames), key=lambda clip: clip.frames)
    for some in (clips[at : at + _CLIPS_AT_ONCE] for at in range(0, len(clips), _CLIPS_AT_ONCE)):
        spoken = [
            replace(clip, labels=np.ones(clip.steps, int), targets=None, cues=None) for clip in some
        ]
        cache, length = (
            FeatureCache(spoken, seed),
            2 * some[-1].frames + 20,
        )  # enough for the slowest pace
        frames = np.full((len(some), 2 * length), STEP * AFTER)
        frames[:, :4] = STEP * BEFORE
        for row, clip, entry in zip(frames, some, cache.entries, strict=True):
            row[4 : 4 + clip.frames] = STEP * entry.first + np.arange(clip.frames)
        starts = 2 * length * np.arange(len(some))
        script = Script(frames.ravel(), np.zeros(frames.size, np.float16), starts)
        for _ in range(copies):
            played = (each.numpy() for each in augmenter(cache, script, starts, length))
            for clip, entry, features, heard in zip(some, cache.entries, *played, strict=True):
                inside = heard >= STEP * PAUSE
                rows = (heard[inside] - STEP * entry.first)[:: clip.step] // clip.step
                known = {name: getattr(clip, name) for name in ("labels", "targets", "cues")}
                carried = {name: own[rows] for name, own in known.items() if own is not None}
                yield Clip(None, clip.words, clip.step, stored=features[inside], **carried)

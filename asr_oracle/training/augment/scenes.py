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
from asr_oracle.training.fit.frames import TrainingSet, is_deep
from asr_oracle.training.fit.losses import Batch, rows_of
from asr_oracle.training.fit.trainer import shuffled_rows
from asr_oracle.training.read.clips import Clip, in_batches

_CLIPS_AT_ONCE, _FRAMES_AT_ONCE = 64, 16_384
_SHORT_CUT = 8  # steps
_TYPICAL_STEPS = 3_000_000


@dataclass(frozen=True)
class Scenes:
    cache: FeatureCache
    sampler: Sampler
    augmenter: Augmenter
    frames: int  # to play
    row_frames: int = 768  # that share their pace, voice, room, noise and line

    def batches(
        self, network: Network, size: int, rng: np.random.Generator, piece: int = 0
    ) -> Iterator[Batch]:
        (before, after), step, length = network.context, network.step, self.row_frames
        # An MLP's small batches get short cuts of many rows, and so of many voices and rooms.
        steps = length // step if is_deep(network) else piece or _SHORT_CUT
        cuts, batch_rows = max(round(size / steps), 1), max(round(size * step / length), 1)
        at_once = batch_rows * max(_FRAMES_AT_ONCE // (batch_rows * length), 1)
        rows = max(round(self.frames / length), 1)
        script = self.sampler.script((rows + 1) * length // STEP, int(rng.integers(2**32)))
        due = np.searchsorted(script.starts, rng.permutation(rows) * length, "right") - 1
        for starts in np.array_split(script.starts[due], max(round(rows / at_once), 1)):
            features, frames = self.augmenter(self.cache, script, starts, length - step + 1 + after)
            features = torch.cat([features[:, :1].expand(-1, before, -1), features], 1)
            reach = before + (steps - 1) * step + 1 + after
            inputs = features.unfold(1, reach, steps * step).mT.flatten(0, 1)
            scored = frames[:, :length:step].reshape(-1, steps)
            for chosen in shuffled_rows(len(scored), cuts, rng):
                own = scored[chosen]
                yield self.cache.labels.take(rows_of(self.cache.rows, own))._replace(
                    inputs=inputs[chosen], weights=(own >= STEP * PAUSE).float()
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


def augmented(clips: Sequence[Clip], augmenter: Augmenter) -> Iterator[Clip]:
    """Each clip in other surroundings, as features."""
    torch.manual_seed(0)
    clips = sorted((clip for clip in clips if clip.frames), key=lambda clip: clip.frames)
    for some in in_batches(clips, _CLIPS_AT_ONCE):
        cache = FeatureCache([Clip(c.samples, labels=np.ones(c.frames, int)) for c in some], 0)
        length = 2 * some[-1].frames + 20  # enough for the slowest pace
        frames = np.full((len(some), 2 * length), STEP * AFTER)
        frames[:, :4] = STEP * BEFORE
        for row, clip, entry in zip(frames, some, cache.entries, strict=True):
            row[4 : 4 + clip.frames] = STEP * entry.first + np.arange(clip.frames)
        starts = 2 * length * np.arange(len(some))
        script = Script(frames.ravel(), np.zeros(frames.size, np.float16), starts)
        played = augmenter(cache, script, starts, length)
        for clip, features, heard in zip(some, *played, strict=True):
            yield Clip(None, clip.words, stored=features[heard >= STEP * PAUSE].numpy())

"""An oracle labels each scene as the student hears it, noise and all (Beyer et al., 2022).

With the labels of the clean clips, a student of a few voices learns those clips by heart.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import torch

from asr_oracle.model.network import Network
from asr_oracle.training.fit.frames import Part, TrainingSet
from asr_oracle.training.fit.losses import Batch
from asr_oracle.training.fit.torch_network import TorchNetwork
from asr_oracle.training.oracles.models import ModelOracle
from asr_oracle.training.oracles.protocol import Oracle


def labelled_live(scenes: TrainingSet, oracle: Oracle) -> TrainingSet:
    """The scenes keep their targets if the oracle cannot read the student's rows of features."""
    if not isinstance(oracle, ModelOracle) or oracle.model.encoder:
        return scenes
    return replace(scenes, parts=lambda epoch: (_Live(x, oracle) for x in scenes.parts(epoch)))


@dataclass(frozen=True)
class _Live(Part):
    scenes: Part
    oracle: ModelOracle

    def batches(
        self, network: Network, size: int, rng: np.random.Generator, piece: int = 0
    ) -> Iterator[Batch]:
        own = self.oracle.model.network
        before, after = np.subtract(own.context, network.context).tolist()
        if (own.step, own.output) != (network.step, "softmax") or min(before, after) < 0:
            yield from self.scenes.batches(network, size, rng, piece)
            return
        module = TorchNetwork.from_network(own).eval()
        for batch in self.scenes.batches(own, size, rng, piece):
            with torch.no_grad():
                logits = module.to(batch.inputs.device)(batch.inputs)
            targets = logits[..., : own.units].softmax(-1)
            if self.oracle.shares is not None:
                targets = targets @ targets.new_tensor(self.oracle.shares)
            inputs = batch.inputs[:, before : batch.inputs.shape[1] - after]
            yield batch._replace(inputs=inputs, targets=targets, units=None)

    def typical_labels(self) -> torch.Tensor:
        return self.scenes.typical_labels()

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
from asr_oracle.training.fit.precision import quick_type
from asr_oracle.training.fit.torch_network import TorchNetwork
from asr_oracle.training.oracles.models import Coarsened


def labelled_live(scenes: TrainingSet, oracle: Coarsened, student: Network) -> TrainingSet:
    """The scenes keep their targets if the oracle cannot read the student's rows of features."""
    own = oracle.model.network
    reads_them = not oracle.model.encoder and (own.step, own.output) == (student.step, "softmax")
    if not reads_them or np.less(own.context, student.context).any():
        return scenes
    return replace(scenes, parts=lambda epoch: (_Live(x, oracle) for x in scenes.parts(epoch)))


@dataclass(frozen=True)
class _Live:
    scenes: Part
    oracle: Coarsened

    def batches(self, network: Network, size: int, rng: np.random.Generator) -> Iterator[Batch]:
        own = self.oracle.model.network
        module, sums = TorchNetwork.from_network(own).eval(), torch.tensor(self.oracle.sums)
        before, after = np.subtract(own.context, network.context).tolist()
        for batch in self.scenes.batches(own, size, rng):
            device = batch.inputs.device
            is_quick = quick_type(device) == torch.bfloat16
            with torch.no_grad(), torch.autocast(device.type, torch.bfloat16, enabled=is_quick):
                logits = module.to(device)(batch.inputs)
            yield batch._replace(
                inputs=batch.inputs[:, before : batch.inputs.shape[1] - after],
                targets=logits[..., : own.units].float().softmax(-1) @ sums.to(device),
            )

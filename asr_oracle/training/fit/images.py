"""For the recipes on characters: moving small images, and networks that read them."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import torch
from torch.nn import functional

from asr_oracle.model.network import OutputKind
from asr_oracle.training.fit.losses import Batch
from asr_oracle.training.fit.precision import threads_for
from asr_oracle.training.fit.torch_network import LayerSpec, TorchNetwork, input_normalization
from asr_oracle.training.fit.trainer import Epoch, shuffled_rows

_SAMPLES_PER_SIDE = 3  # of each new pixel
_ROWS_AT_ONCE = 2000


def warp(images: np.ndarray, transforms: np.ndarray, side: int) -> np.ndarray:
    """(n, height, width) float32 -> (n, side, side), each image through its own affine map.

    `transforms` is (n, 2, 3), from a place in the new image to one in the old. Both run from -1
    to 1, and the old one is 0 beyond that.
    """
    fine = _SAMPLES_PER_SIDE * side
    shape = [len(images), 1, fine, fine]
    grid = functional.affine_grid(torch.from_numpy(transforms), shape, align_corners=False)
    moved = functional.grid_sample(torch.from_numpy(images[:, None]), grid, align_corners=False)
    return functional.avg_pool2d(moved, _SAMPLES_PER_SIDE).numpy()[:, 0]


def shuffled_epochs(rows: Batch, size: int, seed: int) -> Callable[[int], Epoch]:
    """`rows` holds arrays."""
    whole = rows.map(torch.from_numpy)

    def epoch(number: int) -> Epoch:
        parts = list(shuffled_rows(len(rows.inputs), size, np.random.default_rng([seed, number])))
        return len(parts), map(whole.take, parts)

    return epoch


class ImageNetwork(TorchNetwork):
    def __init__(
        self, sizes: Sequence[int], pixels: np.ndarray, output: OutputKind, seed: int
    ) -> None:
        specs = [*map(LayerSpec, sizes[:-1]), LayerSpec(sizes[-1], activation="linear")]
        mean, scale = input_normalization(pixels)
        # One scale for all pixels: by its own, a corner that is nearly always blank would swell.
        super().__init__(
            specs, mean, np.full_like(scale, np.median(scale)), output=output, seed=seed
        )

    def outputs(self, pixels: np.ndarray) -> np.ndarray:
        with torch.no_grad(), threads_for(self):
            logits = torch.cat(
                [self(rows) for rows in torch.from_numpy(pixels).split(_ROWS_AT_ONCE)]
            )
            return (logits.softmax(1) if self.output == "softmax" else logits.sigmoid()).numpy()

    def load(self, arrays: Mapping[str, np.ndarray]) -> None:
        self.eval().load_state_dict({name: torch.from_numpy(own) for name, own in arrays.items()})

"""How far logits are from their targets: the paper's error t - o, and variations on it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from asr_oracle.model.network import OutputKind

_SMALLEST_TARGET = 1e-7  # about the smallest number that a label store's float16 holds
_LEAST_CUE_ODDS = -4.0  # or the cue would go untrained, and be anything, on units never cued
_CUE_WEIGHT = 2.0


def rows_of(table: Tensor, rows: Tensor) -> Tensor:
    """As `table[rows]`, and several times as quick."""
    return table.index_select(0, rows.flatten()).view(*rows.shape, *table.shape[1:])


class Batch(NamedTuple):
    """`...` is (batch,) or (batch, steps). All but `inputs` may be None, and are as in a `Clip`."""

    inputs: Any
    labels: Any = None  # (...): learnt if there are no targets
    targets: Any = None  # (..., units), or (..., few) with `units`
    units: Any = None
    cues: Any = None
    weights: Any = None  # (...): each frame's share of the loss; 0 for padding

    def map(self, change: Callable[[Any], Any]) -> "Batch":
        return Batch._make(None if part is None else change(part) for part in self)

    def take(self, rows: Tensor) -> "Batch":
        return self.map(lambda table: rows_of(table, rows))


@dataclass(frozen=True)
class Loss:
    """Cross-entropy, whose gradient at the logits is the paper's error: output minus target.

    That holds for a softmax and for independent sigmoids.

    With `cue_odds`, the cue is learnt on top of its unit's own log odds. So it need not tell which
    word is said, which it would learn from few speakers; only whether "two" or "to" is, from all.
    """

    output: OutputKind = "softmax"
    temperature: float = 1.0  # softens target vectors and outputs alike (Hinton et al., 2015)
    true_label_weight: float = 0.0  # the share of the loss that goes to the labels
    top_class_only: bool = False  # learn the largest of each target vector as a 0-1 target
    cue_odds: np.ndarray | None = field(default=None, repr=False, compare=False)

    def __call__(self, logits: Tensor, batch: Batch) -> Tensor:
        """The mean over frames of the sum over units."""
        if batch.cues is not None:
            logits, cue = logits[..., :-1], logits[..., -1].float()
        losses = self._of_units(logits, batch)
        if batch.cues is not None:
            if self.cue_odds is not None:
                odds = cue.new_tensor(self.cue_odds).clamp(min=_LEAST_CUE_ODDS)
                cue = cue + odds[batch.labels.long()]
            losses = losses + _CUE_WEIGHT * (functional.softplus(cue) - batch.cues * cue)
        weights = torch.ones_like(losses) if batch.weights is None else batch.weights
        return (losses * weights).sum() / weights.sum().clamp(min=1e-6)

    def _of_units(self, logits: Tensor, batch: Batch) -> Tensor:
        if batch.targets is None or self.top_class_only:
            classes = batch.labels if batch.targets is None else batch.targets.argmax(-1)
            losses = self._from_classes(logits, classes)
        else:
            losses = self._from_softened(logits, batch.targets.float(), batch.units)
        if self.true_label_weight and batch.labels is not None:
            losses = losses.lerp(self._from_classes(logits, batch.labels), self.true_label_weight)
        return losses

    def _from_classes(self, logits: Tensor, classes: Tensor) -> Tensor:
        units = classes[..., None]
        return self._from_vectors(logits, torch.ones_like(units, dtype=torch.float32), units)

    def _from_softened(self, logits: Tensor, targets: Tensor, units: Tensor | None) -> Tensor:
        if (heat := self.temperature) == 1:
            return self._from_vectors(logits, targets, units)
        if self.output == "softmax":
            targets = (targets.clamp(min=_SMALLEST_TARGET).log() / heat).softmax(-1)
        else:
            targets = (targets.logit(_SMALLEST_TARGET) / heat).sigmoid()
        return heat**2 * self._from_vectors(logits / heat, targets, units)

    def _from_vectors(self, logits: Tensor, targets: Tensor, units: Tensor | None) -> Tensor:
        if self.output == "softmax":
            logs = logits.log_softmax(-1, dtype=torch.float32)
            return -(targets * (logs if units is None else logs.gather(-1, units.long()))).sum(-1)
        logits = logits.float()
        if units is not None:
            targets = torch.zeros_like(logits).scatter_add_(-1, units.long(), targets)
        return (functional.softplus(logits) - targets * logits).sum(-1)

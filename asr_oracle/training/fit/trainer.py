"""The one trainer. It sees inputs, targets and a function that scores a checkpoint."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from asr_oracle.display.progress import progress as show_progress
from asr_oracle.errors import AsrOracleError
from asr_oracle.files.arrays import digest
from asr_oracle.training import processes
from asr_oracle.training.config import Optimizer
from asr_oracle.training.fit.checkpoints import Progress, restore_checkpoint, save_checkpoint
from asr_oracle.training.fit.losses import Batch, Loss
from asr_oracle.training.fit.muon import Muon
from asr_oracle.training.fit.precision import quick_arithmetic, quick_type, threads_for
from asr_oracle.training.steps import CHECKPOINT_NAME

_DIVERGED = 100  # times the first batch's loss
_CHECK_EVERY = 64  # batches; reading the loss makes a GPU wait
_OPTIMIZERS: dict[str, Any] = {
    "muon": (Muon, (0.9, 0.99)),
    "adamw": (torch.optim.AdamW, (0.9, 0.999)),
    "sgd": (torch.optim.SGD, 0.9),
}
_BAR = "{l_bar}{bar}| epoch {n:.1f}/{total} [{elapsed}<{remaining}]"

Epoch = tuple[int, Iterable[Batch]]  # about how many batches it has, and this process's share


@dataclass(frozen=True)
class FitSettings:
    epochs: int = 20
    learning_rate: float = 3e-3  # at its peak
    weight_decay: float = 0.0  # on weights, not on biases
    batch: int = 1024  # outputs, over all processes
    optimizer: Optimizer = "adamw"  # Muon has a linear schedule and bfloat16; the others a cosine
    warmup_batches: int = 30
    patience: int | None = None  # stop after this many epochs in a row that are not the best
    seed: int = 0
    device: str = "cpu"

    def share_of_peak_rate(self, epochs_done: float, batches_done: int) -> float:
        warmth = min(1, (batches_done + 1) / (self.warmup_batches + 1))
        done = epochs_done / self.epochs
        left = 1 - done if self.optimizer == "muon" else (1 + math.cos(math.pi * done)) / 2
        return warmth * (0.01 + 0.99 * left)


def shuffled_rows(count: int, size: float, rng: np.random.Generator) -> Iterator[Tensor]:
    """Every row once, in batches of about `size`."""
    return iter(torch.from_numpy(rng.permutation(count)).tensor_split(max(1, round(count / size))))


@quick_arithmetic()
def fit(
    module: nn.Module,
    epochs: Callable[[int], Epoch],
    loss: Loss | Sequence[Loss],
    validate: Callable[[int], Mapping[str, float]],
    settings: FitSettings,
    folder: Path | None = None,
    fingerprint: str = "",
    description: str = "training",
) -> Progress:
    """Trains `module`, and leaves it on the CPU with the weights of its best epoch.

    `epochs(number)` counts from 0, and must depend on nothing but the number: that is what makes a
    run that resumes from `folder` end as an unbroken one does. `validate(done)` measures it,
    on the CPU. A higher "score" is better, and a tie goes to the later epoch. `fingerprint` names
    the data, so that a checkpoint of other data is never resumed. Each epoch may have its own loss.
    """
    device, path = processes.own_device(settings.device), folder and folder / CHECKPOINT_NAME
    start = [tensor.cpu().numpy() for tensor in module.state_dict().values()]
    run = digest(fingerprint, loss, replace(settings, device=""), processes.count(), *start)
    optimizer = _optimizer(module.to(device), settings)
    progress = restore_checkpoint(path, run, module, optimizer) if path else Progress()
    history, patience = progress.history, settings.patience or math.inf
    if processes.from_first(len(history)) != len(history):
        raise AsrOracleError(f"{path}: every machine must see this file; use a shared folder")
    shown: dict[str, Any] = {"initial": len(history), "total": settings.epochs, "bar_format": _BAR}
    with show_progress(description=description, **shown) as bar, threads_for(module):
        while (done := len(history)) < min(settings.epochs, progress.best_epoch + patience):
            seeds = np.random.SeedSequence([settings.seed, done, processes.rank()])
            torch.manual_seed(int(seeds.generate_state(1)[0]))
            try:
                own = loss if isinstance(loss, Loss) else loss[done]
                mean = _run_epoch(module, epochs(done), own, optimizer, settings, progress, bar)
            except FloatingPointError as error:
                kept = (
                    f"; the checkpoint of epoch {done} is kept in {path}" if path and done else ""
                )
                raise AsrOracleError(
                    f"{description}: the loss diverged in epoch {done + 1} ({error}); check the "
                    f"targets, or try another seed{kept}"
                ) from error
            module.cpu().eval()
            # The first process validates, so that all agree on which epoch is best.
            measures = processes.from_first(
                {} if processes.rank() else {"score": 0, **validate(done + 1)}
            )
            history.append({"epoch": done + 1, "loss": mean, **measures})
            if not done or measures["score"] >= progress.best["score"]:
                progress.best_epoch = done + 1
                progress.best_state = {name: t.clone() for name, t in module.state_dict().items()}
            module.to(device)
            if path and processes.rank() == 0:
                save_checkpoint(path, run, module, optimizer, progress)
            bar.update(done + 1 - bar.n)
    module.cpu().eval().load_state_dict(progress.best_state)
    return progress


def _optimizer(module: nn.Module, settings: FitSettings) -> torch.optim.Optimizer:
    """Dense weights, depthwise ones and biases have three dimensions, two and one."""
    kinds = [(3,), (2,), (1,)] if settings.optimizer == "muon" else [(3, 2), (1,)]
    groups: list[Any] = [{"params": [p for p in module.parameters() if p.ndim in k]} for k in kinds]
    groups[-1]["weight_decay"] = 0.0
    kind, momentum = _OPTIMIZERS[settings.optimizer]
    rate, decay = settings.learning_rate, settings.weight_decay
    return kind(groups, rate, momentum, weight_decay=decay, fused=True)


def _run_epoch(
    module: nn.Module,
    epoch: Epoch,
    loss: Loss,
    optimizer: torch.optim.Optimizer,
    settings: FitSettings,
    progress: Progress,
    bar: Any,
) -> float:
    """One pass, and its mean loss. Raises FloatingPointError, in every process, if it diverges."""
    parameters, number = list(module.train().parameters()), len(progress.history)
    device, shared = parameters[0].device, processes.count() > 1
    kind = quick_type(device) if settings.optimizer == "muon" else torch.float32
    total, done, remaining = torch.zeros((), device=device), 0, iter(epoch[1])
    while (batch := next(remaining, None)) is not None or shared:
        optimizer.zero_grad()
        value, rows = torch.zeros((), device=device), 0
        if batch is not None and (rows := len(batch.inputs)):
            batch = batch.map(lambda part: part.to(device))
            with torch.autocast(device.type, torch.bfloat16, enabled=kind == torch.bfloat16):
                logits = module(batch.inputs)
            (value := loss(logits, batch)).backward()
        if shared:
            value, rows = _average_gradients(parameters, value.detach(), rows)
            if not rows:
                break
        position = number + min(done / epoch[0], 1)
        share = settings.share_of_peak_rate(position, progress.batches)
        for group in optimizer.param_groups:
            group["lr"] = settings.learning_rate * share
        optimizer.step()
        progress.first_loss = progress.first_loss or value.item()
        total, done, progress.batches = total + value.detach(), done + 1, progress.batches + 1
        if done % _CHECK_EVERY == 0:
            _checked(total.item() / done, progress)
            bar.update(position - bar.n)
    if not all(each.isfinite().all() for each in parameters):
        raise FloatingPointError("a weight is no longer finite")
    return _checked(total.item() / done, progress)


def _checked(mean: float, progress: Progress) -> float:
    if not mean < _DIVERGED * max(1, progress.first_loss or 0):
        raise FloatingPointError(f"it is {mean:.3g}")
    return mean


def _average_gradients(parameters: list[Tensor], value: Tensor, rows: int) -> tuple[Tensor, int]:
    """One message a batch. A process that has run out of batches adds nothing until all have."""
    own = [torch.zeros_like(each) if each.grad is None else each.grad for each in parameters]
    flat = torch.cat([each.flatten() for each in (*own, value, torch.ones_like(value))])
    all_rows = round(processes.add_up(flat.mul_(rows))[-1].item())
    flat /= max(all_rows, 1)
    gradients = flat[:-2].split([each.numel() for each in parameters])
    for parameter, gradient in zip(parameters, gradients, strict=True):
        parameter.grad = gradient.view_as(parameter)
    return flat[-2], all_rows

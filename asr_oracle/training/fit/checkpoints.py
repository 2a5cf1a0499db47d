"""All that the trainer needs to carry on from the end of an epoch."""

from dataclasses import dataclass, field
from pathlib import Path

import torch
from torch import Tensor, nn

from asr_oracle.errors import warn
from asr_oracle.files.arrays import read_arrays, write_arrays
from asr_oracle.files.records import DamagedFileError


@dataclass
class Progress:
    history: list[dict[str, float]] = field(default_factory=list)
    batches: int = 0
    first_loss: float | None = None
    best_epoch: int = 0
    best_state: dict[str, Tensor] = field(default_factory=dict)

    @property
    def best(self) -> dict[str, float]:
        """The kept epoch's row of the history: "epoch" (from 1), "loss", "score" and others."""
        return self.history[self.best_epoch - 1]


def save_checkpoint(
    path: Path, run: str, module: nn.Module, optimizer: torch.optim.Optimizer, progress: Progress
) -> None:
    groups = {"module": module.state_dict(), "best": progress.best_state}
    groups |= {str(index): state for index, state in optimizer.state_dict()["state"].items()}
    arrays = {
        f"{group}/{name}": tensor.cpu().numpy()
        for group, tensors in groups.items()
        for name, tensor in tensors.items()
    }
    counters = {name: value for name, value in vars(progress).items() if name != "best_state"}
    write_arrays(path, arrays, {"run": run, "progress": counters})


def restore_checkpoint(
    path: Path, run: str, module: nn.Module, optimizer: torch.optim.Optimizer
) -> Progress:
    """Loads the checkpoint of this very run, if there is one. Any other is passed over."""
    if not path.exists():
        return Progress()
    try:
        arrays, header = read_arrays(path, "starting again")
        if header["run"] != run:
            changed = "the inputs or settings have changed since then; starting again"
            raise DamagedFileError(f"{path}: {changed}")
    except DamagedFileError as error:
        warn(str(error))
        return Progress()
    groups: dict[str, dict[str, Tensor]] = {}
    for key, array in arrays.items():
        group, name = key.split("/", 1)
        groups.setdefault(group, {})[name] = torch.tensor(array)
    module.load_state_dict(groups.pop("module"))
    progress = Progress(**header["progress"], best_state=groups.pop("best"))
    moments = {int(index): state for index, state in groups.items()}
    optimizer.load_state_dict({**optimizer.state_dict(), "state": moments})
    return progress

"""The processes that `torchrun` started, if it did. One process alone needs no torch for this."""

import atexit
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from asr_oracle.errors import AsrOracleError, UsageError

if TYPE_CHECKING:
    import torch

# One process may wait for another that labels a long file, or decodes a large dev set.
_PATIENCE = timedelta(hours=6)


def count() -> int:
    # Cluster schedulers also set WORLD_SIZE, for jobs that have nothing to do with each other.
    return int(os.environ.get("WORLD_SIZE", "1")) if "TORCHELASTIC_RUN_ID" in os.environ else 1


def rank() -> int:
    return int(os.environ["RANK"]) if count() > 1 else 0


def share_of(items: Any) -> Any:
    """This process's part of a sequence; or all of it, if there is not an item for each."""
    return items[rank() :: count()] if len(items) >= count() else items


def own_device(name: str) -> "torch.device":
    """`cpu`, or for `cuda` the GPU of this process."""
    import torch

    if name == "cpu":
        return torch.device("cpu")
    if name != "cuda":
        raise UsageError(f'unknown device "{name}"; use cpu or cuda')
    if not torch.cuda.is_available():
        raise UsageError("--device cuda: torch finds no CUDA GPU here; use --device cpu")
    index, gpus = int(os.environ.get("LOCAL_RANK", "0")), torch.cuda.device_count()
    if index >= gpus:
        raise UsageError(f"--device cuda: more processes on this machine than GPUs ({gpus})")
    # cuBLAS repeats its results only with a fixed workspace, chosen before its first use.
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    torch.cuda.set_device(index)
    return torch.device("cuda", index)


def add_up(tensor: "torch.Tensor") -> "torch.Tensor":
    """Sums `tensor` over the processes, in place."""
    if count() > 1:
        with _group() as group:
            group.all_reduce(tensor)
    return tensor


def wait_for_all() -> None:
    if count() > 1:
        import torch

        add_up(torch.zeros(1))


def from_first(value: Any) -> Any:
    """The first process's `value`, in all. It travels as JSON; torch's own way is a pickle."""
    if count() == 1:
        return value
    import torch

    content = torch.frombuffer(bytearray(json.dumps(value).encode()), dtype=torch.uint8)
    size = torch.tensor(len(content))
    with _group() as group:
        group.broadcast(size, 0)
        if rank() != 0:
            content = torch.empty(int(size), dtype=torch.uint8)
        group.broadcast(content, 0)
    return json.loads(content.numpy().tobytes())


@contextmanager
def _group() -> Iterator[Any]:
    import torch
    from torch import distributed

    if not distributed.is_initialized():
        on_gpus = torch.cuda.is_available() and distributed.is_nccl_available()
        backend = "cpu:gloo,cuda:nccl" if on_gpus else "gloo"
        distributed.init_process_group(backend, timeout=_PATIENCE)
        atexit.register(distributed.destroy_process_group)
    try:
        yield distributed
    except RuntimeError as error:  # torch has no narrower class for a peer that has gone
        reason = str(error).partition("\n")[0]
        raise AsrOracleError(
            f"process {rank()} has lost the others; see their messages, then run again ({reason})"
        ) from error

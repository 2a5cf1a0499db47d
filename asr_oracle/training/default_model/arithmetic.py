"""Gives up precision that training does not need, for speed."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


@contextmanager
def quick_arithmetic() -> Iterator[None]:
    """A GPU may use its matrix units, and a CPU skips subnormal numbers.

    Unlikely units have gradients near 1e-40, on which Intel's processors are very slow.
    """
    allowed, torch.backends.cuda.matmul.allow_tf32 = torch.backends.cuda.matmul.allow_tf32, True
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
        torch.backends.cuda.matmul.allow_tf32 = allowed

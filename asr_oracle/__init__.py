"""Tiny speech recognizers, made by oracle learning.

The names in `__all__` are the whole public interface; every module below this one is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from asr_oracle.errors import AsrOracleError, AsrOracleWarning, UsageError
from asr_oracle.transcript import Alternative, Event, Match, Number, Transcript, Word

if TYPE_CHECKING:
    from asr_oracle.evaluation.api import evaluate, score
    from asr_oracle.evaluation.measurements import Evaluation, Measurement
    from asr_oracle.exporting.forms import export
    from asr_oracle.recognizer import Recognizer, load_model
    from asr_oracle.stream import Stream
    from asr_oracle.training.commands import distill, label, train
    from asr_oracle.training.oracles.protocol import Oracle

__all__ = [
    "Alternative",
    "AsrOracleError",
    "AsrOracleWarning",
    "Evaluation",
    "Event",
    "Match",
    "Measurement",
    "Number",
    "Oracle",
    "Recognizer",
    "Stream",
    "Transcript",
    "UsageError",
    "Word",
    "distill",
    "evaluate",
    "export",
    "label",
    "load_model",
    "score",
    "train",
]

# Imported on first use, so that `asr-oracle --help` needs no NumPy and decoding needs no torch.
_HOMES = {
    "load_model": "recognizer",
    "Recognizer": "recognizer",
    "Stream": "stream",
    "evaluate": "evaluation.api",
    "score": "evaluation.api",
    "Evaluation": "evaluation.measurements",
    "Measurement": "evaluation.measurements",
    "Oracle": "training.oracles.protocol",
    "export": "exporting.forms",
    "train": "training.commands",
    "label": "training.commands",
    "distill": "training.commands",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__

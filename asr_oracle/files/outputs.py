"""No command destroys a file that it did not write.

A command claims each output before its work begins. Readers mark their inputs, before the claim
or after it, and `atomic.replacing` looks once more just before it replaces a claimed file.
"""

import os
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from asr_oracle.errors import AsrOracleError, UsageError
from asr_oracle.files.kinds import Kind, refuse_another_kind
from asr_oracle.files.locks import locked

FOLDER_LOCK = ".lock"
_Identity = tuple[int, int]  # the same for every spelling of a path, and every link to it


@dataclass
class _Claim:
    path: Path
    inputs: set[_Identity]
    replaces: _Identity | None

    def check(self) -> None:
        if self.replaces in self.inputs:
            raise UsageError(
                f"{self.path}: is one of the inputs, and would be overwritten; "
                "give the output another name"
            )


_inputs: ContextVar[set[_Identity] | None] = ContextVar("inputs", default=None)
_claims: dict[Path, _Claim] = {}


@contextmanager
def remembering_inputs() -> Iterator[set[_Identity]]:
    """The span of one command. Outside one, `mark_input` does nothing."""
    outer = _inputs.get()
    token = _inputs.set(inputs := set() if outer is None else outer)
    try:
        yield inputs
    finally:
        _inputs.reset(token)


def mark_input(source: str | Path | int) -> None:
    """Keep this file, or the one behind this descriptor, from being replaced by an output."""
    inputs = _inputs.get()
    if inputs is not None and (identity := _identity(source)):
        inputs.add(identity)
        for each in list(_claims.values()):
            if each.inputs is inputs:
                each.check()


@contextmanager
def claim(path: Path | None, kind: Kind = "text") -> Iterator[None]:
    """Hold the right to write `path`. An input, another kind of file and a second run are refused.

    A folder is only held: what is in it is for the caller to judge.
    """
    if path is None or is_device(path):
        yield
        return
    real = real_path(path)
    with remembering_inputs() as inputs, ExitStack() as held:
        own = _Claim(path, inputs, _identity(path))
        if (holder := _claims.setdefault(real, own)) is not own:
            same_run = holder.inputs is inputs
            raise UsageError(f"{path}: is named for two outputs") if same_run else _busy(path)
        held.callback(_claims.pop, real)
        own.check()
        try:
            if own.replaces:
                refuse_another_kind(path, kind)
                if kind == "folder":
                    raise AsrOracleError(f"{path}: is a file, and the output is a folder")
                if not os.access(path, os.W_OK):
                    raise AsrOracleError(f"{path}: cannot write: it is write-protected")
            lock = real / FOLDER_LOCK if kind == "folder" else real.parent / f".{real.name}.lock"
            held.enter_context(_made(lock.parent))
            held.enter_context(locked(lock))
        except TimeoutError:
            raise _busy(path) from None
        except OSError as error:
            raise cannot_write(path, error) from error
        yield
        own.check()


def before_replacing(path: Path) -> None:
    """The refusal in `mark_input` may have been taken for one bad input, and passed over."""
    if own := _claims.get(real_path(path)):
        own.check()
        own.replaces = None  # from now on the file is the command's own


def outputs_beside(path: Path) -> list[Path]:
    """The claimed files that `path` is named after, as a.json.resume or a.labels/0 is a.json."""
    real = real_path(path)
    return [
        out
        for out in list(_claims)
        if real.is_relative_to(out.parent) and real != out.parent
        if real.relative_to(out.parent).parts[0].lstrip(".").startswith(f"{out.stem.lstrip('.')}.")
    ]


def cannot_write(path: Path, error: OSError) -> AsrOracleError:
    return AsrOracleError(f"{path}: cannot write: {error.strerror or error}")


def real_path(path: Path) -> Path:
    return Path(os.path.realpath(path))  # Path.resolve raises on a loop of links


def is_device(path: Path) -> bool:
    """Whether it is a device or a pipe, which is written to and cannot be replaced."""
    if str(path).startswith(("/dev/std", "/dev/fd/")):  # even if a shell has put a file behind it
        return True
    with suppress(OSError, ValueError):
        return stat.S_IFMT(path.stat().st_mode) not in (stat.S_IFREG, stat.S_IFDIR)
    return False


def _identity(source: str | Path | int) -> _Identity | None:
    with suppress(OSError, ValueError):
        status = os.stat(source)  # noqa: PTH116 (it may be a descriptor)
        if stat.S_ISREG(status.st_mode):
            return status.st_dev, status.st_ino
    return None


def _busy(path: Path) -> UsageError:
    return UsageError(f"{path}: another run is writing it; wait for that, or give another name")


@contextmanager
def _made(folder: Path) -> Iterator[None]:
    """Folders that are made here go again if nothing is written in them."""
    missing = list(takewhile(lambda each: not each.exists(), (folder, *folder.parents)))
    folder.mkdir(parents=True, exist_ok=True)
    try:
        yield
    except BaseException:
        with suppress(OSError):
            for each in missing:
                each.rmdir()
        raise

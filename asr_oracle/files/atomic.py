"""Writing a file so that a reader, or a kill, finds the old one or the new one and never half."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import reduce
from operator import and_
from pathlib import Path

from asr_oracle.files.outputs import (
    before_replacing,
    cannot_write,
    is_device,
    outputs_beside,
    real_path,
)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of `path` if the block ends well.

    A link stays a link, a device is written to as it is, and a private file stays private.
    """
    try:
        if is_device(path):
            yield path
            return
        real = real_path(path)
        partial = real.parent / f".{os.getpid()}.partial.{path.name}"
        real.parent.mkdir(parents=True, exist_ok=True)
        try:
            create_privately(partial, real)
            yield partial
            create_privately(partial, real)  # a library may have put another file in its place
            before_replacing(path)
            partial.replace(real)
        finally:
            partial.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise cannot_write(path, error) from error


def create_privately(path: Path, target: Path) -> None:
    """See that `path` exists, and is as private as `target` and the outputs that it lies beside."""
    models = [each.stat() for each in (target, *outputs_beside(target)) if each.is_file()]
    path.touch(0o600 if models else 0o666)
    if not models:
        return
    mode = reduce(and_, (stat.S_IMODE(each.st_mode) for each in models))
    if path.stat().st_gid != (group := models[-1].st_gid):
        try:
            os.chown(path, -1, group)
        except OSError:  # what that group was allowed is not for ours
            mode &= ~stat.S_IRWXG
    with suppress(OSError):  # some file systems have no modes
        path.chmod(mode | stat.S_IRUSR | stat.S_IWUSR)


def write_atomically(path: Path, content: bytes | str) -> None:
    with replacing(path) as partial:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)

"""A lock between processes, which a kill releases and which leaves no file behind."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_NO_LOCKS_HERE = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)  # as on some network file systems


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Raises TimeoutError at once if another process holds it."""
    from filelock import FileLock

    lock = FileLock(path, blocking=False, thread_local=False, fallback_to_soft=False)
    try:
        lock.acquire()
    except OSError as error:
        if error.errno not in _NO_LOCKS_HERE:
            raise
    try:
        yield
    finally:
        with suppress(OSError):  # while it is still held; on Windows the release removes it
            if path.stat().st_size == 0:
                path.unlink()
        lock.release()

"""An export replaces only the files that it wrote, and that nobody has changed since.

A hidden record beside them holds their checksums.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from asr_oracle.errors import AsrOracleError, warn
from asr_oracle.files.atomic import write_atomically
from asr_oracle.files.outputs import is_device, real_path

BANNER = "Written by `asr-oracle export`, which will not replace it if it is changed."
_COMMENTS = {"": "# {}", ".txt": "# {}", ".properties": "# {}", ".html": "<!-- {} -->"}
_RECORD = ".export.json"


def with_banner(file: str, text: str) -> str:
    return f"{_COMMENTS.get(Path(file).suffix, '/* {} */').format(BANNER)}\n{text}"


def write_folder(
    folder: Path, files: Mapping[str, str | bytes], outdated: Iterable[str] = ()
) -> None:
    """Those of `outdated` that an earlier export wrote are removed."""
    _write(folder / _RECORD, files, outdated)


def write_file(path: Path, content: bytes) -> None:
    if is_device(path):
        write_atomically(path, content)
    else:
        path = real_path(path) if path.is_symlink() else path
        _write(path.with_name(f".{path.name}{_RECORD}"), {path.name: content}, ())


def _write(record: Path, files: Mapping[str, str | bytes], outdated: Iterable[str]) -> None:
    folder, known = record.parent, _read_record(record)
    new = {file: [_checksum(content)] for file, content in files.items()}
    both = known | {file: known.get(file, []) + new[file] for file in files}

    def is_ours(file: str) -> bool:
        path = folder / file
        return path.is_file() and _checksum(path.read_bytes()) in both.get(file, ())

    for file in files:
        if (path := folder / file).exists() and path.stat().st_size and not is_ours(file):
            cause = "has been changed since" if file in known else "is not from"
            raise AsrOracleError(
                f"{path}: {cause} an earlier export, and would be overwritten; "
                "move it away, or export to another place"
            )
    write_atomically(record, json.dumps(both))  # first, as a kill may leave old and new files
    for file, content in files.items():
        write_atomically(folder / file, content)
    for file in filter(known.__contains__, outdated):
        if is_ours(file):
            (folder / file).unlink()
        else:
            warn(f"{folder / file}: is no longer part of the export, but was changed, so it stays")
        del known[file]
    write_atomically(record, json.dumps(known | new, indent=1) + "\n")


def _read_record(record: Path) -> dict[str, list[str]]:
    """Without a sound record, no file counts as the export's."""
    with suppress(OSError, ValueError, TypeError, AttributeError, RecursionError):
        return {file: list(sums) for file, sums in json.loads(record.read_bytes()).items()}
    return {}


def _checksum(content: str | bytes) -> str:
    data = content.encode() if isinstance(content, str) else content
    return hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()[:32]  # Git may convert those

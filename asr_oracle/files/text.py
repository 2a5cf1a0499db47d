"""Reading a text file in whatever encoding it was saved, gzipped or not."""

import io
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from asr_oracle.errors import AsrOracleError
from asr_oracle.files.outputs import mark_input

_WESTERN = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
# A few accents fit any code page. Only several words in another script give ground to try others.
# The bytes left out are Windows-1252's quotation marks, dashes, spaces and currencies.
_OTHER_SCRIPT = re.compile(rb"[^\x00-\x80\x85\x91-\x97\xa0-\xa3\xab\xb7\xbb]{4}")
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")
_START_BYTES = 1 << 20


def read_text(path: Path) -> str:
    """The file's text, with no byte-order mark, and "\\n" at the end of each line."""
    with _reading(path) as file:
        start = file.read(_START_BYTES)
        if len(start) == _START_BYTES:
            _encoding(start)  # what is not text is refused before it fills the memory
        return decode_text(start + file.read(), path)


def read_bytes(path: Path, most: int = -1) -> bytes:
    """A file or its start, for a format that may name its own encoding."""
    with _reading(path) as file:
        return file.read(most)


def decode_text(data: bytes, path: Path) -> str:
    """What `read_text` gives for a file of these bytes."""
    with _explaining_errors(path):
        text = io.TextIOWrapper(io.BytesIO(data), _encoding(data)).read()
    if code := _COLOUR_CODE.search(text):
        line = text.count("\n", 0, code.start()) + 1
        raise AsrOracleError(
            f"{path} line {line}: holds a terminal's colour codes (escape sequences); remove them"
        )
    return text


def read_start(path: Path) -> str | None:
    """The text of the first megabyte, or None if the file has no more than that."""
    with _reading(path) as file:
        data = file.read(_START_BYTES)
        if not file.read(1):
            return None
        return io.TextIOWrapper(io.BytesIO(data), _encoding(data), errors="replace").read()


def iter_lines(path: Path) -> Iterator[str]:
    """The lines of a file too large to hold. Its first megabyte shows its encoding."""
    with _reading(path) as file:
        yield from io.TextIOWrapper(file, _encoding(file.peek()))


def numbered_lines(text: str | Iterable[str]) -> Iterator[tuple[int, str]]:
    """Each line that is not blank, stripped, with the number that an editor gives it."""
    for number, line in enumerate(text.split("\n") if isinstance(text, str) else text, start=1):
        # Files that were joined with cat have a byte-order mark at each seam.
        if stripped := line.lstrip("\ufeff").strip():
            yield number, stripped


def text_suffix(path: Path) -> str:
    """In lower case, and the one before ".gz"."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _encoding(data: bytes) -> str:
    import chardet

    candidates = None if len(_OTHER_SCRIPT.findall(data, 0, _START_BYTES)) > 2 else _WESTERN
    plain = data.replace(b"\x1b", b" ")  # or a file with colour codes would count as binary
    guess = chardet.detect(plain, max_bytes=len(data) or 1, include_encodings=candidates)
    if not guess["encoding"]:
        raise UnicodeError
    return guess["encoding"].replace("ascii", "utf-8")  # an ASCII start may go on as UTF-8


@contextmanager
def _reading(path: Path) -> Iterator[io.BufferedReader]:
    import gzip

    mark_input(path)
    opener: Any = gzip.GzipFile if path.suffix.lower() == ".gz" else io.FileIO
    with _explaining_errors(path), io.BufferedReader(opener(path), _START_BYTES) as file:
        yield file


@contextmanager
def _explaining_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise AsrOracleError(f"{path}: cannot read: {error.strerror or error}") from error
    except (EOFError, zlib.error) as error:
        raise AsrOracleError(f"{path}: cut short or damaged; copy it again") from error
    except (LookupError, UnicodeError) as error:
        raise AsrOracleError(f"{path}: not a text file; save it as UTF-8 text") from error

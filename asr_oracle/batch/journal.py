"""The record of finished inputs that lets a killed batch carry on.

It is JSON lines: a header with the version and the settings, then a line for each input. It holds
transcripts and not formatted text, so it serves every output format. Each line has its own
checksum, so damage costs only the lines that it touches.
"""

import hashlib
import json
import os
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

from asr_oracle.batch.decoding import Decoder, Result
from asr_oracle.batch.formats import json_pieces
from asr_oracle.batch.inputs import Input
from asr_oracle.errors import AsrOracleError, UsageError, warn
from asr_oracle.files.atomic import create_privately
from asr_oracle.model.file import locate_model
from asr_oracle.transcript import Alternative, Match, Number, Transcript, Word

FORMAT_VERSION = 3  # version 1 had no checksums, and 2 no dictation and no `apart`
_CHECKSUM = re.compile(rb',"([0-9a-f]{8})"]\n')
_CHECKSUM_BYTES = 13
_HEADER_START = b'{"asr_oracle_resume":'
_WHOLE = ("text", "digits", "confidence", "written", "has_speech")
_PARTS = {"words": Word, "numbers": Number, "alternatives": Alternative, "matches": Match}


def journal_path(out: Path) -> Path:
    return out.with_name(f"{out.name}.resume")


class Journal:
    def __init__(self, file: BinaryIO, inputs: Sequence[Input], is_all_apart: bool = False) -> None:
        self._file, self._is_all_apart = file, is_all_apart  # which earlier versions do not say
        self._keys = {item: _key(item) for item in inputs}
        self._offsets: dict[str, int] = {}
        self._unrecorded: dict[Input, Result] = {}

    def has(self, item: Input) -> bool:
        return self._keys[item] in self._offsets

    def add(self, result: Result) -> None:
        """A failure is not recorded, so that the next run tries it again."""
        key = self._keys[result.input]
        if result.transcript is None or key is None:
            self._unrecorded[result.input] = result
            return
        self._offsets[key] = self._file.seek(0, os.SEEK_END)
        checksum = 0
        record = _as_rows(result.transcript) | {"apart": result.apart}
        for piece in chain([f"[{json.dumps(key)},"], json_pieces(record)):
            self._file.write(data := piece.encode())
            checksum = zlib.crc32(data, checksum)
        self._file.write(f',"{checksum:08x}"]\n'.encode())
        self._file.flush()

    def result(self, item: Input) -> Result:
        key = self._keys[item]
        if item in self._unrecorded or key is None:
            return self._unrecorded[item]
        transcript, apart = self.entry(key)
        return Result(item, transcript, apart=apart or self._is_all_apart)

    def entry(self, key: str) -> tuple[Transcript, bool]:
        """And whether its channels were decoded apart."""
        self._file.seek(self._offsets[key])
        return _parse(self._file.readline())[1:]

    def load(self, version: int) -> int:
        """Take up the sound lines after the header, and count the damaged ones."""
        offset, damaged = self._file.tell(), 0
        while (line := self._file.readline()).endswith(b"\n"):
            if _is_sound(line, version):
                self._offsets[_parse(line)[0]] = offset
            else:
                damaged += 1
            offset += len(line)
        self._file.truncate(offset)  # a kill may have cut the last one
        return damaged


@contextmanager
def open_journal(
    path: Path, decoder: Decoder, inputs: Sequence[Input], resume: bool
) -> Iterator[Journal]:
    """The journal is deleted when the block ends well, and stays if it does not."""
    settings = _settings(decoder)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        create_privately(path, path)
        with path.open("a+b") as file:
            journal = Journal(file, inputs, decoder.channel == "each")
            file.seek(0)
            header = file.readline(1 << 20)
            if not _HEADER_START.startswith(header[: len(_HEADER_START)]):
                raise AsrOracleError(
                    f"{path}: is damaged, or is in the way of the resume file; move it"
                )
            if resume and header.endswith(b"\n"):
                if damaged := journal.load(_check_header(path, header, settings)):
                    message = f"{path}: damaged in {damaged:,} of its lines; decoding those again"
                    warn(message)
            else:
                file.truncate(0)
                start = {"asr_oracle_resume": FORMAT_VERSION, "settings": settings}
                start["checksum"] = _digest(json.dumps(start).encode())
                file.write(json.dumps(start).encode() + b"\n")
                file.flush()
            yield journal
        path.unlink()
    except OSError as error:
        raise AsrOracleError(f"{path}: cannot write: {error.strerror or error}") from error


def _settings(decoder: Decoder) -> dict[str, Any]:
    """All that a transcript depends on, but the audio. Files count by their content."""
    given = {
        **decoder.options,
        "model": locate_model(decoder.model),
        "channel": decoder.channel,
        "raw_rate": decoder.raw_rate,
    }
    # Named only when given, so that a resume file from before these options still matches.
    given |= {key: value for key in ("raw_codec", "track") if (value := getattr(decoder, key))}
    return json.loads(json.dumps(given, default=_content_digest))


def _content_digest(given: Any) -> str:
    """Of a file, or of a grammar's source."""
    return _digest(given.read_bytes() if isinstance(given, Path) else given.to_bytes())


def _check_header(path: Path, line: bytes, settings: dict[str, Any]) -> int:
    """The file's version."""
    try:
        header = json.loads(line)
        if (version := header["asr_oracle_resume"]) > FORMAT_VERSION:
            raise AsrOracleError(f"{path}: made by a newer release; upgrade asr-oracle")
        stated = header.pop("checksum", None)
        if (version > 1 or stated) and stated != _digest(json.dumps(header).encode()):
            raise ValueError("its checksum is wrong")
        before = {**header["settings"]}
    except (ValueError, TypeError, LookupError, RecursionError) as error:
        raise AsrOracleError(f"{path}: damaged; leave out --resume to start again") from error
    # An option that is off is the same as one that the file's release did not have.
    changed = [x for x in settings | before if _if_on(before.get(x)) != _if_on(settings.get(x))]
    if changed:
        flags = ", ".join(f"--{name.replace('_', '-')}" for name in sorted(changed))
        raise UsageError(
            f"{path}: that run had another {flags}; repeat its options, "
            "or leave out --resume to start again"
        )
    return version


def _if_on(value: Any) -> Any:
    return None if value is False else value


def _key(item: Input) -> str | None:
    """What tells this audio from all other, and from itself after a change."""
    if item.error or item.is_pipe or not os.path.isfile(item.audio):
        return None
    path = Path(item.audio).resolve()
    status = path.stat()
    facts = [str(path), item.start, item.end, item.channel, status.st_size, status.st_mtime_ns]
    facts += filter(None, [item.raw_codec, item.raw_rate])
    return _digest(json.dumps(facts).encode())


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def _as_rows(transcript: Transcript) -> dict[str, Any]:
    """Parts are lists and not objects, as a long recording has a hundred thousand of them."""

    def rows(parts: Sequence[Any]) -> Iterator[list[Any]]:
        return ([getattr(part, each.name) for each in fields(part)] for part in parts)

    whole = {name: getattr(transcript, name) for name in _WHOLE}
    return whole | {name: rows(getattr(transcript, name)) for name in _PARTS}


def _is_sound(line: bytes, version: int) -> bool:
    """A run that takes up a file of version 1 adds lines that do have checksums."""
    if stated := _CHECKSUM.fullmatch(line[-_CHECKSUM_BYTES:]):
        return int(stated[1], 16) == zlib.crc32(line[:-_CHECKSUM_BYTES])
    try:
        return version == 1 and bool(_parse(line))
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
        return False


def _parse(line: bytes) -> tuple[str, Transcript, bool]:
    key, record, *_ = json.loads(line)
    for name, kind in _PARTS.items():
        record[name] = tuple(kind(*row) for row in record.get(name, ()))
    apart = record.pop("apart", False)
    return key, Transcript(**record), apart

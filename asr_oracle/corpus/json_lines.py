"""Manifests with a JSON object for each utterance."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from itertools import repeat
from pathlib import Path
from typing import Any

from asr_oracle.corpus.columns import read_columns
from asr_oracle.corpus.digit_words import written
from asr_oracle.corpus.rows import Reject, Row, in_unit
from asr_oracle.corpus.utterance import Utterance
from asr_oracle.errors import AsrOracleError
from asr_oracle.files.atomic import write_atomically
from asr_oracle.files.text import numbered_lines

JSON_SUFFIXES = frozenset({".jsonl", ".json", ".ndjson"})
MODEL_LABELLED = "model_labelled"  # a key whose value is the model that wrote the text
Entry = tuple[str, Any]  # where it is, and what it holds
# Numbers stay as they were typed, so that every kind of manifest has them read the same way.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str, strict=False)


def looks_like_json(text: str) -> bool:
    return re.match(r'\s*(\[\s*)?\{\s*"', text) is not None


def is_model_labelled(path: Path) -> bool:
    """Going by its start, in whatever form an editor has saved it."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return MODEL_LABELLED.encode() in file.read(8192).replace(b"\0", b"")


def json_entries(path: Path, lines: Iterator[str], reject: Reject) -> Iterator[Entry]:
    """Those of a file that has an object on each line, or one array of objects."""
    for count, (number, line) in enumerate(numbered_lines(lines)):
        if count == 0 and line.startswith("["):
            yield from _array_entries(path, "\n" * (number - 1) + f"{line}\n" + "".join(lines))
            return
        if line == "{":
            raise AsrOracleError(f"{path} line {number}: put each JSON object on one line")
        if not line.startswith(("#", "//", "```")):
            origin = f"{path} line {number}"
            try:
                entry = _parse(line.removesuffix(","), origin)
            except AsrOracleError as error:
                reject(error)
            else:
                yield origin, entry


def json_rows(entries: Iterable[Entry], reject: Reject) -> Iterator[Row]:
    for origin, entry in entries:
        try:
            row = _row(entry, origin)
        except AsrOracleError as error:
            reject(error)
        else:
            yield row


def _array_entries(path: Path, text: str) -> Iterator[Entry]:
    """The first comes before the rest is parsed, so that a file's start shows what it is."""
    start = len(text) - len(text.lstrip()[1:].lstrip())
    try:
        first = [_DECODER.raw_decode(text, start)[0]]
    except (ValueError, RecursionError):
        first = []
    yield from ((f"{path} entry 1", entry) for entry in first)
    for number, entry in enumerate(_parse(text, str(path))[1:], start=2):
        yield f"{path} entry {number}", entry


def _parse(text: str, origin: str) -> Any:
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, " * ("\n" in text) + f"column {error.colno}"
        raise AsrOracleError(f"{origin}: not valid JSON ({error.msg}: {place})") from error
    except RecursionError as error:
        raise AsrOracleError(f"{origin}: the JSON is nested too deeply") from error


def _row(entry: Any, origin: str) -> Row:
    if not isinstance(entry, dict):
        raise AsrOracleError(f'{origin}: expected an object such as {{"audio_filepath": "a.wav"}}')
    names = tuple(name for name, value in entry.items() if value is not None)
    columns = read_columns(names)
    row = Row(origin, ignored=columns.ignored)
    for field, position in columns.positions.items():
        value = entry[names[position]]
        if field == "audio" and isinstance(value, dict):  # as Hugging Face's datasets export it
            value = value.get("path")
        if field in ("channel", "side") and isinstance(value, list):
            value = ",".join(map(str, value))
        if field == "slots" and not isinstance(value, str):
            value = json.dumps(value)
        if field == "text" and isinstance(value, list) and all(type(x) is str for x in value):
            value = " ".join(value)
        if field in ("text", "prediction", "side", "intent") and not isinstance(value, str):
            continue  # such as word timings: no transcript, but the audio can still be used
        if not isinstance(value, str):
            raise AsrOracleError(f'{origin}: "{names[position]}" must be a string or a number')
        setattr(row, field, in_unit(value.strip(), field in columns.in_milliseconds))
    if row.intent is None and "intent" in entry:  # null, as `decode` writes for no match
        row.intent = ""
    return row


def parse_slots(row: Row) -> dict[str, str] | None:
    """A value that is null was not said."""
    if row.slots is None:
        return None
    slots = _parse(row.slots or "{}", f"{row.origin}: slots")
    if not isinstance(slots, dict) or any(isinstance(x, dict | list) for x in slots.values()):
        raise AsrOracleError(f'{row.origin}: slots must be an object such as {{"size": "small"}}')
    return {
        name: value if isinstance(value, str) else json.dumps(value)
        for name, value in slots.items()
        if value is not None
    }


def write_manifest(
    utterances: Iterable[Utterance], path: Path, notes: Iterable[dict[str, Any]] | None = None
) -> None:
    """Write JSON lines with NeMo's keys and each one's `notes`, and paths relative to the file."""
    folder, noted = path.parent.resolve(), zip(utterances, notes or repeat({}), strict=False)
    lines = [json.dumps(_entry(x, folder) | more, ensure_ascii=False) + "\n" for x, more in noted]
    # A file name that is not valid UTF-8 becomes a JSON escape, which reads back the same.
    write_atomically(path, "".join(lines).encode(errors="backslashreplace"))


def _entry(utterance: Utterance, folder: Path) -> dict[str, Any]:
    audio = utterance.audio.parent.resolve() / utterance.audio.name
    entry: dict[str, Any] = {"id": utterance.id, "audio_filepath": os.path.relpath(audio, folder)}
    if utterance.end is not None:
        entry |= {"offset": utterance.start, "duration": round(utterance.end - utterance.start, 9)}
    elif utterance.start:
        entry["offset"] = utterance.start
    else:
        entry["duration"] = utterance.duration
    entry["channel_selector"] = utterance.channel
    entry["text"] = None if utterance.words is None else written(utterance.words)
    entry["intent"], entry["slots"] = utterance.intent, utterance.slots
    entry["speaker"] = utterance.speaker
    return {key: value for key, value in entry.items() if value is not None}

"""The transcript of one clip in a file of its own, as Whisper, whisper.cpp and Vosk write it."""

import io
import json
import os
import re
from collections.abc import Iterator
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

from asr_oracle.audio.folders import AUDIO_SUFFIXES
from asr_oracle.corpus.rows import Reject, Row, refuse
from asr_oracle.corpus.spreadsheet import find_header, rows_below
from asr_oracle.errors import AsrOracleError
from asr_oracle.files.text import numbered_lines, read_text

# Whisper writes five files for a clip unless it is told otherwise. The earliest kind here is read.
SUFFIXES = (".txt", ".json", ".jsonl", ".tsv", ".csv", ".vtt", ".srt", ".lab")
SUBTITLES = (".vtt", ".srt")
# Where JSON has no "text" of its own: Whisper, whisper.cpp, vosk-transcriber twice, and Vosk.
_PARTS = ("segments", "transcription", "monologues", "terms", "result")
_TIMES = re.compile(r"[\d:.,]+\s*-+>\s*[\d:.,]+")
_LEADING_TIMES = re.compile(r"^\s*\[[\d:.,s]+\s*-+>\s*[\d:.,s]+\]", re.MULTILINE)
_MARKUP = re.compile(r"<[^<>]*>|\{\\[^{}]*\}")
_SPACE = re.compile(r"[\s,]*")


def clip_files(folder: Path) -> dict[str, Path]:
    """Each clip's file by its id, which is its path in the folder without the extensions."""
    files: dict[str, Path] = {}
    found = [
        Path(parent, name)
        for parent, _, names in os.walk(folder)
        for name in names
        if Path(name).suffix.lower() in SUFFIXES
    ]
    for path in sorted(found, key=lambda path: (SUFFIXES.index(path.suffix.lower()), path)):
        parts = (*path.relative_to(folder).parent.parts, clip_name(path))
        if not any(part.startswith(".") for part in parts):
            files.setdefault("/".join(parts), path)
    return files


def folder_rows(folder: Path, reject: Reject) -> list[Row]:
    rows = []
    for name, path in sorted(clip_files(folder).items()):
        try:
            rows.append(Row(str(path), text=read_clip_text(path), id=name))
        except AsrOracleError as error:
            reject(error)
    return rows


def clip_name(path: Path) -> str:
    """Whisper names a.wav's file a.txt, and whisper.cpp a.wav.txt."""
    name = Path(path.stem)
    return name.stem if name.suffix.lower() in AUDIO_SUFFIXES else name.name


def read_clip_text(path: Path) -> str:
    text, suffix = read_text(path), path.suffix.lower()
    if suffix in (".json", ".jsonl") or text.lstrip().startswith("{"):
        return " ".join(_json_text(each, path) for each in json_values(text, path))
    if suffix in SUBTITLES:
        return _subtitle_text(text)
    if suffix in (".tsv", ".csv") and text.strip():
        return _table_text(text, path)
    return _LEADING_TIMES.sub("", text)  # as Whisper prints them on a terminal


def json_values(text: str, path: Path) -> Iterator[Any]:
    """Vosk's examples print an object for each piece of audio, each over several lines."""
    decoder, at = json.JSONDecoder(parse_int=str, parse_float=str, strict=False), 0
    while (gap := _SPACE.match(text, at)) and gap.end() < len(text):
        try:
            value, at = decoder.raw_decode(text, gap.end())
        except json.JSONDecodeError as error:
            raise AsrOracleError(f"{path} line {error.lineno}: not valid JSON") from error
        except RecursionError as error:
            raise AsrOracleError(f"{path}: the JSON is nested too deeply") from error
        yield value


def _json_text(value: Any, path: Path, depth: int = 0) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, list) and depth < 10:
        return " ".join(_json_text(each, path, depth + 1) for each in value)
    if isinstance(value, dict):
        for key in ("text", "transcript", "word"):
            if isinstance(value.get(key), str):
                return value[key]
        if "partial" in value:
            return ""
        if isinstance(value.get("alternatives"), list):
            return _json_text(value["alternatives"][:1], path, depth + 1)
        for key in _PARTS:
            if key in value and depth < 10:
                return _json_text(value[key], path, depth + 1)
    raise AsrOracleError(f'{path}: its JSON has no transcript; put the words under the key "text"')


def _subtitle_text(text: str) -> str:
    cues = []
    for block in re.split(r"\n\s*\n", text):
        lines = [line for _, line in numbered_lines(block)]
        if timed := [at for at, line in enumerate(lines) if _TIMES.match(line)]:
            cues.append(" ".join(lines[timed[0] + 1 :]))
    if any("<u>" in cue for cue in cues):  # --highlight_words repeats a cue for each of its words
        cues = [
            cue
            for before, cue in pairwise(["", *cues])
            if cue.startswith("<u>") or _MARKUP.sub("", before) != _MARKUP.sub("", cue)
        ]
    return _MARKUP.sub("", " ".join(cues))


def _table_text(text: str, path: Path) -> str:
    header = find_header(io.StringIO(text))
    if header is None or "text" not in header.columns:
        raise AsrOracleError(f"{path}: has no transcript; name its column text")
    rows = rows_below(path, islice(io.StringIO(text), header.line, None), header, refuse)
    return " ".join("".join(cells[header.columns["text"] :][:1]) for _, cells in rows)

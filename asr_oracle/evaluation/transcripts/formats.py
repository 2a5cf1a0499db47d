"""Files of transcripts with ids: Kaldi's text, sclite's trn, manifests, and folders of clips."""

import io
import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from asr_oracle.audio.folders import AUDIO_SUFFIXES
from asr_oracle.corpus.columns import match_columns
from asr_oracle.corpus.json_lines import looks_like_json
from asr_oracle.corpus.kaldi import keyed_lines
from asr_oracle.corpus.rows import Reject, Row
from asr_oracle.corpus.sources import manifest_file, refuse_other_files, table_rows
from asr_oracle.corpus.spreadsheet import find_header
from asr_oracle.corpus.utterance_ids import plain_id
from asr_oracle.errors import AsrOracleError
from asr_oracle.evaluation.transcripts.per_clip import (
    SUBTITLES,
    SUFFIXES,
    clip_files,
    clip_name,
    folder_rows,
    json_values,
    read_clip_text,
)
from asr_oracle.files.text import numbered_lines, read_text

_DECODE_KEYS = ("audio", "id", "text", "digits")
_TRN_ID = re.compile(r"\(([^()]+)\)$")
_TIMED_LINE = re.compile(r"(\S+\s+){2,3}\d+\.\d+\s+\d+\.\d+(\s|$)")
_SPHINX_SCORE = re.compile(r"\s+-?\d+$")  # PocketSphinx writes (ID SCORE)


@dataclass(slots=True)
class DecodedRow(Row):
    """A line of `decode`'s JSON."""

    digits: str | None = None


def is_audio_folder(source: Path) -> bool:
    """Whether it is a folder with no transcripts, whose own folders' names must say the words."""
    return os.path.isdir(source) and _listing(source) is None and not clip_files(source)  # noqa: PTH112


def read_transcript_rows(source: Path, reject: Reject) -> tuple[Path, list[Row]]:
    """The file that holds the transcripts, and its rows. Its content says what kind it is."""
    path = _listing(source.parent if source.suffix == ".scp" else source)
    if path is None:
        if not clip_files(source):
            raise AsrOracleError(
                f"{source}: a folder with no transcripts; it needs Kaldi's text file, a manifest, "
                f"or for each clip a file such as {', '.join(SUFFIXES[:2])} or .srt"
            )
        return source, folder_rows(source, reject)
    refuse_other_files(path)
    text, suffix = read_text(path), path.suffix.lower()
    if suffix in SUBTITLES:
        return path, [Row(str(path), text=read_clip_text(path), id=clip_name(path))]
    if text.lstrip().startswith("{") and (rows := _recognizer_json(path, text)):
        return path, rows
    if suffix in (".json", ".jsonl", ".csv") or looks_like_json(text) or _has_header(text):
        return path, list(table_rows(path, io.StringIO(text), reject))
    lines = [each for each in numbered_lines(text) if not each[1].startswith((";;", "# "))]
    if lines and all(_TIMED_LINE.match(line) for _, line in lines):
        raise AsrOracleError(f"{path}: CTM and STM files are not scored; give Kaldi text or trn")
    if suffix == ".trn" or 2 * sum(bool(_TRN_ID.search(line)) for _, line in lines) > len(lines):
        return path, list(_trn_rows(path, lines, reject))
    return path, list(_kaldi_rows(path, text))


def _listing(source: Path) -> Path | None:
    return source / "text" if os.path.isfile(source / "text") else manifest_file(source)  # noqa: PTH113


def _recognizer_json(path: Path, text: str) -> list[Row]:
    """The rows of JSON that is not a manifest: `decode`'s, one clip's, or a map of ids to text."""
    try:
        values = list(json_values(text, path))
    except AsrOracleError:
        return []  # the reader of manifests names each bad line, and keeps the others
    if not all(isinstance(each, dict) for each in values):
        return []
    decoded = [each for each in values if "error" not in each]
    if decoded and all(isinstance(x.get(key), str) for x in decoded for key in _DECODE_KEYS):
        return [_decoded_row(x, f"{path} entry {at}") for at, x in enumerate(decoded, 1)]
    columns = match_columns(tuple({key: None for each in values for key in each}))
    if "id" in columns or "audio" in columns:
        return []
    if not columns and all(isinstance(x, str | None) for each in values for x in each.values()):
        return [Row(str(path), id=key, text=x or "") for each in values for key, x in each.items()]
    return [Row(str(path), text=read_clip_text(path), id=clip_name(path))]


def _decoded_row(record: dict[str, Any], origin: str) -> Row:
    row = DecodedRow(origin, **{key: record[key] for key in _DECODE_KEYS})
    row.digits = "".join(filter(str.isdecimal, record["digits"]))
    if record.get("intent"):
        row.intent, row.slots = str(record["intent"]), json.dumps(record.get("slots") or {})
    return row


def _has_header(text: str) -> bool:
    header = find_header(io.StringIO(text))
    return header is not None and len(header.columns) > 1


def _trn_rows(path: Path, lines: list[tuple[int, str]], reject: Reject) -> Iterator[Row]:
    for number, line in lines:
        origin, found = f"{path} line {number}", _TRN_ID.search(line)
        if found is None:
            reject(AsrOracleError(f"{origin}: a trn line must end with its id in brackets"))
        elif "{" in line and "/" in line:
            reject(AsrOracleError(f"{origin}: alternatives such as {{ a / b }} are not read"))
        else:
            name = _SPHINX_SCORE.sub("", found[1].strip())
            speaker, *rest = re.split("[-_]", name, maxsplit=1)  # as sclite's -i spu_id has it
            yield Row(
                origin, text=line[: found.start()], id=name, speaker=speaker if rest else None
            )


def _kaldi_rows(path: Path, text: str) -> Iterator[Row]:
    listing = path.with_name("utt2spk")
    lines = keyed_lines(listing, read_text(listing)) if listing.is_file() else ()
    speakers = {key: speaker for _, key, speaker in lines}
    for number, line in numbered_lines(text):
        origin = f"{path} line {number}"
        name, _, words = line.partition("\t")
        if os.path.splitext(name)[1].lower() in AUDIO_SUFFIXES:  # noqa: PTH122
            yield Row(origin, audio=name, text=words)  # what `decode` prints
        elif not line.startswith("# "):
            key, *rest = line.split(maxsplit=1)
            yield Row(origin, text="".join(rest), id=key, speaker=speakers.get(plain_id(key)))

"""Telling the kinds of manifest apart, and turning their rows into utterances."""

import io
import os
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from unicodedata import normalize

from asr_oracle.audio.folders import AUDIO_SUFFIXES
from asr_oracle.corpus.cells import CellReader
from asr_oracle.corpus.columns import match_columns
from asr_oracle.corpus.folders import folder_utterances
from asr_oracle.corpus.json_lines import (
    JSON_SUFFIXES,
    Entry,
    json_entries,
    json_rows,
    looks_like_json,
    parse_slots,
)
from asr_oracle.corpus.kaldi import kaldi_rows
from asr_oracle.corpus.lhotse import lhotse_kind, lhotse_rows, transcript_rows
from asr_oracle.corpus.rows import Reject, Row, refuse
from asr_oracle.corpus.spreadsheet import spreadsheet_rows
from asr_oracle.corpus.utterance import Utterance
from asr_oracle.corpus.utterance_ids import ids_from_paths
from asr_oracle.errors import AsrOracleError, warn
from asr_oracle.files.text import iter_lines, read_start, read_text, text_suffix

_MANIFEST_SUFFIXES = {*JSON_SUFFIXES, ".csv", ".tsv", ".txt", ".scp", ".manifest"}
_WORKBOOK_SUFFIXES = {".xlsx", ".xls", ".ods", ".numbers", ".parquet"}
_FOLDER_MANIFESTS = ("wav.scp", "metadata.jsonl", "metadata.csv")
_LHOTSE_MANIFESTS = ("*supervisions*.jsonl*", "*cuts*.jsonl*", "*recordings*.jsonl.gz")
_LABELS = ("text", "prediction", "speaker", "intent", "slots")
_LINES_TO_TELL_BY = 50


def is_manifest(path: Path) -> bool:
    """Whether the path is named like a manifest, or is a Kaldi, Lhotse or Hugging Face folder."""
    listing = manifest_file(path)
    return listing is not None and text_suffix(listing) in _MANIFEST_SUFFIXES | _WORKBOOK_SUFFIXES


def manifest_file(source: Path) -> Path | None:
    """The file that lists a source's utterances. A plain folder of audio has none."""
    if not os.path.isdir(source):  # noqa: PTH112 (Path's raises on a name that is too long)
        return source
    named = (source / name for name in _FOLDER_MANIFESTS if (source / name).is_file())
    matches = (list(source.glob(pattern)) for pattern in _LHOTSE_MANIFESTS)
    return next(chain(named, (found[0] for found in matches if len(found) == 1)), None)


def read_utterances(
    source: Path,
    *,
    transcripts: bool = True,
    words_from_folders: bool = False,
    on_error: Reject | None = None,
) -> list[Utterance]:
    """The utterances of a manifest, a Kaldi folder or a folder of audio, each with its own id.

    Without `transcripts`, their words are None. A row that cannot be used raises, or is left out
    and passed to `on_error`. No audio is opened.
    """
    listing = manifest_file(source)
    if listing is None:
        found = list(folder_utterances(source, words_from_folders and transcripts))
    else:
        rows = list(_rows(listing, _lines_in_memory, transcripts, on_error or refuse))
        _start_first_pieces(rows)
        cells = CellReader(rows)
        cells.refuse_channels_from_one(rows)
        found = list(_utterances(listing, rows, cells, on_error or refuse))
    if not found:
        raise AsrOracleError(
            f"{listing or source}: holds no {'utterances' if listing else 'audio files'}"
        )
    return _with_ids(found)


def iter_utterances(source: Path, *, on_error: Reject | None = None) -> Iterator[Utterance]:
    """A pool's utterances, one at a time and without transcripts. Their ids may repeat."""
    listing = manifest_file(source)
    if listing is None:
        found = folder_utterances(source, words_from_folders=False)
    else:
        rows = _rows(listing, iter_lines, False, on_error or refuse)
        found = _utterances(listing, rows, CellReader([]), on_error or refuse)
    return (each if each.id else replace(each, id=each.audio.stem) for each in found)


def table_rows(listing: Path, lines: Iterator[str], reject: Reject) -> Iterator[Row]:
    """The rows of JSON, CSV or TSV, for their words."""
    return _table_rows(listing, lines, reject, partial(transcript_rows, listing, reject=reject))


def _table_rows(
    listing: Path,
    lines: Iterator[str],
    reject: Reject,
    rows_of_json: Callable[[Iterator[Entry]], Iterator[Row]],
) -> Iterator[Row]:
    top = list(islice(lines, _LINES_TO_TELL_BY))
    start, lines = "".join(top), chain(top, lines)
    if text_suffix(listing) in JSON_SUFFIXES or looks_like_json(start):
        yield from rows_of_json(json_entries(listing, lines, reject))
    elif start.strip() or len(top) == _LINES_TO_TELL_BY:
        yield from spreadsheet_rows(listing, lines, reject)


def refuse_other_files(listing: Path) -> None:
    """Name what is often given in a manifest's place. "Not text" would not help there."""
    suffix = listing.suffix.lower()
    if suffix in _WORKBOOK_SUFFIXES:
        raise AsrOracleError(f"{listing}: {suffix} files are not read; save the table as CSV")
    if suffix in AUDIO_SUFFIXES and os.path.isfile(listing):  # noqa: PTH113
        raise AsrOracleError(
            f'{listing}: is a recording; list it in a manifest, such as a CSV of "path,text"'
        )


def _lines_in_memory(path: Path) -> Iterator[str]:
    return io.StringIO(read_text(path))


def _rows(
    listing: Path, lines_of: Callable[[Path], Iterator[str]], transcripts: bool, reject: Reject
) -> Iterator[Row]:
    if listing.suffix.lower() == ".scp":
        return kaldi_rows(listing, transcripts, reject)
    refuse_other_files(listing)
    _refuse_by_its_start(listing)

    def rows_of_json(entries: Iterator[Entry]) -> Iterator[Row]:
        first = list(islice(entries, 1))
        if first and _is_lhotse(first[0]):
            return lhotse_rows(listing, chain(first, entries), transcripts, reject)
        return json_rows(chain(first, entries), reject)

    rows = _table_rows(listing, lines_of(listing), reject, rows_of_json)
    return rows if transcripts else map(_without_labels, rows)


def _is_lhotse(entry: Entry) -> bool:
    """Another manifest may have a supervision's keys, beside a path of its own."""
    kind = lhotse_kind(entry[1])
    return bool(kind) and (kind != "supervision" or "audio" not in match_columns(tuple(entry[1])))


def _without_labels(row: Row) -> Row:
    ignored = tuple(each for each in row.ignored if each[0] not in _LABELS)
    return replace(row, text=None, intent=None, slots=None, ignored=ignored)


def _refuse_by_its_start(listing: Path) -> None:
    """A large file that is no manifest is not read to its end."""
    start = read_start(listing) if os.path.isfile(listing) else None  # noqa: PTH113
    if start is None:
        return

    def rows_of_json(entries: Iterator[Entry]) -> Iterator[Row]:
        for entry in entries:
            yield from [Row("", "")] if _is_lhotse(entry) else json_rows([entry], reject)

    problems: list[AsrOracleError] = []

    def reject(problem: AsrOracleError) -> None:
        problems.append(problem)
        if len(problems) > _LINES_TO_TELL_BY:
            raise problems[0]

    with warnings.catch_warnings(action="ignore"):  # they come when it is read in earnest
        row = next(_table_rows(listing, io.StringIO(start), reject, rows_of_json), None)
    if row is None:
        cause = f" ({problems[0]})" if problems and "\n" in start else ""
        raise AsrOracleError(f"{listing}: not a manifest: its first megabyte has no row{cause}")
    _require_audio(row)


def _require_audio(row: Row) -> None:
    if row.audio is None:
        raise AsrOracleError(
            f"{row.origin}: no column gives the audio; name it audio_filepath or path"
        )


def _start_first_pieces(rows: list[Row]) -> None:
    """An offset of 0 may be left out, so that a file's first piece has only a duration."""
    cut_files = {row.audio for row in rows if row.start}
    for row in rows:
        if row.audio in cut_files and not row.start:
            row.start = "0"


def _utterances(
    listing: Path, rows: Iterable[Row], cells: CellReader, reject: Reject
) -> Iterator[Utterance]:
    for count, row in enumerate(rows):
        if count == 0:
            _require_audio(row)
        for _, message in row.ignored:
            cells.warn_once(listing, message)
        try:
            utterance = _utterance(listing, row, cells)
        except AsrOracleError as error:
            reject(error)
        else:
            yield utterance


def _utterance(listing: Path, row: Row, cells: CellReader) -> Utterance:
    audio, span = locate_audio(listing, row), cells.span(row)
    raw_codec, raw_rate = row.raw or (None, None)
    return Utterance(
        row.id or "",
        audio,
        cells.words(row),
        cells.speaker(row),
        *span,
        origin=row.origin,
        channel=cells.channel(row),
        intent=row.intent,
        slots=parse_slots(row),
        raw_codec=raw_codec,
        raw_rate=raw_rate,
        text=row.text,
    )


def locate_audio(listing: Path, row: Row, *other_places: Path) -> Path:
    """A row's file. If it is nowhere, the path beside the manifest, for the error to name."""
    if not row.audio or "\0" in row.audio:
        raise AsrOracleError(f"{row.origin}: no audio file is given")
    folder = listing.parent
    expected = folder / row.audio
    if os.path.exists(expected):  # noqa: PTH110 (Path's raises on a name that is too long)
        return expected
    name = os.path.expanduser(row.audio.replace("\\", "/"))  # noqa: PTH111
    places = [folder, folder / "clips", *other_places]  # Common Voice keeps its audio in clips/
    if row.from_script:  # which runs in the folder that holds data/train/wav.scp
        places += [folder / ".." / "..", Path()]
    forms = (name, normalize("NFC", name), normalize("NFD", name))  # macOS splits accents off
    candidates = (place / form for place in places for form in dict.fromkeys(forms))
    return next(filter(os.path.exists, candidates), expected)


def _with_ids(utterances: list[Utterance]) -> list[Utterance]:
    derived = ids_from_paths(
        [each.audio for each in utterances], [each.start for each in utterances]
    )
    wanted = [each.id or name for each, name in zip(utterances, derived, strict=True)]
    taken, uses, named, repeats = set(wanted), Counter[str](), [], []
    for utterance, name in zip(utterances, wanted, strict=True):
        unique = name
        uses[name] += 1
        if uses[name] > 1:
            repeats.append(f'{utterance.origin}: the id "{name}" is repeated')
            while (unique := f"{name}-{uses[name]}") in taken:
                uses[name] += 1
            taken.add(unique)
        named.append(replace(utterance, id=unique))
    if repeats:
        message = f"{repeats[0]}; repeats ({len(repeats)} in all) are kept, with -2, -3... added"
        warn(message)
    return named

"""Other recognizers' output: reading it, and pairing it with the references."""

import os
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence, Set
from dataclasses import dataclass, replace
from pathlib import Path

from asr_oracle.audio.folders import AUDIO_SUFFIXES
from asr_oracle.corpus import read_utterances
from asr_oracle.corpus.cells import CellReader
from asr_oracle.corpus.json_lines import JSON_SUFFIXES, parse_slots
from asr_oracle.corpus.normalization import spells_letters
from asr_oracle.corpus.rows import Reject, Row
from asr_oracle.corpus.sources import locate_audio
from asr_oracle.corpus.utterance import Utterance
from asr_oracle.corpus.utterance_ids import ids_from_paths, plain_id
from asr_oracle.errors import AsrOracleError
from asr_oracle.evaluation.metric import Hypothesis, words_to_score
from asr_oracle.evaluation.results import NO_AUDIO, System
from asr_oracle.evaluation.scorer import as_references
from asr_oracle.evaluation.transcripts.formats import (
    DecodedRow,
    is_audio_folder,
    read_transcript_rows,
)

_IDS_SHOWN = 10
_SEVERAL_LINES = "; if decode gave a recording several lines, score its --format json"
_SPREADSHEETS = frozenset({".csv", ".tsv"})


@dataclass(frozen=True)
class Output:
    """What a file, or a folder, says of each reference."""

    system: System
    _by_reference: dict[Hashable, Hypothesis]

    def has(self, reference: Utterance) -> bool:
        return _identity(reference) in self._by_reference

    def of(self, reference: Utterance) -> Hypothesis:
        return self._by_reference.get(_identity(reference), Hypothesis())


def read_references(source: Path, on_error: Reject) -> tuple[list[Utterance], list[str]]:
    """References, which need no audio, and the ids that were there more than once."""
    if is_audio_folder(source):
        found = read_utterances(source, words_from_folders=True, on_error=on_error)
        listing, entries = source, [each for each in found if each.words is not None]
    else:
        listing, rows = read_transcript_rows(source, on_error)
        entries = [
            each for _, each in _entries(listing, rows, on_error, _SPREADSHEETS | JSON_SUFFIXES)
        ]
    repeated = [name for name, uses in Counter(each.id for each in entries).items() if uses > 1]
    _report(on_error, listing, repeated, "repeated, and only the first is scored")
    firsts: dict[str, Utterance] = {}
    references = [each for each in entries if firsts.setdefault(each.id, each) is each]
    if not references:
        raise AsrOracleError(f"{listing}: holds no transcripts")
    return as_references(references), repeated


def read_outputs(
    sources: Sequence[Path],
    labels: Sequence[str],
    references: Sequence[Utterance],
    reference_name: str,
    on_error: Reject,
) -> Iterator[Output]:
    """Each source that can be read. Ids that do not pair up go to `on_error` as well."""
    index = _Index(references)
    has_letters = spells_letters(" ".join(each.words or ()) for each in references)
    for source, label in zip(sources, labels, strict=True):
        try:
            path, rows = read_transcript_rows(source, on_error)
            hypotheses = list(_hypotheses(path, rows, has_letters, on_error))
        except AsrOracleError as error:
            on_error(error)
            continue
        heard, missing, unknown, repeated = index.pair(hypotheses)
        remedy = _SEVERAL_LINES if all(row.audio and not row.id for row in rows) else ""
        _report(on_error, path, missing, "missing, and scored as empty")
        _report(on_error, path, unknown, f"not in {reference_name}, and not scored")
        _report(on_error, path, repeated, "repeated, and only the first is scored", remedy)
        ids = {"missing_ids": missing, "unknown_ids": unknown, "repeated_ids": repeated}
        yield Output(System(str(source), label, unpaired=ids), heard)


def _hypotheses(
    path: Path, rows: list[Row], has_letters: bool, reject: Reject
) -> Iterator[tuple[Utterance, Hypothesis]]:
    # NeMo writes its output beside the reference, which must then not be taken for it.
    if any(row.prediction is not None for row in rows):
        rows = [replace(row, text=row.prediction) for row in rows]
    for row, entry in _entries(path, rows, reject, _SPREADSHEETS):
        text = row.text or ""
        words = words_to_score(text, has_letters)
        digits = row.digits if isinstance(row, DecodedRow) else None
        yield entry, Hypothesis(text, words, digits, entry.intent, entry.slots or {})


def _entries(
    listing: Path, rows: list[Row], reject: Reject, damaged_kinds: Set[str]
) -> list[tuple[Row, Utterance]]:
    """As yet without words. In a file of the `damaged_kinds`, "402.0" may once have been 0402."""
    if rows and all(map(_says_nothing, rows)):
        raise AsrOracleError(f"{listing}: has no transcripts; name their column text")
    cells, kept, entries = CellReader(rows), [], []
    for row in rows:
        try:
            if not row.id and not row.audio:
                raise AsrOracleError(f"{row.origin}: has neither an id nor an audio file")
            if _says_nothing(row):
                raise AsrOracleError(f"{row.origin}: has no transcript")
            audio = locate_audio(listing, row, Path()) if row.audio else NO_AUDIO
            if listing.suffix.lower() in damaged_kinds:
                cells.refuse_rewritten(row)
            span, channel = cells.span(row), cells.channel(row)
            command = row.intent, parse_slots(row)
        except AsrOracleError as error:
            reject(error)
        else:
            speaker = cells.speaker(row)
            known = row.id or "", audio, None, speaker, *span, row.origin, channel, *command
            entries.append(Utterance(*known, text=row.text))
            kept.append(row)
    names = ids_from_paths([each.audio for each in entries], [each.start for each in entries])
    named = (replace(x, id=x.id or name) for x, name in zip(entries, names, strict=True))
    return list(zip(kept, named, strict=True))


def _says_nothing(row: Row) -> bool:
    return row.text is None and row.intent is None and row.slots is None


def _identity(reference: Utterance) -> Hashable:
    """Two sets may give one id to different audio."""
    return reference.id, reference.audio, reference.start


class _Index:
    """Finds a hypothesis's reference, by the first of its clues that fits only one."""

    def __init__(self, references: Sequence[Utterance]) -> None:
        self._ids = {_identity(each): each.id for each in references}
        self._by_clue: dict[Hashable, Hashable | None] = {}
        for each in references:
            identity = _identity(each)
            for clue in (*_clues(each), *_path_endings(each.audio)):
                is_shared = self._by_clue.setdefault(clue, identity) != identity
                self._by_clue[clue] = None if is_shared else identity

    def pair(
        self, hypotheses: Sequence[tuple[Utterance, Hypothesis]]
    ) -> tuple[dict[Hashable, Hypothesis], list[str], list[str], list[str]]:
        """The hypothesis of each reference; and the missing, unknown and repeated ids."""
        heard: dict[Hashable, Hypothesis] = {}
        unknown, repeated = {}, {}
        for entry, hypothesis in hypotheses:
            clues = (*_clues(entry), ("path", _plain(entry.id)))
            identity = next(filter(None, map(self._by_clue.get, clues)), None)
            if identity is None:
                unknown[entry.id] = True
            elif identity in heard:
                repeated[self._ids[identity]] = True
            else:
                heard[identity] = hypothesis
        missing = [name for identity, name in self._ids.items() if identity not in heard]
        return heard, missing, list(unknown), list(repeated)


def _clues(utterance: Utterance) -> list[Hashable]:
    clues: list[Hashable] = [("id", utterance.id), ("name", _plain(utterance.id))]
    if utterance.audio != NO_AUDIO:
        file = os.path.abspath(utterance.audio)  # noqa: PTH100 (resolve would open each folder)
        clues += [("piece", file, round(utterance.start, 3)), ("file", file)]
    return clues


def _path_endings(audio: Path) -> list[Hashable]:
    """A folder of transcripts may be flat, or have any number of the audio's own folders."""
    parts = Path(os.path.abspath(audio)).parts[1:] if audio != NO_AUDIO else ()  # noqa: PTH100
    return [("path", _plain("/".join(parts[at:]))) for at in range(len(parts))]


def _plain(name: str) -> str:
    name = plain_id(name).lower().replace("\\", "/")
    stem, dot, suffix = name.rpartition(".")  # scripts often take a file's whole name for its id
    return stem if dot + suffix in AUDIO_SUFFIXES else name


def _report(on_error: Reject, path: Path, ids: list[str], fate: str, remedy: str = "") -> None:
    if ids:
        count = "1 id is" if len(ids) == 1 else f"{len(ids)} ids are"
        more = " ... (--format json lists all)" * (len(ids) > _IDS_SHOWN)
        shown = " ".join(ids[:_IDS_SHOWN])
        on_error(AsrOracleError(f"{path}: {count} {fate}: {shown}{more}{remedy}"))

"""A user's lexicon, in CMUdict's or Kaldi's format or as a table: WORD [PHONES] [= WRITES]."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import dropwhile, islice
from pathlib import Path
from typing import NamedTuple

from asr_oracle.corpus.normalization import normalize_transcript, normalize_word
from asr_oracle.display.printable import printable
from asr_oracle.errors import AsrOracleError
from asr_oracle.files.text import numbered_lines, read_text
from asr_oracle.grammar.pronunciations.dictionary import Pronunciations
from asr_oracle.language.spoken_numbers import MEANINGS
from asr_oracle.model.lexicon import SILENCE

_VARIANT = re.compile(r"(?<=.)\(\d+\)$")  # CMUdict's second "zero" is "ZERO(2)"
_PROBABILITY = re.compile(r"\d*\.\d+(e-?\d+)?|\d+\.|\d+e-\d+")  # Kaldi's lexiconp.txt has them
_STRESS = re.compile(r"(?<=^[AEIOU][AEHORWXY])[012]$", re.IGNORECASE)
_ENTRY = re.compile(r'[\s,;"]*+([^\s,;"]+?)(?:\s*[:=]\s|(?![^\s,;"]))(.*)', re.DOTALL)
# X-SAMPA has = in some phones, but never before a numeral.
_WRITES = re.compile(r'=[\s,;"]*+(x?-?\d[^\s,;"=]*+|&)[\s,;"]*+$', re.IGNORECASE)
_CELL = re.compile(r'[^\t,;"|/]+')
_PHONES_COLUMN = re.compile("pron|phon|arpa|alt|variant")
_MOST_ROWS_ABOVE_A_HEADER = 10


class LexiconFile(NamedTuple):
    pronunciations: dict[str, Pronunciations]
    writes: dict[str, str]  # word -> a key of spoken_numbers.MEANINGS
    lines: dict[str, int]  # where each word is first listed


class _Entry(NamedTuple):
    line: int
    spelling: str
    cells: list[list[str]]
    writes: str


def read_lexicon(path: Path, wanted: Collection[str] | None = None) -> LexiconFile:
    """For the words of transcripts."""
    return parse_lexicon(read_text(path), str(path), wanted, _in_a_transcript)


def _in_a_transcript(word: str) -> Sequence[str]:
    """A transcript has "7" as "seven", and TIDIGITS' "z" as "zero"."""
    return () if len(word) > 1 and word.isalpha() else normalize_transcript(word)


def parse_lexicon(
    text: str,
    name: str,
    wanted: Collection[str] | None = None,
    respelt: Callable[[str], Sequence[str]] = lambda word: [word.strip("'.")],
) -> LexiconFile:
    """Its words, or those that are `wanted`. CMUdict's stress marks are dropped.

    An entry also serves its word as `respelt`, unless that has its own, as "em" has beside "'em".
    """
    entries = [entry for line in _rows(text) if (entry := _entry(*line, name))]
    if not entries:
        raise AsrOracleError(f"{name}: is empty; each line is a word and then its phones")
    # A table has either one phone in each cell, or one pronunciation.
    cells_are_variants = any(len(cell) > 1 for entry in entries for cell in entry.cells)
    found: dict[str, dict[tuple[str, ...], None]] = {}
    lookalikes: dict[str, dict[tuple[str, ...], None]] = {}
    writes: dict[str, str] = {}
    lines: dict[str, int] = {}
    for line, spelling, cells, meaning in entries:
        written = normalize_word(_VARIANT.sub("", spelling).replace("\u2019", "'"))
        variants = _variants(cells, cells_are_variants)
        if written.startswith(("<", "[")) or {
            phone for variant in variants for phone in variant
        } == {SILENCE}:
            continue
        for table, words in ((found, (written,)), (lookalikes, respelt(written))):
            if len(words) == 1 and (wanted is None or words[0] in wanted):
                word, place = str(words[0]), f'{name} line {line}: "{printable(spelling[:60])}"'
                lines.setdefault(word, line)
                if not (variants or meaning):
                    raise AsrOracleError(f"{place} has no phones")
                if variants:
                    table.setdefault(word, {}).update(dict.fromkeys(variants))
                if meaning and table is found and writes.setdefault(word, meaning) != meaning:
                    raise AsrOracleError(f"{place} already writes {writes[word]}; keep one")
    return LexiconFile(
        {word: tuple(variants) for word, variants in (lookalikes | found).items()}, writes, lines
    )


def _rows(text: str) -> Iterable[tuple[int, str]]:
    """Its lines. Under a header they are cut to the word and its phones, in that order."""
    rows = numbered_lines(text)
    for number, line in islice(rows, _MOST_ROWS_ABOVE_A_HEADER):
        separator = max(",;\t|", key=line.count)
        names = [cell.strip('" ').removesuffix("s") for cell in line.lower().split(separator)]
        phones = [at for at, name in enumerate(names) if _PHONES_COLUMN.match(name)]
        if "word" in names and phones:
            # Cells past the header's last are further phones, or further variants.
            extra = len(names) if phones[-1] == len(names) - 1 else None
            columns = [names.index("word"), *phones]
            tail = enumerate(text.split("\n")[number:], number + 1)  # unstripped: a tab counts
            return [(at, _reordered(row.split(separator), columns, extra)) for at, row in tail]
    return numbered_lines(text)


def _reordered(cells: list[str], columns: list[int], extra: int | None) -> str:
    kept = [cells[at] for at in columns if at < len(cells)] + (cells[extra:] if extra else [])
    return "\t".join(kept).strip()


def _entry(number: int, line: str, name: str) -> _Entry | None:
    if line.startswith((";;;", "#")):
        return None
    line, writes = re.split(r"\s#\s", line)[0], ""
    if given := _WRITES.search(line):
        line, writes = line[: given.start()], given[1].lower()
        writes = "".join(str(int(each)) if each.isdecimal() else each for each in writes)
        if writes not in MEANINGS:
            raise AsrOracleError(
                f"{name} line {number}: a word may write 0 to 19, a ten from 20 to 90, 100, 1000, "
                f"x2, x3 or &, but not {printable(writes[:60])}"
            )
    if not (found := _ENTRY.match(line)):
        return None
    cells = [fields for cell in _CELL.findall(found[2]) if (fields := cell.split())]
    return _Entry(number, found[1], cells, writes)


def _variants(cells: list[list[str]], cells_are_variants: bool) -> list[tuple[str, ...]]:
    cells = [*dropwhile(lambda cell: all(map(_is_probability, cell)), cells[:-1]), *cells[-1:]]
    if cells and not cells_are_variants:
        cells = [[field for cell in cells for field in cell]]
    return list(map(_phones, cells))


def _is_probability(field: str) -> bool:
    return field in ("0", "1") or _PROBABILITY.fullmatch(field) is not None


def _phones(fields: list[str]) -> tuple[str, ...]:
    fields = [*dropwhile(_is_probability, fields[:-1]), fields[-1]]
    phones = (_STRESS.sub("", unicodedata.normalize("NFC", field)) for field in fields)
    return tuple(SILENCE if phone.lower() == SILENCE else phone for phone in phones)

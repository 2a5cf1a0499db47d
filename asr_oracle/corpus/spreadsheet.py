"""CSV and TSV manifests, as spreadsheets save them."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from asr_oracle.audio.folders import AUDIO_SUFFIXES, RAW_SUFFIXES
from asr_oracle.corpus.columns import MILLISECONDS, SECONDS, match_columns, read_columns
from asr_oracle.corpus.rows import Reject, Row, in_unit, report_left_out
from asr_oracle.errors import AsrOracleError
from asr_oracle.files.tables import SEPARATORS, read_rows, split_line
from asr_oracle.files.text import numbered_lines

_MAX_TITLE_LINES = 50
_MAX_HEADER_LENGTH = 20_000
_UNIT = re.compile(rf"[(\[]?(?:in )?(?:{SECONDS}|({MILLISECONDS}))[)\]]?", re.IGNORECASE)


@dataclass(frozen=True)
class Header:
    line: int  # counted from 1
    separator: str
    names: tuple[str, ...]

    @property
    def columns(self) -> dict[str, int]:
        return match_columns(self.names)


def find_header(lines: Iterable[str]) -> Header | None:
    """The line and the separator that give the most column names that we know."""
    candidates = [
        Header(number, separator, tuple(map(str.strip, split_line(line, separator))))
        for number, line in enumerate(islice(lines, _MAX_TITLE_LINES), start=1)
        for separator in SEPARATORS
        if len(line) <= _MAX_HEADER_LENGTH
    ]
    usable = [each for each in candidates if "audio" in each.columns or len(each.columns) > 1]
    return max(usable, key=lambda header: len(header.columns), default=None)


def spreadsheet_rows(path: Path, lines: Iterator[str], reject: Reject) -> Iterator[Row]:
    top = list(islice(lines, _MAX_TITLE_LINES))
    header = find_header(top)
    if header is None and _lists_files(top):
        for number, line in numbered_lines(chain(top, lines)):
            if not _is_comment(line):
                yield Row(f"{path} line {number}", audio=line.strip('"'))
        return
    if header is None:
        raise AsrOracleError(
            f'{path}: no header row names the columns; add one such as "path,text,speaker"'
        )
    for number, line in numbered_lines(top[: header.line - 1]):
        if not _is_comment(line) and any(
            map(_names_a_recording, split_line(line, header.separator))
        ):
            report_left_out([f"{path} line {number}"], "it lies above the header")
    yield from _rows(path, chain(top[header.line :], lines), header, reject)


def rows_below(
    path: Path, lines: Iterable[str], header: Header, reject: Reject
) -> Iterator[tuple[int, list[str]]]:
    """`lines` are those that follow the header."""
    return read_rows(
        path, lines, header.separator, lambda why: reject(AsrOracleError(why)), header.line + 1
    )


def _rows(path: Path, lines: Iterable[str], header: Header, reject: Reject) -> Iterator[Row]:
    columns, width, left_out = read_columns(header.names), len(header.names), []
    fine = set(columns.in_milliseconds)
    for number, cells in rows_below(path, lines, header, reject):
        origin = f"{path} line {number}"
        is_remark = _is_comment(cells[0]) and " " in cells[0] and not any(cells[1:])
        if is_remark or cells[0].startswith("```") or (*cells,) == header.names:
            continue
        if any(cells[width:]):
            problem = f"{len(cells)} cells, but the header has {width}"
            remedy = f"put quotation marks around a cell that holds {header.separator!r}"
            reject(AsrOracleError(f"{origin}: {problem}; {remedy}"))
            continue
        cells += [""] * (width - len(cells))
        row = Row(origin, ignored=columns.ignored)
        for field, at in columns.positions.items():
            setattr(row, field, in_unit(cells[at], field in fine))
        if (row.audio or row.id or row.text) and not _is_total(cells):
            yield row
        elif all(units := [_UNIT.fullmatch(cell) or not cell for cell in cells]):
            in_ms = {at for at, unit in enumerate(units) if isinstance(unit, re.Match) and unit[1]}
            fine |= {field for field, at in columns.positions.items() if at in in_ms}
        else:
            left_out.append(origin)
    report_left_out(left_out, "it names no recording")


def _lists_files(lines: list[str]) -> bool:
    """Whether each line is a recording's path and no more, as `ls` and `find` write them."""
    names = [line.strip('"') for _, line in numbered_lines(lines) if not _is_comment(line)]
    return bool(names) and all(_names_a_recording(x) and "\t" not in x for x in names)


def _names_a_recording(cell: str) -> bool:
    return cell.strip('" ').lower().endswith(tuple(AUDIO_SUFFIXES | RAW_SUFFIXES))


def _is_comment(line: str) -> bool:
    return line.startswith("# ") or (line.startswith("#") and not _names_a_recording(line))


def _is_total(cells: list[str]) -> bool:
    return cells[0].lower().rstrip("s:") == "total" and not any(
        map(str.isalpha, "".join(cells[1:]))
    )

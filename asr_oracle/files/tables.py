"""The rows and cells of CSV and TSV files, as spreadsheets and scripts write them."""

import csv
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path

SEPARATORS = ",\t;|"
_MAX_LINES_IN_A_ROW = 100


def split_line(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def read_rows(
    path: Path,
    lines: Iterable[str],
    separator: str,
    reject: Callable[[str], None],
    first_line: int = 1,
) -> Iterator[tuple[int, list[str]]]:
    """The line number and the stripped cells of each row that is not empty.

    A stray quotation mark spoils at most its own line, of which `reject` is told.
    """
    remaining, number = iter(lines), first_line
    ahead: list[str] = []
    while ahead := [*ahead, *islice(remaining, _MAX_LINES_IN_A_ROW - len(ahead))]:
        used = 1
        try:
            cells, used = _first_row(ahead, separator)
        except csv.Error as error:
            reject(f"{path} line {number}: {error}")
        else:
            if any(cells := [_unguarded(cell.strip()) for cell in cells]):
                yield number, cells
        number, ahead = number + used, ahead[used:]


def _first_row(lines: list[str], separator: str) -> tuple[list[str], int]:
    """The cells of the first row, and how many lines it takes."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        cells = next(reader)
        if separator != "\t" or reader.line_num == 1 or not any("\t" in cell for cell in cells):
            return cells, reader.line_num
    except csv.Error:
        pass
    if separator == "\t":  # Common Voice and Whisper quote nothing: there the mark is punctuation
        return lines[0].split("\t"), 1
    if lines[0].count('"') % 2:
        raise csv.Error("a quotation mark is never closed")
    return split_line(lines[0], separator), 1


def _unguarded(cell: str) -> str:
    """A cell without the ="0402" that keeps a spreadsheet from reading it as a number."""
    return cell[2:-1] if cell.startswith('="') and cell.endswith('"') else cell

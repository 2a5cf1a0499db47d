"""Lists of choices, as people type them and as spreadsheets save them."""

import io
import re
from collections.abc import Iterable
from itertools import dropwhile, islice
from pathlib import Path

from asr_oracle.errors import UsageError, warn
from asr_oracle.files.spreadsheets import is_rewritten
from asr_oracle.files.tables import SEPARATORS, read_rows
from asr_oracle.files.text import numbered_lines, read_text

MAX_CHOICES = 100_000
MAX_CHOICE_DIGITS = 64
MAX_TOTAL_DIGITS = 2_000_000
MAX_FILE_BYTES = 32 * 2**20

# Beside the separators: the quotes and = that keep a spreadsheet from dropping leading zeros, and
# the invisible marks that come with a copied telephone number.
_NUMBER = re.compile(r"""[\d\s\-./()+_'"=\u2010-\u2015\u2212\u2019\u200b-\u200f\u202a-\u202e]+""")
_GROUPED = re.compile(r"\d{1,3}(,\d{3})+")
_WORD = re.compile(r"[^\W\d_]{2}|^\D*$")
_BULLET = re.compile(r"^[*\u2022\u00b7\u25e6]\s*")
_COUNTER = re.compile(r"\(?(\d{1,6})(?:(?P<sure>[.):]\s+|\)|:)|[\s.\-\u2013]+)(?=[+(]?\d)")
_TWO_NUMBERS = re.compile(r"\n|\d{6}[\s/\-\u2013]+\d{6}|\d{4}\s+/\s+\d{4}(?!\d* ?\d)|\d\s*\(\d+\)$")
_DATE = re.compile(r"(?<!\d)(\d{1,4}[-./]\d\d?[-./]\d{1,4}|(19|20)\d\d)(?!\d)")
_COLUMN_NAME = re.compile(
    r"account|card|choice|code|digit|extension|name|num|phone|value|\b(id|ids|pin|pins|no\.|nr|tel)",
    re.IGNORECASE,
)
_SPOKEN = re.compile(
    "yes|no|agent|operator|help|cancel|repeat|star|pound|hash|zero|oh|one|two|three|four|five|six"
    "|seven|eight|nine|ten",
    re.IGNORECASE,
)
_TOTAL = re.compile(r"(grand )?(totals?|sum|count):?, [\d, ]+", re.IGNORECASE)
# In capitals, with a digit in each part, or as bx-1234: "ext 12" and "Ann" are no codes.
_CODE = re.compile(
    r"[A-Z0-9]+(?:[ -]+[A-Z0-9]+)*|(?:(?=[a-zA-Z]*[0-9])[a-zA-Z0-9]++[ -]*+)+"
    r"|(?=.*[0-9])(?!.*[a-z]{4})[a-z0-9]++(?:-[a-z0-9]++)+"
)
_PLACE_IN_LIST = re.compile(r"^\(?\d{1,6}[.):]\s+")
_MOST_TITLE_ROWS = 5
_FOR_WORDS = "to choose among words, use --grammar"
_Row = tuple[int, list[str]]  # a line's number, and its cells


def checked_choices(choices: Iterable[object]) -> list[str]:
    """A caller's own list, as strings of digits and capitals."""
    cells = [(f"choice {at}", str(each).strip()) for at, each in enumerate(choices, 1)]
    return _within_limits("choices", cells, _are_codes([cell for _, cell in cells]))


def read_choices(path: Path) -> list[str]:
    """The numbers or codes in a file: one to a line, or in the column of a table that has them."""
    if path.is_file() and path.stat().st_size > MAX_FILE_BYTES:
        raise UsageError(f"{path}: a file of choices may have {MAX_FILE_BYTES >> 20} MB at most")
    rows = _rows(path, read_text(path))
    if len(rows) > 1 and _TOTAL.fullmatch(text := ", ".join(filter(None, rows[-1][1]))):
        _warn_of_skipped(path, rows.pop()[0], text, "a total")
    if codes := _codes(path, rows):
        return _within_limits(str(path), codes, are_codes=True)
    headings = _count_headings(rows)
    if headings < len(rows):
        _account_for_headings(path, rows[:headings])
    column = _column_of_numbers(path, rows[headings:])
    cells = [
        (f"{path} line {line}", row[column] if column < len(row) else "")
        for line, row in rows[headings:]
    ]
    return _within_limits(str(path), _without_counters(cells))


def _rows(path: Path, text: str) -> list[_Row]:
    lines = list(islice(numbered_lines(text), 2 * MAX_CHOICES + 1))
    if len(lines) > 2 * MAX_CHOICES:
        raise _too_many(str(path))
    # "#0042" may be a number with its sign, and "#N/A" is a spreadsheet's lost one.
    if doubtful := [each for each in lines if re.match(r"#(\d|N/A|[A-Z/0]+[!?]|#+$)", each[1])][:1]:
        _warn_of_skipped(
            path, doubtful[0][0], doubtful[0][1], "a comment, like any line with # first"
        )
    lines = [each for each in lines if not each[1].startswith(("#", "```", "sep="))]
    sample = "\n".join(line for _, line in lines[-100:])
    separator = max(reversed(SEPARATORS), key=sample.count)  # a comma may be part of a number
    kept = {number for number, _ in lines}
    # Not `lines` themselves: stripping a line loses a tab before an empty first cell.
    whole = (line if at in kept else "" for at, line in enumerate(io.StringIO(text), 1))
    rows = (
        (number, [_BULLET.sub("", cell.lstrip("\ufeff")) for cell in cells])
        for number, cells in read_rows(path, whole, separator, _refuse)
    )
    return [row for row in rows if any(row[1])]


def _refuse(message: str) -> None:
    raise UsageError(message)


def _are_codes(cells: list[str]) -> bool:
    """Whether their letters are meant, and are neither a slip, as in 3O4, nor words."""
    lettered = [cell for cell in cells if re.search("[A-Za-z]", cell) and _CODE.fullmatch(cell)]
    if lettered and not any(re.search(r"\d", cell) for cell in lettered):
        from asr_oracle.grammar.pronunciations import look_up

        some = [cell.lower().split()[0] for cell in lettered[:100]]
        words = sum(bool(look_up(each)) and len(each) > 3 for each in some)
        return 2 * words < len(some) and not any(map(_SPOKEN.fullmatch, some))
    return 2 * len(lettered) > len(cells) or any(re.search("[A-HJ-NP-Z]", c) for c in lettered)


def _codes(path: Path, rows: list[_Row]) -> list[tuple[str, str]]:
    """The cells of the column of codes, each with its place. A column of numbers comes first."""
    columns: dict[int, list[tuple[int, str]]] = {}
    for row, (_, cells) in enumerate(rows):
        for column, cell in enumerate(cells):
            if cell and not (row < _MOST_TITLE_ROWS and _is_header([cell]) and row + 1 < len(rows)):
                columns.setdefault(column, []).append((row, _PLACE_IN_LIST.sub("", cell)))
    coded, has_numbers = [], False
    for column, own in columns.items():
        own = list(dropwhile(lambda each: not _CODE.fullmatch(each[1]), own))
        texts = [cell for _, cell in own]
        if _are_codes(texts):
            coded.append((sum(not cell.isalpha() for cell in texts), column, own[0][0]))
        elif any(map(_looks_numeric, texts)):
            has_numbers |= texts != [str(count) for count in range(1, len(texts) + 1)]
    if not coded or has_numbers:
        return []
    with_digits, column, first = max(coded)
    if sum(bool(each[0]) == bool(with_digits) for each in coded) > 1:
        raise UsageError(f"{path}: it has several columns of codes; give one code to a line")
    if not with_digits and any(
        _looks_numeric(cell) for _, cells in rows[-1:] for cell in cells[1:]
    ):
        return []
    first = next((at + 1 for at in reversed(range(first)) if _is_header(rows[at][1])), first)
    _account_for_headings(path, rows[:first])
    return [
        (f"{path} line {line}", _PLACE_IN_LIST.sub("", "".join(cells[column : column + 1])))
        for line, cells in rows[first:]
    ]


def _looks_numeric(cell: str) -> bool:
    has_shape = _NUMBER.fullmatch(cell) or _GROUPED.fullmatch(cell) or is_rewritten(cell)
    return any(map(str.isdecimal, cell)) and bool(has_shape)


def _is_heading(cells: list[str]) -> bool:
    return not any(map(_looks_numeric, cells)) and any(_WORD.search(cell) for cell in cells if cell)


def _count_headings(rows: list[_Row]) -> int:
    """A title may have a number in a cell of its own, if a header follows: "Accounts,2024"."""
    start, numbers = 0, []
    for at, (_, cells) in enumerate(rows[:_MOST_TITLE_ROWS]):
        if not _is_heading(cells):
            numbers += [cell for cell in cells if _looks_numeric(cell)]
            if not any(_WORD.search(cell) for cell in cells if cell):
                break
        elif all(map(_DATE.fullmatch, numbers)) or (
            all(cells[:2]) and cells[1:] and _is_header(cells)
        ):
            start = at
    return next((at for at in range(start, len(rows)) if not _is_heading(rows[at][1])), len(rows))


def _is_header(cells: list[str]) -> bool:
    text = " ".join(cells)
    return bool(_COLUMN_NAME.search(text)) and not re.search(r"\d", text)


def _account_for_headings(path: Path, headings: list[_Row]) -> None:
    """A line above the numbers is their header, or is named as skipped, or is refused."""
    if not headings:
        return
    has_header = _is_header(headings[-1][1])
    texts = [(line, ", ".join(filter(None, cells))) for line, cells in headings]
    in_one_column = sum(map(bool, headings[-1][1])) == 1
    for at, (line, text) in enumerate(texts[: -1 if has_header else None]):
        is_listed = [number for number, _ in texts[at + 1 : at + 2]] == [line + 1]
        has_number = text[0].isdecimal() or re.search(r"\d", _DATE.sub("", text))
        is_word = _SPOKEN.fullmatch(text) or (
            is_listed and " " not in text and not (has_header or _is_header([text]))
        )
        if in_one_column and (is_word or (has_number and not has_header)):
            raise _not_a_number(f"{path} line {line}", text)
        if in_one_column or at < len(texts) - 1 or has_number:
            _warn_of_skipped(path, line, text, f"a title; {_FOR_WORDS}")


def _warn_of_skipped(path: Path, line: int, text: str, taken_for: str) -> None:
    message = f"{path} line {line}: {text[:40]!r} is skipped as {taken_for}"
    warn(message)


def _column_of_numbers(path: Path, rows: list[_Row]) -> int:
    column = None
    for line, cells in rows:
        numeric = [at for at, cell in enumerate(cells) if _looks_numeric(cell)]
        if len(numeric) > 1:
            one, other = (cells[at] for at in numeric[:2])
            raise UsageError(
                f"{path} line {line}: {one!r} and {other!r} are in separate columns; "
                "give one number to a line"
            )
        if column is None and numeric:
            column = numeric[0]
    return column or 0


def _without_counters(cells: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """The "1." and "2." of a numbered list are no part of its numbers."""
    found = [_COUNTER.match(cell) for _, cell in cells]
    counts = [int(each[1]) for each in found if each]
    in_order = counts in (list(range(len(cells))), list(range(1, len(cells) + 1)))
    sure = [bool(each and each["sure"]) for each in found]
    if in_order and all(sure):
        return [(place, _COUNTER.sub("", cell, count=1)) for place, cell in cells]
    is_list = (in_order and len(cells) > 1) or (
        counts[:2] == [1, 2] and len({*counts}) == len(counts)
    )
    for (place, cell), count, is_sure in zip(cells, found, sure, strict=True):
        # Not (412) 268-3000 or 01. 23. 45, which are ways to write one number.
        if (is_list and count) or (is_sure and re.match(r"\d+[.):][^.:]*$", cell)):
            raise UsageError(
                f"{place}: {cell[:40]!r} seems to start with its place in a list; "
                "write each choice as digits alone"
            )
    return cells


def _not_a_number(place: str, cell: str) -> UsageError:
    if any(map(str.isdecimal, cell)):
        remedy = "write a choice as digits alone, with any note in another column"
    else:
        remedy = _FOR_WORDS
    return UsageError(f"{place}: {cell[:40]!r} is not a number; {remedy}; start a title with #")


def _too_many(name: str) -> UsageError:
    return UsageError(
        f"{name}: the most is {MAX_CHOICES:,} choices, with {MAX_TOTAL_DIGITS:,} digits in all"
    )


def _within_limits(
    name: str, cells: Iterable[tuple[str, str]], are_codes: bool = False
) -> list[str]:
    choices, total = [], 0
    for place, cell in cells:
        choices.append((_code_of if are_codes else _digits_of)(place, cell))
        total += len(choices[-1])
        if len(choices) > MAX_CHOICES or total > MAX_TOTAL_DIGITS:
            raise _too_many(name)
    if not choices:
        raise UsageError(
            f"{name}: there is no number to choose from; give one to a line, in digits; "
            + _FOR_WORDS
        )
    return choices


def _code_of(place: str, cell: str) -> str:
    code = re.sub("[ -]", "", cell).upper()
    if not _CODE.fullmatch(cell):
        if _looks_numeric(cell) or not cell:
            return _digits_of(place, cell)
        raise UsageError(
            f"{place}: {cell[:40]!r} is not a code; write a choice as capitals and digits alone, "
            "with any note in another column"
        )
    if len(code) > MAX_CHOICE_DIGITS:
        raise UsageError(f"{place}: a code may have {MAX_CHOICE_DIGITS} characters at most")
    return code


def _digits_of(place: str, cell: str) -> str:
    if not (cell.isascii() and cell.isdecimal()):
        if is_rewritten(cell):
            raise UsageError(
                f"{place}: {cell!r} looks like a number that a spreadsheet has rewritten; "
                "format the column as text and save it again"
            )
        if not cell:
            raise UsageError(f"{place}: has no number; give it one, or remove it")
        if not _looks_numeric(cell):
            raise _not_a_number(place, cell)
        if _TWO_NUMBERS.search(cell):
            raise UsageError(
                f"{place}: {cell[:40]!r} seems to hold two numbers; give one to a line"
            )
        cell = "".join(str(int(each)) for each in cell if each.isdecimal())
    if len(cell) > MAX_CHOICE_DIGITS:
        raise UsageError(
            f"{place}: a choice of {len(cell):,} digits, and the most is {MAX_CHOICE_DIGITS}; "
            "give one number to a line"
        )
    return cell

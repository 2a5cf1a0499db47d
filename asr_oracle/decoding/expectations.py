"""What a caller expects of a number or a spelt code, checked and compiled into one acceptor."""

import os
import re
from collections.abc import Iterable
from functools import lru_cache
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple

from asr_oracle import automata
from asr_oracle.automata import ALPHANUMERIC, DIGITS, Acceptor
from asr_oracle.errors import UsageError

MAX_LENGTH = 1000
MAX_CODE_CHARACTERS = 80_000  # of all the choices, if they have letters


class ChoicesFile(NamedTuple):
    path: Path
    version: tuple[int, ...]  # so that a file that has changed is read again


class ListedChoices:
    """A caller's list. The last one is kept, because hashing it takes longer than a short clip."""

    last: "ListedChoices | None" = None

    def __init__(self, given: list[Any]) -> None:
        self.given, self.texts = given, tuple(map(str, given))
        self.are_texts = all(type(each) is str for each in given)  # 1 equals 1.0, which is refused
        self._hash = hash(self.texts)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ListedChoices) and self.texts == other.texts


class Expectations(NamedTuple):
    length: tuple[int, int] | None
    pattern: str | None
    choices: ChoicesFile | ListedChoices | None
    check: str | None


def expectations_of(length: Any, pattern: Any, choices: Any, check: Any) -> Expectations:
    """A caller's keywords in one hashable form. This is quick; `acceptor_of` does the work."""
    if isinstance(pattern, re.Pattern):
        pattern = pattern.pattern
    if not isinstance(pattern, str | None):
        raise UsageError(f"a pattern is a regular expression, as a string, not {pattern!r}")
    if check is not None and str(check).lower() != "luhn":
        raise UsageError(f"the only check is luhn, not {check!r}")
    return Expectations(
        None if length is None else _length_range(length),
        pattern,
        None if choices is None else _choices_source(choices),
        None if check is None else "luhn",
    )


def _length_range(length: Any) -> tuple[int, int]:
    ends: list[Any] = [length]
    if isinstance(length, str):
        found = re.fullmatch(r"\s*(\d{1,9})\s*(?:-\s*(\d{1,9})\s*)?", length)
        ends = [int(each) for each in found.groups() if each] if found else []
    elif isinstance(length, range) and length.step == 1:
        ends = [length.start, length.stop - 1]
    elif isinstance(length, tuple | list):
        ends = list(length)
    are_counts = all(isinstance(each, Integral) and not isinstance(each, bool) for each in ends)
    if not (
        are_counts and len(ends) in (1, 2) and 0 <= ends[0] <= ends[-1] <= MAX_LENGTH and ends[-1]
    ):
        raise UsageError(
            f"a length is a count from 1 to {MAX_LENGTH:,}, or a rising range such as 3-6, "
            f"not {length!r}"
        )
    return int(ends[0]), int(ends[-1])


def _choices_source(choices: Any) -> ChoicesFile | ListedChoices:
    if isinstance(choices, str | os.PathLike):
        path = Path(choices)
        if not os.path.isfile(path):  # noqa: PTH113 - a pipe can be read only once
            return ChoicesFile(path, ())
        status = path.stat()
        return ChoicesFile(path, (status.st_ino, status.st_size, status.st_mtime_ns))
    if not isinstance(choices, Iterable):
        raise UsageError(f"choices are a file or a list of numbers, not {choices!r}")
    last = ListedChoices.last
    if last and last.are_texts and type(choices) is list and last.given == choices:
        return last
    from itertools import islice

    from asr_oracle.decoding.choices import MAX_CHOICES

    listed = ListedChoices.last = ListedChoices(list(islice(choices, MAX_CHOICES + 1)))
    return listed


def of_length(least: int, most: int, symbols: str = DIGITS) -> Acceptor:
    return automata.explore(
        0,
        lambda count: [count + 1 if count < most else None] * len(symbols),
        lambda count: count >= least,
        "this length",
    )


def luhn() -> Acceptor:
    """Every second digit from the right is doubled, so a state has the sum for either case."""

    def successors(state: tuple[int, int, int]) -> list[tuple[int, int, int]]:
        count, if_last, if_doubled = state
        return [
            (
                min(count + 1, 2),
                (if_doubled + digit) % 10,
                (if_last + sum(divmod(2 * digit, 10))) % 10,
            )
            for digit in range(10)
        ]

    return automata.explore((0, 0, 0), successors, lambda state: state[:2] == (2, 0), "this check")


@lru_cache(maxsize=4)
def acceptor_of(expected: Expectations) -> Acceptor:
    """Its symbols are digits, unless the pattern or a choice has a letter."""
    listed = None if expected.choices is None else _listed(expected.choices)
    symbols = DIGITS if listed is None or all(map(str.isdecimal, listed)) else ALPHANUMERIC
    parts = []
    if expected.pattern is not None:
        from asr_oracle.decoding.patterns import names_letters, of_pattern

        symbols = ALPHANUMERIC if names_letters(expected.pattern) else symbols
        parts.append(of_pattern(expected.pattern, symbols))
    if expected.length is not None:
        parts.append(of_length(*expected.length, symbols))
    if expected.check is not None:
        if symbols != DIGITS:
            raise UsageError(
                "the check luhn is for digits, and the pattern or choices have letters"
            )
        parts.append(luhn())
    if listed is None:
        acceptor = automata.intersection(parts)
    elif symbols != DIGITS and sum(map(len, listed)) > MAX_CODE_CHARACTERS:
        raise UsageError(
            f"choices with letters may have {MAX_CODE_CHARACTERS:,} characters in all; "
            "give a pattern, and look the code up afterwards"
        )
    else:
        allowed = (choice for choice in listed if all(part.accepts(choice) for part in parts))
        acceptor = automata.of_strings(allowed, symbols)
    if acceptor.is_empty or (acceptor.moves[0] == automata.REFUSED).all():
        given = " and ".join(name for name, each in expected._asdict().items() if each is not None)
        raise UsageError(f"no number can satisfy the {given} given")
    return acceptor


def spelt_code(expected: Expectations) -> Acceptor | None:
    """The acceptor, if it has letters."""
    if expected.pattern is None and expected.choices is None:
        return None
    acceptor = acceptor_of(expected)
    return None if acceptor.symbols == DIGITS else acceptor


def _listed(source: ChoicesFile | ListedChoices) -> list[str]:
    from asr_oracle.decoding.choices import checked_choices, read_choices

    if isinstance(source, ChoicesFile):
        return read_choices(source.path)
    return checked_choices(source.texts)

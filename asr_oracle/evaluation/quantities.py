"""Numbers with all that tells them apart: a sign, a decimal point, a fraction, a currency."""

import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace

from asr_oracle.corpus.symbols import SEPARATORS, UNITS
from asr_oracle.evaluation.numbers import (
    LARGE_SCALES,
    Span,
    cardinal_of,
    find_numbers,
    has_numerals,
    read_number,
)

_SEPARATORS = {word: symbol for symbol, word in SEPARATORS.items()} | {"dot": "."}
_UNITS = {form: word for word in UNITS.values() for form in (word, word.removesuffix("s"))}
_UNITS |= {"pence": "pence", "o'clock": "o'clock"}
_COINS = {"cents": ("dollars", "euros"), "pence": ("pounds",)}
_CURRENCIES = {"dollars", "euros", "pounds", "rupees"}  # each of a hundred coins
_SCALES = {"thousand": 3, **LARGE_SCALES}
_DENOMINATORS = {"half": "2", "halves": "2", "quarter": "4", "quarters": "4"}
_AS_DECIMALS = {"1/2": ".5", "1/4": ".25", "3/4": ".75"}
_NO_DENOMINATORS = ("", "one", "two")  # no ordinal, "first" or "second"
_MONTH = re.compile(
    r"jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?"
    r"|oct(ober)?|nov(ember)?|dec(ember)?"
)
_MOST_WORDS = 6  # of a number that may be half of a range, or be written as two
_ORDINAL = re.compile(r"\d+(st|nd|rd|th)")
_PLURAL = re.compile(r"\d+'?s|[a-z]+ties")


@dataclass(frozen=True)
class Quantity:
    start: int
    end: int
    value: str  # such as 0415, -1.5, 1/3 or 10:30
    unit: str = ""
    unit_words: int = 0  # how many of the last words only give the unit


def find_quantities(words: Sequence[str]) -> list[Quantity]:
    return list(_Parser(words))


def readings(words: Sequence[str], quantity: Quantity) -> Iterator[tuple[int, int, Hashable]]:
    """Spans of the words, each with a key that other spellings of it share. The surest is first."""
    start, end, value, unit = quantity.start, quantity.end, quantity.value, quantity.unit
    marks = _marks(words, start, end)
    yield start, end, (value, marks, unit)
    if unit in _COINS and re.fullmatch(r"\d\d?", value):
        yield from ((start, end, (f"0.{value:0>2}", marks, each)) for each in _COINS[unit])
    if unit:
        yield start, end - quantity.unit_words, (value, marks, "")
    elif value.isdecimal() and not marks:
        for pair in _as_pairs(words[start:end]):
            yield start, end, (pair, marks, "")
            if re.fullmatch(r"\d\d?-\d\d", pair):
                yield start, end, (pair.replace("-", ":"), marks, "")
        for left, right in ((1, 0), (0, 1), (1, 1)):  # "b thirty six" may be written B36
            if start >= left and end + right <= len(words):
                code = "".join((*words[start - left : start], value, *words[end : end + right]))
                yield start - left, end + right, (value, (code,), "")
    if words[end : end + 1] == ("to",):  # "three to five" may be written 3-5
        for upper in find_quantities(words[end + 1 : end + 1 + _MOST_WORDS])[:1]:
            if upper.start == 0:
                yield start, end + 1 + upper.end, (f"{value}-{upper.value}", marks, upper.unit)


def _marks(words: Sequence[str], start: int, end: int) -> tuple[str, ...]:
    """What parts 3rd, 3s and 3kg from 3. In a date, 3 may be said as "third"."""
    around = (*words[max(start - 2, 0) : start], *words[end : end + 2])
    marks = []
    for at, word in enumerate(words[start:end], start):
        if _ORDINAL.fullmatch(word) or cardinal_of(word):
            is_fraction = words[max(at - 1, start) : at] in (("one",), ("a",))
            marks += ["th"] * (not is_fraction and not any(map(_MONTH.fullmatch, around)))
        elif _PLURAL.fullmatch(word):
            marks.append("s")
        elif re.search(r"\d", word) and not word.isdecimal():
            marks.append(word)
    return tuple(marks)


def _as_pairs(words: Sequence[str]) -> Iterator[str]:
    """The 10-30 of "ten thirty": each way to write words for one number as two numerals."""
    if len(words) <= _MOST_WORDS and not has_numerals(words):
        for at in range(1, len(words)):
            first, second = read_number(words[:at]), read_number(words[at:])
            if first + second == read_number(words):
                yield f"{first}-{second}"


class _Parser:
    """Joins runs of number words by the words between and around them."""

    def __init__(self, words: Sequence[str]) -> None:
        self._words = list(words)
        for at, word in enumerate(words):
            after = self._word(at + 1)
            is_counted = after in _DENOMINATORS or after == "third" or after + "s" in _CURRENCIES
            if word == "a" and is_counted:
                self._words[at] = "one"
        self._runs = {run.start: run for run in find_numbers(self._words)}

    def __iter__(self) -> Iterator[Quantity]:
        done = 0
        for run in self._runs.values():
            if run.start >= done:
                found = self._with_sign(self._with_unit(self._number(run)), done)
                done = found.end
                yield found

    def _word(self, at: int) -> str:
        return self._words[at] if 0 <= at < len(self._words) else ""

    def _number(self, run: Span) -> Quantity:
        if fraction := self._fraction(run):
            return fraction
        value, end = run.digits, run.end
        while (mark := _SEPARATORS.get(self._word(end))) and (part := self._runs.get(end + 1)):
            zeros = _SCALES.get(self._word(part.end - 1), 0) if mark == "." else 0
            places = read_number(self._words[part.start : part.end - 1]) if zeros else ""
            if 0 < len(places) <= zeros and value.isdecimal():  # 1.5 million
                value = (value + places.ljust(zeros, "0")).lstrip("0") or "0"
            else:
                value += mark + part.digits
            end = part.end
        if self._word(end) == "and" and (part := self._runs.get(end + 1)) and value.isdecimal():
            fraction = self._fraction(part)
            if fraction and fraction.value in _AS_DECIMALS:
                value, end = value + _AS_DECIMALS[fraction.value], fraction.end
        return Quantity(run.start, end, re.sub(r"^0(?=\d:\d\d)", "", value))

    def _fraction(self, run: Span) -> Quantity | None:
        first, *rest = self._words[run.start : run.end]
        after, below = self._word(run.end), self._runs.get(run.end + 1)
        if after == "slash" and below and self._word(below.end) not in _SEPARATORS:
            return Quantity(run.start, below.end, f"{run.digits}/{below.digits}")
        if after in _DENOMINATORS:
            return Quantity(run.start, run.end + 1, f"{run.digits}/{_DENOMINATORS[after]}")
        if after.endswith("s") and after != "seconds" and cardinal_of(after[:-1]):
            return Quantity(run.start, run.end + 1, f"{run.digits}/{read_number([after[:-1]])}")
        if first == "one" and len(rest) == 1 and cardinal_of(rest[0]) not in _NO_DENOMINATORS:
            return Quantity(run.start, run.end, f"1/{read_number(rest)}")
        return None

    def _with_unit(self, number: Quantity) -> Quantity:
        value, end = number.value, number.end
        if re.fullmatch(r"\d\d?:00", value):
            return replace(number, value=value[:-3], unit="o'clock")
        if self._words[end : end + 2] == ["per", "cent"]:
            return Quantity(number.start, end + 2, value, "percent", 2)
        unit = _UNITS.get(self._word(end))
        if unit is None:
            return number
        if unit in _CURRENCIES and value.isdecimal() and (cents := self._cents(end + 1)):
            return Quantity(number.start, cents.end, _money(f"{value}.{cents.digits:0>2}"), unit)
        value = _money(value) if unit in _CURRENCIES else value
        return Quantity(number.start, end + 1, value, unit, 1)

    def _cents(self, at: int) -> Span | None:
        """Those of "a dollar fifty" and of "a dollar and five cents"."""
        run = self._runs.get(at + (self._word(at) == "and"))
        if run is None or len(run.digits) > 2:
            return None
        after = self._word(run.end)
        if _UNITS.get(after) in _COINS:
            return run._replace(end=run.end + 1)
        stands_alone = after not in _UNITS and after not in _SEPARATORS
        return run if run.start == at and len(run.digits) == 2 and stands_alone else None

    def _with_sign(self, number: Quantity, first_free: int) -> Quantity:
        start, value = number.start, number.value
        if start > first_free and self._word(start - 1) == "point" and value.isdecimal():
            start, value = start - 1, f"0.{value}"
        if start > first_free and self._word(start - 1) in ("minus", "negative"):
            start, value = start - 1, f"-{value}"
        return replace(number, start=start, value=value)


def _money(value: str) -> str:
    """With two decimals or none."""
    return re.sub(r"(?<=\.\d)$", "0", value).removesuffix(".00")

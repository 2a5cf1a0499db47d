"""The numbers in a sentence, whether they are in English words or in numerals."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from asr_oracle.corpus.digit_words import Numeral, spell_numerals
from asr_oracle.language.spoken_numbers import (
    START,
    Kind,
    Meaning,
    closing_digits,
    meanings_of,
    read_word,
)

_LARGE_SCALES = {"million": 6, "billion": 9}
_SCALES = {"hundred", "thousand", *_LARGE_SCALES}
_VALUES = (Kind.DIGIT, Kind.TEEN, Kind.TENS, Kind.SCALE)
_HUNDRED = spell_numerals("100")
_DECADES = {
    f"{start}ties": f"{start}ty"
    for start in ("twen", "thir", "for", "fif", "six", "seven", "eigh", "nine")
}
_NUMERALS = re.compile(r"\d+")
_SELDOM_NUMBERS = {"first", "second", "1st", "2nd"}  # "at first", "wait a second"


class Span(NamedTuple):
    """A run of number words, and the digits that it stands for."""

    start: int
    end: int
    digits: str


def find_numbers(words: Sequence[str]) -> list[Span]:
    """Each number of normalized words. It ends at any other word."""
    spans, start = [], 0
    for end in range(len(words) + 1):
        if end == len(words) or not _is_in_number(words, end):
            if start < end:
                spans.append(Span(start, end, read_number(words[start:end])))
            start = end + 1
    return spans


def digits_in(words: Sequence[str]) -> str:
    """The digits of all numbers, leaving out "first", "second" and "oh" as ordinary words."""

    def is_ordinary(at: int, word: str) -> bool:
        before = words[at - 1] if at else ""
        return word in _SELDOM_NUMBERS and _meaning(before).kind not in (Kind.TENS, Kind.SCALE)

    kept = ["" if is_ordinary(at, word) else word for at, word in enumerate(words)]
    return "".join(
        digits
        for start, end, digits in find_numbers(kept)
        if end - start == len(kept) or set(kept[start:end]) != {"oh"}
    )


def is_number_word(word: str) -> bool:
    """Whether a recognizer of numbers could have it, as it has "forty", "double" and "and"."""
    return _meaning(word).kind is not Kind.OTHER


def has_numerals(words: Sequence[str]) -> bool:
    return any(isinstance(word, Numeral) or _NUMERALS.search(word) for word in words)


def read_number(words: Sequence[str]) -> str:
    """The digits that `decode` would write for these words.

    A general normalizer reads "eight hundred five five five" as 80555, so text2num is asked only
    about what our models cannot hear: ordinals and millions.
    """
    if not has_numerals(words) and any(x in _LARGE_SCALES or _is_ordinal(x) for x in words):
        words = _in_numerals(" ".join(words)).split()
    state, digits = START, []
    for word in words:
        numerals = "".join(_NUMERALS.findall(_in_numerals(word) if _is_ordinal(word) else word))
        for each in spell_numerals(numerals) or [word]:
            state, settled = read_word(state, _meaning("oh" if each == "o" else each))
            digits.append(settled)
    return "".join(digits) + closing_digits(state)


def _is_in_number(words: Sequence[str], at: int) -> bool:
    word, kind = words[at], _meaning(words[at]).kind
    before, after = words[at - 1] if at else "", words[at + 1] if at + 1 < len(words) else ""
    if kind is Kind.AND:
        return before in _SCALES and _has_value(after)
    if kind is Kind.REPEAT:
        return _meaning(after).kind is Kind.DIGIT
    if word == "a":  # "a hundred" is written "100", or "a 100"
        is_hundred = isinstance(after, Numeral) and tuple(words[at + 1 : at + 4]) == _HUNDRED
        return is_hundred or after in _SCALES
    if word == "o":
        return _has_value(before) and _has_value(after) and after != "o"
    return _has_value(word)


@lru_cache(maxsize=4096)
def _has_value(word: str) -> bool:
    return _meaning(word).kind in _VALUES or bool(_NUMERALS.search(word)) or _is_ordinal(word)


@lru_cache(maxsize=4096)
def _meaning(word: str) -> Meaning:
    if word in _LARGE_SCALES:
        return Meaning(Kind.SCALE, _LARGE_SCALES[word])
    return meanings_of(["one", "hundred", _DECADES.get(word, word)])[-1]


def _is_ordinal(word: str) -> bool:
    ends_so = word.endswith(("st", "nd", "rd", "th")) and not is_number_word(word)
    return ends_so and _in_numerals(word) != word


def _in_numerals(text: str) -> str:
    from text_to_num import alpha2digit

    return alpha2digit(text, "en", threshold=0)

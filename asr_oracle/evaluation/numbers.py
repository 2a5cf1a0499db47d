"""The numbers in a sentence, whether they are in English words or in numerals."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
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

LARGE_SCALES = {"trillion": 12, "billion": 9, "million": 6}
_SCALES = {"hundred", "thousand", *LARGE_SCALES}
_VALUES = (Kind.DIGIT, Kind.TEEN, Kind.TENS, Kind.SCALE)
_HUNDRED = spell_numerals("100")
_DECADES = {
    f"{start}ties": f"{start}ty"
    for start in ("twen", "thir", "for", "fif", "six", "seven", "eigh", "nine")
}
_NUMERALS = re.compile(r"\d+")
_SELDOM_NUMBERS = {"first", "second"}  # "at first", "wait a second"
_IRREGULAR_ORDINALS = {"first": "one", "second": "two", "third": "three", "fifth": "five"}
_IRREGULAR_ORDINALS |= {"eighth": "eight", "ninth": "nine", "twelfth": "twelve"}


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


def without_seldom_numbers(words: Sequence[str]) -> tuple[str, ...]:
    """With a blank for each "first", "second" and "oh" that is likelier an ordinary word."""

    def is_ordinary(at: int, word: str) -> bool:
        before = words[at - 1] if at else ""
        return word in _SELDOM_NUMBERS and _meaning(before).kind not in (Kind.TENS, Kind.SCALE)

    kept = ["" if is_ordinary(at, word) else word for at, word in enumerate(words)]
    for start, end, _ in find_numbers(kept):
        is_in_decimal = "point" in (*kept[max(start - 1, 0) : start], *kept[end : end + 1])
        if end - start < len(kept) and set(kept[start:end]) == {"oh"} and not is_in_decimal:
            kept[start:end] = [""] * (end - start)
    return tuple(kept)


def is_number_word(word: str) -> bool:
    """Whether a recognizer of numbers could have it, as it has "forty", "double" and "and"."""
    return _meaning(word).kind is not Kind.OTHER


def has_numerals(words: Sequence[str]) -> bool:
    return any(isinstance(word, Numeral) or _NUMERALS.search(word) for word in words)


@lru_cache(maxsize=4096)
def cardinal_of(word: str) -> str:
    """The "twenty" of "twentieth". A word that is no ordinal has none."""
    stem = _IRREGULAR_ORDINALS.get(word) or re.sub("th$", "", re.sub("ieth$", "y", word))
    return stem if stem != word and _meaning(stem).kind in _VALUES else ""


def read_number(words: Sequence[str]) -> str:
    """The digits that `decode` would write for these words, and those of ordinals and millions.

    A general normalizer would not do: it reads "eight hundred five five five" as 80555.
    """
    digits, cardinals = [], []
    for word in words:
        cardinals.append(cardinal_of(word) or word)
        if cardinal_of(word):  # "twentieth five" is not 25
            digits.append(_read_cardinal(cardinals))
            cardinals = []
    return "".join(digits) + _read_cardinal(cardinals)


def _read_cardinal(words: Sequence[str]) -> str:
    scale = next((each for each in LARGE_SCALES if each in words), None)
    if scale:
        cuts = [-1, *(at for at, word in enumerate(words) if word == scale), len(words)]
        *counts, rest = (_read_cardinal(words[a + 1 : b]) for a, b in pairwise(cuts))
        zeros = "0" * LARGE_SCALES[scale]
        rest = rest.zfill(len(zeros)) if len(rest) <= len(zeros) else zeros + rest
        return zeros.join(count or "1" for count in counts) + rest
    state, digits = START, []
    for word in words:
        for each in spell_numerals("".join(_NUMERALS.findall(word))) or [word]:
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
    return _meaning(word).kind in _VALUES or bool(_NUMERALS.search(word)) or bool(cardinal_of(word))


@lru_cache(maxsize=4096)
def _meaning(word: str) -> Meaning:
    if word in LARGE_SCALES:
        return Meaning(Kind.SCALE, LARGE_SCALES[word])
    return meanings_of(["one", "hundred", _DECADES.get(word, word)])[-1]

"""Typed words to the ways in which people say them: numerals, prices, units, initials, signs."""

import re
from collections.abc import Callable, Iterator
from enum import Enum, auto

import roman

from asr_oracle.grammar.expansions import (
    BREAK,
    NULL,
    BuiltIn,
    Expansion,
    Typed,
    Word,
    choice,
    optional,
    series,
)
from asr_oracle.grammar.numerals import MOST, between, numeral, pair
from asr_oracle.grammar.typed_words import CURRENCIES, NOT_LETTERS, SIGNS, lower
from asr_oracle.language import english

_AMOUNT = r"(?:\d+(?:,\d{3})*(?:\.\d+)?|(?<!\w)\.\d+)"
_SCALES = "|".join(english.SCALES)
_PIECE = re.compile(
    rf"""(?P<time>\d\d?:\d\d(?!\d))
    | (?P<nth>[1-9]\d{{0,2}})(?:{"|".join(english.ORDINAL_ENDINGS)})\b
    | (?P<century>\d\d)?(?P<decade>[2-9]0)s$
    | (?:(?P<wholes>\d{{1,9}})\ )?(?P<fraction>(?<![\d/])(?:{"|".join(english.FRACTIONS)})(?![\d/]))
    | (?P<minus>^-)?(?:
          (?P<before>[{CURRENCIES}])(?P<price>{_AMOUNT})(?:\ ?(?P<scale>{_SCALES})\b)?
        | (?P<number>{_AMOUNT})(?:\ ?(?P<after>[{CURRENCIES}])(?!\d))?)
    | (?P<sign>[{SIGNS}{CURRENCIES}])
    | (?P<joiner>[,:/'._\ -])
    | (?P<letters>[^\d,:._{SIGNS}{CURRENCIES}\ -]+)""",
    re.VERBOSE | re.IGNORECASE,
)
_SPACED = re.compile(  # two words that are said as one
    rf"\d+ (?:{'|'.join(english.FRACTIONS)})|[{CURRENCIES}]{_AMOUNT} (?:{_SCALES})"
    rf"|{_AMOUNT} [{CURRENCIES}]",
    re.IGNORECASE,
)
_SMALL_ROMAN = re.compile("[IVXL]{2,}|[ivx]{2,}")
_INITIALS = re.compile(r"(?:[A-Za-z]\.)+[A-Za-z]|[A-Z]{2,5}")
_FEWEST_SHOUTED = 3  # words in capitals, after which capitals no longer tell of initials


class _After(Enum):
    ANYTHING = auto()
    NUMBER = auto()
    HEADING = auto()  # such as "chapter"


class Verbalizer:
    """`is_listed` says whether a lexicon has a word, which is then said as it is there."""

    def __init__(self, is_listed: Callable[[str], bool], text: str) -> None:
        self._is_listed = is_listed
        self._has_romans = re.search(r"\b(II|III|IV|VI|IX|XI)\b", text) is not None
        self._known: dict[tuple[str, _After, bool], Expansion] = {}
        self.initials: set[str] = set()  # words that may also be spelt out
        self.plurals: set[str] = set()  # of such words

    def phrase(self, words: list[str]) -> list[Expansion]:
        is_shouted = len(words) >= _FEWEST_SHOUTED and all(w.upper() == w for w in words)
        words, after, ways = _joined(words), _After.ANYTHING, []
        for at, word in enumerate(words):
            if word in ("I", "V", "X") and at == len(words) - 1:
                is_numeral = self._has_romans or (
                    word != "I" and at > 0 and words[at - 1].istitle()
                )
                after = _After.HEADING if is_numeral else after
            key = (word, after, is_shouted)
            if key not in self._known:
                said = self._word(*key)
                text = re.sub(r"(?<=\d),(?=\d)", "", word)
                self._known[key] = said if said == Word(text) else Typed(text, said)
            ways.append(self._known[key])
            plain = lower(word)
            if word[-1].isdecimal() or word[-1] == "\u00b0" or plain in english.WRITES:
                after = _After.NUMBER
            else:
                after = _After.HEADING if plain in english.HEADINGS else _After.ANYTHING
        return ways

    def _word(self, word: str, after: _After, is_shouted: bool) -> Expansion:
        plain = lower(word)
        if self._is_listed(plain) and (NOT_LETTERS.search(word) or not word.isupper()):
            return Word(plain)
        if NOT_LETTERS.search(word):
            return series(BREAK, *self._pieces(word))
        parts = word.split("-")
        if all(lower(part) in english.WRITES for part in parts):  # as "twenty-one" is
            return series(*(Word(lower(part)) for part in parts))
        return self._letters(word, after, is_shouted)

    def _letters(self, word: str, after: _After, is_shouted: bool = False) -> Expansion:
        plain, ways = lower(word), []
        if (after is _After.HEADING or _SMALL_ROMAN.fullmatch(word)) and (value := _roman(word)):
            ordinal = [series(optional(Word("the")), between(value, value, "th"))] * (value < 100)
            ways.append(series(BREAK, choice(between(value, value), *ordinal), BREAK))
            if (after is _After.HEADING or len(word) > 3) and _SMALL_ROMAN.fullmatch(word):
                return ways[0]
        if after is _After.NUMBER or (len(plain) > 1 and plain not in english.ONLY_AFTER_NUMBERS):
            ways += map(_said, english.UNITS.get(plain, ()))
        ways += map(_said, english.ABBREVIATIONS.get(plain, ()))
        if word[-1] == "s" and _INITIALS.fullmatch(word[:-1]):  # LEDs
            self.plurals.add(plain)
        if "/" in plain:
            return choice(*ways) if ways else _said(plain.replace("/", " "))
        if len(plain) > 1 and (ways or (_INITIALS.fullmatch(word) and not is_shouted)):
            self.initials.add(plain)
        return choice(*ways, Word(plain))

    def _pieces(self, word: str) -> Iterator[Expansion]:
        after = _After.ANYTHING
        for found in _PIECE.finditer(word):
            if found["letters"]:
                yield self._letters(found[0], after)
            elif found[0] == "-" and after is _After.NUMBER and word[found.end() :][:1].isdecimal():
                yield optional(Word(english.RANGE_LINK, "built in"))
            else:
                yield _piece(found)
            yield BREAK
            if not found["joiner"]:
                after = _After.ANYTHING if found["letters"] else _After.NUMBER


def _joined(words: list[str]) -> list[str]:
    joined = words[:1]
    for word in words[1:]:
        if not joined[-1][0].isalpha() and _SPACED.fullmatch(both := f"{joined[-1]} {word}"):
            joined[-1] = both
        else:
            joined.append(word)
    return joined


def _roman(word: str) -> int:
    try:
        return int(roman.fromRoman(word.upper())) if word.isupper() or word.islower() else 0
    except roman.InvalidRomanNumeralError:
        return 0


def _said(phrase: str) -> Expansion:
    return series(*(Word(word, "built in") for word in phrase.split()))


def _any_of(phrases: list[str]) -> Expansion:
    return choice(*map(_said, phrases))


def _piece(found: re.Match[str]) -> Expansion:
    if found["time"]:
        hour, minute = found[0].split(":")
        rest = BuiltIn("on_the_hour") if minute == "00" else pair(minute)
        return series(numeral(str(int(hour))), BREAK, rest)
    if found["nth"]:
        return between(int(found["nth"]), int(found["nth"]), "th")
    if found["decade"]:
        decade = _said(english.DECADES[found["decade"]])
        if found["century"]:
            return series(pair(found["century"]), decade)
        return choice(decade, series(pair(found["decade"]), _any_of(english.UNITS["s"])))
    if found["fraction"]:
        wholes = [numeral(found["wholes"]), _said("and")] if found["wholes"] else []
        return series(*wholes, _any_of(english.FRACTIONS[found["fraction"]]))
    if amount := found["price"] or found["number"]:
        whole, _, fraction = amount.replace(",", "").partition(".")
        said = _decimal(whole, fraction)
        if sign := found["before"] or found["after"]:
            said = _price(whole, fraction, sign, (found["scale"] or "").lower())
        return series(BuiltIn("minus"), said) if found["minus"] else said
    if found["sign"]:
        return _any_of((english.SIGNS | english.KEYS | english.CURRENCIES)[found[0]])
    return NULL


def _decimal(whole: str, fraction: str) -> Expansion:
    if not fraction:
        return numeral(whole)
    ways = [series(*map(BuiltIn, fraction))]
    if len(fraction) == 2 and fraction[0] != "0":
        ways.append(pair(fraction))
    bare = [BuiltIn("bare_point")] * (whole in ("", "0"))
    points = [series(numeral(whole), BuiltIn("point"))] if whole else []
    said = series(choice(*points, *bare), choice(*ways))
    if fraction == "5" and not bare:
        return choice(said, series(numeral(whole), BuiltIn("and_a_half")))
    return said


def _price(whole: str, fraction: str, sign: str, scale: str) -> Expansion:
    """Four dollars and fifty cents, four dollars fifty, four fifty, four point five dollars."""
    unit, cent = _any_of(english.CURRENCIES[sign]), _any_of(english.CENTS[sign])
    if scale:
        return series(_decimal(whole, fraction), _any_of(english.SCALES[scale]), optional(unit))
    ways = [series(_decimal(whole, fraction), unit)]
    if len(fraction) > 2 or len(whole) > len(str(MOST)):
        return ways[0]
    units, cents = int(whole or 0), int(fraction.ljust(2, "0"))
    count = between(units, units)
    head = series(choice(count, BuiltIn("a")) if units == 1 else count, unit)
    some_cents = between(cents, cents)
    if not cents:
        ways.append(head)
    elif not units:
        ways.append(series(some_cents, cent))
    else:
        ways.append(series(head, optional(_said("and")), some_cents, optional(cent)))
        ways.append(series(choice(head, count), BREAK, pair(f"{cents:02}")))
    return choice(*ways)

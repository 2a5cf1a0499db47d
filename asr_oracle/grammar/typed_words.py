"""Text as people type it, with capitals, punctuation, signs and numerals, to what is said."""

import re
import unicodedata
from functools import lru_cache

from asr_oracle.corpus.normalization import normalize_word
from asr_oracle.grammar.expansions import (
    NULL,
    BuiltIn,
    Expansion,
    Text,
    Word,
    Written,
    choice,
    optional,
    series,
)
from asr_oracle.language import english

_SIGNS = re.escape("".join(english.SIGNS))
_CURRENCIES = re.escape("".join(english.CURRENCIES))
_JOINERS = "'._-"
_APOSTROPHES = str.maketrans(dict.fromkeys("\u2018\u2019\u02bc`\u00b4", "'") | {"\u2212": "-"})
# A comma parts words, except inside a number, and so does a colon, except inside a time.
_PARTING = re.compile(r"(?<!\d)[,:]|,(?!\d{3}(?!\d))|:(?!\d\d)|\.{2,}|-{2,}")
_PIECE = re.compile(
    rf"""(?P<time>\d\d?:\d\d(?!\d))
    | (?P<nth>[1-9]\d{{0,2}})(?P<ending>{"|".join(english.ORDINAL_ENDINGS)})\b
    | (?P<currency>[{_CURRENCIES}])?(?P<minus>^-)?
      (?P<number>\d+(?:,\d{{3}})*(?:\.\d+)?|(?<!\w)\.\d+)
    | (?P<sign>[{_SIGNS}{_CURRENCIES}])
    | (?P<joiner>[,:{_JOINERS}])
    | (?P<letters>[^\d,:._{_SIGNS}{_CURRENCIES}-]+)""",
    re.VERBOSE,
)
_NOT_LETTERS = re.compile(rf"[\d{_SIGNS}{_CURRENCIES}]")


class _Kept(dict[int, str]):
    """A table for str.translate that blanks what is not said, and gives digits one script."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        category = unicodedata.category(character)
        if category == "Nd":
            self[code] = str(int(character))
        elif (
            category[0] in "LMN"
            or character in f"{_JOINERS},:\u200c\u200d"
            or _NOT_LETTERS.match(character)
        ):
            self[code] = character
        else:
            self[code] = "" if category == "Cf" and character != "\u200b" else " "
        return self[code]


_KEPT = _Kept()


def typed_words(text: str) -> list[str]:
    """The words of a phrase as results spell them: in lower case, without punctuation."""
    if text.isascii() and text.replace(" ", "").isalpha():
        return text.lower().split()
    kept = normalize_word(text.translate(_APOSTROPHES)).translate(_KEPT)
    words = (
        word.rstrip(_JOINERS) if re.match(r"[-.]\d", word) else word.strip(_JOINERS)
        for word in _PARTING.sub(" ", kept).split()
    )
    return [word for word in words if any(map(str.isalnum, word)) or _NOT_LETTERS.search(word)]


def spoken(word: str) -> Expansion:
    """The ways to say one of `typed_words`."""
    if not _NOT_LETTERS.search(word):
        parts = word.split("-")
        is_number = all(part in english.WRITES for part in parts)  # as "twenty-one" is
        return series(*map(Word, parts)) if is_number else Word(word)
    return Written(series(*map(_piece, _PIECE.finditer(word))))


def _piece(found: re.Match[str]) -> Expansion:
    text = found[0]
    if found["time"]:
        hour, minute = text.split(":")
        if minute == "00":
            return series(_numeral(str(int(hour))), Text(":00"), BuiltIn("on_the_hour"))
        return series(_numeral(str(int(hour))), Text(":"), _pair(minute))
    if found["nth"]:
        return series(_cardinal(int(found["nth"]), "th"), Text(found["ending"]))
    if found["number"]:
        whole, _, fraction = found["number"].replace(",", "").partition(".")
        parts = [BuiltIn("minus")] if found["minus"] else []
        said = [*parts, _numeral(whole) if whole else NULL]
        if fraction:
            ways = [series(*map(BuiltIn, fraction))]
            if len(fraction) == 2 and fraction[0] != "0":
                ways.append(_cardinal(int(fraction)))
            said += [BuiltIn("point" if whole else "bare_point"), choice(*ways)]
        if sign := found["currency"]:
            said = [Text(sign), *said, _any_of(english.CURRENCIES[sign])]
        return series(*said)
    if found["sign"]:
        return series(Text(text), _any_of((english.SIGNS | english.CURRENCIES)[text]))
    return Text(text) if found["joiner"] else series(Text(text), Word(text))


def _any_of(words: list[str]) -> Expansion:
    return choice(*map(Word, words))


def _numeral(digits: str) -> Expansion:
    """Digit by digit, as a quantity, and in pairs: "one oh five", "nineteen eighty four"."""
    ways = [series(*map(BuiltIn, digits))]
    if digits[0] != "0" and 1 < len(digits) <= 9:
        ways.append(_cardinal(int(digits)))
        if len(digits) in (3, 4):
            head, tail = _cardinal(int(digits[:-2])), digits[-2:]
            if tail != "00":
                ways.append(series(head, _pair(tail)))
            elif len(digits) == 4 and digits[1] != "0":
                ways.append(series(head, BuiltIn("100")))
    return choice(*ways)


def _pair(digits: str) -> Expansion:
    return series(*map(BuiltIn, digits)) if digits[0] == "0" else _cardinal(int(digits))


@lru_cache(maxsize=4096)
def _cardinal(value: int, ending: str = "") -> Expansion:
    """`ending` picks another form of the last word."""
    if value < 20 or (value < 100 and value % 10 == 0):
        return BuiltIn(f"{value}{ending}")
    if value < 100:
        return series(BuiltIn(str(value - value % 10)), BuiltIn(f"{value % 10}{ending}"))
    if value < 1000:
        (head, rest), scale = divmod(value, 100), "100"
    elif value < 1_000_000:
        (head, rest), scale = divmod(value, 1000), "thousand"
    else:
        head, rest = divmod(value, 1_000_000)
        scale = "million_before_thousands" if rest >= 1000 else "million"
    if not rest:
        return series(_cardinal(head), BuiltIn(scale + ending))
    joint = optional(BuiltIn("&")) if rest < 100 else NULL
    return series(_cardinal(head), BuiltIn(scale), joint, _cardinal(rest, ending))

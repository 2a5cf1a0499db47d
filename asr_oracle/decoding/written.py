"""Dictated words as they are written: "room two hundred and twelve" is "room 212".

Exports have the same rules in decoders/export/written.c, and a test holds the two together.
"""

from collections.abc import Sequence
from typing import NamedTuple

# After or before these, a lone "one" is a pronoun.
BEFORE_PRONOUN = {"no", "any", "some", "every", "each", "the", "this", "that", "which", "a"}
BEFORE_PRONOUN |= {"another", "other", "little", "last", "next", "only", "new", "good", "first"}
AFTER_PRONOUN = {"of", "another", "who", "that", "day", "can", "could", "must", "would", "might"}
ORDINALS = {
    **{"first": "1st", "second": "2nd", "third": "3rd", "fourth": "4th", "fifth": "5th"},
    **{"sixth": "6th", "seventh": "7th", "eighth": "8th", "ninth": "9th"},
}
TIMERS = {"timer", "delay", "pause", "break", "clip", "video", "ad", "interval"}  # of seconds
SCALES = ("hundred", "thousand")


class Span(NamedTuple):
    first: int
    end: int
    digits: str


def written_forms(words: Sequence[str], numbers: Sequence[Span]) -> list[str]:
    """For each word, what it adds to the text. A number stands whole at its first word."""
    forms, whole = list(words), None
    for first, end, digits in numbers:
        before, (after, later, *_) = (
            words[first - 1] if first else "",
            [*words[end : end + 2], "", ""],
        )
        if whole and whole.end == first - 1 and before == "point":
            first, digits = whole.first, f"{whole.digits}.{digits}"
        elif [*words[first:end]] == ["one"] and (
            before in BEFORE_PRONOUN or after in AFTER_PRONOUN
        ):
            continue
        elif before == "a" and words[first] in SCALES:
            first -= 1
        is_ordinal = after in ORDINALS and not (after == "second" and later in TIMERS)
        if is_ordinal and words[end - 1].endswith("ty") and digits.endswith("0"):
            end, digits = end + 1, digits[:-1] + ORDINALS[after]
        forms[first:end] = [digits] + [""] * (end - first - 1)
        whole = Span(first, end, digits) if digits.isdecimal() else None
    return forms

"""Whisper's English text normalizer, which published WERs use.

It takes some different numbers for the same: -5 and 5, 1,5 and 15, 007 and 7. Those are put in a
form that it keeps apart. As on the Open ASR Leaderboard, "t v" is "TV" and "OK" is "okay".
"""

import re
from collections.abc import Callable
from functools import cache

from asr_oracle.corpus.digit_words import spell_numerals
from asr_oracle.corpus.normalization import plain_text
from asr_oracle.corpus.symbols import spell_signs

_LETTERS = re.compile(r"(?<![\w'])[a-z](?:[^\w']+(?![io]')[a-z]\b)+")
_BRACKETS = re.compile(r"[(\[{<]([^()\[\]{}<>]*)[)\]}>]")
_LEADING_ZERO = re.compile(r"(?<!\w)(?<!\d[.,:])0\d+\b(?![.,:]\d)")
_SMALL_CHANGE = re.compile(r"\b0\.(\d\d?) +(dollar|euro|pound)s\b")
_COINS = {"dollar": "cents", "euro": "eurocents", "pound": "pence"}
# The normalizer has one place for a prefix, so it would drop the sign of "minus five dollars".
_HELD = "qqheld"


def normalize_english(text: str) -> tuple[str, ...]:
    text = plain_text(text).replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    text = _BRACKETS.sub(lambda x: f" {x[1]} " if re.search(r"\d", x[1]) else x[0], text)
    text = re.sub(r"\d{1000}", r"\g<0> ", spell_signs(text))  # int() refuses 4,300 digits
    text = _SMALL_CHANGE.sub(lambda x: f"{int(x[1].ljust(2, '0'))} {_COINS[x[2]]}", text)
    text = _LEADING_ZERO.sub(lambda found: " ".join(spell_numerals(found[0])), text)
    text = re.sub(r"\bok\b", "okay", _LETTERS.sub(_as_acronym, text))
    text = _whisper_normalizer()(re.sub(r"\b(minus|negative)\b", rf"{_HELD}\1", text))
    text = re.sub(rf"{_HELD}\w+ (?=[$¢€£.]?(\d|one\b))", "-", text).replace(_HELD, "")
    return tuple(re.sub(r"(\d|\bone) a m\b", r"\1 am", text).split())


def _as_acronym(found: re.Match[str]) -> str:
    letters = re.sub("[^a-z]", "", found[0])
    are_words = set(letters) == {"o"} or (len(letters) == 2 and re.search("[ai]", letters))
    return found[0] if are_words else letters


@cache
def _whisper_normalizer() -> Callable[[str], str]:
    from whisper_normalizer.english import EnglishTextNormalizer

    return EnglishTextNormalizer()

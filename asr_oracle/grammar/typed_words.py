"""Text as people type it, with capitals and punctuation, to its words."""

import re
import unicodedata

from asr_oracle.corpus.normalization import normalize_word
from asr_oracle.language import english

SIGNS = re.escape("".join(english.SIGNS | english.KEYS))
CURRENCIES = re.escape("".join(english.CURRENCIES))
NOT_LETTERS = re.compile(rf"[\d{SIGNS}{CURRENCIES}]")
_JOINERS = "'._-"
_PLAINER = str.maketrans(
    dict.fromkeys("\u2018\u2019\u02bc`\u00b4", "'")
    | {"\u2212": "-", "\u2044": "/", "\u00ba": "\u00b0"}
    | {fraction: f" {fraction}" for fraction in "\u00bc\u00bd\u00be\u2153\u2154\u215b"}
)
# A comma parts words, except inside a number; a colon, except inside a time; a slash, except
# inside a fraction or a unit. A star stands alone, or it is only emphasis.
_PARTING = re.compile(
    r"(?<!\d)[,:]|,(?!\d{3}(?!\d))|:(?!\d\d)|\.{2,}|-{2,}|(?<!\d)(?<!(?i:km))/|(?<=\d)/(?!\d)"
    r"|\*{2,}|(?<=\S)\*(?!\d)|\*(?=[^\s\d])"
)


class _Kept(dict[int, str]):
    """A table for str.translate that blanks what is not said, and gives digits one script."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        category = unicodedata.category(character)
        if category == "Nd":
            self[code] = str(int(character))
        elif (
            category[0] in "LMN"
            or character in f"{_JOINERS},:/\u200c\u200d"
            or NOT_LETTERS.match(character)
        ):
            self[code] = character
        else:
            self[code] = "" if category == "Cf" and character != "\u200b" else " "
        return self[code]


_KEPT = _Kept({0x2044: "/"})


def typed_words(text: str) -> list[str]:
    """The words of a phrase in their own case, without punctuation."""
    if text.isascii() and text.replace(" ", "").isalpha():
        return text.split()
    kept = unicodedata.normalize("NFKC", text.translate(_PLAINER)).translate(_KEPT)
    words = (
        word.rstrip(_JOINERS) if re.match(r"[-.]\d", word) else word.strip(_JOINERS)
        for word in _PARTING.sub(" ", kept).split()
    )
    return [word for word in words if any(map(str.isalnum, word)) or NOT_LETTERS.search(word)]


def lower(text: str) -> str:
    """As results spell it."""
    return text.lower() if text.isascii() else normalize_word(text)

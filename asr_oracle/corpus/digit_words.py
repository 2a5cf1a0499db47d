"""The words for digits, and the one that a numeral leaves open."""

from asr_oracle.language.english import WRITES

_WORDS_FOR = [[word for word in WRITES if WRITES[word] == str(digit)] for digit in range(10)]
DIGIT_NAMES = tuple(words[0] for words in _WORDS_FOR)
DIGIT_WORDS = frozenset(word for words in _WORDS_FOR for word in words)


class Numeral(str):
    """A digit's word, where the text had a numeral. "36" may have been said "thirty six"."""


class NumeralZero(Numeral):
    """A 0 that was written as a numeral. It equals "zero", but scoring lets it match "oh" too."""


_NUMERAL_WORDS = (NumeralZero("zero"), *map(Numeral, DIGIT_NAMES[1:]))


def spell_numerals(digits: str) -> tuple[str, ...]:
    """One word for each decimal digit, of any script."""
    return tuple(_NUMERAL_WORDS[int(digit)] for digit in digits)


def written(words: tuple[str, ...]) -> str:
    """The words as text that reads back the same: a numeral 0 stays a numeral."""
    return " ".join("0" if isinstance(word, NumeralZero) else word for word in words)

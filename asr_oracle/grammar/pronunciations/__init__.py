"""How English words are said: from the dictionary, from their parts, or by G2P."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from itertools import chain, islice, product

from asr_oracle.grammar.pronunciations.dictionary import PHONES, Pronunciations, look_up
from asr_oracle.grammar.pronunciations.guessing import guess

__all__ = ["JOINTS", "PHONES", "Pronunciations", "look_up", "pronounce"]

_MOST_PRONUNCIATIONS = 4  # of a word that is put together
JOINTS = re.compile(r"[-_.]+")
_UNACCENTED = str.maketrans({"ß": "ss", "æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d"})


def pronounce(
    words: Iterable[str], known: Mapping[str, Pronunciations] | None = None, english: bool = True
) -> tuple[dict[str, Pronunciations], list[str]]:
    """The pronunciations of each word in lower case, and which of them are guesses.

    `known` comes before the dictionary, and is all there is unless `english`. A word in another
    script has none.
    """
    known = known or {}

    def listed(word: str) -> Pronunciations:
        if word in known or not english:
            return known.get(word, ())
        plain = _unaccented(word)
        return look_up(plain) or look_up(f"{plain}.")

    found = {word: listed(word) for word in words}
    parts = {word: JOINTS.split(word) for word, variants in found.items() if not variants}
    of_parts = {part: listed(part) for part in chain.from_iterable(parts.values())}
    plain = {
        part: _unaccented(part) for part, variants in of_parts.items() if english and not variants
    }
    guesses = guess(plain.values(), listed)
    of_parts |= {part: guesses.get(letters, ()) for part, letters in plain.items()}
    for word, own in parts.items():
        found[word] = _joined([of_parts[part] for part in own])
    return found, [w for w, own in parts.items() if found[w] and not plain.keys().isdisjoint(own)]


def _unaccented(word: str) -> str:
    if word.isascii():
        return word
    letters = unicodedata.normalize("NFD", word.translate(_UNACCENTED))
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def _joined(parts: list[Pronunciations]) -> Pronunciations:
    return tuple(sum(variants, ()) for variants in islice(product(*parts), _MOST_PRONUNCIATIONS))

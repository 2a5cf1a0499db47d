"""Near misses: a sentence that was really said, with one word changed in its text."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from asr_oracle.grammar import GrammarSource
from asr_oracle.grammar.pronunciations import PHONES, look_up

FEWEST_WORDS, MOST_WORDS = 3, 8
_FEWEST_PHONES = 4  # of the word that gives way
_COMMON_WORDS = 3000
_LONGEST = 16  # phones


def without_value(source: GrammarSource, value: str) -> GrammarSource:
    """Without the alternatives that end as a slot's value does: no coffee for "iced coffee"."""

    def others(rule: re.Match[str]) -> str:
        alternatives = re.split(r"\|(?![^\[(]*[\])])", rule[0])
        kept = [each for each in alternatives if each.split()[-1:] != value.split()[-1:]]
        return "|".join(kept) if kept else " <VOID>"

    return replace(source, text=re.sub(r"(?<=>\ =)[^;]*", others, source.text))


class NearMisses:
    """The commonest words of `sentences` take the place of those that were said."""

    def __init__(self, sentences: Iterable[Sequence[str]]) -> None:
        counts = Counter(word for words in sentences for word in words)
        ways = [
            (word, way)
            for word, _ in counts.most_common(_COMMON_WORDS)
            for way in look_up(word)
            if len(way) <= _LONGEST
        ]
        self._words, self._owners = np.unique([word for word, _ in ways], return_inverse=True)
        self._lengths = np.array([len(way) for _, way in ways])
        self._phones = np.full((len(ways), _LONGEST), -1)
        for row, (_, way) in zip(self._phones, ways, strict=True):
            row[: len(way)] = list(map(PHONES.index, way))
        self._distances = cache(self._distances_from)

    def of(
        self, words: Sequence[str], rng: np.random.Generator, phones_off: int | None = None
    ) -> list[str] | None:
        """With a word so many phones off, or any that sounds otherwise. None if there is none."""
        for at in rng.permutation(len(words)):
            ways = look_up(words[at])
            if ways and len(ways[0]) >= _FEWEST_PHONES:
                distances = self._distances(words[at])
                others = self._words[distances == phones_off if phones_off else distances > 0]
                if len(others):
                    return [*words[:at], str(rng.choice(others)), *words[at + 1 :]]
        return None

    def _distances_from(self, word: str) -> np.ndarray:
        """The least edit distance to each common word, in phones."""
        least, steps = np.full(len(self._words), _LONGEST), np.arange(_LONGEST + 1)
        for way in look_up(word):
            row = np.tile(steps, (len(self._phones), 1))
            for phone in way:
                changed = row[:, :-1] + (self._phones != PHONES.index(phone))
                row = row + 1
                row[:, 1:] = np.minimum(row[:, 1:], changed)
                row = np.minimum.accumulate(row - steps, axis=1) + steps
            np.minimum.at(least, self._owners, row[np.arange(len(row)), self._lengths])
        return least

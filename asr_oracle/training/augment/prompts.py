"""What synthetic voices say for a grammar: its sentences, near misses, and other words."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator

import numpy as np

from asr_oracle.grammar import Grammar
from asr_oracle.grammar.pronunciations.dictionary import entries

_DRAWS = 4  # of a sentence; that with the word least said so far is taken
_NEIGHBOURS = 40  # entries of the dictionary, to each side of a word
_NEAR_MISSES = 0.4  # of the prompts
_LONGEST = 40  # words of a prompt


def prompts_for(grammar: Grammar, words: int, rng: np.random.Generator) -> Iterator[list[str]]:
    """Lots that take about as long to say as so many words."""
    sentences = sentences_of(grammar, rng)
    while True:
        lot, length = [], 0
        while length < words:
            own = next(sentences)[:_LONGEST]
            lot.append(punctuated(near_miss(own, rng) if rng.random() < _NEAR_MISSES else own, rng))
            length += len(own) + 2  # with the silence around it
        yield lot


def sentences_of(grammar: Grammar, rng: np.random.Generator) -> Iterator[list[str]]:
    said = Counter[str]()
    while True:
        drawn = [[grammar.words[at] for at in grammar.sample(rng)] for _ in range(_DRAWS)]
        said.update(words := min(drawn, key=lambda own: min(said[word] for word in own)))
        yield words


def near_miss(words: list[str], rng: np.random.Generator) -> list[str]:
    """Each word stays, or gives way to one that begins alike, or to any other."""
    lines = entries()

    def instead_of(word: str) -> str:
        reach = rng.choice([_NEIGHBOURS, len(lines)])
        at = (bisect_left(lines, word) + rng.integers(-reach, reach)) % len(lines)
        return lines[at].split()[0].partition("(")[0].strip("'.-")

    is_kept = rng.random(len(words)) < 0.3
    is_kept[rng.integers(len(words))] = False
    return [word if kept else instead_of(word) for word, kept in zip(words, is_kept, strict=True)]


def punctuated(words: list[str], rng: np.random.Generator) -> str:
    """Commas and the last mark shape the prosody."""
    marks = [*rng.choice(["", ","], len(words) - 1, p=[0.9, 0.1]), rng.choice([*"...?!"])]
    return " ".join(word + mark for word, mark in zip(words, marks, strict=True))

"""What people say in and around a sentence that changes its meaning, or leaves it as it is."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from asr_oracle.grammar.pronunciations import Pronunciations, look_up
from asr_oracle.grammar.vocabulary import Vocabulary
from asr_oracle.language import english

_SHORTEST_STEM = 3  # letters, after a prefix such as "un"


class Context(NamedTuple):
    """It is empty for a model that cannot say English."""

    pronunciations: dict[
        str, Pronunciations
    ]  # of the words below, and of those in english.toml's [context]
    opposites: dict[int, tuple[str, ...]]  # of some of the grammar's words


def context_of(words: Sequence[str], vocabulary: Vocabulary) -> Context:
    if not vocabulary.is_english:
        return Context({}, {})
    opposites = {at: own for at, word in enumerate(words) if (own := tuple(_opposites(word)))}
    needed = [word for each in english.CONTEXT.values() for text in each for word in text.split()]
    needed += [word for own in opposites.values() for word in own]
    return Context(dict(zip(needed, vocabulary.pronounce(needed), strict=True)), opposites)


def _opposites(word: str) -> Iterable[str]:
    """Those that sound much like it."""
    yield from english.OPPOSITES.get(word, ())
    for prefix in english.NEGATIVE_PREFIXES:
        other = word.removeprefix(prefix) if word.startswith(prefix) else prefix + word
        is_stem = min(len(word), len(other)) >= _SHORTEST_STEM
        if is_stem and (ways := look_up(other)) and (own := look_up(word)):
            short, long = sorted([ways[0], own[0]], key=len)
            if long[-len(short) :] == short != long:
                yield other

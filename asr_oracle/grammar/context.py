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
    said = frozenset(words)
    opposites = {at: own for at, word in enumerate(words) if (own := tuple(_opposites(word, said)))}
    needed = [word for each in english.CONTEXT.values() for text in each for word in text.split()]
    needed += [word for own in opposites.values() for text in own for word in text.split()]
    return Context(dict(zip(needed, vocabulary.pronounce(needed), strict=True)), opposites)


def stem_of(word: str, phones: tuple[str, ...]) -> tuple[str, ...]:
    """The phones after a negative prefix, if they are a word of their own."""
    for prefix in filter(word.startswith, english.NEGATIVE_PREFIXES):
        stem = word.removeprefix(prefix)
        for own in look_up(stem)[:1] if len(stem) >= _SHORTEST_STEM else ():
            if phones[-len(own) :] == own != phones:
                return own
    return ()


def _opposites(word: str, said: frozenset[str]) -> Iterable[str]:
    """Those that sound much like it. `said` has all the grammar's words."""
    yield from english.OPPOSITES.get(word, ())
    if word in english.UNDOABLE and f"un{word}" not in said:
        yield f"un {word}"
    if word.startswith("un") and word[2:] in english.UNDOABLE:
        yield word[2:]
    for prefix, alike in english.NEGATIVE_PREFIXES.items():
        other = word.removeprefix(prefix) if word.startswith(prefix) else prefix + word
        longer = max(word, other, key=len)
        if any(stem_of(longer, way) for way in look_up(longer)[:1]):
            yield other
            yield from (f"{each} {other}" for each in alike if longer == word)

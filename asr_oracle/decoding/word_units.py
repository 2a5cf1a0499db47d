"""The rows of units that a grammar's word may be heard as, in the search and in the verifier.

Units tell a word's edges from its inside, but a network often cannot hear where an edge is. That
must not decide between two words of opposite meaning.
"""

from asr_oracle.grammar.context import stem_of
from asr_oracle.grammar.pronunciations import Pronunciations
from asr_oracle.grammar.reductions import with_reductions
from asr_oracle.language import english
from asr_oracle.model.lexicon import Lexicon

Units = tuple[int, ...]

_SHORT_NASAL = 8.0  # nats
# What sounds like the end of "-teen" after "-ty". Not N, which "nineteen ninety" says only once.
HUMMED = frozenset({"M", "B", "D", "G"})


def units_of_word(
    lexicon: Lexicon, word: str, listed: Pronunciations, before: frozenset[str]
) -> dict[Units, float]:
    """Each with its cost. `before` has the phones that may begin the next word."""
    ways: dict[Units, float] = {}
    stem = stem_of(word, listed[0])
    for way in with_reductions(listed):
        units = tuple(lexicon.units_of(way))
        ways[units] = 0.0
        if stem and way[-len(stem) :] == stem:  # or "lock" after a stray sound would beat "unlock"
            apart = lexicon.units_of(way[: -len(stem)]) + lexicon.units_of(stem)
            ways.setdefault(tuple(apart), 0.0)
        if word not in english.OPPOSITES or before.isdisjoint(HUMMED):
            continue
        # "Fourteen minutes" has a longer nasal than "forty minutes", and little else.
        if way[-2:] == ("IY", "N"):
            ways |= {units: _SHORT_NASAL, units + units[-1:] * 2: 0.0}
        elif way[-1:] == ("IY",) and "M" in before and "N" in lexicon.phones:
            ways.setdefault(tuple(lexicon.units_of((*way, "N"))[: len(units)]), 0.0)
    return ways

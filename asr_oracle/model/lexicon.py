"""Words, their phones, and the phones' states. A state is one unit, one network output, unless
it is tied: then it has a unit for each kind of neighbours that its phone has inside a word."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from asr_oracle.language.spoken_numbers import Meaning, meanings_of, usually_writes
from asr_oracle.model.tying import LEAF, Tree, Tying, count_leaves, find_leaf

SILENCE = "sil"  # also the neighbour beyond either end of a word


@dataclass(frozen=True)
class Lexicon:
    phones: dict[str, int]  # phone -> its number of left-to-right states; silence comes first
    words: dict[str, tuple[tuple[str, ...], ...]]  # word -> its pronunciations, as phones
    fillers: tuple[str, ...] = ()  # phones that loop freely, to absorb speech that is no word
    tying: Tying | None = None
    # word -> a key of spoken_numbers.MEANINGS, or "" for none, where that is not the usual one
    writes: dict[str, str] = field(default_factory=dict)
    # word -> more ways, which cost more: those of foreign and regional accents
    accents: dict[str, tuple[tuple[str, ...], ...]] = field(default_factory=dict)

    def with_writes(self, writes: Mapping[str, str]) -> "Lexicon":
        own = {word: writes[word] for word in self.words if word in writes}
        unusual = {w: each for w, each in (self.writes | own).items() if each != usually_writes(w)}
        return replace(self, writes=unusual)

    def written_by(self, word: str) -> str:
        return self.writes.get(word, usually_writes(word))

    @cached_property
    def meanings(self) -> list[Meaning]:
        """What each word does in a number."""
        return meanings_of(self.words, self.writes)

    @cached_property
    def units(self) -> tuple[str, ...]:
        """The name of each network output, in order."""
        return tuple(
            f"{phone}.{state}" if tree is LEAF else f"{phone}.{state}.{leaf}"
            for phone, states in self._states.items()
            for state, (_, tree) in enumerate(states)
            for leaf in range(count_leaves(tree))
        )

    @cached_property
    def _states(self) -> dict[str, list[tuple[int, Tree]]]:
        """Each phone's states, as their first unit and their tree."""
        trees = iter(self.tying.trees if self.tying else ())
        states: dict[str, list[tuple[int, Tree]]] = {phone: [] for phone in self.phones}
        first = 0
        for phone, count in self.phones.items():
            for _ in range(count):
                states[phone].append((first, tree := next(trees, LEAF)))
                first += count_leaves(tree)
        return states

    @cached_property
    def _known_triphones(self) -> dict[tuple[str, str, str], tuple[int, ...]]:
        return {}

    def units_between(self, left: str, phone: str, right: str) -> tuple[int, ...]:
        """The outputs that one phone passes through."""
        known, triphone = self._known_triphones, (left, phone, right)
        if triphone not in known:
            states = self._states[phone]
            known[triphone] = tuple(at + find_leaf(tree, (left, right)) for at, tree in states)
        return known[triphone]

    def units_of(self, phones: tuple[str, ...]) -> list[int]:
        """The outputs that one word's phones pass through."""
        triphones = zip((SILENCE, *phones), phones, (*phones[1:], SILENCE), strict=False)
        return [unit for triphone in triphones for unit in self.units_between(*triphone)]

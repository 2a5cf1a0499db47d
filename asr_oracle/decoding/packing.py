"""A graph as the constant arrays that the C reads, with the words' common beginnings shared."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from asr_oracle._native import lib
from asr_oracle.decoding.graph import ANY_WORD, MATCH_END, SILENT, Chain, Epsilon, Graph
from asr_oracle.errors import AsrOracleError
from asr_oracle.language.spoken_numbers import (
    NO_NUMBER,
    START,
    Kind,
    Meaning,
    can_end,
    closing_digits,
    read_word,
)

SCALE: int = lib.ASR_SCORE_SCALE
MAX_WORDS: int = lib.ASR_MAX_WORDS
_ARC_STATES: int = lib.ASR_ARC_STATES
_NO_WORD: int = lib.ASR_NO_WORD
_TO_NODE: int = lib.ASR_TO_NODE
_LEAST_SHARED = 2  # states; an arc for fewer would cost more than it saves
# The structs of decoders/search.h.
_ARC = np.dtype("u4,u4,u2,i2,i2,u1,u1")
_NODE = np.dtype("u4,u2,u1,u1")
_WORD = np.dtype("u1,u1,u1")
_READING = np.dtype("u1,u1,u2")


class PackedGraph(NamedTuple):
    arcs: np.ndarray
    nodes: np.ndarray
    units: np.ndarray
    words: np.ndarray
    ranks: int
    own_words: np.ndarray  # for the first words of the language model
    meanings: tuple[Meaning, ...]  # those that `words` number, after that of all other words


@lru_cache(maxsize=1024)
def whole_cost(nats: float) -> int:
    return min(max(round(nats * SCALE), -lib.ASR_MAX_BONUS), lib.ASR_MAX_COST)


@lru_cache(maxsize=16)
def reading_table(meanings: tuple[Meaning, ...], may_end_anywhere: bool) -> np.ndarray:
    """The machine of spoken_numbers, for the states that these meanings reach."""
    states, table = [START], []
    for state in states:  # the list grows as states are found
        for meaning in meanings:
            following, digits = read_word(state, meaning)
            if following not in states:
                states.append(following)
            table.append((states.index(following), len(digits), int(digits or 0)))
        digits, may_end = closing_digits(state), may_end_anywhere or can_end(state)
        table.append((0 if may_end else lib.ASR_UNFINISHED, len(digits), int(digits or 0)))
    assert len(states) < lib.ASR_UNFINISHED
    return np.array(table, _READING)


def pack(graph: Graph) -> PackedGraph:
    room = MAX_WORDS - (len(graph.language_model.words) if graph.language_model else 0)
    if len(graph.meanings) > room:
        raise AsrOracleError(
            f"{len(graph.meanings):,} different words, and the most is {room:,}; use fewer"
        )
    numbers = {NO_NUMBER: 0}
    meanings = [
        0 if each.kind is Kind.OTHER else numbers.setdefault(each, len(numbers))
        for each in graph.meanings
    ]
    names = graph.words or [""] * len(meanings)
    word_flags = [_word_flags(*each) for each in zip(names, graph.meanings, strict=True)]
    for word in graph.guessed:
        word_flags[word] |= lib.ASR_IS_GUESSED
    chains: list[list[Chain]] = [[] for _ in range(graph.node_count)]
    lengths = [255] * len(meanings)
    for chain in graph.chains:
        chains[chain.source].append(chain)
        if 0 <= chain.word < MAX_WORDS and len(chain.units) < lengths[chain.word]:
            lengths[chain.word] = len(chain.units)
    epsilons: dict[int, list[Epsilon]] = {}
    ranks = [0] * graph.node_count
    for epsilon in graph.epsilons:
        epsilons.setdefault(epsilon.source, []).append(epsilon)
        if epsilon.action != ANY_WORD:
            ranks[epsilon.target] = max(ranks[epsilon.target], ranks[epsilon.source] + 1)

    writer, nodes = _ArcWriter(graph.state_bonus), []
    for node, own in enumerate(chains):
        first, own_epsilons = len(writer.arcs), epsilons.get(node, ())
        flags = lib.ASR_FINAL * (node in graph.final_nodes) | lib.ASR_NO_ARCS * (not own)
        pause = lib.ASR_PAUSE_IN_MATCH * (node in graph.impatient_nodes)
        for _, target, nats, mark, action, reports in own_epsilons:
            cost, kind = whole_cost(nats), lib.ASR_SPOKEN if reports else lib.ASR_FILLER
            writer.arcs.append((action, target, mark, cost, cost, 0, kind))
            pause |= lib.ASR_PAUSE_IN_SENTENCE * (action == ANY_WORD)
            if mark in (MATCH_END, lib.ASR_WAKE_END):
                only_digits = all(meanings[x.word] for x in own if 0 <= x.word < MAX_WORDS)
                flags |= lib.ASR_ENDS_MATCH | lib.ASR_ONLY_DIGITS_FOLLOW * only_digits
        if own:
            writer.write_tree(own, pause)
        nodes.append((first, len(own_epsilons), ranks[node], flags))
    return PackedGraph(
        np.array(writer.arcs, _ARC),
        np.array(nodes, _NODE),
        np.array(writer.units + [0] * _ARC_STATES, np.uint16),
        np.array(list(zip(meanings, lengths, word_flags, strict=True)), _WORD),
        max(ranks) + 1,
        _own_words(graph),
        tuple(numbers),
    )


def _word_flags(word: str, meaning: Meaning) -> int:
    if meaning.kind is Kind.DIGIT:
        return lib.ASR_IS_DIGIT | lib.ASR_NEEDS_NEXT * (word == "oh")
    return {
        Kind.SCALE: lib.ASR_IS_SCALE,
        Kind.REPEAT: lib.ASR_NEEDS_NEXT,
        Kind.AND: lib.ASR_NEEDS_NEXT | lib.ASR_NEEDS_SCALE,
    }.get(meaning.kind, 0)


def _own_words(graph: Graph) -> np.ndarray:
    places = {word: at for at, word in enumerate(graph.words[: graph.shared_words])}
    known = graph.language_model.words if graph.language_model and places else ()
    found = {}
    for at, word in enumerate(known):
        if word in places:
            found[at] = places.pop(word)
            if not places:
                break
    table = np.full(max(found, default=-1) + 1, _NO_WORD, np.uint16)
    table[list(found)] = list(found.values())
    return table


class _ArcWriter:
    def __init__(self, state_bonus: float) -> None:
        self._state_bonus = state_bonus
        self.arcs: list[tuple[int, ...]] = []
        self.units: list[int] = []
        self._places: dict[tuple[int, ...], int] = {}

    def write_tree(self, chains: list[Chain], pause: int) -> None:
        """The arcs of one node. A shared arc costs what the cheapest word through it does."""
        arcs = self.arcs
        waiting = [(chains, 0, 0, -1)]
        while waiting:
            chains, depth, paid, parent = waiting.pop()
            if parent >= 0:
                arcs[parent] = (arcs[parent][0], len(arcs), *arcs[parent][2:])
            groups = [chains] if len(chains) == 1 else self._alike(chains, depth)
            for group in groups:
                _, target, units, word, nats, _ = group[0]
                flags = self._kind_of(group[0]) | lib.ASR_LAST_ARC * (group is groups[-1])
                bonus = self._state_bonus
                if word < 0:
                    flags |= pause if word == SILENT else pause & lib.ASR_PAUSE_IN_MATCH
                    word, bonus = _NO_WORD, 0
                if len(group) == 1:
                    end = min(len(units), depth + _ARC_STATES)
                else:
                    end, nats = _common_end(group, depth), min(each.cost for each in group)
                    word = word if all(each.word == word for each in group) else _NO_WORD
                cost = whole_cost(nats - bonus * end)
                if end == len(units):
                    flags |= _TO_NODE
                else:
                    flags &= ~pause
                    waiting.append((group, end, cost, len(arcs)))
                first = self._place_of(units[depth:end])
                arcs.append((first, target, word, cost - paid, cost, end - depth, flags))

    def _alike(self, chains: list[Chain], depth: int) -> list[list[Chain]]:
        """Each chain keeps a state of its own, from which it leaves."""
        groups: dict[object, list[Chain]] = {}
        end = depth + _LEAST_SHARED
        for at, chain in enumerate(chains):
            key = (self._kind_of(chain), chain.units[depth:end])
            groups.setdefault(key if len(chain.units) > end else at, []).append(chain)
        return list(groups.values())

    def _kind_of(self, chain: Chain) -> int:
        if chain.word < 0:
            return lib.ASR_SILENT if chain.word == SILENT else lib.ASR_FILLER
        return lib.ASR_CUED if chain.is_cued else lib.ASR_SPOKEN

    def _place_of(self, units: tuple[int, ...]) -> int:
        if (place := self._places.get(units)) is None:
            place = self._places[units] = len(self.units)
            self.units += units
        return place


def _common_end(chains: list[Chain], depth: int) -> int:
    spellings = [each.units for each in chains]
    lowest, highest = min(spellings), max(spellings)
    most, end = min(min(map(len, spellings)) - 1, depth + _ARC_STATES), depth
    while end < most and lowest[end] == highest[end]:
        end += 1
    return end

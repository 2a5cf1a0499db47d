"""A graph as the constant arrays that the C reads, with the words' common beginnings shared."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from asr_oracle._native import lib
from asr_oracle.decoding.graph import MATCH_END, SILENT, Chain, Graph, Jump
from asr_oracle.errors import AsrOracleError
from asr_oracle.language.spoken_numbers import (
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
_NO_NUMBER = Meaning(Kind.OTHER)
# The structs of decoders/search.h.
_ARC = np.dtype("u4,u4,u2,i2,i2,u1,u1")
_NODE = np.dtype("u4,u2,u1,u1")
_WORD = np.dtype("u1,u1,i1")
_READING = np.dtype("u1,u1,u2")


class PackedGraph(NamedTuple):
    arcs: np.ndarray
    nodes: np.ndarray
    units: np.ndarray
    words: np.ndarray
    ranks: int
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


def pack(graph: Graph, word_odds: Sequence[float] = ()) -> PackedGraph:
    if len(graph.meanings) > MAX_WORDS:
        raise AsrOracleError(
            f"{len(graph.meanings):,} different words, and the most is {MAX_WORDS:,}; use fewer"
        )
    numbers = {_NO_NUMBER: 0}
    meanings = [
        0 if each.kind is Kind.OTHER else numbers.setdefault(each, len(numbers))
        for each in graph.meanings
    ]
    odds = [0] * len(meanings)
    if len(word_odds) == len(odds):
        odds = [min(max(round(each * SCALE), -127), 127) for each in word_odds]
    chains: list[list[Chain]] = [[] for _ in range(graph.node_count)]
    lengths = [255] * len(meanings)
    for chain in graph.chains:
        chains[chain.source].append(chain)
        if chain.word >= 0 and len(chain.units) < lengths[chain.word]:
            lengths[chain.word] = len(chain.units)
    jumps: dict[int, list[Jump]] = {}
    ranks = [0] * graph.node_count
    for jump in graph.jumps:
        jumps.setdefault(jump.source, []).append(jump)
        ranks[jump.target] = max(ranks[jump.target], ranks[jump.source] + 1)

    writer, nodes = _ArcWriter(meanings, graph.state_bonus), []
    for node, own in enumerate(chains):
        first, own_jumps = len(writer.arcs), jumps.get(node, ())
        flags = lib.ASR_FINAL * (node in graph.final_nodes) | lib.ASR_NO_ARCS * (not own)
        for _, target, cost, mark in own_jumps:
            writer.arcs.append((0, target, mark, whole_cost(cost), whole_cost(cost), 0, _TO_NODE))
            if mark == MATCH_END:
                only_digits = all(each.word < 0 or meanings[each.word] for each in own)
                flags |= lib.ASR_ENDS_MATCH | lib.ASR_ONLY_DIGITS_FOLLOW * only_digits
        if own:
            writer.write_tree(own, node in graph.impatient_nodes)
        nodes.append((first, len(own_jumps), ranks[node], flags))
    return PackedGraph(
        np.array(writer.arcs, _ARC),
        np.array(nodes, _NODE),
        np.array(writer.units + [0] * _ARC_STATES, np.uint16),
        np.array(list(zip(meanings, lengths, odds, strict=True)), _WORD),
        max(ranks) + 1,
        tuple(numbers),
    )


class _ArcWriter:
    def __init__(self, meanings: Sequence[int], state_bonus: float) -> None:
        self._state_bonus = state_bonus
        self.arcs: list[tuple[int, ...]] = []
        self.units: list[int] = []
        self._places: dict[tuple[int, ...], int] = {}
        self._kinds = [lib.ASR_NUMERIC if each else lib.ASR_SPOKEN for each in meanings]
        self._kinds += [lib.ASR_FILLER, lib.ASR_SILENT]  # at the indices FILLER and SILENT
        assert self._kinds[SILENT] == lib.ASR_SILENT

    def write_tree(self, chains: list[Chain], is_impatient: bool) -> None:
        """The arcs of one node. A shared arc costs what the cheapest word through it does."""
        arcs, pause = self.arcs, lib.ASR_PAUSE_IN_MATCH * is_impatient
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
                    word, flags, bonus = _NO_WORD, flags | pause, 0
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
        return self._kinds[chain.word] if chain.is_cued else lib.ASR_SPOKEN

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

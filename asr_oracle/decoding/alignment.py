"""Forced alignment of a whole clip's frame scores with its transcript, step by step."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from asr_oracle._native import ffi, lib
from asr_oracle.errors import AsrOracleError
from asr_oracle.model.lexicon import SILENCE, Lexicon

_MOST_WAYS = 255  # into a node; the C keeps its choice in a byte


@dataclass(frozen=True, eq=False)
class Alignment:
    """It holds for any lexicon with the same phones, however their states are tied."""

    ways: tuple[tuple[str, ...], ...]  # silence, and then each word as it was said
    states: np.ndarray  # (steps,): an index into the states of all those, end to end
    said: tuple[str, ...] = ()  # the words on the path

    def units(self, lexicon: Lexicon) -> np.ndarray:
        return np.array([unit for way in self.ways for unit in lexicon.units_of(way)])[self.states]

    def words(self, lexicon: Lexicon) -> np.ndarray:
        """(steps,): each step's place in the transcript, or -1 in silence."""
        sizes = [sum(lexicon.phones[phone] for phone in way) for way in self.ways]
        return np.repeat(np.arange(-1, len(sizes) - 1), sizes)[self.states]


def force_align(scores: np.ndarray, lexicon: Lexicon, words: Sequence[str]) -> Alignment | None:
    """The best path through `words`, with optional silence around each; None if too short."""
    return align_lattice(scores, lexicon, [(at, at + 1, word) for at, word in enumerate(words)])


def align_lattice(
    scores: np.ndarray, lexicon: Lexicon, arcs: Sequence[tuple[int, int, str]]
) -> Alignment | None:
    """The same from node 0 to the last, over arcs: a source, a later target, and a word."""
    if scores.ndim != 2 or scores.shape[1] < len(lexicon.units):
        raise ValueError(f"scores of shape {scores.shape} are not for {len(lexicon.units)} units")
    rows: list[tuple[int, int, int, int]] = []
    units: list[int] = []
    ways: list[tuple[str, ...]] = []
    words: list[str] = []
    nodes = 1 + max((target for _, target, _ in arcs), default=0)
    entering: list[list[tuple[int, str, tuple[str, ...]]]] = [[] for _ in range(nodes)]
    for source, target, word in arcs:
        entering[target] += [(source, word, way) for way in _ways_of(word, lexicon)]
    for node, spoken in enumerate(entering):
        for source, word, way in [*spoken[:_MOST_WAYS], (node, "", (SILENCE,))]:
            own = lexicon.units_of(way)
            rows.append((len(units), len(own), source, node))
            units += own
            ways.append(way)
            words.append(word)
    table, width = np.array(rows, np.int32), len(units) + nodes
    path = np.empty(len(scores), np.int32)
    found = len(scores) and lib.asr_align(
        ffi.from_buffer("asr_row[]", table),
        len(rows),
        nodes,
        ffi.from_buffer("int32_t[]", np.array(units, np.int32)),
        len(units),
        ffi.from_buffer("float[]", np.ascontiguousarray(scores, np.float32)),
        scores.shape[1],
        len(scores),
        ffi.new("double[]", width),
        ffi.from_buffer("uint8_t[]", np.empty((len(scores), width), np.uint8)),
        ffi.from_buffer("int32_t[]", path),
    )
    if not found:
        return None
    first, sizes, source, target = table.T
    visited = np.repeat(np.arange(len(rows)), sizes)[path]
    said = np.unique(visited[source[visited] != target[visited]])
    starts = np.zeros(len(rows), np.int32)
    starts[said] = sizes[0] + np.cumsum(sizes[said]) - sizes[said]
    states = starts[visited] + path - first[visited]
    spoken_ways = ((SILENCE,), *(ways[row] for row in said))
    return Alignment(spoken_ways, states, tuple(words[row] for row in said))


def _ways_of(word: str, lexicon: Lexicon) -> Sequence[tuple[str, ...]]:
    if word not in lexicon.words:
        known = ", ".join(list(lexicon.words)[:40]) + (", ..." if len(lexicon.words) > 40 else "")
        raise AsrOracleError(f'"{word}" is not in the lexicon, which has: {known}')
    return lexicon.words[word]

"""The search in plain NumPy: the readable twin of decoders/search.c, which tests hold it to.

It passes the same tokens over the same graph, but it has no beam and no pool, so it never decides
early and its result is the exact best path. Nor does it keep margins, or turn words into digits.
It takes a language model only if that is written out as nodes and arcs.
"""

from typing import NamedTuple

import numpy as np

from asr_oracle.decoding.graph import NO_MARK, Graph


class Heard(NamedTuple):
    word: int
    start: int
    end: int


class Token(NamedTuple):
    score: float = -np.inf
    words: tuple[Heard, ...] = ()
    entered: int = 0  # the step at which it went into its chain


def _better(held: Token, other: Token) -> Token:
    return other if other.score > held.score else held


class PlainSearch:
    def __init__(self, graph: Graph, garbage_penalty: float = 0.0) -> None:
        """Garbage scores so far below the best unit after the first, which is silence."""
        self._graph = graph
        self._garbage_penalty = garbage_penalty
        self._steps = 0
        self._states = [[Token()] * len(chain.units) for chain in graph.chains]
        self._nodes = [Token(0.0)] + [Token()] * (graph.node_count - 1)
        self._take_epsilons()

    def feed(self, scores: np.ndarray) -> None:
        """(steps, units). As in the C, a score counts from the best unit of its step."""
        for row in scores - scores.max(axis=1, keepdims=True):
            self._advance(np.append(row, row[1:].max() - self._garbage_penalty))
            self._steps += 1
            self._leave_chains()
            self._take_epsilons()

    def finish(self) -> Token:
        """The best path that may end here. Its score is -inf if there is none."""
        return max((self._nodes[node] for node in self._graph.final_nodes), key=lambda it: it.score)

    def _advance(self, row: np.ndarray) -> None:
        """Each state keeps its token, or takes that of the state or node before it."""
        for chain, states in zip(self._graph.chains, self._states, strict=True):
            source = self._nodes[chain.source]
            bonus = self._graph.state_bonus * len(chain.units) * (chain.word >= 0)
            entering = Token(source.score + bonus - chain.cost, source.words, self._steps)
            winners = map(_better, states, [entering, *states])
            states[:] = [
                token._replace(score=token.score + float(gain))
                for token, gain in zip(winners, row[list(chain.units)], strict=True)
            ]

    def _leave_chains(self) -> None:
        self._nodes = [Token()] * self._graph.node_count
        for chain, states in zip(self._graph.chains, self._states, strict=True):
            token = states[-1]
            if chain.word >= 0:
                heard = Heard(chain.word, token.entered, self._steps)
                token = token._replace(words=(*token.words, heard))
            self._nodes[chain.target] = _better(self._nodes[chain.target], token)

    def _take_epsilons(self) -> None:
        for source, target, cost, mark, *_ in self._graph.epsilons:
            token = self._nodes[source]
            marks = () if mark == NO_MARK else (Heard(mark, self._steps, self._steps),)
            moved = Token(token.score - cost, token.words + marks)
            self._nodes[target] = _better(self._nodes[target], moved)

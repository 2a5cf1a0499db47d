"""The transducer's nodes to machines whose arcs each read a word."""

from collections.abc import Iterable, Mapping
from enum import IntEnum
from typing import Any

import numpy as np

from asr_oracle import automata
from asr_oracle.automata import END, Arc
from asr_oracle.grammar.limits import MAX_SIZE, fault
from asr_oracle.grammar.tables import Action

# A node is (READ, word, next), (ACT, action, next), (BRANCH, nexts, costs) or (DECOY, 0, next).
READ, ACT, BRANCH, DECOY = range(4)
Node = tuple[int, Any, Any]
# Each word has an arc from every state that could read it next, so optional parts multiply them.
_STEPS_FOR_A_NODE, _SPARE_STEPS, _MOST_STEPS = 12, 200_000, 3 * MAX_SIZE


class Ending(IntEnum):
    """What it means that a run of words has been heard. Of two, the earlier holds."""

    WAKE = 0
    MATCH = 1
    DECOY = 2  # close to a sentence but none, as "february thirtieth" is

    @property
    def word(self) -> int:
        """Which a machine reads before END to tell it."""
        return END - 1 - self


class Network:
    def __init__(self, name: str, nodes: list[Node], sayable: list[bool]) -> None:
        self._name, self._nodes, self._sayable = name, nodes, sayable
        self._steps_left = 0
        self.action_lists: dict[tuple[Action, ...], int] = {(): 0}

    def sentences(self, starts: Iterable[int]) -> np.ndarray:
        """With actions, and each state's arcs in the order of preference."""
        return self._machine({Ending.MATCH: starts}, tells_endings=False)

    def all_that_is_heard(self, starts: Mapping[Ending, Iterable[int]]) -> np.ndarray:
        """With decoys, and with the word of its Ending at the end of each run."""
        return self._machine(starts, tells_endings=True)

    def _machine(self, starts: Mapping[Ending, Iterable[int]], tells_endings: bool) -> np.ndarray:
        """State 0 is the start, and cannot end. State 1 follows END, and 2 an Ending."""
        budget = min(_STEPS_FOR_A_NODE * len(self._nodes) + _SPARE_STEPS, _MOST_STEPS)
        self._steps_left = budget * (1 + 2 * tells_endings)
        firsts = [(node, ending) for ending, own in starts.items() for node in own]
        places = [firsts, [], *[[]] * tells_endings]
        numbers: dict[tuple[int, Ending], int] = {}
        states: list[list[Arc]] = []
        for place in places:  # the list grows as states are found
            arcs = []
            for word, after, ending, actions, cost in self._next_words(place, tells_endings):
                if word == END:
                    last = (ending.word, 2) if tells_endings else (END, 1)
                    arcs += [(*last, actions, cost)] if states else []
                elif self._sayable[word]:
                    if (after, ending) not in numbers:
                        numbers[after, ending] = len(places)
                        places.append([(after, ending)])
                    arcs.append((word, numbers[after, ending], actions, cost))
            states.append(arcs)
        if tells_endings:
            states[2].append((END, 1, 0, 0))
        return automata.trimmed(automata.machine_of(states))

    def _next_words(
        self, starts: list[tuple[int, Ending]], takes_decoys: bool
    ) -> list[tuple[int, int, Ending, int, int]]:
        """Each word within reach: with the actions of its first path, and its least cost."""
        if len(starts) == 1 and (first := self._nodes[starts[0][0]])[0] == READ:
            return [(first[1], first[2], starts[0][1], 0, 0)]
        least: dict[tuple[int, Ending], int] = {}
        found: dict[tuple[int, Ending], tuple[int, int, Ending, int, int]] = {}
        stack: list[tuple[tuple[int, Ending], tuple[Action, ...], int]]
        stack = [(start, (), 0) for start in reversed(starts)]
        while stack:
            place, actions, cost = stack.pop()
            self._steps_left -= 1 + len(actions) // 8
            if self._steps_left < 0:
                cause = "too large: it has hundreds of optional parts in a row; repeat one of them"
                raise fault(self._name, 0, cause + " instead, as in (red | green | blue)*")
            if least.get(place, cost + 1) <= cost:
                continue
            least[place] = cost
            (kind, what, then), ending = self._nodes[place[0]], place[1]
            if kind == ACT:
                stack.append(((then, ending), actions if takes_decoys else (*actions, what), cost))
            elif kind == BRANCH:
                ways = zip(what, then or (0,) * len(what), strict=True)
                stack += [((to, ending), actions, cost + more) for to, more in ways][::-1]
            elif kind == DECOY:
                stack += [((then, Ending.DECOY), actions, cost)] * takes_decoys
            elif place in found:
                found[place] = (*found[place][:4], cost)
            else:
                number = self.action_lists.setdefault(actions, len(self.action_lists))
                found[place] = (what, then, ending, number, cost)
        return list(found.values())

    def some_sentence(self, start: int) -> list[int]:
        """One of the shortest from this node, or none."""
        self._steps_left = _MOST_STEPS
        paths: dict[int, list[int]] = {start: []}
        waiting = [start]
        for node in waiting:  # the list grows as nodes are found
            for word, after, *_ in self._next_words([(node, Ending.MATCH)], takes_decoys=False):
                if word == END and paths[node]:
                    return paths[node]
                if word != END and self._sayable[word] and after not in paths:
                    paths[after] = [*paths[node], word]
                    waiting.append(after)
        return []

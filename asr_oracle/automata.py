"""Finite automata: of a grammar's words, and of the digits or letters that a caller expects.

A machine is an (arcs, 5) array, sorted by its first column. A sentence starts in state 0, and ends
with an arc that reads END. An Acceptor is a deterministic machine, as a table for the search.
"""

import string
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, TypeVar

import numpy as np

from asr_oracle.errors import UsageError

DIGITS = string.digits
ALPHANUMERIC = DIGITS + string.ascii_uppercase
MAX_STATES = 20_000  # of an acceptor that `explore` makes
REFUSED = -1
END = -1
SOURCE, WORD, TARGET, ACTIONS, COST = range(5)
Arc = tuple[int, int, int, int]  # the columns after SOURCE
_Subset = tuple[tuple[int, int], ...]  # states, each with the cost that it still owes
_MOST_ROUNDS = 100
_SPARE_STEPS = 100_000
_MOST_TO_MINIMIZE = 5_000
_State = TypeVar("_State", bound=Hashable)


def machine_of(states: list[list[Arc]]) -> np.ndarray:
    sources = np.repeat(np.arange(len(states)), list(map(len, states)))
    values = np.fromiter(chain.from_iterable(chain.from_iterable(states)), np.int64)
    return np.column_stack([sources, values.reshape(-1, 4)])


def state_count(machine: np.ndarray) -> int:
    return int(machine[:, TARGET].max()) + 1


def first_arcs(sources: np.ndarray, states: int) -> np.ndarray:
    """Where each state's arcs begin, and where the last one's end."""
    return np.searchsorted(sources, np.arange(states + 1))


def trimmed(machine: np.ndarray) -> np.ndarray:
    """Without the arcs after which no sentence can end. All states must be within reach."""
    if not len(machine):
        return machine
    backward = machine[np.argsort(machine[:, TARGET])]
    firsts = first_arcs(backward[:, TARGET], state_count(machine)).tolist()
    sources = backward[:, SOURCE].tolist()
    useful = bytearray(state_count(machine))
    waiting = machine[machine[:, WORD] == END, TARGET][:1].tolist()
    while waiting:
        state = waiting.pop()
        if not useful[state]:
            useful[state] = True
            waiting += sources[firsts[state] : firsts[state + 1]]
    is_useful = np.frombuffer(useful, np.bool_)
    return _renumbered(machine[is_useful[machine[:, TARGET]]], np.cumsum(is_useful) - 1)


def _renumbered(machine: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    machine[:, [SOURCE, TARGET]] = numbers[machine[:, [SOURCE, TARGET]]]
    return machine


def minimized(machine: np.ndarray) -> np.ndarray:
    """Moore's refinement, on 64-bit hashes of each state's arcs in their order.

    The start stays apart. A machine that needs very many rounds is left as it is.
    """
    machine = machine[np.lexsort((machine[:, WORD], machine[:, SOURCE]))]
    states, sources = state_count(machine), machine[:, SOURCE]
    arcs = _mixed(np.arange(len(machine)) - first_arcs(sources, states)[sources])
    for column in (WORD, ACTIONS, COST):
        arcs = _mixed(arcs + machine[:, column].astype(np.uint64))
    hashes, count = (np.arange(states) == 0).astype(np.uint64), 0
    for _ in range(_MOST_ROUNDS):
        arrivals = _mixed(arcs + hashes[machine[:, TARGET]])
        hashes = _mixed(hashes)
        np.add.at(hashes, sources, arrivals)
        before, count = count, int(np.count_nonzero(np.diff(np.sort(hashes)))) + 1
        if count == before:
            _, members, classes = np.unique(hashes, return_index=True, return_inverse=True)
            stays = members[classes] == np.arange(states)
            return _renumbered(machine[stays[sources]], (np.cumsum(stays) - 1)[members[classes]])
    return machine


def _mixed(values: np.ndarray) -> np.ndarray:
    """SplitMix64's step."""
    mixed = values.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> 27)) * np.uint64(0x94D049BB133111EB)
    return mixed ^ (mixed >> 31)


def without_actions(machine: np.ndarray) -> np.ndarray:
    """Its sentences at their least costs, with no actions. Deterministic, where that is cheap."""
    plain = machine.copy()
    plain[:, ACTIONS] = 0
    deterministic = _determinized(plain, most_steps=4 * len(plain) + _SPARE_STEPS)
    return minimized(np.unique(plain, axis=0) if deterministic is None else deterministic)


def _determinized(machine: np.ndarray, most_steps: int) -> np.ndarray | None:
    """The weighted subset construction, which need not end when loops differ in their costs."""
    firsts = first_arcs(machine[:, SOURCE], state_count(machine)).tolist()
    arcs = list(zip(*machine[:, [WORD, TARGET, COST]].T.tolist(), strict=True))
    subsets: list[_Subset] = [((0, 0),)]
    numbers = {subsets[0]: 0}
    states: list[list[Arc]] = []
    for subset in subsets:  # the list grows as states are found
        reached: dict[int, dict[int, int]] = {}
        for state, owed in subset:
            own = arcs[firsts[state] : firsts[state + 1]]
            most_steps -= len(own)
            for word, target, cost in own:
                if word not in reached:
                    reached[word] = {target: owed + cost}
                elif owed + cost < reached[word].get(target, owed + cost + 1):
                    reached[word][target] = owed + cost
        if most_steps < 0:
            return None
        states.append([])
        for word, costs in reached.items():
            if len(costs) == 1:
                ((target, least),) = costs.items()
                following: _Subset = ((target, 0),)
            else:
                least = min(costs.values())
                following = tuple(sorted([(to, cost - least) for to, cost in costs.items()]))
            if following not in numbers:
                numbers[following] = len(subsets)
                subsets.append(following)
            states[-1].append((word, numbers[following], 0, least))
    return machine_of(states)


@dataclass(frozen=True, eq=False)
class Acceptor:
    """Deterministic, and starts in state 0. No move leads where nothing can be accepted."""

    moves: np.ndarray  # (states, symbols) int32: the next state, or REFUSED
    accepting: np.ndarray  # (states,) uint8

    @property
    def symbols(self) -> str:
        return ALPHANUMERIC[: self.moves.shape[1]]

    def follow(self, state: int, text: str) -> int:
        for symbol in text:
            if state == REFUSED:
                break
            state = self.moves.item(state, int(symbol, 36))
        return state

    def accepts(self, text: str, state: int = 0) -> bool:
        state = self.follow(state, text)
        return state != REFUSED and bool(self.accepting[state])

    @property
    def is_empty(self) -> bool:
        return not self.accepting.any()

    def through(self, change: Callable[[np.ndarray], np.ndarray]) -> "Acceptor":
        """What `trimmed` or `minimized` makes of it."""
        # One more column for END, which leads to one more state.
        ends = np.where(self.accepting, len(self.moves), REFUSED)
        table = np.column_stack([ends, self.moves])
        sources, columns = np.nonzero(table != REFUSED)
        arcs = [sources, columns + END, table[sources, columns], 0 * sources, 0 * sources]
        machine = change(np.column_stack(arcs)) if ends.max() > 0 else np.zeros((0, 5), int)
        table = np.full((machine[:, SOURCE].max(initial=0) + 1, table.shape[1]), REFUSED, np.int32)
        table[machine[:, SOURCE], machine[:, WORD] - END] = machine[:, TARGET]
        return Acceptor(table[:, 1:].copy(), (table[:, 0] != REFUSED).astype(np.uint8))


def explore(
    start: _State,
    successors: Callable[[_State], Iterable[_State | None]],
    accepts: Callable[[_State], Any],
    name: str,
) -> Acceptor:
    """The acceptor of the states that `start` leads to. `successors` has one for each symbol."""
    numbers, states, moves = {start: 0}, [start], []
    for state in states:  # the list grows as states are found
        for following in successors(state):
            if following is not None and following not in numbers:
                numbers[following] = len(states)
                states.append(following)
            moves.append(REFUSED if following is None else numbers[following])
        if len(states) > MAX_STATES:
            raise UsageError(f"{name} would need more than {MAX_STATES:,} states; simplify it")
    accepting = np.array([bool(accepts(state)) for state in states], np.uint8)
    return Acceptor(np.array(moves, np.int32).reshape(len(states), -1), accepting).through(trimmed)


def of_strings(strings: Iterable[str], symbols: str = DIGITS) -> Acceptor:
    """A tree with a state for each prefix."""
    width, columns = len(symbols), {symbol: at for at, symbol in enumerate(symbols)}
    children: dict[int, int] = {}  # width * state + column -> state
    ends = []
    for each in strings:
        state = 0
        for symbol in each:
            state = children.setdefault(width * state + columns[symbol], len(children) + 1)
        ends.append(state)
    moves = np.full((len(children) + 1, width), REFUSED, np.int32)
    moves.flat[np.fromiter(children, np.int64)] = np.arange(1, len(moves))
    accepting = np.zeros(len(moves), np.uint8)
    accepting[ends] = 1
    return Acceptor(moves, accepting)


def intersection(acceptors: Sequence[Acceptor]) -> Acceptor:
    if len(acceptors) == 1:
        return acceptors[0]
    tables = [each.moves.tolist() for each in acceptors]

    def successors(states: tuple[int, ...]) -> list[tuple[int, ...] | None]:
        rows = [table[state] for table, state in zip(tables, states, strict=True)]
        return [None if REFUSED in each else each for each in zip(*rows, strict=True)]

    def accepts(states: tuple[int, ...]) -> bool:
        return all(each.accepting[state] for each, state in zip(acceptors, states, strict=True))

    product = explore((0,) * len(tables), successors, accepts, "this mix of expectations")
    # With a fixed length, this leaves a tenth of Luhn's states to the search.
    return product.through(minimized) if len(product.moves) <= _MOST_TO_MINIMIZE else product

"""Finite automata over digits: the form in which expectations reach the search."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from asr_oracle.errors import UsageError

MAX_STATES = 20_000
_MOST_TO_MINIMIZE = 5_000
REFUSED = -1
_State = TypeVar("_State", bound=Hashable)


@dataclass(frozen=True, eq=False)
class Acceptor:
    """Deterministic, and starts in state 0. No move leads where nothing can be accepted."""

    moves: np.ndarray  # (states, 10) int32: the next state, or REFUSED
    accepting: np.ndarray  # (states,) uint8

    def follow(self, state: int, digits: str) -> int:
        for digit in digits:
            if state == REFUSED:
                break
            state = self.moves.item(state, int(digit))
        return state

    def accepts(self, digits: str, state: int = 0) -> bool:
        state = self.follow(state, digits)
        return state != REFUSED and bool(self.accepting[state])

    @property
    def is_empty(self) -> bool:
        return not self.accepting.any()


def explore(
    start: _State,
    successors: Callable[[_State], Iterable[_State | None]],
    accepts: Callable[[_State], Any],
    name: str,
) -> Acceptor:
    """The acceptor of the states that `start` leads to. `successors` has one for each digit."""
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
    return _without_dead_ends(np.array(moves, np.int32).reshape(-1, 10), accepting)


def _without_dead_ends(moves: np.ndarray, accepting: np.ndarray) -> Acceptor:
    sources: list[list[int]] = [[] for _ in range(len(moves) + 1)]
    for state, row in enumerate(moves.tolist()):
        for target in set(row):
            sources[target].append(state)
    useful = set(np.flatnonzero(accepting).tolist())
    waiting = list(useful)
    while waiting:
        found = set(sources[waiting.pop()]) - useful
        useful |= found
        waiting += found
    return Acceptor(np.where(np.isin(moves, list(useful)), moves, np.int32(REFUSED)), accepting)


def of_length(least: int, most: int) -> Acceptor:
    return explore(
        0,
        lambda count: [count + 1 if count < most else None] * 10,
        lambda count: count >= least,
        "this length",
    )


def luhn() -> Acceptor:
    """Every second digit from the right is doubled, so a state has the sum for either case."""

    def successors(state: tuple[int, int, int]) -> list[tuple[int, int, int]]:
        count, if_last, if_doubled = state
        return [
            (
                min(count + 1, 2),
                (if_doubled + digit) % 10,
                (if_last + sum(divmod(2 * digit, 10))) % 10,
            )
            for digit in range(10)
        ]

    return explore((0, 0, 0), successors, lambda state: state[:2] == (2, 0), "this check")


def of_choices(choices: Iterable[str]) -> Acceptor:
    """A tree with a state for each prefix."""
    children: dict[int, int] = {}  # 10 * state + digit -> state
    ends = []
    for choice in choices:
        state = 0
        for digit in map(int, choice):
            state = children.setdefault(10 * state + digit, len(children) + 1)
        ends.append(state)
    moves = np.full((len(children) + 1, 10), REFUSED, np.int32)
    moves.flat[np.fromiter(children, np.int64)] = np.arange(1, len(moves))
    accepting = np.zeros(len(moves), np.uint8)
    accepting[ends] = 1
    return Acceptor(moves, accepting)


def all_of(acceptors: Sequence[Acceptor]) -> Acceptor:
    """Accepts what each of them accepts."""
    if len(acceptors) == 1:
        return acceptors[0]
    tables = [each.moves.tolist() for each in acceptors]

    def successors(states: tuple[int, ...]) -> list[tuple[int, ...] | None]:
        rows = [table[state] for table, state in zip(tables, states, strict=True)]
        return [None if REFUSED in each else each for each in zip(*rows, strict=True)]

    def accepts(states: tuple[int, ...]) -> bool:
        return all(each.accepting[state] for each, state in zip(acceptors, states, strict=True))

    product = explore((0,) * len(tables), successors, accepts, "this mix of expectations")
    return _minimized(product) if len(product.moves) <= _MOST_TO_MINIMIZE else product


def _minimized(acceptor: Acceptor, most_rounds: int = 64) -> Acceptor:
    """Moore's refinement. With a fixed length it leaves a tenth of Luhn's states to the search."""
    classes, count = acceptor.accepting.astype(np.int32), 0
    for _ in range(most_rounds):
        moves = np.append(classes, REFUSED)[acceptor.moves]
        numbers: dict[tuple[int, ...], int] = {}
        rows = np.column_stack([classes, moves]).tolist()
        classes = np.array([numbers.setdefault(tuple(row), len(numbers)) for row in rows], np.int32)
        if len(numbers) == count:
            members = np.unique(classes, return_index=True)[1]
            return Acceptor(moves[members].astype(np.int32), acceptor.accepting[members])
        count = len(numbers)
    return acceptor

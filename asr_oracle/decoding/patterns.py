"""A regular expression as an acceptor: Python's own parser, then Glushkov's construction."""

import re
from collections.abc import Iterator
from re import _parser as parser  # type: ignore[attr-defined]
from typing import Any, NamedTuple

from asr_oracle.decoding.acceptors import Acceptor, explore
from asr_oracle.display.printable import printable
from asr_oracle.errors import UsageError

MAX_POSITIONS = 500
_MOST_PIECES = 20 * MAX_POSITIONS
_SEPARATORS = " -./()+,_"  # not spoken, so they match nothing at all
_REPEATS = (parser.MAX_REPEAT, parser.MIN_REPEAT)
_CHARACTERS = (parser.LITERAL, parser.NOT_LITERAL, parser.IN, parser.ANY)
_CATEGORIES = {
    items[0][1]: escape for escape, (kind, items) in parser.CATEGORIES.items() if kind is parser.IN
}


class _Piece(NamedTuple):
    """Sets of positions are bit masks."""

    may_be_empty: bool
    first: int = 0
    last: int = 0


def of_pattern(pattern: str) -> Acceptor:
    """Accepts the digit strings that the pattern matches in full."""
    name = f"the pattern '{printable(pattern if len(pattern) <= 60 else pattern[:57] + '...')}'"
    positions = _Positions(name)
    try:
        whole = positions.chain(_Piece(False, 1, 1), positions.sequence(parser.parse(pattern)))
    except (re.error, OverflowError) as error:
        raise UsageError(f"{name} is not a regular expression: {error}") from error
    except RecursionError as error:
        raise UsageError(f"{name} is nested too deeply") from error
    return explore(1, positions.successors, lambda state: state & whole.last, name)


def _members(mask: int) -> Iterator[int]:
    while mask:
        position = mask.bit_length() - 1
        yield position
        mask ^= 1 << position


class _Positions:
    """One position for each digit that the pattern reads, and position 0 for the start."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._followers = [0]
        self._reading = [0] * 10  # the positions that take each digit
        self._pieces = 0

    def successors(self, state: int) -> list[int | None]:
        followers = 0
        for position in _members(state):
            followers |= self._followers[position]
        return [followers & positions or None for positions in self._reading]

    def chain(self, before: _Piece, after: _Piece) -> _Piece:
        for position in _members(before.last if after.first else 0):
            self._followers[position] |= after.first
        return _Piece(
            before.may_be_empty and after.may_be_empty,
            before.first | (after.first if before.may_be_empty else 0),
            after.last | (before.last if after.may_be_empty else 0),
        )

    def sequence(self, items: Any) -> _Piece:
        whole = _Piece(True)
        self._pieces += 1 + len(items)
        for kind, argument in items:
            whole = self.chain(whole, self._item(kind, argument))
        if self._pieces > _MOST_PIECES or len(self._followers) > MAX_POSITIONS + 1:
            raise self._too_long()
        return whole

    def _too_long(self) -> UsageError:
        return UsageError(
            f"{self._name} is too long: with its repeats written out, the most is "
            f"{MAX_POSITIONS} digits; give a long list as choices"
        )

    def _item(self, kind: Any, argument: Any) -> _Piece:
        if len(self._followers) > MAX_POSITIONS + 1:
            raise self._too_long()
        if kind in _CHARACTERS:
            return self._character(kind, argument)
        if kind in _REPEATS:
            return self._repeat(*argument)
        if kind is parser.SUBPATTERN:
            return self.sequence(argument[-1])
        if kind is parser.AT:
            return _Piece(True)
        if kind is parser.BRANCH:
            empty, first, last = zip(*map(self.sequence, argument[1]), strict=True)
            return _Piece(any(empty), sum(first), sum(last))
        raise UsageError(
            f"{self._name} has a look-around, back-reference or possessive part, which cannot "
            "guide the search; write it with classes, groups, | and repeats"
        )

    def _character(self, kind: Any, argument: Any) -> _Piece:
        digits = [digit for digit in range(10) if _matches(kind, argument, str(digit))]
        if not digits:
            if any(_matches(kind, argument, each) for each in _SEPARATORS):
                return _Piece(True)
            raise UsageError(
                rf"{self._name} asks for a character that is no digit; write digits as in 4\d{{3}}"
            )
        bit = 1 << len(self._followers)
        self._followers.append(0)
        for digit in digits:
            self._reading[digit] |= bit
        return _Piece(False, bit, bit)

    def _repeat(self, least: int, most: int, items: Any) -> _Piece:
        whole = optional = _Piece(True)
        for _ in range(least):
            whole = self.chain(whole, self.sequence(items))
        if most == parser.MAXREPEAT:
            loop = self.sequence(items)
            optional = self.chain(loop, loop)._replace(may_be_empty=True)
        else:
            for _ in range(most - least):
                optional = self.chain(self.sequence(items), optional)._replace(may_be_empty=True)
        return self.chain(whole, optional)


def _matches(kind: Any, argument: Any, character: str) -> bool:
    if kind is parser.IN:
        negated = argument[0][0] is parser.NEGATE
        return negated != any(_matches(own, of, character) for own, of in argument[negated:])
    if kind is parser.RANGE:
        return argument[0] <= ord(character) <= argument[1]
    if kind is parser.CATEGORY:
        return re.match(_CATEGORIES[argument], character) is not None
    return kind is parser.ANY or (argument == ord(character)) == (kind is parser.LITERAL)

"""A regular expression as an acceptor of digits, or of digits and letters.

greenery parses it. Its own automata have no limit on their size, which a server needs, so the
tree goes through Glushkov's construction and `explore`.
"""

import re
import warnings
from collections.abc import Iterator
from typing import NamedTuple

import greenery
from greenery.parse import NoMatch

from asr_oracle.automata import ALPHANUMERIC, DIGITS, Acceptor, explore
from asr_oracle.display.printable import printable
from asr_oracle.errors import UsageError

MAX_POSITIONS = 500
_MOST_PIECES = 20 * MAX_POSITIONS
_SEPARATORS = " -./()+,_"  # not spoken, so they match nothing at all
_TOKEN = re.compile(
    r"""(?P<ignored>[\^$] | \\[AZbB] | \(\?[aiu]+\))
    | (?P<unsupported>\(\?(?:[=!(>\#]|<[=!]|P=) | \\[1-9])
    | (?P<group>\((?:\?P<\w+>|\?[aiu]*:)?)
    | (?P<syntax>[)|*+?] | \{(?:\d+|\d*,\d*)\})
    | (?P<character>\[\^?\]?(?:\\.|[^\]\\])*\] | \\x\w\w | \\u\w{4} | \\. | .)""",
    re.VERBOSE | re.DOTALL,
)
_NAMES_A_LETTER = re.compile(r"(?!\[\^)(?:\\x\w\w|\\u\w{4}|\\.|[^\\A-Za-z])*+[A-Za-z]")


class _Piece(NamedTuple):
    """Sets of positions are bit masks."""

    may_be_empty: bool
    first: int = 0
    last: int = 0


def names_letters(pattern: str) -> bool:
    r"""Unless it does, its . and \w stand for digits alone."""
    characters = (found["character"] or "" for found in _TOKEN.finditer(pattern))
    return any(map(_NAMES_A_LETTER.match, characters))


def of_pattern(pattern: str, symbols: str = DIGITS) -> Acceptor:
    """Accepts the strings that the pattern matches in full, in any letter case."""
    name = f"the pattern '{printable(pattern if len(pattern) <= 60 else pattern[:57] + '...')}'"
    positions = _Positions(name, symbols)
    if len(pattern) > _MOST_PIECES:
        raise positions.too_long()
    try:
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            re.compile(pattern)
            plain = _TOKEN.sub(lambda found: _in_plain_syntax(found, symbols, name), pattern)
        whole = positions.chain(_Piece(False, 1, 1), positions.of(greenery.parse(plain)))
    except (re.error, OverflowError) as error:
        raise UsageError(f"{name} is not a regular expression: {error}") from error
    except RecursionError as error:
        raise UsageError(f"{name} is nested too deeply") from error
    except NoMatch as error:
        raise UsageError(
            f"{name} has a look-around, back-reference or possessive part, which cannot "
            "guide the search; write it with classes, groups, | and repeats"
        ) from error
    return explore(1, positions.successors, lambda state: state & whole.last, name)


def _in_plain_syntax(token: re.Match[str], symbols: str, name: str) -> str:
    """Python's `re` says what a character or class matches, so that it means what it does there."""
    if token["unsupported"]:
        raise NoMatch
    if not token["character"]:
        return "(" if token["group"] else re.sub(r"\{,", "{0,", token["syntax"] or "")
    matches = re.compile(token[0], re.IGNORECASE).fullmatch
    if members := "".join(filter(matches, symbols)):
        return f"[{members}]"
    if any(map(matches, _SEPARATORS)):
        return "()"
    wanted = "no digit or letter from A to Z" if symbols == ALPHANUMERIC else "no digit"
    raise UsageError(
        rf"{name} asks for a character that is {wanted}; write it as in 4\d{{3}} or [A-Z]\d"
    )


def _members(mask: int) -> Iterator[int]:
    while mask:
        position = mask.bit_length() - 1
        yield position
        mask ^= 1 << position


class _Positions:
    """One position for each symbol that the pattern reads, and position 0 for the start."""

    def __init__(self, name: str, symbols: str) -> None:
        self._name = name
        self._followers = [0]
        self._reading = dict.fromkeys(symbols, 0)  # the positions that take each symbol
        self._pieces = 0

    def successors(self, state: int) -> list[int | None]:
        followers = 0
        for position in _members(state):
            followers |= self._followers[position]
        return [followers & positions or None for positions in self._reading.values()]

    def chain(self, before: _Piece, after: _Piece) -> _Piece:
        for position in _members(before.last if after.first else 0):
            self._followers[position] |= after.first
        return _Piece(
            before.may_be_empty and after.may_be_empty,
            before.first | (after.first if before.may_be_empty else 0),
            after.last | (before.last if after.may_be_empty else 0),
        )

    def too_long(self) -> UsageError:
        return UsageError(
            f"{self._name} is too long: with its repeats written out, the most is "
            f"{MAX_POSITIONS} characters; give a long list as choices"
        )

    def of(self, tree: greenery.Pattern | greenery.Charclass) -> _Piece:
        self._pieces += 1
        if self._pieces > _MOST_PIECES or len(self._followers) > MAX_POSITIONS:
            raise self.too_long()
        if isinstance(tree, greenery.Charclass):
            bit = 1 << len(self._followers)
            self._followers.append(0)
            for symbol in tree.get_chars():
                self._reading[symbol] |= bit
            return _Piece(False, bit, bit)
        branches = []
        for branch in tree.concs:
            whole = _Piece(True)
            for item in branch.mults:
                whole = self.chain(whole, self._repeated(item.multiplicand, item.multiplier))
            branches.append(whole)
        empty, first, last = zip(*branches, strict=True)
        return _Piece(any(empty), sum(first), sum(last))

    def _repeated(
        self, tree: greenery.Pattern | greenery.Charclass, times: greenery.Multiplier
    ) -> _Piece:
        least, most = times.min.v or 0, times.max.v
        whole = optional = _Piece(True)
        for _ in range(least):
            whole = self.chain(whole, self.of(tree))
        if most is None:
            loop = self.of(tree)
            optional = self.chain(loop, loop)._replace(may_be_empty=True)
        else:
            for _ in range(most - least):
                optional = self.chain(self.of(tree), optional)._replace(may_be_empty=True)
        return self.chain(whole, optional)

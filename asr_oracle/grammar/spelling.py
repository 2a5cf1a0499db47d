"""Codes as people spell them: "b seven", "double l", "kilo forty two", "b as in bravo"."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from asr_oracle import automata
from asr_oracle.automata import ALPHANUMERIC, REFUSED, Acceptor
from asr_oracle.grammar.expansions import (
    BREAK,
    COST_SCALE,
    Automaton,
    BuiltIn,
    Choice,
    Expansion,
    Text,
    Word,
    choice,
    series,
)
from asr_oracle.grammar.numerals import between
from asr_oracle.language import english

# In nats, against a letter's own name.
_CODE_WORD_COST, _EXAMPLE_COST, _PAIR_COST, _REPEAT_COST = 1, 2, 2, 3
_MOST_MOVES_WITH_EXAMPLES = 2000
_REPEATS = {2: "x2", 3: "x3"}
_O = ALPHANUMERIC.index("O")
_Move = tuple[Expansion, int]


@cache
def any_code() -> Automaton:
    """One letter or digit, or more. "Oh" is a zero after a digit, and elsewhere the letter."""
    after_letter, after_digit = 1, 2
    moves = np.tile(np.array([after_digit] * 10 + [after_letter] * 26, np.int32), (3, 1))
    moves[after_digit, _O] = REFUSED
    return _spelt(Acceptor(moves, np.array([0, 1, 1], np.uint8)), is_expected=False)


def one_of(codes: Acceptor) -> Automaton:
    """The caller expects these, so their letters count among a match's digits."""
    return _spelt(codes.through(automata.minimized), is_expected=True)


def _spelt(codes: Acceptor, is_expected: bool) -> Automaton:
    table = codes.moves.tolist()
    has_examples = np.count_nonzero(codes.moves != REFUSED) <= _MOST_MOVES_WITH_EXAMPLES

    def moves_from(row: list[int]) -> Iterator[_Move]:
        for column, target in enumerate(row):
            if target == REFUSED:
                continue
            symbol, takes_o = ALPHANUMERIC[column], row[_O] != REFUSED
            yield _symbol(symbol, 1, takes_o, is_expected, has_examples), target
            for count in _REPEATS:
                if (target := table[target][column]) == REFUSED:
                    break
                yield _costing(_REPEAT_COST, _symbol(symbol, count, takes_o, is_expected)), target
        for tens, middle in enumerate(row[1:10], start=1):
            for units, target in enumerate(table[middle][:10] if middle != REFUSED else ()):
                if target != REFUSED:
                    yield _pair(10 * tens + units), target

    # The longest readings come first, so that "forty two" is 42 and not 402.
    ordered = (sorted(moves_from(row), key=lambda move: move[0] in _round()) for row in table)
    return Automaton(tuple(map(tuple, ordered)), tuple(map(bool, codes.accepting)))


def _costing(nats: float, item: Expansion) -> Expansion:
    return Choice((item,), (round(nats * COST_SCALE),))


@cache
def _pair(value: int) -> Expansion:
    return _costing(_PAIR_COST, series(between(value, value), BREAK))


@cache
def _round() -> frozenset[Expansion]:
    return frozenset(map(_pair, range(20, 100, 10)))


@cache
def _symbol(
    symbol: str, count: int, takes_o: bool, is_expected: bool, has_examples: bool = False
) -> Expansion:
    repeat = [BuiltIn(_REPEATS[count])] if count > 1 else []
    if symbol.isdecimal():
        is_doubtful = symbol == "0" and takes_o  # then "oh" is the letter
        return series(*repeat, Word(english.ZERO, "built in") if is_doubtful else BuiltIn(symbol))
    letter = symbol.lower()
    code_word, *examples = (Word(each, "built in") for each in english.ALPHABET[letter])
    names = [
        Word(letter, "letter"),
        *(Word(n, "built in") for n in english.OTHER_NAMES.get(letter, ())),
    ]
    ways = [choice(*names)]
    if count == 1:
        ways.append(_costing(_CODE_WORD_COST, code_word))
    if has_examples:
        links = (series(*(Word(w, "built in") for w in link.split())) for link in english.AS_IN)
        said = series(Word(letter, "introduction"), choice(*links), choice(code_word, *examples))
        ways.append(_costing(_EXAMPLE_COST, said))
    return series(*repeat, Text(symbol * count, is_expected), choice(*ways))

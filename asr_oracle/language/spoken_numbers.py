"""Numbers as people say them: a finite machine that reads words and writes digits.

It writes a digit as soon as no later word can change it. "Forty" writes 4 and keeps one place
open, which "two" fills and anything else closes with a 0.
"""

from collections.abc import Iterable, Mapping
from enum import Enum, auto
from typing import NamedTuple

from asr_oracle.language import english


class Kind(Enum):
    DIGIT = auto()
    TEEN = auto()
    TENS = auto()
    SCALE = auto()  # its value is its number of zeros
    REPEAT = auto()
    AND = auto()
    OTHER = auto()
    GROUP = auto()  # a scale that ends a group of three digits, as in a grammar's millions


class Meaning(NamedTuple):
    kind: Kind
    value: int = 0


# What a word may write, in the notation of lexicons and model files.
MEANINGS = {
    **{str(value): Meaning(Kind.DIGIT, value) for value in range(10)},
    **{str(value): Meaning(Kind.TEEN, value) for value in range(10, 20)},
    **{f"{value}0": Meaning(Kind.TENS, value) for value in range(2, 10)},
    "100": Meaning(Kind.SCALE, 2),
    "1000": Meaning(Kind.SCALE, 3),
    "x2": Meaning(Kind.REPEAT, 2),
    "x3": Meaning(Kind.REPEAT, 3),
    "&": Meaning(Kind.AND),
}
NO_NUMBER = Meaning(Kind.OTHER)


def usually_writes(word: str) -> str:
    """Unless a lexicon says otherwise: a numeral or an English word writes its number."""
    is_numeral = len(word) == 1 and word.isdecimal()
    return str(int(word)) if is_numeral else english.WRITES.get(word.lower(), "")


def meanings_of(vocabulary: Iterable[str], writes: Mapping[str, str] = {}) -> list[Meaning]:
    """What each word does in a number. "And" and "double" need their partners to be there."""
    found = [MEANINGS.get(writes.get(word, usually_writes(word)), NO_NUMBER) for word in vocabulary]
    kinds = {meaning.kind for meaning in found}
    if Kind.DIGIT not in kinds:
        kinds.clear()
    if Kind.SCALE not in kinds:
        kinds.discard(Kind.AND)
    kinds.discard(Kind.OTHER)
    return [
        each if each.kind in kinds else Meaning(Kind.OTHER, at) for at, each in enumerate(found)
    ]


class State(NamedTuple):
    has_begun: bool = True
    places: int = 0  # still open; zeros, unless later words fill them
    held: str = ""  # a digit after "hundred" or "thousand", whose place the next word settles
    repeats: int = 0
    after_and: bool = False  # with a held digit: "and" came before that


START = State(has_begun=False)


def can_end(state: State) -> bool:
    return not state.repeats and (bool(state.held) or not state.after_and)


def closing_digits(state: State) -> str:
    """What the end of the number adds."""
    return state.held.zfill(state.places)


def read_word(state: State, meaning: Meaning) -> tuple[State, str]:
    """The next state, and the digits that this word settles."""
    kind, value = meaning
    closing = closing_digits(state)
    if kind is Kind.DIGIT:
        return _read_digit(state, str(value))
    if kind is Kind.SCALE:
        return State(places=value), _digits_before_scale(state, value)
    if kind is Kind.GROUP:
        return State(places=3), (closing if state.has_begun else "1") + "0" * (value - 3)
    if kind in (Kind.TEEN, Kind.TENS):
        fills = state.places >= 2 and not state.held
        zeros = "0" * (state.places - 2) if fills else closing
        return State(places=int(kind is Kind.TENS)), f"{zeros}{value}"
    if kind is Kind.REPEAT:
        return State(repeats=value), closing
    if kind is Kind.AND:
        if state.places >= 2 and not state.held:
            return State(places=state.places, after_and=True), ""
        return State(after_and=True), closing
    return START, closing


def _read_digit(state: State, digit: str) -> tuple[State, str]:
    if state.repeats:
        return State(), digit * state.repeats
    if state.held and state.after_and:
        return State(), closing_digits(state) + digit
    if state.held:  # "eight hundred five five five" is 800 555
        return State(), "0" * state.places + state.held + digit
    if digit == "0":  # "twenty oh five"
        return State(), "0" * state.places + digit
    if state.places > 1 + state.after_and:  # "two thousand and one" may yet go on with "hundred"
        return state._replace(held=digit), ""
    return State(), digit.zfill(state.places)


def _digits_before_scale(state: State, zeros: int) -> str:
    if state.places == 3 and zeros == 2:  # "two thousand five hundred"
        return state.held or "1"
    if state.places == zeros:  # "one hundred two hundred" is 100 200
        return "0" * zeros + (state.held or "1")
    return closing_digits(state) if state.has_begun else "1"  # "a hundred"

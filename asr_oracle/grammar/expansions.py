"""What a rule stands for, as a tree."""

from typing import Literal, NamedTuple

COST_SCALE = 16  # costs are whole numbers of 1 / COST_SCALE nats, so that equal sums are equal


class Token(NamedTuple):
    """Text as it was typed. It may hold several words, numerals and punctuation."""

    text: str
    line: int


# Only a "typed" word is the user's own, which a model must be able to say. A letter is said by its
# name. As the "introduction" to "as in bravo" it is a word apart, which keeps the acceptor small.
Use = Literal["typed", "built in", "letter", "introduction"]


class Word(NamedTuple):
    spelling: str
    use: Use = "typed"


class Range(NamedTuple):
    least: int
    most: int
    step: int


class Reference(NamedTuple):
    name: str
    line: int


class BuiltIn(NamedTuple):
    """A rule of the built-in grammar, whatever the user's own rules are named."""

    name: str


class Series(NamedTuple):
    items: tuple["Expansion", ...]


class Choice(NamedTuple):
    """Where two alternatives fit the same words, the earlier one interprets them."""

    items: tuple["Expansion", ...]
    costs: tuple[int, ...] = ()  # none, or one for each item


class Repeat(NamedTuple):
    """Once or more."""

    item: "Expansion"


class Tag(NamedTuple):
    item: "Expansion"
    slot: str
    value: str | None  # None takes the words that were said


class Written(NamedTuple):
    """Inside it, a slot gets digits and Text in place of words."""

    item: "Expansion"


class Text(NamedTuple):
    """It also ends the number that is being read."""

    text: str
    is_in_digits: bool = False


class Typed(NamedTuple):
    """A slot gets the text, however the item is said."""

    text: str
    item: "Expansion"


class Automaton(NamedTuple):
    """Starts in state 0. Each state has its moves: what is said, and the next state."""

    moves: tuple[tuple[tuple["Expansion", int], ...], ...]
    accepting: tuple[bool, ...]


Expansion = (
    Token | Word | Range | Reference | BuiltIn | Series | Choice | Repeat | Automaton
    | Tag | Written | Text | Typed
)  # fmt: skip
BREAK = Text("")
NULL = Series(())
VOID = Choice(())


def series(*items: Expansion) -> Expansion:
    return items[0] if len(items) == 1 else Series(items)


def choice(*items: Expansion) -> Expansion:
    return items[0] if len(items) == 1 else Choice(items)


def optional(item: Expansion) -> Expansion:
    return Choice((item, NULL))

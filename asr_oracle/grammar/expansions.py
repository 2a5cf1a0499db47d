"""What a rule stands for, as a tree."""

from typing import NamedTuple

COST_SCALE = 16  # costs are whole numbers of 1 / COST_SCALE nats, so that equal sums are equal


class Token(NamedTuple):
    """Text as it was typed. It may hold several words, numerals and punctuation."""

    text: str
    line: int


class Word(NamedTuple):
    spelling: str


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
    text: str


Expansion = Token | Word | Reference | BuiltIn | Series | Choice | Repeat | Tag | Written | Text
NULL = Series(())
VOID = Choice(())


def series(*items: Expansion) -> Expansion:
    return items[0] if len(items) == 1 else Series(items)


def choice(*items: Expansion) -> Expansion:
    return items[0] if len(items) == 1 else Choice(items)


def optional(item: Expansion) -> Expansion:
    return Choice((item, NULL))

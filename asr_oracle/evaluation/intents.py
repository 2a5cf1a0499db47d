"""Whether a command was understood: its intent, and the value of each slot."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from asr_oracle.corpus.normalization import normalize_transcript, normalize_word
from asr_oracle.corpus.utterance import Utterance
from asr_oracle.evaluation.metric import Hypothesis
from asr_oracle.evaluation.numbers import find_numbers

_NUMERAL = re.compile(r"((?:(?<!\w)-)?\d+(?:,\d{3}(?!\d))*(?:\.\d+)?)(?:st|nd|rd|th)?")
_SIGNS = {"minus": "-", "negative": "-", "point": "."}


class Field(NamedTuple):
    """The intent, or a slot. None is a value that is not there."""

    name: str
    expected: str | None
    heard: str | None
    is_right: bool


@dataclass(frozen=True)
class Understanding:
    intent: Field | None  # None if it is not labelled
    slots: tuple[Field, ...]  # those that are labelled
    extra_slots: tuple[Field, ...]  # those that were heard and not labelled; they are no errors

    @property
    def labelled(self) -> tuple[Field, ...]:
        return (self.intent, *self.slots) if self.intent else self.slots

    @property
    def mistakes(self) -> int:
        return sum(not each.is_right for each in self.labelled)


def has_command_labels(utterance: Utterance) -> bool:
    return utterance.intent is not None or utterance.slots is not None


def understand(reference: Utterance, heard: Hypothesis) -> Understanding:
    def compare(name: str, expected: str | None, found: str | None) -> Field:
        is_right = plain_value(expected or "") == plain_value(found or "")
        return Field(name, expected or None, found or None, is_right)

    intent = None
    if reference.intent is not None:
        is_right = _plain_name(reference.intent) == _plain_name(heard.intent or "")
        intent = Field("intent", reference.intent or None, heard.intent or None, is_right)
    found, labelled = _by_name(heard.slots), _by_name(reference.slots or {})
    return Understanding(
        intent,
        tuple(compare(*slot, found.get(key, (None, None))[1]) for key, slot in labelled.items()),
        tuple(compare(name, None, x) for key, (name, x) in found.items() if key not in labelled),
    )


def plain_value(value: str) -> str:
    """One spelling for a slot's value: "12-Ounce" is "twelve ounce", but 2.5 is not 25."""
    pieces = _NUMERAL.split(normalize_word(value).replace("\N{MINUS SIGN}", "-"))
    pieces[::2] = map(_plain_words, pieces[::2])
    pieces[1::2] = (re.sub(r"\.0+$|(\.\d*[1-9])0+$|,", r"\1", each) for each in pieces[1::2])
    return "".join(pieces)


def _plain_words(text: str) -> str:
    words = list(normalize_transcript(text, letters_are_words=True))
    for start, end, digits in find_numbers(words):
        words[start:end] = [digits, *[""] * (end - start - 1)]
        if start:
            words[start - 1] = _SIGNS.get(words[start - 1], words[start - 1])
    return "".join(words)


def _by_name(slots: Mapping[str, str]) -> dict[str, tuple[str, str]]:
    return {_plain_name(name): (name, value) for name, value in slots.items()}


def _plain_name(name: str) -> str:
    """So that orderDrink, <orderDrink> and "Order drink" are one name."""
    return re.sub(r"[\s_<>'\u2019.,!?-]", "", normalize_word(name))

"""Whether a command was understood: its intent, and the value of each slot."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from asr_oracle.corpus.normalization import normalize_word
from asr_oracle.corpus.utterance import Utterance
from asr_oracle.evaluation.metric import Hypothesis, words_to_score
from asr_oracle.evaluation.quantities import find_quantities
from asr_oracle.evaluation.respelling import Words, with_twins

_EDGE_OF_NUMERAL = re.compile(r"(?<=[a-z])(?=\d)|(?<=\d)(?:(?:st|nd|rd|th)\b|(?=[a-z]))")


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
        is_right = is_same_value(expected or "", found or "")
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


def is_same_value(expected: str, heard: str) -> bool:
    """Whether two spellings are one slot value: "12-Ounce" is "twelve ounce", but 2.5 is not 25."""
    said, found = _words(expected), _words(heard)
    return _plain_value(said) in (_plain_value(found), _plain_value(with_twins(found, said)))


def _words(value: str) -> Words:
    words = words_to_score(value, letters_are_words=True)
    return tuple(part for word in words for part in _split_code(word))


def _split_code(word: str) -> Words:
    spaced = _EDGE_OF_NUMERAL.sub(" ", word)
    return (word,) if spaced == word else words_to_score(spaced, letters_are_words=True)


def _plain_value(words: Words) -> str:
    parts = list(words)
    for each in reversed(find_quantities(words)):
        value = re.sub(r"^(-?\d+)(?:\.0+|(\.\d*[1-9])0+)$", r"\1\2", each.value)
        parts[each.start : each.end] = [value, each.unit]
    return "".join(parts)


def _by_name(slots: Mapping[str, str]) -> dict[str, tuple[str, str]]:
    return {_plain_name(name): (name, value) for name, value in slots.items()}


def _plain_name(name: str) -> str:
    """So that orderDrink, <orderDrink> and "Order drink" are one name."""
    return re.sub(r"[\s_<>'\u2019.,!?-]", "", normalize_word(name))

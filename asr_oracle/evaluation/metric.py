"""What is counted: words, characters, or the digits of numbers alone.

`eval` and `score` both come through here, so the same words get the same score from either.
"""

import re
import unicodedata
from collections import Counter, defaultdict, deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from asr_oracle.corpus.digit_words import DIGIT_NAMES, DIGIT_WORDS, Numeral, spell_numerals
from asr_oracle.errors import UsageError
from asr_oracle.evaluation.numbers import (
    digits_in,
    find_numbers,
    has_numerals,
    is_number_word,
    read_number,
)
from asr_oracle.evaluation.wer import WordPair, align_words

Unit = Literal["word", "char"]
Words = tuple[str, ...]
# Enough stray words, for each word of the references, to decide which recognizer wins.
_STRAY_SHARE = 0.05
_UNSPACED = re.compile("[\u3040-\u30ff\u4e00-\u9fff]{5}")  # more kana or Han than a word has


@dataclass(frozen=True)
class Hypothesis:
    """What any recognizer made of one utterance."""

    words: Words = ()
    digits: str | None = None  # as `decode` wrote them; words alone do not show a number's end
    intent: str | None = None
    slots: Mapping[str, str] = field(default_factory=dict)
    matches: Words | None = None  # the text of each; None if no grammar has been applied


@dataclass(frozen=True)
class Metric:
    numbers: bool = False
    unit: Unit = "word"
    merge_oh_zero: bool = False
    phrases: bool = False  # a grammar is spotted, and each of its matches counts as one

    def __post_init__(self) -> None:
        if self.unit not in ("word", "char"):
            raise UsageError(f'the unit is "word" or "char", not {self.unit!r}')
        if self.phrases and (self.numbers or self.unit == "char"):
            raise UsageError("spotting counts whole phrases; leave out --numbers and --unit")

    @property
    def noun(self) -> str:
        if self.phrases:
            return "phrase"
        return "digit" if self.numbers else "character" if self.unit == "char" else "word"

    def align(self, reference: Words, hypothesis: Hypothesis) -> tuple[WordPair, ...]:
        if self.numbers:
            sides = spell_numerals(digits_in(reference)), spell_numerals(_digits(hypothesis))
        else:
            sides = reference, respell(hypothesis, reference, as_numerals=self.unit == "char")
        if self.unit == "char":
            return align_words(self._characters(sides[0]), self._characters(sides[1]))
        return align_words(*sides, self.merge_oh_zero)

    def _characters(self, words: Words) -> str:
        """Without spaces, which Chinese and Japanese recognizers put where they like."""

        def spelling(word: str) -> str:
            if isinstance(word, Numeral):
                return str(DIGIT_NAMES.index(word))
            return "zero" if word == "oh" and self.merge_oh_zero else word

        return unicodedata.normalize("NFC", "".join(map(spelling, words)))


def _digits(hypothesis: Hypothesis) -> str:
    """A grammar's match may hold numbers that are not among its digits: "twelve ounce"."""
    in_words = digits_in(hypothesis.words)
    if hypothesis.digits and (not in_words or all(map(is_number_word, hypothesis.words))):
        return hypothesis.digits
    return in_words


def respell(hypothesis: Hypothesis, reference: Words, as_numerals: bool = False) -> Words:
    """The hypothesis, with its numbers spelled as the reference spells them.

    A numeral does not say how it was spoken, so it matches any words for the same digits. Nor does
    a reference of digits alone. Other words are compared as they are: "four two" is not "forty
    two". The reference never changes, so all recognizers are scored on the same words.
    """
    heard = hypothesis.words
    in_numerals = has_numerals(reference)
    wants_digits = in_numerals or DIGIT_WORDS.issuperset(reference)
    if not (wants_digits or has_numerals(heard)):
        return heard

    def as_digits(words: Words, digits: str) -> Words:
        spelled = spell_numerals(digits)
        return spelled if as_numerals and in_numerals else _keeping_zeros(spelled, words)

    if DIGIT_WORDS.issuperset(reference) and not (as_numerals and has_numerals(heard)):
        if all(map(is_number_word, heard)):
            return as_digits(heard, hypothesis.digits or read_number(heard)) or heard
        if len(hypothesis.digits or "") == len(heard) and not find_numbers(heard):
            return as_digits(heard, hypothesis.digits or "")  # digits of another language

    said: dict[str, deque[Words]] = defaultdict(deque)
    for start, end, digits in find_numbers(reference):
        said[digits].append(reference[start:end])
    respelled: list[str] = []
    done = 0
    for start, end, digits in find_numbers(heard):
        words = heard[start:end]
        twin = said[digits].popleft() if said[digits] else ()
        if twin == words or (twin and has_numerals(twin + words)):
            words = twin
        elif wants_digits and all(is_number_word(word) or word == "a" for word in words):
            words = as_digits(words, digits)
        if as_numerals and not in_numerals:
            words = tuple(map(str, words))  # so that a numeral is as long as the word that it meets
        respelled += [*heard[done:start], *words]
        done = end
    return (*respelled, *heard[done:])


def _keeping_zeros(digits: Words, heard: Words) -> Words:
    """A zero or an oh that was heard stays what it was. Those of "forty" may match either."""
    if DIGIT_WORDS.issuperset(heard):
        return heard
    return tuple(
        pair.hypothesis if pair.kind == "correct" and pair.hypothesis else pair.reference
        for pair in align_words(digits, heard)
        if pair.reference is not None
    )


def metric_caveat(references: Sequence[Words], heard: Sequence[Words], unit: Unit) -> str:
    """Why this count may name the wrong winner, with the remedy; or nothing."""
    said = Counter(word for words in references for word in words)
    if not said:
        return ""
    if (
        unit == "word"
        and 2 * sum(n for word, n in said.items() if _UNSPACED.search(word)) > said.total()
    ):
        return (
            "the references have no spaces between words, so one wrong character spoils a whole "
            "phrase; --unit char counts characters"
        )
    stray = Counter(word for words in heard for word in words if not is_number_word(word))
    if stray.total() < max(2, _STRAY_SHARE * said.total()) or not all(map(is_number_word, said)):
        return ""
    examples = ", ".join(f'"{word}"' for word, _ in stray.most_common(3))
    return (
        f"{stray.total()} words are not numbers ({examples}), but the references hold only "
        "numbers, so each is an error; --numbers scores just the numbers of both sides"
    )

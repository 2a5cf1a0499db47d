"""What is counted: words, characters, or the digits of numbers alone.

`eval` and `score` both come through here, so the same words get the same score from either.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from asr_oracle.corpus.digit_words import DIGIT_NAMES, Numeral, spell_numerals
from asr_oracle.corpus.normalization import normalize_transcript
from asr_oracle.corpus.symbols import SEPARATORS, SIGNS, UNITS
from asr_oracle.errors import UsageError
from asr_oracle.evaluation.english_normalizer import normalize_english
from asr_oracle.evaluation.numbers import find_numbers, is_number_word, without_seldom_numbers
from asr_oracle.evaluation.quantities import Quantity, find_quantities
from asr_oracle.evaluation.respelling import Words, respell, with_twins
from asr_oracle.evaluation.wer import WordPair, align_words

Normalizer = Literal["basic", "english"]
Unit = Literal["word", "char"]
_SYMBOLS = {word: symbol for symbol, word in (SIGNS | SEPARATORS | UNITS).items()}
# Enough stray words, for each word of the references, to decide which recognizer wins.
_STRAY_SHARE = 0.05
_UNSPACED = re.compile("[\u3040-\u30ff\u4e00-\u9fff]{5}")  # more kana or Han than a word has


@dataclass(frozen=True)
class Hypothesis:
    """What any recognizer made of one utterance."""

    text: str = ""
    words: Words = ()
    digits: str | None = None  # as `decode` wrote them; words alone do not show a number's end
    intent: str | None = None
    slots: Mapping[str, str] = field(default_factory=dict)
    matches: Words | None = None  # the text of each; None if no grammar has been applied


def words_to_score(text: str, letters_are_words: bool = False) -> Words:
    return normalize_transcript(text, letters_are_words=letters_are_words, symbols=True)


@dataclass(frozen=True)
class Metric:
    numbers: bool = False
    unit: Unit = "word"
    merge_oh_zero: bool = False
    normalize: Normalizer = "basic"
    phrases: bool = False  # keyword spotting: each match of a grammar counts as one

    def __post_init__(self) -> None:
        if self.unit not in ("word", "char"):
            raise UsageError(f'the unit is "word" or "char", not {self.unit!r}')
        if self.normalize not in ("basic", "english"):
            raise UsageError(f'the normalizer is "basic" or "english", not {self.normalize!r}')
        if self.phrases and (self.numbers or self.unit == "char"):
            raise UsageError(
                "keyword spotting counts whole phrases; leave out --numbers and --unit"
            )

    @property
    def noun(self) -> str:
        if self.phrases:
            return "phrase"
        return "digit" if self.numbers else "character" if self.unit == "char" else "word"

    @property
    def error_name(self) -> str:
        return {"word": "WER", "character": "CER"}.get(self.noun, f"{self.noun} error rate")

    def align(self, said: Words, text: str, heard: Hypothesis) -> tuple[WordPair, ...]:
        """`said` are the words of the reference, and `text` is how it was written."""
        if self.numbers:
            sides = _spelled(digits_in(said)), _digits_heard(heard, said)
        elif self.normalize == "english":
            sides = normalize_english(text), normalize_english(heard.text)
        else:
            sides = said, respell(heard.words, said, heard.digits or "", self.unit == "char")
        if self.unit == "char":
            return align_words(self._characters(sides[0]), self._characters(sides[1]))
        return align_words(*sides, self.merge_oh_zero)

    def _characters(self, words: Words) -> str:
        """Without spaces, which Chinese and Japanese recognizers put where they like."""

        def spelling(at: int, word: str) -> str:
            if isinstance(word, Numeral):
                return str(DIGIT_NAMES.index(word))
            if any(isinstance(each, Numeral) for each in words[max(at - 1, 0) : at + 2]):
                word = _SYMBOLS.get(word, word)
            return "zero" if word == "oh" and self.merge_oh_zero else word

        return unicodedata.normalize("NFC", "".join(spelling(*each) for each in enumerate(words)))


def digits_in(words: Words) -> str:
    """The digits of all numbers, with their signs and separators."""
    return "".join(each.value for each in _sure_quantities(words))


def _sure_quantities(words: Words) -> Iterator[Quantity]:
    """Not "a quarter" or "at first", in which a recognizer of numbers should hear nothing."""
    kept = without_seldom_numbers(words)
    for each in find_quantities(kept):
        if (own := kept[each.start : each.end]) != ("a", "third") and find_numbers(own):
            yield each


def _digits_heard(heard: Hypothesis, said: Words) -> Words:
    """A unit need not be heard, since a recognizer of numbers has none. A wrong one is an error."""
    in_words = "".join(run.digits for run in find_numbers(without_seldom_numbers(heard.words)))
    # A grammar's match may hold numbers that are not among its digits: "twelve ounce".
    is_only_numbers = not in_words or all(map(is_number_word, heard.words))
    if heard.digits and heard.digits != in_words and is_only_numbers:
        return spell_numerals(heard.digits)
    units: dict[str, set[str]] = defaultdict(set)
    for each in find_quantities(said):
        units[each.value] |= {each.unit} - {""}
    spelled: list[str] = []
    for each in _sure_quantities(with_twins(heard.words, said)):
        is_wrong = each.unit and units[each.value] and each.unit not in units[each.value]
        spelled += [*_spelled(each.value), *[each.unit] * bool(is_wrong)]
    return tuple(spelled)


def _spelled(value: str) -> Words:
    return tuple(spell_numerals(x)[0] if x.isdecimal() else x for x in value)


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

"""What a client may set for its call. Every value is data: none can name a file."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from asr_oracle.audio import check_sample_rate
from asr_oracle.corpus.digit_words import DIGIT_WORDS
from asr_oracle.decoding.request import Prepared
from asr_oracle.decoding.task import PAUSE
from asr_oracle.errors import UsageError
from asr_oracle.features import SAMPLE_RATE
from asr_oracle.grammar import GrammarSource
from asr_oracle.recognizer import Recognizer

_NUMBER = (int, float)
_KINDS: dict[str, tuple[tuple[type, ...], str]] = {
    "sample_rate": ((*_NUMBER, str), "a number"),
    "raw_codec": ((str,), "a name, such as ulaw"),
    "words": ((bool, int), "true or false"),
    "max_alternatives": ((int,), "a count"),
    "no_input_timeout": (_NUMBER, "a number of seconds"),
    "pause": (_NUMBER, "a number of seconds"),
    "sensitivity": (_NUMBER, "a number from 0 to 1"),
    "min_confidence": (_NUMBER, "a number from 0 to 1"),
    "grammar": ((str,), "the grammar's text"),
    "lexicon": ((str,), "the lexicon's text"),
    "phrases": ((list,), "a list of phrases"),
    "phrase_list": ((list,), "a list of phrases"),
    "choices": ((list,), "a list of numbers, each in quotes"),
    "length": ((int, str, list), 'a count, or a range such as "3-6"'),
    "pattern": ((str,), "a regular expression"),
    "check": ((str,), '"luhn"'),
}
_EXPECTATIONS = ("length", "pattern", "choices", "check")
_QUESTION = {"grammar", "lexicon", "phrases", "phrase_list", *_EXPECTATIONS}
_TUNING = ("pause", "sensitivity", "min_confidence")
_AS_THEY_ARE = ("raw_codec", "words", "max_alternatives", "no_input_timeout")


@dataclass(frozen=True)
class Question:
    """What a turn listens for: the keywords of `Recognizer.prepare`."""

    grammar: GrammarSource | None = None
    length: int | str | tuple[int, ...] | None = None
    pattern: str | None = None
    choices: tuple[str, ...] | None = None
    check: str | None = None
    pause: float = PAUSE
    sensitivity: float = 0.5
    min_confidence: float = 0.0

    def prepared_by(self, recognizer: Recognizer) -> Prepared:
        return recognizer.prepare(events=True, **vars(self))


@dataclass(frozen=True)
class Config:
    question: Question = Question()
    sample_rate: int = SAMPLE_RATE
    raw_codec: str | None = None
    no_input_timeout: float | None = None
    words: bool = True
    max_alternatives: int = 0

    def updated(self, given: Any) -> tuple["Config", list[str]]:
        """With a client's values, and the keys that mean nothing here.

        A new grammar or expectation replaces the whole question, so that the length of a PIN does
        not linger into the next turn. Other settings stay until they are set again.
        """
        if not isinstance(given, dict):
            raise UsageError('a config is an object, as in {"config": {"sample_rate": 8000}}')
        if given.get("model") is not None:
            raise UsageError("a client cannot choose the model; start the server with --model")
        values = {name: _checked(name, x) for name, x in given.items() if name in _KINDS}
        question = self.question
        if _QUESTION.intersection(values):
            question = replace(_question_of(values), **{x: getattr(question, x) for x in _TUNING})
        tuning = {name: values[name] for name in _TUNING if values.get(name) is not None}
        settings = {name: values[name] for name in _AS_THEY_ARE if name in values}
        settings |= {name: getattr(Config, name) for name, x in settings.items() if x is None}
        if values.get("sample_rate") is not None:
            settings["sample_rate"] = _rate(values["sample_rate"])
        ignored = [name for name in given if name not in _KINDS]
        return replace(self, question=replace(question, **tuning), **settings), ignored


def _checked(name: str, value: Any) -> Any:
    kinds, description = _KINDS[name]
    item_kind = int if name == "length" else str
    if value is not None and not (
        type(value) in kinds
        and (type(value) is not list or all(type(item) is item_kind for item in value))
        and (type(value) not in _NUMBER or abs(value) <= sys.float_info.max)
    ):
        raise UsageError(f'"{name}" in a config is {description}')
    return tuple(value) if type(value) is list else value


def _rate(value: float | str) -> int:
    """Jitsi sends 48000.0."""
    try:
        return check_sample_rate(round(float(value)))
    except (OverflowError, ValueError) as error:
        raise UsageError(f'"sample_rate" in a config is not usable: {error}') from error


def _question_of(values: Mapping[str, Any]) -> Question:
    phrases = (*(values.get("phrases") or ()), *_vosk_phrases(values.get("phrase_list") or ()))
    grammar = None
    if values.get("grammar") or phrases:
        text, lexicon = values.get("grammar") or "", values.get("lexicon") or ""
        grammar = GrammarSource(text=text, phrases=phrases, lexicon=lexicon)
    expected: dict[str, Any] = {name: values.get(name) for name in _EXPECTATIONS}
    return Question(grammar, **expected)


def _vosk_phrases(phrases: tuple[str, ...]) -> list[str]:
    """Vosk takes a list's words in any order, so a list of the digits asks for numbers."""
    kept = [words for phrase in phrases if (words := phrase.replace("[unk]", " ").strip())]
    return [] if DIGIT_WORDS.issuperset(" ".join(kept).lower().split()) else kept

"""What a client may set for its call. Every value is data: none can name a file."""

import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from asr_oracle.audio import check_sample_rate
from asr_oracle.audio.samples import check_raw_codec
from asr_oracle.decoding.request import Prepared
from asr_oracle.decoding.task import PAUSE
from asr_oracle.errors import UsageError
from asr_oracle.features import SAMPLE_RATE
from asr_oracle.grammar import GrammarSource
from asr_oracle.recognizer import Recognizer

_NUMBER = (int, float)
_KINDS: dict[str, tuple[tuple[type, ...], str]] = {
    "sample_rate": (_NUMBER, "a number"),
    "raw_codec": ((str,), "a name, such as ulaw"),
    "words": ((bool,), "true or false"),
    "max_alternatives": ((int,), "a count"),
    "no_input_timeout": (_NUMBER, "a number of seconds"),
    "pause": (_NUMBER, "a number of seconds"),
    "sensitivity": (_NUMBER, "a number from 0 to 1"),
    "min_confidence": (_NUMBER, "a number from 0 to 1"),
    "dictation": ((bool, int), "true or false"),
    "grammar": ((str,), "the grammar's text"),
    "lexicon": ((str,), "the lexicon's text"),
    "phrases": ((list,), "a list of phrases"),
    "phrase_list": ((list,), "a list of phrases"),
    "lists": ((dict,), "an object, with a list of phrases for each rule"),
    "wake": ((str, list), "a phrase, or a list of them"),
    "wake_timeout": (_NUMBER, "a number of seconds"),
    "choices": ((list,), "a list of numbers, each in quotes"),
    "length": ((int, str, list), 'a count, or a range such as "3-6"'),
    "pattern": ((str,), "a regular expression"),
    "check": ((str,), '"luhn"'),
}
# vosk-server casts these, so its clients send them in any type. Jitsi's rate is 48000.0.
_CASTS: dict[str, Any] = {"sample_rate": float, "words": bool, "max_alternatives": int}
_EXPECTATIONS = ("length", "pattern", "choices", "check")
_QUESTION = {"grammar", "phrases", "phrase_list", *_EXPECTATIONS}
_FOR_THE_GRAMMAR = ("lists", "wake", "wake_timeout")
_TUNING = ("pause", "sensitivity", "min_confidence")
_AS_THEY_ARE = ("raw_codec", "words", "max_alternatives", "no_input_timeout")
_UNKNOWN_WORD = "[unk]"


@dataclass(frozen=True)
class Question:
    """What a turn listens for: the keywords of `Recognizer.prepare`, and a client's own texts."""

    grammar: GrammarSource | None = None
    length: int | str | tuple[int, ...] | None = None
    pattern: str | None = None
    choices: tuple[str, ...] | None = None
    check: str | None = None
    pause: float = PAUSE
    sensitivity: float = 0.5
    min_confidence: float = 0.0
    dictation: bool = False
    phrase_list: tuple[str, ...] = ()
    lexicon: str = ""
    lists: tuple[tuple[str, tuple[str, ...]], ...] | None = None
    wake: str | tuple[str, ...] | None = None
    wake_timeout: float | None = None

    def prepared_by(self, recognizer: Recognizer) -> Prepared:
        options: dict[str, Any] = vars(self) | {"grammar": self._source(recognizer)}
        options["lists"] = dict(self.lists) if self.lists else None
        del options["phrase_list"], options["lexicon"]
        return recognizer.prepare(events=True, **options)

    def _source(self, recognizer: Recognizer) -> GrammarSource | None:
        source = self.grammar
        if self.phrase_list:
            loop = _word_loop(self.phrase_list)
            source = replace(source or GrammarSource(), text=loop, name="phrase_list")
        if self.lexicon and (source := source or recognizer.model.grammar):
            both = f"{self.lexicon}\n{source.lexicon}"
            source = replace(source, lexicon=both, lexicon_name="the lexicon")
        return source


def _word_loop(phrases: tuple[str, ...]) -> str:
    """Vosk makes a bigram of the phrases, which backs off to any of their words in any order."""
    words = dict.fromkeys(" ".join(phrases).replace(_UNKNOWN_WORD, " ").split())
    quoted = ('"' + re.sub(r'["\\]', r"\\\g<0>", word) + '"' for word in words)
    return f"#JSGF V1.0; grammar vosk; public <phrase_list> = ({' | '.join(quoted)})+;"


@dataclass(frozen=True)
class Config:
    question: Question = Question()
    sample_rate: int = SAMPLE_RATE
    raw_codec: str | None = None
    no_input_timeout: float | None = None
    words: bool = True
    max_alternatives: int = 0

    def __post_init__(self) -> None:
        check_raw_codec(self.raw_codec or "s16")
        if self.no_input_timeout is not None and self.no_input_timeout <= 0:
            raise UsageError('"no_input_timeout" is a number of seconds above 0')

    def updated(self, given: Any, servers_own: Question) -> tuple["Config", list[str]]:
        """With a client's values, and the keys that mean nothing here.

        A new grammar or expectation replaces the whole question, so that the length of a PIN does
        not linger into the next turn. Other settings stay until they are set again.
        """
        if not isinstance(given, dict):
            raise UsageError('a config is an object, as in {"config": {"sample_rate": 8000}}')
        if given.get("model") is not None:
            raise UsageError("a client cannot choose the model; start the server with --model")
        values = {name: _checked(name, x) for name, x in given.items() if name in _KINDS}
        kept = {name: getattr(self.question, name) for name in (*_TUNING, "lexicon")}
        kept |= {name: values[name] for name in _TUNING if values.get(name) is not None}
        kept |= {name: values[name] for name in _FOR_THE_GRAMMAR if name in values}
        if "lexicon" in values:
            kept["lexicon"] = values["lexicon"] or ""
        settings = {name: values[name] for name in _AS_THEY_ARE if name in values}
        settings |= {name: getattr(Config, name) for name, x in settings.items() if x is None}
        if values.get("sample_rate") is not None:
            settings["sample_rate"] = _rate(values["sample_rate"])
        question = replace(_question_after(self.question, values, servers_own), **kept)
        ignored = [name for name in given if name not in _KINDS]
        return replace(self, question=question, **settings), ignored


def _checked(name: str, value: Any) -> Any:
    if value is None:
        return None
    if name in _CASTS:
        with suppress(TypeError, ValueError, OverflowError):
            value = _CASTS[name](value)
    kinds, description = _KINDS[name]
    lists = value.values() if type(value) is dict else [value] * (type(value) is list)
    item_kind = int if name == "length" else str
    if not (
        type(value) in kinds
        and all(type(each) is list and set(map(type, each)) <= {item_kind} for each in lists)
        and (type(value) not in _NUMBER or abs(value) <= sys.float_info.max)
    ):
        raise UsageError(f'"{name}" in a config is {description}')
    if type(value) is dict:
        return tuple((rule, tuple(phrases)) for rule, phrases in value.items())
    return tuple(value) if type(value) is list else value


def _rate(value: float) -> int:
    try:
        return check_sample_rate(value)
    except UsageError as error:
        raise UsageError(f'"sample_rate" in a config is not usable: {error}') from error


def _question_after(before: Question, values: Mapping[str, Any], servers_own: Question) -> Question:
    asked = {name: values[name] for name in _QUESTION.intersection(values)}
    listed = asked.pop("phrase_list", None) or ()
    if not any(each.replace(_UNKNOWN_WORD, "").strip() for each in listed):
        listed = ()
    dictation = values.get("dictation")
    if not (asked or listed) and (dictation is None or bool(dictation) == before.dictation):
        # To Vosk an empty list is none, so it hears what it was started with.
        return servers_own if "phrase_list" in values and before.phrase_list else before
    if not (listed or any(each is not None for each in asked.values())):
        return Question(dictation=servers_own.dictation if dictation is None else bool(dictation))
    text, phrases = asked.pop("grammar", None) or "", asked.pop("phrases", None) or ()
    if text and listed:
        raise UsageError('a config has "grammar" or "phrase_list", not both')
    grammar = GrammarSource(text, phrases) if text or phrases else None
    return Question(grammar, dictation=bool(dictation), phrase_list=listed, **asked)

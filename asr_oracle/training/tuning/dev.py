"""Dev clips, decoded under any settings, and their errors.

Results are compared by meaning: "forty two" equals "four two", and "oh" equals "zero".
"""

from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from asr_oracle.decoding.decoder import PHRASE, WORD, Heard, decode
from asr_oracle.decoding.request import Request
from asr_oracle.decoding.task import Rows
from asr_oracle.evaluation.wer import score_words
from asr_oracle.language.spoken_numbers import (
    START,
    Kind,
    Meaning,
    can_end,
    closing_digits,
    read_word,
)
from asr_oracle.model.model import Model
from asr_oracle.model.settings import DecoderSettings
from asr_oracle.training.tuning.examples import Example, with_settings

_RUNNING_SPEECH = 2.5  # seconds; only in longer clips are false alarms counted by the hour
_LONG_NUMBER = 3  # digits; a false one passes for a code, so it costs as many errors
_MOST_SENTENCES = 150


class Decoded(NamedTuple):
    said: list[str]  # digits, and the vocabulary's other words
    heard: list[str]
    events: list[Heard]


class Tally(NamedTuple):
    errors: float
    false_alarms: float  # an hour


class Dev:
    def __init__(self, model: Model, examples: Sequence[Example]) -> None:
        self.model, self.examples = model, examples
        self._meanings = dict(zip(model.lexicon.words, model.lexicon.meanings, strict=True))
        self.said = [_by_meaning(each.words, self._meanings) for each in examples]
        step_seconds = Rows.of(model).step_ms / 1000
        seconds = np.array([len(each.scores) * step_seconds for each in examples])
        is_other = [bool(each.words and not x) for each, x in zip(examples, self.said, strict=True)]
        self._is_timed = np.array(is_other, bool) & (seconds >= _RUNNING_SPEECH)
        self.hours = float(seconds[self._is_timed].sum()) / 3600
        self.tally = cache(self._tally)

    def decoded(self, settings: DecoderSettings) -> Iterator[Decoded]:
        request = Request(with_settings(self.model, settings))
        others = [
            [word] if meaning.kind is Kind.OTHER else [] for word, meaning in self._meanings.items()
        ]
        for example, said in zip(self.examples, self.said, strict=True):
            events, heard = decode(request.task, example.scores), []
            for event in events[:-1]:
                heard += [*event.digits, *(others[event.word] if event.kind == WORD else ())]
            yield Decoded(said, heard, events)

    def phrases(self, settings: DecoderSettings) -> Iterator[tuple[list[Heard], bool, float]]:
        """Each number's events, whether it was said, and its weight; or an empty clip's last."""
        for example, (said, heard, events) in zip(
            self.examples, self.decoded(settings), strict=True
        ):
            runs = groupby(example.words, self._meanings.__contains__)
            numbers = ["".join(_by_meaning([*run], self._meanings)) for _, run in runs]
            ends = [at + 1 for at, each in enumerate(events) if each.kind == PHRASE]
            for first, end in pairwise([0, *ends]):
                digits = "".join(each.digits for each in events[first:end])
                was_said = said == heard or bool(digits and digits in numbers)
                yield events[first:end], was_said, example.weight
            if said and not heard:
                yield events[-1:], False, example.weight

    def _tally(self, settings: DecoderSettings) -> Tally:
        errors = alarms = 0.0
        cases = zip(self.examples, self._is_timed, self.decoded(settings), strict=True)
        for example, is_timed, (said, heard, events) in cases:
            if is_timed:
                alarms += sum(each.kind == PHRASE for each in events)
            elif said != heard:
                errors += example.weight * count_errors(tuple(said), tuple(heard))
        return Tally(errors, alarms / self.hours if alarms else 0.0)

    def dictation_errors(self, settings: DecoderSettings) -> int:
        request = Request(with_settings(self.model, settings), dictates=True)
        sentences = [
            each for each, timed in zip(self.examples, self._is_timed, strict=True) if timed
        ]
        errors = 0
        for each in sentences[:: 1 + len(sentences) // _MOST_SENTENCES]:
            heard = [
                request.words[x.word] for x in decode(request.task, each.scores) if x.kind == WORD
            ]
            errors += score_words(each.words, heard).errors
        return errors


@lru_cache(maxsize=4096)
def count_errors(said: tuple[str, ...], heard: tuple[str, ...]) -> int:
    if not said:
        return _LONG_NUMBER if len(heard) >= _LONG_NUMBER else int(bool(heard))
    if not heard:
        return len(said)
    return score_words(said, heard).errors


def _by_meaning(words: Sequence[str], meanings: dict[str, Meaning]) -> list[str]:
    tokens: list[str] = []
    state = START
    for word in words:
        meaning = meanings.get(word, Meaning(Kind.OTHER))
        if not can_end(state) and not state.places and meaning.kind is not Kind.DIGIT:
            state = START  # that "and" or "double" was other speech
        state, digits = read_word(state, meaning)
        tokens += digits
        if meaning.kind is Kind.OTHER and word in meanings:
            tokens.append(word)
    return [*tokens, *closing_digits(state)]

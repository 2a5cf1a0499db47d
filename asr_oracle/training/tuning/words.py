"""The penalties of decoding without a grammar, and the wait before a word is final.

Results are compared by meaning: "forty two" equals "four two", and "oh" equals "zero".
"""

from bisect import bisect
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, lru_cache, partial
from itertools import pairwise
from typing import Any, NamedTuple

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
from asr_oracle.training.tuning.descent import Grid, Loss, descend, middle_of_valley
from asr_oracle.training.tuning.examples import Example, with_settings
from asr_oracle.training.tuning.presence import PRIOR, Proposal, fit_judge, were_said

_WORD_PENALTIES = (0, 2, 4, 6, 8, 11, 15, 20, 27, 36, 48, 64, 85, 110, 145, 190)
_PENALTIES = (0, 2, 4, 7, 10, 15, 20, 28, 40, 55)
_DISCOUNTS = (0.5, 1, 1.25, 1.5, 1.75, 2, 2.5, 3, 4, 5, 6, 8)
_TIED_START: dict[str, Any] = {
    "other_speech_discount": 1.5,
    "word_penalty": 11.0,
    "state_bonus": 0.4,
    "number_word_penalty": 7.0,
    "switch_penalty": 20.0,
    "filler_penalty": 4.0,
    "silence_bonus": 0.5,
    "cue_weight": 0.3,
    "beam": 30.0,
    "foresight": 3.0,
}
_LEADS = (12.0, 16.0, 20.0, 26.0, 30.0, 36.0, 45.0, 60.0, 80.0, 110.0, 150.0, 200.0)
_PRUNINGS = ((10.0, 8.0), (20.0, 8.0), (10.0, 5.0), (20.0, 5.0), (20.0, 3.0))  # beam, foresight
_PRUNING_TOLERANCE = 1.03
_SAFE_WORD_PENALTY = 48.0  # at steps of 10 ms
_ROUNDS = 2
_LEAST_GAIN = 0.015  # of the loss
_RUNNING_SPEECH = 2.5  # seconds; only in longer clips are false alarms counted by the hour
_LONG_NUMBER = 3  # digits; a false one passes for a code, so it costs as many errors
_FINAL_WITHIN_MS = 360  # the median, which leaves room for chunks within 400 ms


class Judged(NamedTuple):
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

    def judged(self, settings: DecoderSettings) -> Iterator[Judged]:
        request = Request(with_settings(self.model, settings))
        others = [
            [word] if meaning.kind is Kind.OTHER else [] for word, meaning in self._meanings.items()
        ]
        for example, said in zip(self.examples, self.said, strict=True):
            events, heard = decode(request.task, example.scores), []
            for event in events[:-1]:
                heard += [*event.digits, *(others[event.word] if event.kind == WORD else ())]
            yield Judged(said, heard, events)

    def _tally(self, settings: DecoderSettings) -> Tally:
        errors = alarms = 0.0
        cases = zip(self.examples, self._is_timed, self.judged(settings), strict=True)
        for example, is_timed, (said, heard, events) in cases:
            if is_timed:
                alarms += sum(each.kind == PHRASE for each in events)
            elif said != heard:
                errors += example.weight * _errors(tuple(said), tuple(heard))
        return Tally(errors, alarms / self.hours if alarms else 0.0)

    def with_judge(
        self, settings: DecoderSettings, rate: float | None
    ) -> tuple[DecoderSettings, float]:
        """The settings with a judge of words for `rate` false alarms an hour, and their errors.

        Without a rate, or enough true and false words, there is none: a false alarm is an error.
        """
        lexicon = self.model.lexicon
        settings = replace(settings, word_weights=DecoderSettings.word_weights, word_odds=())
        task = Request(with_settings(self.model, settings)).task
        task = task.changed(judges_words=1, evidence_weights=PRIOR, least_log_odds=-1e9)
        clips, proposals = [], []
        for example, is_timed in zip(self.examples, self._is_timed, strict=True):
            clips.append(words := [x for x in decode(task, example.scores) if x.kind == WORD])
            truths = were_said(words, lexicon.meanings, [*map(self._meanings.get, example.words)])
            proposals += [
                Proposal(*x, example.weight, is_timed) for x in zip(words, truths, strict=True)
            ]
        judge = None
        if lexicon.fillers and rate is not None:
            judge = fit_judge(proposals, len(lexicon.words), rate * self.hours)
        verdicts = iter(judge.log_odds >= 0 if judge else [True] * len(proposals))
        names, errors = list(lexicon.words), 0.0
        for example, said, words in zip(self.examples, self.said, clips, strict=True):
            kept = [names[each.word] if next(verdicts) else "" for each in words]
            errors += example.weight * _errors(
                tuple(said), tuple(_by_meaning(kept, self._meanings))
            )
        if judge:
            settings = replace(settings, word_weights=judge.weights, word_odds=judge.odds)
        return settings, errors


@lru_cache(maxsize=4096)
def _errors(said: tuple[str, ...], heard: tuple[str, ...]) -> int:
    if not said:
        return _LONG_NUMBER if len(heard) >= _LONG_NUMBER else int(bool(heard))
    if not heard:
        return len(said)
    return score_words(said, heard).errors


def tune_for_doubles(dev: Dev) -> DecoderSettings:
    """For a model of digit strings, whose dev has doubled digits: one heard once counts fourfold.

    A high word penalty keeps noise from being heard as words, but merges a doubled digit too. A
    bonus for silence does the first without the second.
    """

    def loss(settings: DecoderSettings) -> int:
        total = 0
        for said, heard, _ in dev.judged(settings):
            doubled = {a for a, b in pairwise(said) if a == b}
            total += _errors(tuple(said), tuple(heard))
            total += 3 * sum(0 < heard.count(word) < said.count(word) for word in doubled)
        return total

    tried = (
        replace(dev.model.decoder, word_penalty=penalty, silence_bonus=bonus)
        for penalty in (48.0, 36.0, 27.0, 20.0)  # a tie goes to the first
        for bonus in (0.0, 1.0, 2.0, 3.0)
    )
    return most_patient(dev, min(tried, key=loss))


def tune_penalties(dev: Dev, false_alarms: float | None) -> DecoderSettings:
    """The fewest errors, with no more than `false_alarms` an hour in running speech if it can."""
    lexicon, settings, grid = dev.model.lexicon, dev.model.decoder, _grid(dev.model)
    with_judge = cache(partial(dev.with_judge, rate=false_alarms))

    def loss(tried: DecoderSettings) -> float:
        return with_judge(tried)[1]

    if not lexicon.tying:  # the scores of such networks have no usual scale
        for name in ("word_penalty", "filler_penalty", "word_penalty"):
            if name in grid:
                settings = middle_of_valley(loss, settings, name, grid[name])
    elif not settings.other_speech_discount:
        settings = replace(settings, **_TIED_START)
    for _ in range(_ROUNDS):
        settings = descend(loss, settings, grid, max(_LEAST_GAIN * loss(settings), 0.9))
    if lexicon.tying:
        settings = _most_pruned(loss, settings)
    settings = most_patient(
        dev, with_judge(settings)[0] if lexicon.fillers else _wary(dev, settings)
    )
    return with_judge(settings)[0]


def _wary(dev: Dev, settings: DecoderSettings) -> DecoderSettings:
    """With a low word penalty only if dev is the better for it by two standard errors.

    A few speakers may never breathe or click into the microphone. Others will, and a model without
    fillers would hear words in that.
    """
    safe = replace(settings, word_penalty=_SAFE_WORD_PENALTY / dev.model.network.step)
    if settings.word_penalty >= safe.word_penalty:
        return settings
    wary, bold = (
        np.array([_errors(tuple(said), tuple(heard)) for said, heard, _ in dev.judged(each)])
        for each in (safe, settings)
    )
    return settings if (wary - bold).sum() > 2 * np.linalg.norm(wary - bold) else safe


def _most_pruned(loss: Loss, settings: DecoderSettings) -> DecoderSettings:
    """That loses next to nothing."""
    most = _PRUNING_TOLERANCE * loss(settings)
    tried = (replace(settings, beam=beam, foresight=foresight) for beam, foresight in _PRUNINGS)
    return next((each for each in tried if loss(each) <= most), settings)


def _grid(model: Model) -> Grid:
    grid: dict[str, Sequence[float]] = {"word_penalty": _WORD_PENALTIES}
    if model.lexicon.tying or model.decoder.other_speech_discount:
        grid["other_speech_discount"] = _DISCOUNTS
        grid["state_bonus"] = (0, 0.4, 0.75, 1.2, 1.8)
    if model.lexicon.fillers:
        grid |= dict.fromkeys(("switch_penalty", "filler_penalty"), _PENALTIES)
        grid["silence_bonus"] = (-2, -1, 0, 0.5, 1, 1.5, 2, 3)
    if {meaning.kind for meaning in model.lexicon.meanings} - {Kind.DIGIT, Kind.OTHER}:
        grid["number_word_penalty"] = _PENALTIES[:6]  # dev has too few of them to ask for more
    if model.network.cues:
        grid["cue_weight"] = (0, 0.15, 0.3, 0.5, 0.8)
    return grid


def most_patient(dev: Dev, settings: DecoderSettings) -> DecoderSettings:
    """With the largest commit_lead at which most words are still final in time."""
    spoken = [each for each, said in zip(dev.examples, dev.said, strict=True) if said]
    spoken = spoken[:: 1 + len(spoken) // 200]
    scores, step_ms = np.concatenate([each.scores for each in spoken]), Rows.of(dev.model).step_ms

    def is_late(lead: float) -> bool:
        task = Request(with_settings(dev.model, replace(settings, commit_lead=lead))).task
        delays = [each.time - each.end for each in decode(task, scores) if each.kind == WORD]
        return bool(np.median(delays or [0]) * step_ms > _FINAL_WITHIN_MS)

    return replace(settings, commit_lead=_LEADS[max(bisect(_LEADS, False, key=is_late) - 1, 0)])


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

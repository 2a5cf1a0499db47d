"""Decoding with a grammar: its penalties, what tells a match from a false alarm, and confidence."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from asr_oracle._native import ffi, lib
from asr_oracle.decoding.decoder import PHRASE, WORD, Heard, decode
from asr_oracle.decoding.request import Request
from asr_oracle.decoding.task import Rows, Task
from asr_oracle.model.model import Model
from asr_oracle.model.settings import DecoderSettings
from asr_oracle.training.tuning.descent import descend
from asr_oracle.training.tuning.examples import Example, Trial, changed, with_settings
from asr_oracle.training.tuning.logistic import AGAINST, FREE, logistic_regression

_ALONE_GRID = {
    "match_discount": (2, 2.5, 3, 4, 5, 6.5),
    "long_sentence_discount": (0, 0.5, 1, 1.5, 2, 3),
    "match_silence_bonus": (-2, -1.5, -1, -0.5, 0, 0.5, 1),
    "match_state_bonus": (0, 0.25, 0.5, 0.75, 1, 1.5, 2),
    "match_word_penalty": (0, 2, 4, 6, 9, 12),
    "branching_penalty": (0, 1, 2, 3, 4.5, 6),
    "hesitation_penalty": (4, 8, 12, 18, 25),
}
_SPOTTING_GRID = {"spotting_discount": (1.5, 2, 2.5, 3, 3.5, 4)}
_ANY = -1e9
_PRICE = 0.3  # of a false alarm, against a miss: the threshold already holds their rate
# The limits of each weight of decoders/decoder_matches.c. The last has no meaning in spotting.
_LIMITS = (FREE, AGAINST, AGAINST, FREE, FREE, *[AGAINST] * 4)
_LEAST_LOG_ODDS = -1.0  # however few the false alarms


class Candidates(NamedTuple):
    """The matches that the search proposes in one trial, a row each."""

    evidence: np.ndarray
    margins: np.ndarray
    weights: np.ndarray
    was_said: np.ndarray  # a sentence of the grammar, if not this one
    is_right: np.ndarray


class _Truth(NamedTuple):
    meanings: list[tuple[str | None, Mapping[str, str]]]  # intent, if it is known, and slots
    is_one_match: bool


class _Court:
    """One trial, with what each of its examples should give."""

    def __init__(self, model: Model, trial: Trial) -> None:
        self._model, self.trial = model, trial
        self._cases = [(each, self._truth(each)) for each in trial.examples]
        if not trial.spots:  # a sentence amid other words may fairly be taken or left
            self._cases = [x for x in self._cases if x[1].is_one_match or not x[1].meanings]
        self.wanted = sum(each.weight * len(truth.meanings) for each, truth in self._cases)
        others = [each for each, truth in self._cases if not truth.is_one_match]
        hours = sum(len(each.scores) for each in others) * Rows.of(model).step_ms / 3.6e6
        self.allowed = (trial.false_alarms or 0) * (hours if trial.spots else len(others))
        self.candidates = cache(self._candidates)

    def _truth(self, example: Example) -> _Truth:
        if example.slots is not None:
            return _Truth([(None, example.slots)], True)
        found = self.trial.grammar.find(example.words)
        is_whole = len(found) == 1 and found[0][:2] == (0, len(example.words))
        return _Truth([(meant.intent, meant.slots) for _, _, meant in found], is_whole)

    def _candidates(self, settings: DecoderSettings) -> Candidates:
        grammar = self.trial.grammar
        request = Request(with_settings(self._model, settings), grammar, find=self.trial.spots)
        task, rows = request.task.changed(least_log_odds=_ANY), []
        for example, truth in self._cases:
            wanted = list(truth.meanings)
            proposed = sorted(_matches(decode(task, example.scores)), key=lambda x: -x[1].fit)
            for words, match in proposed:
                meant = grammar.interpret([each.word for each in words]) if wanted else None
                found = next((each for each in wanted if _agree(each, meant)), None)
                if found:
                    wanted.remove(found)
                elif truth.is_one_match and self.trial.spots:
                    continue  # a piece of a true match is neither that nor a false alarm
                judged = (example.weight, bool(found) or truth.is_one_match, bool(found))
                rows.append((*evidence_of(task, words, match), match.margin, *judged))
        table = np.array(rows).reshape(-1, lib.ASR_EVIDENCE + 4)
        margins, weights, was_said, is_right = table[:, -4:].T
        return Candidates(table[:, :-4], margins, weights, was_said > 0, is_right > 0)

    def least_log_odds(self, found: Candidates, weights: np.ndarray) -> float:
        """That leave no more false alarms than the trial allows."""
        false = np.sort(found.evidence[~found.was_said] @ weights)[::-1]
        if self.trial.false_alarms is None or len(false) <= self.allowed:
            return _LEAST_LOG_ODDS
        return max(
            float(np.interp(self.allowed, np.arange(len(false)) + 0.5, false)), _LEAST_LOG_ODDS
        )


def _matches(events: Sequence[Heard]) -> Iterator[tuple[list[Heard], Heard]]:
    words: list[Heard] = []
    for event in events:
        if event.kind == WORD:
            words.append(event)
        elif event.kind == PHRASE:
            yield words, event
            words = []


def _agree(wanted: tuple[str | None, Mapping[str, str]], meant: Any) -> bool:
    intent, slots = wanted
    return intent in (None, meant.intent) and slots.items() <= meant.slots.items()


def evidence_of(task: Task, words: Sequence[Heard], match: Heard) -> list[float]:
    fields = [(each.kind, each.speech, each.word, each.start, each.end) for each in words]
    events, evidence = ffi.new("asr_event[]", fields), ffi.new("float[]", lib.ASR_EVIDENCE)
    for event, word in zip(events, words, strict=True):
        event.fit = word.fit
    graph = ffi.addressof(task.struct, "graph")
    lib.asr_match_evidence(graph, events, len(words), match.speech, evidence)
    return list(evidence)


class _Judge:
    """The trials of one kind: of a match alone, or of spotting."""

    def __init__(self, model: Model, trials: Sequence[Trial], spots: bool) -> None:
        self.courts = [_Court(model, each) for each in trials if each.spots == spots]
        self.name = "spotting_weights" if spots else "alone_weights"
        self._limits = (*_LIMITS[:-1], (0.0, 0.0)) if spots else _LIMITS
        self.fitted = cache(self._fitted)

    def pooled(self, settings: DecoderSettings) -> Candidates:
        found = [court.candidates(settings) for court in self.courts]
        return Candidates(*map(np.concatenate, zip(*found, strict=True)))

    def _fitted(self, settings: DecoderSettings) -> tuple[float, ...]:
        """The weights of the evidence, and the least log odds."""
        found, (*prior, least) = self.pooled(settings), getattr(settings, self.name)
        if found.was_said.all() or not found.was_said.any():
            return (*prior, least)
        weights = logistic_regression(
            found.evidence, found.was_said, found.weights, prior, self._limits
        )
        held = [each for each in self.courts if each.trial.false_alarms is not None]
        least = max((x.least_log_odds(x.candidates(settings), weights) for x in held), default=0.0)
        return (*weights.tolist(), round(least, 2))

    def loss(self, settings: DecoderSettings) -> float:
        """Misses and false alarms. Near the threshold they count in part, to smooth out luck."""
        found, (*weights, least) = self.pooled(settings), self.fitted(settings)
        taken = found.weights * (1 + np.tanh(found.evidence @ weights - least)) / 2
        wanted = sum(court.wanted for court in self.courts)
        return float(wanted - taken[found.is_right].sum() + _PRICE * taken[~found.was_said].sum())


def tune_matches(model: Model, trials: Sequence[Trial]) -> DecoderSettings:
    settings, fitted, seen = model.decoder, {}, []
    for spots, grid in ((False, _ALONE_GRID), (True, _SPOTTING_GRID)):
        judge = _Judge(model, trials, spots)
        if judge.courts:
            settings = descend(judge.loss, settings, grid, max(0.01 * judge.loss(settings), 1))
            fitted[judge.name] = judge.fitted(settings)
            seen.append(judge.pooled(settings))
    if seen and (said := seen[0].was_said).any():
        found = seen[0]
        inputs = np.column_stack([np.ones(said.sum()), np.log1p(found.margins[said] / 10)])
        prior = settings.match_margin_weights
        weights = logistic_regression(
            inputs, found.is_right[said], found.weights[said], prior, (FREE, (0.3, None))
        )
        fitted["match_margin_weights"] = tuple(weights.tolist())
    return changed(settings, fitted)

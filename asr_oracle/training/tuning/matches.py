"""Decoding with a grammar: what tells a match from a near miss or a false alarm."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from asr_oracle._native import ffi, lib
from asr_oracle.decoding.decoder import PHRASE, WORD, Heard, decode
from asr_oracle.decoding.match_weights import AT_THE_EDGE, MatchWeights, weights_for
from asr_oracle.decoding.request import Request
from asr_oracle.decoding.task import Rows, Task
from asr_oracle.model.model import Model
from asr_oracle.model.settings import DecoderSettings
from asr_oracle.training.tuning.examples import Example, Trial

_ANY = -1e9
_SIZE: int = lib.ASR_EVIDENCE
_SPREAD = 1.5  # how far few examples may move a weight from its prior
_SMOOTHING = 0.01  # of the true matches: those so near the threshold all have a say in it
_SCALES = (0.25, 4.0)
_FREE, _UP = (None, None), (0.0, None)
_GUESSED = (-1.0, 0.0)  # no near miss has a guessed word in the wrong place, to hold this back
_WHOLE_LIMITS = (_FREE, _UP, _UP, _FREE, _FREE, _UP, _UP, _UP, _UP, _UP, _UP)
_WORD_LIMITS = (_FREE, _UP, _FREE, _FREE, _FREE, _UP, _UP, _UP, _UP, _GUESSED, _UP)
_Meaning = tuple[str | None, Mapping[str, str]]  # an intent, if it is known, and slots


class Proposal(NamedTuple):
    """A match that the search proposes."""

    evidence: np.ndarray  # (1 + words, _SIZE): of the whole, and then of each word
    weight: float
    was_said: bool  # a sentence of the grammar, if not this one
    is_right: bool


class Hearing(NamedTuple):
    """What came of a trial."""

    trial: Trial
    proposals: list[Proposal]
    wanted: int  # matches
    allowed: float  # false alarms


def hear(model: Model, trial: Trial) -> Hearing:
    grammar, proposals, wanted, others = trial.grammar, [], 0, []
    task = Request(model, grammar, find=trial.spots).task.changed(least_log_odds=_ANY)
    for example in trial.examples:
        meanings, is_one_match = _truth(trial, example)
        if meanings and not (is_one_match or trial.spots):
            continue  # a sentence amid other words may fairly be taken or left
        wanted += len(meanings)
        others += [len(example.scores)] * (not is_one_match)
        for words, match in sorted(_matches(decode(task, example.scores)), key=lambda x: -x[1].fit):
            meant = grammar.interpret([each.word for each in words]) if meanings else None
            if found := next((each for each in meanings if _agree(each, meant)), None):
                meanings.remove(found)
            elif is_one_match and trial.spots:
                continue  # a piece of a true match is neither that nor a false alarm
            judged = (example.weight, bool(found) or is_one_match, bool(found))
            proposals.append(Proposal(evidence_of(task, words, match), *judged))
    amount = sum(others) * Rows.of(model).step_ms / 3.6e6 if trial.spots else len(others)
    allowed = np.inf if trial.false_alarms is None else trial.false_alarms * amount
    return Hearing(trial._replace(examples=()), proposals, wanted, allowed)


def _truth(trial: Trial, example: Example) -> tuple[list[_Meaning], bool]:
    """What the example should give, and whether it is one match and no more."""
    if example.slots is not None:
        return [(None, example.slots)], True
    found = trial.grammar.find(example.words)
    is_whole = len(found) == 1 and found[0][:2] == (0, len(example.words))
    return [(meant.intent, meant.slots) for _, _, meant in found], is_whole


def _matches(events: Sequence[Heard]) -> Iterator[tuple[list[Heard], Heard]]:
    words: list[Heard] = []
    for event in events:
        if event.kind == WORD:
            words.append(event)
        elif event.kind == PHRASE:
            yield words, event
            words = []


def _agree(wanted: _Meaning, meant: Any) -> bool:
    intent, slots = wanted
    return intent in (None, meant.intent) and slots.items() <= meant.slots.items()


def evidence_of(task: Task, words: Sequence[Heard], match: Heard) -> np.ndarray:
    names = ("speech", "word", "start", "end", "fit", "clear", "spread", "abutting")
    fields = [
        {name: getattr(x, name) for name in names}
        | {"verdict": (x.rival_lead, x.excess, x.first_loss, x.last_loss)}
        for x in words
    ]
    events = ffi.new("asr_event[]", fields)
    evidence = np.empty((1 + len(words), _SIZE), np.float32)
    graph, cells = ffi.addressof(task.struct, "graph"), ffi.from_buffer("float[]", evidence)
    lib.asr_match_evidence(graph, events, len(words), match.speech, cells)
    return evidence[[True, *(each.word < graph.word_count for each in words)]]


class Evidence:
    """That of many proposals of one kind, as arrays. There must be one at least."""

    def __init__(self, hearings: Sequence[Hearing]) -> None:
        proposals = [each for hearing in hearings for each in hearing.proposals]
        rows, *columns = zip(*proposals, strict=True)
        self.weights, self.was_said, self.is_right = map(np.array, columns)
        self.spots = hearings[0].trial.spots
        self._owners = np.repeat(np.arange(len(rows)), [len(each) for each in rows])
        is_whole = np.diff(self._owners, prepend=-1)[:, None] > 0
        self._rows = np.hstack([np.concatenate(rows) * is_whole, np.concatenate(rows) * ~is_whole])

    def _odds_against(self, weights: np.ndarray) -> np.ndarray:
        return np.exp((self._rows @ weights).clip(-30, 30))

    def log_odds(self, weights: np.ndarray) -> np.ndarray:
        """`weights` are those of the whole and then those of a word."""
        return -np.log(np.bincount(self._owners, self._odds_against(weights)))

    def negative_log_likelihood(self, weights: np.ndarray) -> tuple[float, np.ndarray]:
        """And its gradient."""
        odds = self._odds_against(weights)
        against = np.bincount(self._owners, odds)
        lost = self.weights @ (np.log1p(against) - ~self.was_said * np.log(against))
        slopes = self.weights * (1 / (1 + against) - ~self.was_said / against)
        return float(lost), (slopes[self._owners] * odds) @ self._rows


def _by_kind(hearings: Sequence[Hearing]) -> list[list[Hearing]]:
    """Those of a match alone, and those of spotting, where there is something to learn from."""
    kinds = ([each for each in hearings if each.trial.spots == spots] for spots in (False, True))
    return [own for own in kinds if len({p.was_said for each in own for p in each.proposals}) == 2]


def _likeliest(
    kinds: list[Evidence], applied: Any, prior: Sequence[float], limits: Sequence[Any]
) -> np.ndarray:
    """`applied` makes a kind's weights of the values that are fitted. It must be linear in them."""
    from scipy.optimize import minimize

    units = np.eye(len(prior))
    offsets = [applied(np.zeros(len(prior)), each.spots) for each in kinds]
    slopes = [
        np.array([applied(unit, each.spots) for unit in units]) - offset
        for each, offset in zip(kinds, offsets, strict=True)
    ]

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        away = (values - prior) / _SPREAD
        total, gradient = away @ away / 2, away / _SPREAD
        for each, offset, slope in zip(kinds, offsets, slopes, strict=True):
            lost, own = each.negative_log_likelihood(values @ slope + offset)
            total, gradient = total + lost, gradient + slope @ own
        return total, gradient

    return minimize(loss, prior, jac=True, bounds=limits, method="L-BFGS-B").x.round(2)


def fit_weights(hearings: Sequence[Hearing], prior: MatchWeights) -> MatchWeights:
    """The constants of decoding/match_weights.py, from trials of one model or several."""

    def weights_of(values: np.ndarray) -> MatchWeights:
        alone, spotting, word = map(tuple, values[:-1].reshape(3, _SIZE).tolist())
        return MatchWeights(alone, spotting, word, float(values[-1]))

    def applied(values: np.ndarray, spots: bool) -> np.ndarray:
        return weights_of(values).applied(DecoderSettings(), spots).ravel()

    limits = (*_WHOLE_LIMITS, *_WHOLE_LIMITS, *_WORD_LIMITS, _WORD_LIMITS[AT_THE_EDGE])
    kinds = [Evidence(each) for each in _by_kind(hearings)]
    return weights_of(_likeliest(kinds, applied, np.hstack(prior).tolist(), limits))


def fit_settings(
    hearings: Sequence[Hearing], settings: DecoderSettings, weights: MatchWeights
) -> DecoderSettings:
    """The scale and the biases by maximum likelihood. The trials' rates then move the biases."""
    names = ("match_fit_scale", "match_bias", "spotting_bias")

    def settings_of(values: np.ndarray) -> DecoderSettings:
        changes: dict[str, Any] = dict(zip(names, values.round(2).tolist(), strict=True))
        return replace(settings, **changes)

    def applied(values: np.ndarray, spots: bool) -> np.ndarray:
        return weights.applied(settings_of(values), spots).ravel()

    if not (kinds := _by_kind(hearings)):
        return settings
    prior = [getattr(settings, name) for name in names]
    values = _likeliest(list(map(Evidence, kinds)), applied, prior, (_SCALES, _FREE, _FREE))
    for own in kinds:
        spots = own[0].trial.spots
        values[1 + spots] -= _threshold(own, applied(values, spots))
    return settings_of(values)


def _threshold(hearings: list[Hearing], weights: np.ndarray) -> float:
    """It keeps just the share of matches that is asked for, unless false alarms forbid that."""
    threshold = 0.0
    if held := [each for each in hearings if each.trial.hits is not None and each.proposals]:
        asked = [each for each in hearings if each.trial.hits is not None]
        found = Evidence(held)
        true = np.sort(found.log_odds(weights)[found.is_right])[::-1]
        wanted = sum((each.trial.hits or 0) * each.wanted for each in asked)
        near = wanted + _SMOOTHING * len(true) * np.linspace(-1, 1, 9)
        threshold = np.interp(near, np.arange(len(true)) + 0.5, true).mean() if len(true) else 0.0
    for each in (each for each in hearings if len(each.proposals) > each.allowed):
        found = Evidence([each])
        false = np.sort(found.log_odds(weights)[~found.was_said])[::-1]
        if len(false) > each.allowed:
            least = np.interp(each.allowed, np.arange(len(false)) + 0.5, false)
            threshold = max(threshold, float(least))
    return threshold


def tune_matches(model: Model, trials: Sequence[Trial]) -> DecoderSettings:
    hearings = [hear(model, each) for each in trials]
    return fit_settings(hearings, model.decoder, weights_for(model))

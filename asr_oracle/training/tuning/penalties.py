"""The penalties of decoding without a grammar, and the wait before a word is final."""

from bisect import bisect
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np

from asr_oracle.decoding.decoder import WORD, decode
from asr_oracle.decoding.request import Request
from asr_oracle.decoding.task import Rows
from asr_oracle.language.spoken_numbers import (
    Kind,
)
from asr_oracle.model.model import Model
from asr_oracle.model.settings import DecoderSettings
from asr_oracle.training.tuning.confidence import calibrate_confidence
from asr_oracle.training.tuning.descent import Grid, Loss, descend, middle_of_valley
from asr_oracle.training.tuning.dev import Dev, count_errors
from asr_oracle.training.tuning.examples import with_settings

_WORD_PENALTIES = (0, 2, 4, 6, 8, 11, 15, 20, 27, 36, 48, 64, 85, 110, 145, 190)
_PENALTIES = (0, 2, 4, 7, 10, 15, 20, 28, 40, 55)
_DISCOUNTS = (0.5, 1, 1.25, 1.5, 1.75, 2, 2.5, 3, 4, 5, 6, 8)
_TIED_START: dict[str, Any] = {
    "garbage_penalty": 1.5,
    "word_penalty": 11.0,
    "state_bonus": 0.4,
    "number_word_penalty": 7.0,
    "switch_penalty": 20.0,
    "filler_penalty": 4.0,
    "silence_bonus": 0.5,
    "cue_weight": 0.3,
    "beam": 30.0,
}
# Beside a language model, whose own two settings are fitted to the WER of dictation.
_LANGUAGE_START: dict[str, Any] = {
    **{"garbage_penalty": 3.0, "word_penalty": 5.0, "number_word_penalty": 7.0, "beam": 14.0},
    **{"switch_penalty": 17.0, "opening_penalty": 0.0, "filler_penalty": 2.0, "cue_weight": 0.15},
    "silence_bonus": 1.5,
}
# A higher filler penalty gains little WER, and lets numbers take the place of other words.
_DICTATION_GRID: Grid = {"language_weight": (2, 2.5, 3, 3.5, 4), "filler_penalty": (-2, 0, 2)}
_LANGUAGE_GRID: Grid = {
    "word_penalty": (3, 5, 7, 10, 13, 17),
    "switch_penalty": (12, 17, 22, 28, 35),
    "opening_penalty": (0, 3, 6, 10, 15),
    "cue_weight": (0, 0.15, 0.3, 0.5),
}
_LEAST_CONFIDENCES = (0.0, 0.45, 0.6, 0.7, 0.8)
_PRICE_OF_EXCESS = 2.0  # more errors, for each false alarm beyond the rate
_LEADS = (12.0, 16.0, 20.0, 26.0, 30.0, 36.0, 45.0, 60.0, 80.0, 110.0, 150.0, 200.0)
_BEAMS = (10.0, 16.0, 20.0, 26.0)
_NEAR_TIE = 1.005
_PRUNING_TOLERANCE = 1.03
_SAFE_WORD_PENALTY = 48.0
_ROUNDS = 2
_LEAST_GAIN = 0.015  # of the loss
_LEAST_WAIT_MS = 160  # beyond the look-ahead of a network that needs most of that time itself
_FINAL_WITHIN_MS = 360  # the median, which leaves room for chunks within 400 ms


def tune_for_doubles(dev: Dev) -> DecoderSettings:
    """For a model of digit strings, whose dev has doubled digits: one heard once counts fourfold.

    A high word penalty keeps noise from being heard as words, but merges a doubled digit too. A
    bonus for silence does the first without the second.
    """

    def loss(settings: DecoderSettings) -> int:
        total = 0
        for said, heard, _ in dev.decoded(settings):
            doubled = {a for a, b in pairwise(said) if a == b}
            total += count_errors(tuple(said), tuple(heard))
            total += 3 * sum(0 < heard.count(word) < said.count(word) for word in doubled)
        return total

    tried = (
        replace(dev.model.decoder, word_penalty=penalty, silence_bonus=bonus)
        for penalty in (48.0, 36.0, 27.0, 20.0)  # a tie goes to the first
        for bonus in (0.0, 1.0, 2.0, 3.0)
    )
    return calibrate_confidence(dev, most_patient(dev, min(tried, key=loss)))


def tune_penalties(dev: Dev, false_alarms: float | None) -> DecoderSettings:
    """The fewest errors, with no more than `false_alarms` an hour in running speech if it can."""
    model, settings, grid = dev.model, dev.model.decoder, _grid(dev.model)
    lexicon, has_background = model.lexicon, bool(model.lexicon.fillers or model.language_model)

    def loss(tried: DecoderSettings) -> float:
        errors, rate = dev.tally(tried)
        excess = 0 if false_alarms is None else max(rate - false_alarms, 0)
        return errors + dev.hours * (rate + _PRICE_OF_EXCESS * excess)

    def improved(start: DecoderSettings, grid: Grid, loss: Loss = loss) -> DecoderSettings:
        return descend(loss, start, grid, max(_LEAST_GAIN * loss(start), 0.9))

    if model.language_model:
        settings = settings if settings.garbage_penalty else replace(settings, **_LANGUAGE_START)
        settings = improved(settings, _DICTATION_GRID, cache(dev.dictation_errors))
    elif not lexicon.tying:  # the scores of such networks have no usual scale
        settings = _roughly_scaled(loss, settings, grid)
    elif not settings.garbage_penalty:
        settings = replace(settings, **_TIED_START)
    for _ in range(1 if model.language_model else _ROUNDS):
        settings = calibrate_confidence(dev, improved(settings, grid))
        if has_background:
            # A false number is worse than a missed one, so a near tie goes to the warier, unless
            # the rate is met without dropping any word.
            wary = [replace(settings, least_word_confidence=x) for x in _LEAST_CONFIDENCES]
            tied = [x for x in wary if loss(x) <= _NEAR_TIE * min(map(loss, wary))]
            is_met = false_alarms is not None and dev.tally(wary[0]).false_alarms <= false_alarms
            settings = tied[0 if is_met else -1]
    if lexicon.tying and not model.language_model:
        settings = _most_pruned(loss, settings)
    return most_patient(dev, settings if has_background else _wary(dev, settings))


def _roughly_scaled(loss: Loss, settings: DecoderSettings, grid: Grid) -> DecoderSettings:
    """The two penalties first move as one, since fillers that are far cheaper take every word."""

    def alike(tried: DecoderSettings) -> DecoderSettings:
        return replace(tried, filler_penalty=tried.word_penalty * ("filler_penalty" in grid))

    words = middle_of_valley(lambda x: loss(alike(x)), settings, "word_penalty", _WORD_PENALTIES)
    settings = alike(words)
    for name in ("filler_penalty", "word_penalty") if "filler_penalty" in grid else ():
        settings = middle_of_valley(loss, settings, name, grid[name])
    return settings


def _wary(dev: Dev, settings: DecoderSettings) -> DecoderSettings:
    """With a low word penalty only if dev is the better for it by two standard errors.

    A few speakers may never breathe or click into the microphone, and dev has no other speech. A
    model without fillers would hear words in those.
    """
    safe = replace(settings, word_penalty=_SAFE_WORD_PENALTY)
    if settings.word_penalty >= safe.word_penalty:
        return settings
    wary, bold = (
        np.array([count_errors(tuple(said), tuple(heard)) for said, heard, _ in dev.decoded(each)])
        for each in (safe, settings)
    )
    return settings if (wary - bold).sum() > 2 * np.linalg.norm(wary - bold) else safe


def _most_pruned(loss: Loss, settings: DecoderSettings) -> DecoderSettings:
    """That loses next to nothing."""
    most = _PRUNING_TOLERANCE * loss(settings)
    tried = (replace(settings, beam=beam) for beam in _BEAMS)
    return next((each for each in tried if loss(each) <= most), settings)


def _grid(model: Model) -> Grid:
    if model.language_model:
        return _LANGUAGE_GRID
    grid: dict[str, Sequence[float]] = {"word_penalty": _WORD_PENALTIES}
    if model.lexicon.tying or model.decoder.garbage_penalty:
        grid["garbage_penalty"] = _DISCOUNTS
        grid["state_bonus"] = (0, 0.4, 0.75, 1.2, 1.8)
    if model.lexicon.fillers:
        grid |= dict.fromkeys(("switch_penalty", "filler_penalty", "opening_penalty"), _PENALTIES)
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
    scores, rows = np.concatenate([each.scores for each in spoken]), Rows.of(dev.model)
    within = max(_FINAL_WITHIN_MS, rows.look_ahead_ms + _LEAST_WAIT_MS)

    def is_late(lead: float) -> bool:
        task = Request(with_settings(dev.model, replace(settings, commit_lead=lead))).task
        delays = [each.time - each.end for each in decode(task, scores) if each.kind == WORD]
        return bool(np.median(delays or [0]) * rows.step_ms > within)

    return replace(settings, commit_lead=_LEADS[max(bisect(_LEADS, False, key=is_late) - 1, 0)])

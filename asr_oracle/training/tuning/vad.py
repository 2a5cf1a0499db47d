"""Voice activity detection: soon in clips of words, and seldom in clips of noise."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from asr_oracle.decoding.decoder import WORD, decode
from asr_oracle.decoding.request import Request
from asr_oracle.decoding.task import SPEECH_LIMIT
from asr_oracle.model.settings import DecoderSettings
from asr_oracle.training.tuning.dev import Dev
from asr_oracle.training.tuning.examples import changed, with_settings

_NAMES = ("speech_bias", "speech_onset")
_GRID = np.array([*product(np.arange(-1, 9.5, 0.5), (0.5, 1, 2, 3, 4, 6, 9))])
_WITHIN_MS = 240
_MOST_CLIPS = 300
_FEWEST_CLIPS = 10
_PRICE_OF_NOISE = 1.5  # a false start cuts a prompt short, which is worse than a late one


def tune_vad(dev: Dev, settings: DecoderSettings) -> DecoderSettings:
    """The fewest mistimed starts and false ones, each as a share of its clips."""
    request = Request(with_settings(dev.model, settings))
    rows, lag = request.rows, request.task.struct.lag_steps

    def lead_of_speech(scores: np.ndarray) -> np.ndarray:
        silence, speech, _ = np.split(scores, [rows.silent_units, rows.units], axis=1)
        return speech.max(axis=1) - silence.max(axis=1)

    recorded = [each for each in dev.examples if not each.is_synthetic]  # the others are too easy
    noise = [lead_of_speech(each.scores) for each in recorded if not each.words]
    pairs = zip(dev.examples, dev.said, strict=True)
    spoken = [each.scores for each, said in pairs if len(each.words) == len(said) > 0]
    starts = [
        (lead_of_speech(scores[: first.end]), first.start)
        for scores in spoken[:: 1 + len(spoken) // _MOST_CLIPS]
        if (first := decode(request.task, scores)[0]).kind == WORD
    ]
    if min(len(noise), len(starts)) < _FEWEST_CLIPS:
        return settings
    leads, firsts = zip(*starts, strict=True)
    delays = onsets(leads, _GRID) + lag - np.array(firsts)
    mistimed = ((delays < 0) | (delays > max(_WITHIN_MS // rows.step_ms, lag + 2))).mean(axis=1)
    false = np.isfinite(onsets(noise[:_MOST_CLIPS], _GRID)).mean(axis=1)
    best = _GRID[np.argmin(mistimed + _PRICE_OF_NOISE * false)]
    return changed(settings, dict(zip(_NAMES, best.tolist(), strict=True)))


def onsets(leads: Sequence[np.ndarray], grid: np.ndarray) -> np.ndarray:
    """The rule of decoder_endpointing.c: (settings, clips) steps until speech starts, or inf."""
    table = np.full((max(map(len, leads)), len(leads)), -np.inf, np.float32)
    for clip, each in enumerate(leads):
        table[: len(each), clip] = each
    bias, onset = grid.T[:, :, None].astype(np.float32)
    level, found = np.zeros((2, len(grid), len(leads)), np.float32)
    for steps, row in enumerate(table, 1):
        level = np.maximum(level + np.clip(row - bias, -SPEECH_LIMIT, SPEECH_LIMIT), 0)
        found[(found == 0) & (level >= onset)] = steps
    return np.where(found > 0, found, np.inf)

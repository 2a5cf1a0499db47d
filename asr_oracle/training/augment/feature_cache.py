"""All that a student may hear, as one table of spectra with labels for each step."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch

from asr_oracle.features import HOP_SAMPLES
from asr_oracle.training.augment.lines import over_a_bad_line
from asr_oracle.training.augment.spectra import BINS, SILENT, log_spectra
from asr_oracle.training.fit.frames import label_table
from asr_oracle.training.read.clips import Clip

STEP = 2  # frames: scenes are cut at these steps, whatever that of the labels
# The table opens with three runs of empty steps, which start here. Only pauses are scored.
LONGEST_GAP = 64
BEFORE, AFTER, PAUSE = (LONGEST_GAP * run for run in range(3))
_LOUDNESS = 0.07
_SHORTEST_PAUSE = 8  # steps; a shorter hush is the inside of a word
_LONGEST_WORD = 60  # steps between two pauses that may be taken for one word


class Entry(NamedTuple):
    source: str
    speaker: str
    first: int  # its first step in the cache
    steps: int
    spans: np.ndarray
    words: Sequence[str]  # "" is an unknown one
    is_decoded: bool  # they are an oracle's


class FeatureCache:
    def __init__(
        self, clips: Sequence[Clip], seed: int, bad_lines: float = 1, device: Any = "cpu"
    ) -> None:
        """So many of the clips get a second take, over a bad line."""
        gaps = silence_like(clips[0], np.zeros(HOP_SAMPLES * (STEP * 3 * LONGEST_GAP + 1)))
        clips = [gaps, *clips]
        firsts = np.cumsum([0, *(-(-clip.frames // STEP) for clip in clips)]).tolist()
        spectra, random = np.empty((STEP * firsts[-1], 2, BINS), "f2"), np.random.default_rng(seed)
        is_speech, rows = np.empty(firsts[-1], bool), np.empty(len(spectra), np.int32)
        entries, row = [], 0
        for clip, first, end in zip(clips, firsts, firsts[1:], strict=False):
            frames = slice(STEP * first, STEP * end)
            is_speech[first:end] = _speech_in(clip)[:: STEP // clip.step]
            spectra[frames] = _takes(clip, random, bad_lines) if first else SILENT
            own_rows = np.arange(STEP * (end - first)) // clip.step
            rows[frames] = row + own_rows.clip(max=clip.steps - 1)
            entries.append(_entry(clip, first, is_speech[first:end]))
            row += clip.steps
        self.entries, self.labels = entries[1:], label_table(clips).map(lambda own: own.to(device))
        # For each frame, its two takes and its row of the labels; and a flag for each step.
        self.spectra, self.rows, self.is_speech = (
            torch.from_numpy(x).to(device) for x in (spectra, rows, is_speech)
        )


def _speech_in(clip: Clip) -> np.ndarray:
    """(steps,). Other speech may be labelled as silence, and noise must still be set against it."""
    speech = np.asarray(clip.labels) > 0
    for start, end in () if clip.spans is None else clip.spans:
        speech[start:end] = True
    return speech


def _takes(clip: Clip, random: np.random.Generator, bad_lines: float = 1) -> np.ndarray:
    """(STEP * steps, 2, bins) of log power: as recorded, and over a bad line."""
    takes, frames = [samples := clip.audio()], STEP * -(-clip.frames // STEP)
    if random.random() < bad_lines:  # half a frame later, so that every spectrum is new
        takes.append(over_a_bad_line(samples[HOP_SAMPLES // 2 :], random))
    spectra = [log_spectra(_equally_loud(each), frames) for each in takes]
    return np.stack([spectra[0], spectra[-1]], axis=1)


def silence_like(other: Clip, samples: np.ndarray, source: str = "") -> Clip:
    """A clip with nobody in it, that has the same kinds of labels as `other`."""
    clip, kinds = Clip(samples, (), other.step, source=source), dict[str, Any]()
    for name in ("labels", "targets", "units", "cues"):
        if (rows := getattr(other, name)) is not None:
            kinds[name] = np.zeros((clip.steps, *rows.shape[1:]), rows.dtype)
    if "targets" in kinds:
        kinds["targets"][:, 0] = 1
    return replace(clip, **kinds)


def _entry(clip: Clip, first: int, speech: np.ndarray) -> Entry:
    if clip.spans is not None:
        spans, words = -(-clip.spans * clip.step // STEP), clip.words or ()
    else:
        edges = np.flatnonzero(np.diff(speech, prepend=False, append=False))
        hushes = 1 + 2 * np.flatnonzero(edges[2::2] - edges[1:-1:2] < _SHORTEST_PAUSE)
        spans = np.delete(edges, [*hushes, *hushes + 1]).reshape(-1, 2)
        words = ("",) * len(spans) if (np.diff(spans) <= _LONGEST_WORD).all() else ()
    return Entry(clip.source, clip.speaker or "", first, len(speech), spans, words, clip.is_decoded)


def _equally_loud(samples: np.ndarray) -> np.ndarray:
    """By the frames that are within 25 dB of the loudest, so that silence does not count."""
    power = np.square(np.resize(samples, (len(samples) // HOP_SAMPLES + 1, HOP_SAMPLES))).mean(1)
    return samples * float(_LOUDNESS / np.sqrt(power[power >= power.max() / 300].mean() + 1e-18))

"""Cutting recordings at their pauses, by an energy VAD, into segments that a recognizer takes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from asr_oracle.audio import choose_channel, open_audio, signals_of
from asr_oracle.corpus.utterance import Utterance

_FRAME_SECONDS = 0.02
_SILENT_DB = -85  # of full scale: two steps of 16-bit audio
_ABOVE_FLOOR_DB, _BELOW_PEAK_DB = 8, 40
_FLOOR_FRAMES = 1500  # the noise floor is found anew for about each half minute
_MARGIN_FRAMES = 15  # kept on each side of speech
_FEWEST_FRAMES = 4  # less is a click


@dataclass(frozen=True)
class Cutting:
    """In seconds."""

    whole: float = 15  # a clip that is no longer stays as it is
    longest: float = 15
    pause: float = 1.0  # a longer one parts two segments


def segments_of(utterance: Utterance, cutting: Cutting) -> list[Utterance]:
    """Each with its duration, and no transcript. Each side of a call has its own; silence none."""
    utterance = replace(utterance, words=None, intent=None, slots=None)
    segments = []
    for channel, levels, frame_seconds, seconds in _levels(utterance):
        own = utterance if channel == utterance.channel else _side(utterance, channel)
        if levels.max(initial=_SILENT_DB) <= _SILENT_DB:
            continue
        if seconds <= cutting.whole:
            segments.append(replace(own, duration=round(seconds, 4)))
            continue
        limits = (round(each / frame_seconds) for each in (cutting.longest, cutting.pause))
        for span in speech_spans(levels, *limits):
            start, end = (round(own.start + frame * frame_seconds, 3) for frame in span)
            name, duration = f"{own.id}-{round(1000 * start):08}", round(end - start, 3)
            segments.append(replace(own, id=name, start=start, end=end, duration=duration))
    return segments


def _side(utterance: Utterance, channel: int | None) -> Utterance:
    speaker = utterance.speaker and f"{utterance.speaker}-{channel}"
    return replace(utterance, id=f"{utterance.id}-{channel}", channel=channel, speaker=speaker)


def _levels(utterance: Utterance) -> Iterator[tuple[int | None, np.ndarray, float, float]]:
    """For each signal: its channel, (frames,) in dB, and the seconds of a frame and of all."""
    with open_audio(utterance.audio, utterance.raw_rate, raw_codec=utterance.raw_codec) as audio:
        audio.select(utterance.start, utterance.end)
        chosen, rate = choose_channel(audio, utterance.channel), audio.sample_rate
        channels, blocks = signals_of(audio, chosen)
        width, samples = max(round(_FRAME_SECONDS * rate), 2), 0
        waiting = np.empty((len(channels), 0), np.float32)
        levels = [waiting]
        for block in map(np.stack, blocks):
            samples += block.shape[1]
            waiting = np.concatenate([waiting, block], axis=1)
            frames, waiting = np.split(waiting, [waiting.shape[1] // width * width], axis=1)
            levels.append(_decibels(frames.reshape(len(channels), -1, width)))
    for channel, own in zip(channels, np.concatenate(levels, axis=1), strict=True):
        yield None if chosen == "mix" else channel, own, width / rate, samples / rate


def _decibels(frames: np.ndarray) -> np.ndarray:
    return 10 * np.log10(frames.var(axis=-1) + 1e-12)


def pieces_of(samples: np.ndarray, rate: int, longest: float) -> list[np.ndarray]:
    """Samples in memory, cut in quiet places into pieces of at most `longest` seconds."""
    if len(samples) <= longest * rate:
        return [samples]
    width, most = round(_FRAME_SECONDS * rate), int(longest / _FRAME_SECONDS)
    levels = _decibels(samples[: len(samples) // width * width].reshape(-1, width))
    return [samples[width * a : width * b] for a, b in speech_spans(levels, most, most // 10)]


def speech_spans(levels: np.ndarray, longest: int, pause: int) -> list[tuple[int, int]]:
    """(frames,) in dB -> the first frame of each segment, and the one after its last."""
    least = max(levels.max() - _BELOW_PEAK_DB - 10, _SILENT_DB)
    parts = np.array_split(levels, max(len(levels) // _FLOOR_FRAMES, 1))
    loud = np.flatnonzero(np.concatenate([own > max(_threshold(own), least) for own in parts]))
    runs = np.split(loud, np.flatnonzero(np.diff(loud) > pause) + 1)
    margin = min(_MARGIN_FRAMES, pause // 2)
    hush = np.convolve(levels, np.ones(8))[4:]
    spans = []
    for run in (each for each in runs if len(each) >= _FEWEST_FRAMES):
        start, end = max(int(run[0]) - margin, 0), min(int(run[-1]) + 1 + margin, len(levels))
        while end - start > longest:
            first, last = start + longest // 3, min(start + longest, end - longest // 3)
            spans.append((start, start := first + int(hush[first:last].argmin())))
        spans.append((start, end))
    return spans


def _threshold(levels: np.ndarray) -> float:
    """Where a sound is steady, all of it passes: the recognizer can tell if it is speech."""
    floor, peak = np.quantile(levels, [0.1, 0.99])
    return max(min(floor + _ABOVE_FLOOR_DB, peak - _ABOVE_FLOOR_DB), peak - _BELOW_PEAK_DB)

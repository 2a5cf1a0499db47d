"""A pool's audio as a stream of short pieces. Its transcripts are never read."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from asr_oracle.audio import Resampler, open_audio
from asr_oracle.audio.folders import AUDIO_SUFFIXES
from asr_oracle.corpus import iter_utterances
from asr_oracle.corpus.utterance import Utterance
from asr_oracle.errors import AsrOracleError
from asr_oracle.features import HOP_MS, SAMPLE_RATE
from asr_oracle.files.arrays import digest
from asr_oracle.files.outputs import mark_input
from asr_oracle.training.read.clips import Clip

LONGEST_PIECE = 15  # seconds
_CUT_WITHIN = 4  # seconds before that, at the quietest place
_BYTES_A_SECOND = 16_000  # a guess, for files whose length the manifest does not give

Pool = Sequence[Path | Utterance | Clip]  # a path is a manifest, a folder or a recording
OnError = Callable[[object], None]
Place = str | os.PathLike[str]
Places = Place | Sequence[Place] | None


def paths(places: Places) -> list[Path]:
    found = list(map(Path, [places] if isinstance(places, str | os.PathLike) else places or ()))
    for path in found:
        mark_input(path)
    return found


def pool_utterances(pool: Pool, on_error: OnError = lambda _: None) -> Iterator[Any]:
    for source in pool:
        if not isinstance(source, Path):
            yield source
        elif source.suffix.lower() in AUDIO_SUFFIXES and source.is_file():
            yield Utterance(source.stem, source)
        elif first := next(rest := iter_utterances(source, on_error=on_error), None):
            yield first
            yield from rest
        else:
            on_error(f"{source}: holds no audio")


def pool_clips(
    utterances: Iterable[Any], on_error: OnError, rate: int = SAMPLE_RATE, source: str = ""
) -> Iterator[Clip]:
    for each in utterances:
        if isinstance(each, Clip):
            yield each
            continue
        try:
            known = {"speaker": each.speaker, "source": source}
            clips = (Clip.of(piece, rate, **known) for piece in pieces(each, rate))
            yield from (clip for clip in clips if clip.frames)
        except AsrOracleError as error:
            on_error(error if each.origin in ("", str(each.audio)) else f"{each.origin}: {error}")


def glance_at(utterance: Utterance | Clip) -> tuple[float, tuple[object, ...]]:
    """Without opening the file: about how many seconds it has, and what changes when it does.

    The name is not enough: an unpacked corpus has `WORD/SPEAKER/1.wav` of one size and time.
    """
    if isinstance(utterance, Clip):
        known = (utterance.words, utterance.speaker, utterance.source, utterance.labels)
        return utterance.frames * HOP_MS / 1000, (digest(utterance.samples, *known),)
    try:
        status = utterance.audio.stat()
        size, time = status.st_size, status.st_mtime_ns
    except (OSError, ValueError):
        size, time = 0, 0
    start, end = utterance.start, utterance.end
    seconds = (utterance.duration if end is None else end - start) or size / _BYTES_A_SECOND
    place = os.path.abspath(utterance.audio).split(os.sep)[-3:]  # noqa: PTH100, PTH206
    return seconds, (place, start, end, utterance.channel, size, time)


def pieces(utterance: Utterance, sample_rate: int) -> Iterator[np.ndarray]:
    """The utterance's samples, in pieces of at most LONGEST_PIECE seconds."""
    waiting = np.empty(0, np.float32)
    for block in _blocks(utterance, sample_rate):
        waiting = np.concatenate([waiting, block]) if len(waiting) else block
        while len(waiting) > LONGEST_PIECE * sample_rate:
            cut = _quietest_place(waiting, sample_rate)
            yield waiting[:cut]
            waiting = waiting[cut:]
    yield waiting


def _blocks(utterance: Utterance, sample_rate: int) -> Iterator[np.ndarray]:
    with open_audio(
        utterance.audio, utterance.raw_rate, raw_codec=utterance.raw_codec
    ) as recording:
        recording.select(utterance.start, utterance.end)
        resampler = Resampler(recording.sample_rate, sample_rate)
        for block in recording.mono_blocks(utterance.channel):
            yield resampler.feed(block)
    if len(rest := resampler.finish()):
        yield rest


def _quietest_place(samples: np.ndarray, sample_rate: int) -> int:
    width, first = sample_rate // 10, (LONGEST_PIECE - _CUT_WITHIN) * sample_rate
    windows = samples[first : first + 10 * _CUT_WITHIN * width].reshape(-1, width)
    return first + int(np.square(windows).sum(axis=1).argmin()) * width + width // 2

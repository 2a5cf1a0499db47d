"""Decoding a list of inputs, in order, in one process or several."""

import os
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, fields
from functools import cached_property
from itertools import chain, groupby, islice
from math import inf
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from asr_oracle.audio import Channel, Recording, choose_channel, open_audio, signals_of
from asr_oracle.audio.pcm_reader import read_plain_clip
from asr_oracle.batch.inputs import Input
from asr_oracle.errors import AsrOracleError, AsrOracleWarning
from asr_oracle.features import SAMPLE_RATE
from asr_oracle.recognizer import Recognizer, load_model
from asr_oracle.transcript import Transcript

if TYPE_CHECKING:
    from asr_oracle.batch.segments import Layout

EXPECTATIONS = ("length", "pattern", "choices", "check")
# A worker takes short files by the handful, as handing one over costs as much as decoding it.
_HANDFUL_FILES, _HANDFUL_BYTES = 32, 2_000_000
_CLIPS_AT_ONCE = 16
_HANDFULS_AHEAD = 8  # for each worker; bounds the results that wait for a slow file
_MOST_JOBS_ON_WINDOWS = 61  # ProcessPoolExecutor refuses more

OnOpen = Callable[[Recording], object]
_Clip = tuple[np.ndarray, int]  # samples, and their rate


class Result(NamedTuple):
    input: Input
    transcript: Transcript | None = None  # its times count from `input.start`
    error: str | None = None
    warnings: tuple[str, ...] = ()
    apart: bool = False  # each channel was decoded by itself


@dataclass
class Decoder:
    """A model and its options, in a form that another process can be sent."""

    model: str
    options: dict[str, Any] = field(default_factory=dict)  # as `Recognizer.stream` takes them
    channel: Channel | None = None
    raw_rate: int | None = None
    raw_codec: str | None = None
    track: int | None = None

    @cached_property
    def recognizer(self) -> Recognizer:
        recognizer = load_model(self.model)
        recognizer.stream(SAMPLE_RATE, **self.options)  # a wrong option fails once, not each time
        return recognizer

    def __reduce__(self) -> tuple[Any, ...]:
        """Without the recognizer, which is quicker to load than to send."""
        return type(self), tuple(getattr(self, each.name) for each in fields(self))

    @property
    def judges_the_whole(self) -> bool:
        """Whether the result is one reading of all the audio, and not a list of what is in it."""
        given = {name for name, value in self.options.items() if value}
        one_answer = self.recognizer.model.grammar or given & {*EXPECTATIONS, "grammar"}
        return "nbest" in given or bool(one_answer and not given & {"find", "wake"})

    def decode(
        self, item: Input, on_open: OnOpen | None = None, jobs: int = 1, clip: _Clip | None = None
    ) -> Result:
        """Several `jobs` share a long recording. `clip` is its audio, if that has been read."""
        if item.error:
            return Result(item, error=item.error)
        recognizer = self.recognizer  # whose errors are not the input's
        if clip:
            return Result(item, recognizer.transcribe(*clip, **self.options))
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", AsrOracleWarning)
            try:
                transcript, channel = self._transcribe(item, on_open, jobs)
            except AsrOracleError as error:
                return Result(item, error=f"{item.origin}: {error}" if item.origin else str(error))
        messages = tuple(dict.fromkeys(str(each.message) for each in caught))
        return Result(item, transcript, warnings=messages, apart=channel == "each")

    def decode_each(self, items: Iterable[Input]) -> Iterator[Result]:
        """Short clips are read, decoded and handed on a few at a time, to spare the caches."""
        read = ((item, self._plain_clip(item)) for item in items)
        for are_clips, run in groupby(read, lambda pair: pair[1] is not None):
            while some := list(islice(run, _CLIPS_AT_ONCE if are_clips else 1)):
                done: list[Result] = []
                try:
                    done.extend(self.decode(item, None, 1, clip) for item, clip in some)
                finally:  # Ctrl-C loses none that is finished
                    yield from done

    def _plain_clip(self, item: Input) -> _Clip | None:
        picks = item.start or item.end is not None or item.channel or self.channel or self.track
        return None if picks or item.error else read_plain_clip(item.audio)

    def _transcribe(
        self, item: Input, on_open: OnOpen | None, jobs: int
    ) -> tuple[Transcript, Channel]:
        raw_rate, raw_codec = item.raw_rate or self.raw_rate, item.raw_codec or self.raw_codec
        with open_audio(item.audio, raw_rate, raw_codec=raw_codec, track=self.track) as recording:
            recording.select(item.start, item.end)
            asked = item.channel if self.channel is None else self.channel
            channel = choose_channel(recording, asked)
            if on_open:
                on_open(recording)
            seconds = min(item.end or inf, recording.duration or 0) - item.start
            if jobs > 1 and recording.reopen and not self.judges_the_whole:
                from asr_oracle.batch.segments import Layout, NoPauseError

                if layout := Layout.of(seconds, _usable(jobs), self.options.get("pause", 1)):
                    with suppress(NoPauseError):
                        return self._in_segments(recording, channel, layout, jobs), channel
                    return self._transcribe(item, on_open, jobs=1)
            return self.recognizer.transcribe(recording, channel=channel, **self.options), channel

    def _in_segments(
        self, recording: Recording, channel: Channel, layout: "Layout", jobs: int
    ) -> Transcript:
        """The audio is read here, once, so every format gives the samples that one pass would."""
        from asr_oracle.batch.workers import in_processes

        channels, blocks = signals_of(recording, channel)
        segments = layout.segments(blocks, recording.sample_rate)
        jobs = _usable(jobs)
        # A fork would lack FFmpeg's threads, and could wait for them for ever.
        transcripts = in_processes(_decode_segment, self, segments, jobs, jobs, "spawn")
        with closing(transcripts):
            return layout.spliced(transcripts, channels)


def decode_all(decoder: Decoder, inputs: Sequence[Input], jobs: int = 1) -> Iterator[Result]:
    jobs = _usable(min(jobs, len(inputs)))
    if jobs <= 1 or any(each.is_pipe for each in inputs):
        yield from decoder.decode_each(inputs)
        return
    from asr_oracle.batch.workers import in_processes

    handfuls = _handfuls(inputs, min(_HANDFUL_FILES, len(inputs) // (4 * jobs)))
    done = in_processes(_decode_handful, decoder, handfuls, jobs, _HANDFULS_AHEAD * jobs)
    with closing(done):
        yield from chain.from_iterable(done)


def _usable(jobs: int) -> int:
    return min(jobs, _MOST_JOBS_ON_WINDOWS) if sys.platform == "win32" else jobs


def _handfuls(inputs: Sequence[Input], most: int) -> Iterator[list[Input]]:
    handful, size = [], 0
    for item in inputs:
        handful.append(item)
        size += os.path.getsize(item.audio) if os.path.isfile(item.audio) else 0
        if len(handful) >= most or size >= _HANDFUL_BYTES:
            yield handful
            handful, size = [], 0
    if handful:
        yield handful


def _decode_handful(decoder: Decoder, handful: list[Input], on_open: OnOpen) -> list[Result]:
    *short, last = handful  # only the last can be long enough to need stopping
    return [*decoder.decode_each(short), decoder.decode(last, on_open)]


def _decode_segment(decoder: Decoder, samples: np.ndarray, on_open: OnOpen) -> Transcript:
    recording = Recording("the audio", SAMPLE_RATE, samples.shape[1], len(samples), [samples])
    on_open(recording)
    return decoder.recognizer.transcribe(recording, channel="each", **decoder.options)

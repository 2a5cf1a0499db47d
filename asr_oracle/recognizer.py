"""A loaded model: audio in, transcript out."""

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from asr_oracle.acoustic.scores import Acoustics
from asr_oracle.audio import (
    Channel,
    ChunkReader,
    check_channel,
    check_sample_rate,
    choose_channel,
    open_audio,
    read_signals,
    resample,
    signals_of,
)
from asr_oracle.audio.samples import to_full_scale
from asr_oracle.decoding.request import Prepared, checked_sensitivity, request_for
from asr_oracle.decoding.task import PAUSE
from asr_oracle.decoding.transcriber import Transcriber, transcript_of
from asr_oracle.errors import AsrOracleError, AsrOracleWarning, UsageError
from asr_oracle.features import HOP_MS, SAMPLE_RATE
from asr_oracle.language.spoken_numbers import Kind
from asr_oracle.model.file import DEFAULT_MODEL, read_model
from asr_oracle.model.model import Model
from asr_oracle.stream import Scorer, Stream, in_blocks
from asr_oracle.transcript import Transcript

if TYPE_CHECKING:
    from asr_oracle.grammar import Grammar, GrammarSource

Length = int | tuple[int, int] | range | str
File = str | os.PathLike[str]
Choices = File | Iterable[str]
_MOST_SAMPLES_AT_ONCE = 1 << 18  # more are read in blocks


def load_model(name_or_path: str | Path = DEFAULT_MODEL) -> "Recognizer":
    """A bundled model by its name, or a model file."""
    return Recognizer(read_model(name_or_path))


class Recognizer:
    """Any number of threads may share one, and it can be pickled for another process."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.vocabulary = tuple(model.lexicon.words)
        self.has_digits = all(each.kind is not Kind.OTHER for each in model.lexicon.meanings)
        self.step_seconds = model.network.step * HOP_MS / 1000
        self._acoustics = Acoustics(model)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.model,)

    def transcribe(
        self,
        audio: Any,
        sample_rate: int | None = None,
        *,
        length: Length | None = None,
        pattern: str | None = None,
        choices: Choices | None = None,
        check: Literal["luhn"] | None = None,
        find: bool = False,
        pause: float = PAUSE,
        nbest: int | None = None,
        min_confidence: float = 0.0,
        grammar: "File | GrammarSource | Grammar | None" = None,
        phrases: Iterable[str] | None = None,
        lexicon: File | None = None,
        lists: Mapping[str, File | Iterable[str]] | None = None,
        wake: str | Iterable[str] | None = None,
        wake_timeout: float | None = None,
        dictation: bool = False,
        sensitivity: float = 0.5,
        channel: Channel | None = None,
        raw_rate: int | None = None,
        raw_codec: str | None = None,
        track: int | None = None,
    ) -> Transcript:
        """Recognize a file (by path, open or as bytes), or samples at `sample_rate`.

        `length`, `pattern`, `choices` and `check` hold for all of the audio. With `find` they are
        tried on each number, and those that do not fit are left out. A number ends at other speech
        or after `pause` seconds. Channels are decoded apart if they carry different speech, and
        else mixed, unless `channel` is a number, "each" or "mix".

        With a `grammar` or `phrases` the audio is one match or none, and `find` spots each match.
        With `dictation` it gives every word.
        """
        expected = (length, pattern, choices, check, find, pause, nbest, min_confidence)
        more: dict[str, Any] = {
            "lists": lists,
            "wake": wake,
            "wake_timeout": wake_timeout,
            "dictation": dictation,
        }
        request = request_for(self.model, *expected, grammar, phrases, lexicon, **more)
        sensitivity = checked_sensitivity(sensitivity)
        check_channel(channel)
        is_short = isinstance(audio, np.ndarray) and audio.size <= _MOST_SAMPLES_AT_ONCE
        if is_short and audio.ndim == 1 and audio.itemsize > 1 and not (channel or raw_codec):
            samples, rate = _as_floats(audio), check_sample_rate(sample_rate)
            duration = len(samples) / rate
            if rate != SAMPLE_RATE:
                samples = resample(samples, rate, SAMPLE_RATE)
            transcriber = Transcriber(request, sensitivity)
            outcomes = transcriber.finish(self._acoustics.scores(samples), duration)
            return transcript_of(request, [outcomes])
        with open_audio(
            audio, raw_rate, raw_codec=raw_codec, track=track, sample_rate=sample_rate
        ) as recording:
            channels, blocks = signals_of(recording, channel)
            scorers = [Scorer(self._acoustics, recording.sample_rate) for _ in channels]
            transcribers = [Transcriber(request, sensitivity, at) for at in channels]
            pairs = list(zip(scorers, transcribers, strict=True))
            for block in blocks:
                for (scorer, transcriber), samples in zip(pairs, block, strict=True):
                    transcriber.feed(scorer.feed(samples))
        return transcript_of(
            request, [each.finish(scorer.finish(), scorer.duration) for scorer, each in pairs]
        )

    def prepare(self, *, sensitivity: float = 0.5, **options: Any) -> Prepared:
        """Compile a grammar and expectations once, for any number of streams and processes.

        It takes the keywords of `stream` from `length` to `events`.
        """
        return Prepared(request_for(self.model, **options), checked_sensitivity(sensitivity))

    def stream(
        self,
        sample_rate: int | None = None,
        *,
        length: Length | None = None,
        pattern: str | None = None,
        choices: Choices | None = None,
        check: Literal["luhn"] | None = None,
        find: bool = False,
        pause: float = PAUSE,
        nbest: int | None = None,
        min_confidence: float = 0.0,
        grammar: "File | GrammarSource | Grammar | None" = None,
        phrases: Iterable[str] | None = None,
        lexicon: File | None = None,
        lists: Mapping[str, File | Iterable[str]] | None = None,
        wake: str | Iterable[str] | None = None,
        wake_timeout: float | None = None,
        dictation: bool = False,
        sensitivity: float = 0.5,
        events: bool = False,
        no_input_timeout: float | None = None,
        prepared: Prepared | None = None,
        keep: bool = True,
        channel: Channel | None = None,
        raw_codec: str | None = None,
    ) -> Stream:
        """Start on audio that will come in chunks. The options are those of `transcribe`.

        With `keep=False` it forgets what `take_phrases` has handed out, and can run for ever.
        `raw_codec` is the coding of chunks that are bytes: s16, s32, f32, ulaw or alaw.
        With `events` it takes turns: see `Stream.take_events`. What `prepare` made can stand in
        for the keywords that it was given.
        """
        if prepared is None:
            expected = (length, pattern, choices, check, find, pause, nbest, min_confidence)
            more: dict[str, Any] = {
                "lists": lists,
                "wake": wake,
                "wake_timeout": wake_timeout,
                "dictation": dictation,
            }
            request = request_for(self.model, *expected, grammar, phrases, lexicon, events, **more)
            prepared = Prepared(request, checked_sensitivity(sensitivity))
        elif min_confidence or pause != PAUSE or any((length, pattern, choices, check, phrases)):
            raise UsageError("prepared has its own options; give these to prepare()")
        if prepared.request.nbest and not keep:
            raise UsageError("alternatives are for a whole recording, so nbest needs keep=True")
        if sample_rate is None and raw_codec not in ("ulaw", "alaw"):
            message = "no sample rate was given, so 8,000 Hz is assumed; use stream(sample_rate=HZ)"
            warnings.warn(message, AsrOracleWarning, stacklevel=2)
        rate = SAMPLE_RATE if sample_rate is None else check_sample_rate(sample_rate)
        check_channel(channel)
        settings = (rate, keep, raw_codec, no_input_timeout, lexicon, channel)
        return Stream(self.model, self._acoustics, prepared, *settings)

    def align(
        self,
        audio: Any,
        text: str,
        sample_rate: int | None = None,
        *,
        channel: Channel | None = None,
        raw_rate: int | None = None,
        raw_codec: str | None = None,
        track: int | None = None,
    ) -> Transcript:
        """Find the times of the words of `text`, which may be in any case or in numerals.

        In a call with a side on each channel, the text is one side's or both's: the best fit tells.
        """
        if channel == "each":
            raise UsageError("a text is aligned with one channel, or with their mix")
        check_channel(channel)
        with open_audio(
            audio, raw_rate, raw_codec=raw_codec, track=track, sample_rate=sample_rate
        ) as recording:
            channel = choose_channel(recording, channel)
            if channel == "each":
                fits = self._align_with_each(text, read_signals(recording, channel, SAMPLE_RATE))
                found = max(filter(None, fits), key=_total_confidence, default=None)
            else:
                (number,), blocks = signals_of(recording, channel)
                found = self._align(text, (x for (x,) in blocks), recording.sample_rate, number)
        if found is None:
            raise AsrOracleError(
                f"{recording.name}: too short for the text, or it says something else"
            )
        return found

    def _align_with_each(self, text: str, sides: np.ndarray) -> Iterator[Transcript | None]:
        for number, samples in (*enumerate(sides.T), (0, sides.mean(axis=1))):
            yield self._align(text, in_blocks(samples, SAMPLE_RATE), SAMPLE_RATE, number)

    def _align(
        self, text: str, blocks: Iterable[np.ndarray], sample_rate: int, channel: int
    ) -> Transcript | None:
        from asr_oracle.decoding.forced import align_text

        scorer = Scorer(self._acoustics, sample_rate)

        def scores() -> Iterator[np.ndarray]:
            yield from map(scorer.feed, blocks)
            yield scorer.finish()

        return align_text(self.model, text, scores(), lambda: scorer.duration, channel)


def _total_confidence(transcript: Transcript) -> float:
    return sum(each.confidence for each in transcript.words)


def _as_floats(samples: np.ndarray) -> np.ndarray:
    """The reader would be a tenth of a short clip's time, so the two usual types go around it."""
    if samples.dtype == np.float32 and np.vdot(samples, samples) < 1e18:  # so no NaN either
        return samples
    if samples.dtype == np.int16:
        return to_full_scale(samples)
    return ChunkReader().feed(samples)[:, 0]

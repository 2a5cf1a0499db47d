"""Audio that arrives in chunks, to words as they become final."""

from threading import RLock
from typing import Any

import numpy as np

from asr_oracle.acoustic.scores import Acoustics
from asr_oracle.audio import ChunkReader, Resampler
from asr_oracle.decoding.endpointing import TurnTaker
from asr_oracle.decoding.request import Prepared, checked_sensitivity, request_for
from asr_oracle.decoding.transcriber import Transcriber, transcript_of
from asr_oracle.errors import UsageError
from asr_oracle.features import SAMPLE_RATE
from asr_oracle.model.model import Model
from asr_oracle.transcript import Event, Transcript, Word


class Scorer:
    """Mono samples at any rate to frame scores."""

    def __init__(self, acoustics: Acoustics, sample_rate: int) -> None:
        self._resampler = Resampler(sample_rate, SAMPLE_RATE)
        self._scores = acoustics.stream()
        self._sample_rate = sample_rate
        self._samples = 0

    @property
    def duration(self) -> float:
        return self._samples / self._sample_rate

    def feed(self, samples: np.ndarray) -> np.ndarray:
        self._samples += len(samples)
        return self._scores.feed(self._resampler.feed(samples))

    def finish(self) -> np.ndarray:
        return np.concatenate([self._scores.feed(self._resampler.finish()), self._scores.finish()])


def in_blocks(samples: np.ndarray, sample_rate: int) -> list[np.ndarray]:
    """Views of ten seconds each, so that the scores of a long array never exist all at once."""
    size = 10 * sample_rate
    return [samples[at : at + size] for at in range(0, len(samples), size)]


class Stream:
    """One recording in progress. `Recognizer.stream` makes it. Threads take turns at it."""

    def __init__(
        self,
        model: Model,
        acoustics: Acoustics,
        prepared: Prepared,
        sample_rate: int,
        keep: bool,
        raw_codec: str | None,
        no_input_timeout: float | None,
        lexicon: Any = None,
    ) -> None:
        self._model, self._lexicon = model, lexicon
        self._no_input_timeout = no_input_timeout
        self._sample_rate = sample_rate
        self._scorer = Scorer(acoustics, sample_rate)
        if prepared.request.takes_turns:
            self._transcriber: Transcriber = TurnTaker(*prepared, keep, no_input_timeout)
        elif no_input_timeout is None:
            self._transcriber = Transcriber(*prepared, keep=keep)
        else:
            raise UsageError("no_input is an event, so no_input_timeout needs events=True")
        self._chunks = ChunkReader(raw_codec, sample_rate)
        self._lock = RLock()  # the C runs without the GIL, on state that only one may touch
        self._result: Transcript | None = None

    @property
    def duration(self) -> float:
        """The seconds of audio that it has taken."""
        return self._scorer.duration

    @property
    def sensitivity(self) -> float:
        """From 0 to 1: more finds more, and raises more false alarms. It may be set at any time."""
        return self._transcriber.sensitivity

    @sensitivity.setter
    def sensitivity(self, value: float) -> None:
        self._transcriber.sensitivity = checked_sensitivity(value)

    def feed(self, chunk: Any) -> tuple[Word, ...]:
        """Take more audio, and return the words that have become final.

        A chunk is float or integer samples, as (frames,) or (frames, channels), or raw bytes.
        """
        with self._lock:
            self._refuse_if_finished()
            words: list[Word] = []
            for block in in_blocks(self._chunks.feed(chunk), self._sample_rate):
                words += self._transcriber.feed(self._scorer.feed(block))
            return tuple(words)

    def take_phrases(self) -> list[Transcript]:
        """A Transcript for each number, match or run of other words that has ended since."""
        with self._lock:
            return self._transcriber.take_phrases()

    def take_events(self) -> list[Event]:
        """With `events=True`: what has happened since the last call, in order."""
        with self._lock:
            return self._turn_taker().take_events()

    def expect(self, *, prepared: Prepared | None = None, **options: Any) -> None:
        """With `events=True`: listen for something else, given by the keywords of `prepare`.

        Speech that has been fed since the last turn ended is heard again. The wait for input
        starts anew, and `no_input_timeout` may change it. `pause`, `min_confidence`, `sensitivity`
        and `lexicon` hold until they are given again.
        """
        timeout = options.pop("no_input_timeout", self._no_input_timeout)
        if prepared is None:
            sensitivity = checked_sensitivity(options.pop("sensitivity", self.sensitivity))
            options = self._transcriber.request.lasting | options | {"events": True}
            self._lexicon = options.get("lexicon", self._lexicon)
            if options.get("grammar") or options.get("phrases") or self._model.grammar:
                options["lexicon"] = self._lexicon
            prepared = Prepared(request_for(self._model, **options), sensitivity)
        elif options:
            raise UsageError(f"prepared has its own options; give {min(options)} to prepare()")
        with self._lock:
            self._refuse_if_finished()
            self._turn_taker().switch(*prepared, timeout)
            self._no_input_timeout = timeout

    def finish(self) -> Transcript:
        """End the recording, and return the Transcript that `transcribe` gives for all of it."""
        with self._lock:
            if self._result is None:
                self._transcriber.feed(self._scorer.feed(self._chunks.finish()))
                outcomes = self._transcriber.finish(self._scorer.finish(), self._scorer.duration)
                self._result = transcript_of(self._transcriber.request, [outcomes])
            return self._result

    def _refuse_if_finished(self) -> None:
        if self._result is not None:
            raise UsageError("this stream is finished; start another with stream()")

    def _turn_taker(self) -> TurnTaker:
        if not isinstance(self._transcriber, TurnTaker):
            raise UsageError("this stream takes no turns; start one with stream(events=True)")
        return self._transcriber

"""Audio that arrives in chunks, to words as they become final."""

from threading import RLock
from typing import TYPE_CHECKING, Any

import numpy as np

from asr_oracle.acoustic.scores import Acoustics
from asr_oracle.audio import Channel, ChunkReader, Mixer, Resampler
from asr_oracle.decoding.endpointing import TurnTaker
from asr_oracle.decoding.request import Prepared, checked_sensitivity, request_for
from asr_oracle.decoding.transcriber import Transcriber, transcript_of
from asr_oracle.errors import UsageError
from asr_oracle.features import SAMPLE_RATE
from asr_oracle.model.model import Model
from asr_oracle.transcript import Event, Transcript, Word

if TYPE_CHECKING:
    from asr_oracle.decoding.sides import SideChooser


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
        channel: Channel | None = None,
    ) -> None:
        if no_input_timeout is not None and not prepared.request.takes_turns:
            raise UsageError("no_input is an event, so no_input_timeout needs events=True")
        self._model, self._lexicon, self._acoustics = model, lexicon, acoustics
        self._no_input_timeout, self._keep = no_input_timeout, keep
        self._sample_rate, self._channel = sample_rate, channel
        self._number = None if channel is None or isinstance(channel, str) else int(channel)
        # The mix or the one channel comes first, and then each side if there may be sides.
        self._scorers: list[Scorer] = []
        self._transcribers: list[Transcriber] = []
        self._add_signal(prepared, self._number or 0)
        self._scorer, self._transcriber = self._scorers[0], self._transcribers[0]
        self._chunks = ChunkReader(raw_codec)
        self._mixer: Mixer | None = None  # the first chunk shows how many channels there are
        self._sides: SideChooser | None = None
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
        for each in self._transcribers:
            each.sensitivity = checked_sensitivity(value)

    def feed(self, chunk: Any) -> tuple[Word, ...]:
        """Take more audio, and return the words that have become final.

        A chunk is float or integer samples, as (frames,) or (frames, channels), or raw bytes.
        """
        with self._lock:
            self._refuse_if_finished()
            words: list[Word] = []
            for block in in_blocks(self._chunks.feed(chunk), self._sample_rate):
                mixer = self._mixer or self._start(block.shape[1])
                heard = self._hear(0, mixer.feed(block))
                if self._sides:
                    self._sides.feed(block)
                    apart = (self._hear(at, each) for at, each in enumerate(block.T, start=1))
                    heard = self._sides.choose(Word, [heard, *apart])
                words += heard
            return tuple(words)

    def take_phrases(self) -> list[Transcript]:
        """A Transcript for each number, match or run of other words that has ended since."""
        with self._lock:
            heard = [each.take_phrases() for each in self._transcribers]
            return self._sides.choose(Transcript, heard) if self._sides else heard[0]

    def take_events(self) -> list[Event]:
        """With `events=True`: what has happened since the last call, in order."""
        with self._lock:
            heard = [each.take_events() for each in self._turn_takers()]
            return self._sides.choose_events(heard) if self._sides else heard[0]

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
            for each in self._turn_takers():
                each.switch(*prepared, timeout)
            self._no_input_timeout = timeout

    def finish(self) -> Transcript:
        """End the recording, and return the Transcript that `transcribe` gives for all of it.

        Only a match that the speaker took back differs: it was handed out, so it stays.
        """
        with self._lock:
            if self._result is None:
                if self._mixer:
                    self._hear(0, self._mixer.finish())
                signals = zip(self._transcribers, self._scorers, strict=True)
                mix, *sides = (each.finish(own.finish(), own.duration) for each, own in signals)
                if self._sides:
                    self._sides.compare(is_last=True)
                chosen = sides if self._sides and self._sides.apart else [mix]
                self._result = transcript_of(self._transcriber.request, chosen)
            return self._result

    def _start(self, channels: int) -> Mixer:
        self._mixer = Mixer(channels, self._number)
        if channels > 1 and self._channel in (None, "each"):
            from asr_oracle.decoding.sides import SideChooser

            self._sides = SideChooser(self._sample_rate, channels, self._channel == "each")
            for channel in range(channels):
                self._add_signal(Prepared(self._transcriber.request, self.sensitivity), channel)
        return self._mixer

    def _add_signal(self, prepared: Prepared, channel: int) -> None:
        self._scorers.append(Scorer(self._acoustics, self._sample_rate))
        self._transcribers.append(
            TurnTaker(*prepared, channel, self._keep, self._no_input_timeout)
            if prepared.request.takes_turns
            else Transcriber(*prepared, channel, self._keep, is_live=True)
        )

    def _hear(self, signal: int, samples: np.ndarray) -> list[Word]:
        return self._transcribers[signal].feed(self._scorers[signal].feed(samples))

    def _refuse_if_finished(self) -> None:
        if self._result is not None:
            raise UsageError("this stream is finished; start another with stream()")

    def _turn_takers(self) -> list[TurnTaker]:
        takers = [each for each in self._transcribers if isinstance(each, TurnTaker)]
        if not takers:
            raise UsageError("this stream takes no turns; start one with stream(events=True)")
        return takers

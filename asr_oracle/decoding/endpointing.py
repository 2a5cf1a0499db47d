"""A transcriber that holds a conversation: it lists events, and its request can change."""

from collections import deque
from math import inf
from numbers import Real
from typing import Any

import numpy as np

from asr_oracle._native import lib
from asr_oracle.decoding.decoder import NUMBER, PHRASE, WORD, Decoder, Heard
from asr_oracle.decoding.request import Request
from asr_oracle.decoding.task import LONGEST_TURN
from asr_oracle.decoding.transcriber import Transcriber
from asr_oracle.errors import UsageError
from asr_oracle.transcript import Event, Word

# In seconds: how much is heard again after a change.
_MOST_SPEECH = LONGEST_TURN + 10  # a turn ends at the next breath
_AFTER_RESULT = 10.0
_BEFORE_SPEECH = 0.6

_REAL: Any = Real  # so that a type checker lets it be compared


class TurnTaker(Transcriber):
    def __init__(
        self, request: Request, sensitivity: float, channel: int, keep: bool, no_input_timeout: Any
    ) -> None:
        super().__init__(request, sensitivity, channel, keep, is_live=True)
        self._decoder.state.no_input_steps = self._timeout_steps(no_input_timeout)
        self._events: list[Event] = []
        self._guessed: list[str] = []
        self._recent: deque[np.ndarray] = deque()  # the scores from `_recent_start` to `_steps`
        self._recent_start = self._steps = self._turn_start = self._earliest = 0
        self._is_speaking = False

    def feed(self, scores: np.ndarray) -> list[Word]:
        words = super().feed(scores)
        if len(scores):
            self._steps += len(scores)
            self._recent.append(scores)
            wanted = self._first_to_hear_again()
            while self._recent and self._recent_start + len(self._recent[0]) <= wanted:
                self._recent_start += len(self._recent.popleft())
        return words

    def take_events(self) -> list[Event]:
        taken, self._events = self._events, []
        if taken and not self._keep:
            self.take_phrases()  # the events have them
        return taken

    def switch(self, request: Request, sensitivity: float, no_input_timeout: Any) -> None:
        if not request.takes_turns or request.rows != self.request.rows:
            raise UsageError("that was not prepared by this model, with events=True")
        no_input_steps = self._timeout_steps(no_input_timeout)
        first = max(self._first_to_hear_again(), self._recent_start)
        self.request = self._phrases.request = request
        self.sensitivity, self._decoder = sensitivity, Decoder(request.task, first)
        self._earliest = self._steps and self._steps + request.task.struct.lag_steps
        if self._recent:
            super().feed(np.concatenate(self._recent)[first - self._recent_start :])
        self._decoder.state.no_input_steps = no_input_steps
        self._decoder.state.waiting_since = self._earliest

    def _timeout_steps(self, seconds: Any) -> int:
        if seconds is None:
            return 0
        if not (isinstance(seconds, _REAL) and seconds > 0):
            raise UsageError(f"a timeout is a number of seconds above 0, not {seconds!r}")
        return self.request.rows.steps(seconds)

    def _first_to_hear_again(self) -> int:
        if self._is_speaking:
            seconds = _MOST_SPEECH
        elif self._decoder.state.last_speech > self._turn_start:
            seconds = _AFTER_RESULT
        else:
            seconds = _BEFORE_SPEECH
        return max(self._turn_start, self._steps - self.request.rows.steps(seconds))

    def _add(self, events: list[Heard], duration: float = inf) -> list[Word]:
        words = []
        for event in events:
            if event.kind in (WORD, NUMBER, PHRASE):
                words += self._phrases.add([event], duration)
            if event.kind == lib.ASR_EVENT_GUESS:
                self._guessed.append(self.request.words[event.word])
            elif event.kind != WORD:
                self._note(event, duration)
        return words

    def _note(self, event: Heard, duration: float) -> None:
        known = max(event.time, self._earliest) * self.request.rows.step_ms / 1000
        time = min(known, duration)
        if event.kind == lib.ASR_EVENT_SPEECH_START and not self._is_speaking:
            self._events.append(Event("speech_start", time))
            self._is_speaking = True
            before = self.request.rows.steps(_BEFORE_SPEECH)
            self._turn_start = max(self._turn_start, event.start - before)
        elif event.kind == lib.ASR_EVENT_PARTIAL:
            self._events.append(Event("partial", time, " ".join(self._guessed)))
            self._guessed = []
        elif event.kind == PHRASE:
            result = self._phrases.finished[-1]
            self._events.append(Event("result", time, result.text, result))
            self._is_speaking, self._turn_start = False, event.end
        elif event.kind == lib.ASR_EVENT_NO_MATCH:
            self._events.append(Event("no_match", time))
            self._is_speaking, self._turn_start = False, event.end
        elif event.kind == lib.ASR_EVENT_NO_INPUT and known <= duration:
            self._events.append(Event("no_input", time))

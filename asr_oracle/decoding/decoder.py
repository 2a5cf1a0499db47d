"""The C decoder, from Python."""

import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from asr_oracle._native import ffi, lib
from asr_oracle.decoding.task import Task

WORD: int = lib.ASR_EVENT_WORD
PHRASE: int = lib.ASR_EVENT_PHRASE
NUMBER: int = lib.ASR_EVENT_NUMBER
DONE: int = lib.ASR_EVENT_DONE
RETRACTION: int = lib.ASR_EVENT_RETRACTION
CUT_OFF: int = lib.ASR_EVENT_CUT_OFF

_EVENT = struct.Struct(f"BBHIIIffff12s9B{lib.ASR_WAYS + 3}x")
_FLOATS = ffi.typeof("float[]")
_GOES_ON = -1


class Heard(NamedTuple):
    """An asr_event; decoders/decoder.h explains the fields."""

    kind: int
    speech: int
    word: int
    start: int
    end: int
    time: int
    confidence: float
    margin: float
    gap_margin: float
    fit: float
    padded_digits: bytes
    is_number: int
    doubts: int
    rival_lead: int
    excess: int
    first_loss: int
    last_loss: int
    clear: int
    spread: int
    abutting: int

    @property
    def digits(self) -> str:
        return self.padded_digits.rstrip(b"\0").decode()


class Decoder:
    """One stream of frame scores, for one thread at a time."""

    def __init__(self, task: Task, first_step: int = 0) -> None:
        collector = lib.asr_collector_new(task.struct, first_step)
        if not collector:
            raise MemoryError("the decoder has no memory, or its task is bad")
        self._task = task
        self._collector = ffi.gc(collector, lib.asr_collector_free)

    @property
    def state(self) -> Any:
        """The asr_decoder, which lasts as long as this object."""
        return self._collector.decoder

    def feed(self, scores: np.ndarray, sensitivity: float = 0.5) -> list[Heard]:
        """(steps, units + cues) -> the events that became final."""
        return self._collect(scores, sensitivity, _GOES_ON)

    def finish(self, scores: np.ndarray, sensitivity: float = 0.5) -> list[Heard]:
        """The same for the last scores, with all the events that remain."""
        return self._collect(scores, sensitivity, 0)

    def endings(self, sensitivity: float = 0.5) -> Iterator[list[Heard]]:
        """In place of `finish`: the remaining events of each way to end, the best one first."""
        state, nothing = self.state, np.empty((0, self._task.width), np.float32)
        before = ffi.new("asr_decoder *", state)
        held = ffi.buffer(state.held, state.held_count * _EVENT.size)
        words, rank = held[:], 0
        while (events := self._collect(nothing, sensitivity, rank))[-1].kind == DONE:
            yield events
            before.search = state.search  # which stays closed
            self._collector.decoder, held[:], rank = before[0], words, rank + 1

    def _collect(self, scores: np.ndarray, sensitivity: float, rank: int) -> list[Heard]:
        if scores.shape[1:] != (self._task.width,):
            raise ValueError(f"scores of shape {scores.shape} are not for {self._task.width} units")
        rows = ffi.from_buffer(_FLOATS, np.ascontiguousarray(scores, np.float32))
        count = lib.asr_collect(self._collector, rows, len(scores), sensitivity, rank)
        if count <= 0:
            if count < 0:
                raise MemoryError("the decoder has no memory for its events")
            return []
        packed = ffi.buffer(self._collector.events, count * _EVENT.size)
        return [tuple.__new__(Heard, fields) for fields in _EVENT.iter_unpack(packed)]


def decode(task: Task, scores: np.ndarray, sensitivity: float = 0.5) -> list[Heard]:
    """All the events of a whole clip."""
    return Decoder(task).finish(scores, sensitivity)

"""Live audio of several channels: whether to give what their mix holds, or what each does.

What is still to come cannot be previewed, so the mix and each channel are all decoded.
"""

from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from asr_oracle.audio.sides import ChannelComparison
from asr_oracle.transcript import Event, Transcript, Word

_Heard = TypeVar("_Heard", bound=Word | Transcript | Event)
_GROWTH = 1.02  # of the audio between two comparisons, as each goes over all of it
_MOST_WAITING = 256


@dataclass
class _Output:
    """One sequence that a stream gives: its words, its phrases or its results."""

    apart: bool = False
    waiting: deque[Any] = field(default_factory=lambda: deque(maxlen=_MOST_WAITING))
    given_until: float = 0.0
    switched_at: float = 0.0


class SideChooser:
    def __init__(self, sample_rate: int, channels: int, always_apart: bool) -> None:
        self.apart = always_apart
        self._comparison = None if always_apart else ChannelComparison(sample_rate, channels)
        self._frames = self._next_comparison = 0
        self._outputs: dict[type, _Output] = defaultdict(_Output)

    def feed(self, frames: np.ndarray) -> None:
        """(frames, channels)"""
        self._frames += len(frames)
        if self._comparison:
            self._comparison.feed(frames)

    def compare(self, is_last: bool = False) -> None:
        if self._comparison and (is_last or self._frames >= self._next_comparison):
            self.apart = self._comparison.differ()
            self._next_comparison = int(_GROWTH * self._frames) + 1

    def choose(self, kind: type[_Heard], heard: Sequence[Sequence[_Heard]]) -> list[_Heard]:
        """What is new from the mix and then from each channel -> what to give.

        What is passed over waits until something later is given, in case the choice changes.
        """
        if any(heard):
            self.compare()
        output = self._outputs[kind]
        mixed = list(heard[0])
        sides = sorted((each for side in heard[1:] for each in side), key=_span)
        given = sides if self.apart else mixed
        if output.apart != self.apart:
            given = [*output.waiting, *given]
            output.apart, output.switched_at = self.apart, output.given_until
            output.waiting.clear()
        given = [each for each in given if _middle(each) >= output.switched_at]
        output.given_until = max([output.given_until, *(_span(each)[1] for each in given)])
        output.waiting.extend(mixed if self.apart else sides)
        while output.waiting and _middle(output.waiting[0]) < output.given_until:
            output.waiting.popleft()
        return given

    def choose_events(self, heard: Sequence[Sequence[Event]]) -> list[Event]:
        """Each side takes its own turns, but there is no input only while nobody speaks."""
        results = self.choose(Event, [[each for each in own if each.result] for own in heard])
        events = [
            each
            for at, own in enumerate(heard)
            for each in own
            if (at == 0 if each.kind == "no_input" else bool(at) == self.apart)
            if not each.result or each in results
        ]
        waited = [each for each in results if each not in events]
        return sorted([*waited, *events], key=lambda each: each.time)


def _span(heard: Word | Transcript | Event) -> tuple[float, float]:
    if isinstance(heard, Event):
        return _span(heard.result) if heard.result else (heard.time, heard.time)
    words = heard.words if isinstance(heard, Transcript) else (heard,)
    return words[0].start, words[-1].end


def _middle(heard: Word | Transcript | Event) -> float:
    return sum(_span(heard)) / 2

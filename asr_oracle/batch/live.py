"""A live recording's phrases, with the two sides of a call kept apart."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from asr_oracle.audio import Mixer, Recording
from asr_oracle.audio.sides import ChannelComparison
from asr_oracle.stream import Stream
from asr_oracle.transcript import Transcript

_GROWTH = 1.02  # of the audio between two comparisons, as each goes over all of it


class Sides:
    """Takes the place of a Stream, for (frames, channels).

    What is still to come cannot be previewed, so the mix and each channel are all decoded. The
    mix's phrases are given until the channels turn out to differ, and theirs from then on.
    """

    def __init__(self, recording: Recording, start: Callable[[], Stream], apart: bool) -> None:
        self._streams = [start() for _ in range(recording.channels)]
        self._mixer, self._mix = Mixer(recording.channels), None if apart else start()
        self._comparison = ChannelComparison(recording.sample_rate, recording.channels)
        self._held: list[Transcript] = []
        self._given_until = self._next_comparison = 0.0

    def feed(self, block: np.ndarray) -> None:
        for stream, samples in zip(self._streams, block.T, strict=True):
            stream.feed(samples)
        if self._mix:
            self._comparison.feed(block)
            self._mix.feed(self._mixer.feed(block))

    def finish(self) -> Transcript:
        """The first channel's result, but for whether any channel had speech."""
        if self._mix:
            if len(rest := self._mixer.finish()):
                self._mix.feed(rest)
            self._mix.finish()
        results, self._next_comparison = [each.finish() for each in self._streams], 0.0
        return replace(results[0], has_speech=any(each.has_speech for each in results))

    def take_phrases(self) -> list[Transcript]:
        new = [_on(at, x) for at, each in enumerate(self._streams) for x in each.take_phrases()]
        self._held = [x for x in self._held + new if _middle(x) >= self._given_until]
        if self._mix:
            mixed, now = self._mix.take_phrases(), self._mix.duration
            is_due = (new or mixed) and now >= self._next_comparison
            if not (is_due and self._comparison.differ()):
                self._next_comparison = _GROWTH * now if is_due else self._next_comparison
                self._given_until = mixed[-1].words[-1].end if mixed else self._given_until
                return mixed
            self._mix = None
        taken, self._held = self._held, []
        return sorted(taken, key=lambda phrase: phrase.words[0].start)


def _middle(phrase: Transcript) -> float:
    return (phrase.words[0].start + phrase.words[-1].end) / 2


def _on(channel: int, phrase: Transcript) -> Transcript:
    return replace(
        phrase,
        words=tuple(replace(each, channel=channel) for each in phrase.words),
        numbers=tuple(replace(each, channel=channel) for each in phrase.numbers),
        matches=tuple(replace(each, channel=channel) for each in phrase.matches),
    )

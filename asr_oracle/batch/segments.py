"""One long recording as overlapping segments, whose transcripts are spliced at pauses.

Each segment starts early enough for the recognizer to forget how it started, and ends late enough
for its end not to matter. In the seam between, two neighbours hear the same, so the splice gives
what one pass would.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from math import ceil, inf, prod
from typing import Any

import numpy as np

from asr_oracle.audio import Resampler
from asr_oracle.batch.phrases import stretches_of
from asr_oracle.features import SAMPLE_RATE
from asr_oracle.transcript import Transcript

# In seconds:
_GRID = 1.92  # the search does some work every 16 steps, of 10, 20, 30 or 40 ms
_WARM_UP = 12  # the frontend's level takes 11 to fall from full scale to its floor
_SEAM, _TAIL = 15, 3
_LONGEST_JOIN = 3  # of the groups of a number, under expectations
_LONGEST = 300
_MOST_OVERLAP = 0.5  # of a segment's own length, past which to share the work gains too little


class NoPauseError(Exception):
    """A number or a match runs through a whole seam."""


@dataclass(frozen=True)
class Layout:
    """Segment k covers the seconds from k * stride to (k + 1) * stride + overlap."""

    pause: float
    stride: float
    before_seam: float
    overlap: float

    @classmethod
    def of(cls, seconds: float, jobs: int, pause: float) -> "Layout | None":
        """None if the recording is too short to share."""
        if pause > seconds:
            return None
        wait = max(pause, _LONGEST_JOIN)  # for a number to end
        overlap = _WARM_UP + wait + _SEAM + wait + _TAIL
        shared = max(seconds - overlap, 0)
        count = jobs * ceil(shared / _LONGEST / jobs)
        count = min(count, int(_MOST_OVERLAP * shared / overlap))
        if count < 2:
            return None
        return cls(pause, _GRID * ceil(shared / count / _GRID), _WARM_UP + wait, overlap)

    def segments(self, blocks: Iterable[Sequence[np.ndarray]], rate: int) -> Iterator[np.ndarray]:
        """Blocks of each signal at `rate` -> (samples, signals) at 8 kHz."""
        stride = round(SAMPLE_RATE * self.stride)
        size = stride + round(SAMPLE_RATE * self.overlap)
        held, count = [], 0
        for block in _resampled(blocks, rate):
            held.append(block)
            count += len(block)
            while count > size:
                samples = np.concatenate(held)
                held, count = [samples[stride:]], count - stride
                yield samples[:size]
        yield np.concatenate(held)

    def spliced(self, transcripts: Iterable[Transcript], channels: Sequence[int]) -> Transcript:
        """`channels` has the number of each signal."""
        kept: dict[str, list[Any]] = {"words": [], "numbers": [], "matches": []}
        heard: list[bool] = []
        latest: dict[str, list[Any]] = {}
        for at, own in enumerate(transcripts):
            offset = at * self.stride
            parts = {name: _moved(getattr(own, name), offset, channels) for name in kept}
            for channel in channels:
                seam = offset + self.before_seam
                both = (*latest.values(), *parts.values())
                spans = [each for some in both for each in some if each.channel == channel]
                cut = _longest_pause(spans, seam, seam + _SEAM) if latest else -inf
                for name, so_far in kept.items():
                    so_far[:] = [x for x in so_far if x.channel != channel or x.start < cut]
                    so_far += [x for x in parts[name] if x.channel == channel and x.start >= cut]
            heard.append(own.has_speech)
            latest = parts
        return _transcript(kept, any(heard), self.pause)


def _resampled(blocks: Iterable[Sequence[np.ndarray]], rate: int) -> Iterator[np.ndarray]:
    resamplers: list[Resampler] = []
    for block in blocks:
        resamplers = resamplers or [Resampler(rate, SAMPLE_RATE) for _ in block]
        yield np.column_stack(list(map(Resampler.feed, resamplers, block)))
    yield np.column_stack([each.finish() for each in resamplers] or [np.empty(0, np.float32)])


def _moved(parts: Sequence[Any], offset: float, channels: Sequence[int]) -> list[Any]:
    def moved(part: Any) -> Any:
        start, end = round(part.start + offset, 6), round(part.end + offset, 6)
        return replace(part, start=start, end=end, channel=channels[part.channel])

    return list(map(moved, parts))


def _longest_pause(spans: Sequence[Any], first: float, last: float) -> float:
    """A time from `first` to `last` that is inside none of the spans."""
    pauses, since = [], first
    for span in sorted(spans, key=lambda each: each.start):
        if since <= (until := min(span.start, last)):
            pauses.append((until - since, (since + until) / 2))
        since = max(since, span.end)
    if since <= last:
        pauses.append((last - since, (since + last) / 2))
    if not pauses:
        raise NoPauseError
    return max(pauses)[1]


def _transcript(kept: dict[str, list[Any]], has_speech: bool, pause: float) -> Transcript:
    words, numbers, matches = (
        tuple(sorted(parts, key=lambda each: (each.start, each.channel))) for parts in kept.values()
    )
    if len({word.channel for word in words}) > 1:  # the channels take turns by whole phrases
        phrases = stretches_of(Transcript("", "", 0, words), pause)
        words = tuple(word for phrase in phrases for word in phrase)
    return Transcript(
        " ".join(word.word for word in words),
        "".join(number.digits for number in numbers),
        prod(each.confidence for each in matches or numbers or words),
        words,
        numbers,
        matches=matches,
        written=" ".join(word.written for word in words if word.written),
        has_speech=has_speech,
    )

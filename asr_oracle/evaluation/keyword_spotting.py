"""Misses against false alarms, for phrases that are sought in running speech."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple


class Candidate(NamedTuple):
    confidence: float
    is_hit: bool


class Point(NamedTuple):
    """What is left of the candidates at one threshold."""

    min_confidence: float
    miss_rate: float  # per cent
    false_alarms_an_hour: float


def mark_hits(said: Sequence[str], found: Iterable[tuple[float, str]]) -> list[Candidate]:
    """Transcripts have no times, so each phrase that was said makes its surest match a hit."""
    unclaimed, candidates = Counter(said), []
    for confidence, phrase in sorted(found, reverse=True):
        candidates.append(Candidate(confidence, unclaimed[phrase] > 0))
        unclaimed[phrase] -= 1
    return candidates


@dataclass(frozen=True)
class KeywordSpotting:
    phrases: int  # that were said
    misses: int
    false_alarms: int
    hours: float
    candidates: Sequence[Candidate]

    @property
    def miss_rate(self) -> float | None:
        return 100 * self.misses / self.phrases if self.phrases else None

    @property
    def false_alarms_an_hour(self) -> float:
        return self.false_alarms / self.hours if self.hours else 0.0

    @property
    def curve(self) -> list[Point]:
        """From the strictest threshold. A point is kept only if it misses less than the last."""
        points, hits, false_alarms = [], 0, 0
        ranked = sorted(self.candidates, reverse=True)
        for confidence, group in groupby(ranked, lambda each: each.confidence):
            fates = Counter(each.is_hit for each in group)
            hits, false_alarms = hits + fates[True], false_alarms + fates[False]
            if fates[True]:
                miss_rate = 100 * (1 - hits / self.phrases)
                points.append(Point(confidence, miss_rate, false_alarms / self.hours))
        return points

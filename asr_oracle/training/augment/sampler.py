"""The order in which a student hears the speech: clips, runs of their words, and joined strings.

Scenes are only cuts from the feature cache. augmenter.py makes them sound different each time.
"""

import heapq
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Mapping
from itertools import accumulate
from random import Random
from typing import NamedTuple

import numpy as np

from asr_oracle.training.augment.feature_cache import (
    AFTER,
    BEFORE,
    LONGEST_GAP,
    PAUSE,
    STEP,
    Entry,
    FeatureCache,
)
from asr_oracle.training.config import OTHER, Cued, Mix
from asr_oracle.training.read.clips import FRAMES_AN_HOUR

TONES = "tones"  # the source whose clips may sound just before speech
_LONGEST = 300  # steps of a scene
_REPEATED = 0.15  # of a string's words, beyond chance: a doubled digit is easily heard once
_SHORTEST_ALONE = 12  # steps of a word that is cut out of a sentence


class Cut(NamedTuple):
    """Steps of the feature cache."""

    start: int
    end: int
    gain: float = 0.0  # the logarithm of a power
    pace: float = 1.0


class Script(NamedTuple):
    frames: np.ndarray  # of the feature cache's spectra
    gains: np.ndarray  # for each frame
    starts: np.ndarray  # of each scene, a few frames early


Word = tuple[Entry, int]  # with its place in the transcript


class Sampler:
    def __init__(self, cache: FeatureCache, mix: Mix, cued: Cued | None = None) -> None:
        self._clips: dict[str, list[Entry]] = defaultdict(list)
        self._cued: dict[str, list[Word]] = defaultdict(list)
        said: dict[str, dict[str, dict[str, list[Word]]]] = defaultdict(dict)
        for entry in cache.entries:
            self._clips[entry.source].append(entry)
            are_cued = cued(entry.words) if cued else [True] * len(entry.words)
            for place, word in enumerate(entry.words if entry.source != OTHER else ()):
                if are_cued[place]:
                    self._cued[entry.source].append((entry, place))
                    if mix.joinable is None or word in mix.joinable:
                        own = said[entry.source].setdefault(entry.speaker, defaultdict(list))
                        own[word].append((entry, place))
        self._speakers = {
            source: [list(words.values()) for words in speakers.values()]
            for source, speakers in said.items()
        }
        self._weights = {source: _weights(clips) for source, clips in self._clips.items()}
        unnamed = {
            source: mix.unnamed * STEP * sum(each.steps for each in clips) / FRAMES_AN_HOUR
            for source, clips in self._clips.items()
        }
        kinds: list[tuple[Callable[[str, Random], list[Cut]], Mapping[str, float], Container]] = [
            (self._whole, unnamed | mix.whole, self._clips),
            (self._around, mix.around, self._cued),
            (self._alone, mix.alone, self._clips),
            (self._string, mix.joined, self._speakers),
            (self._beside, mix.beside, self._clips if said else ()),
        ]
        self._kinds = [
            (make, source, share)
            for make, shares, present in kinds
            for source, share in shares.items()
            if share and source in present
        ]

    def script(self, steps: int, seed: int) -> Script:
        random, cuts, firsts, written = Random(seed), list[Cut](), [], 0.0
        due = [(random.random() / share, at) for at, (*_, share) in enumerate(self._kinds)]
        heapq.heapify(due)
        while written < steps:
            when, at = due[0]
            make, source, share = self._kinds[at]
            lead = random.randint(20, 40) if random.random() < 0.15 else random.randint(2, 6)
            scene = [*self._tones(random), *make(source, random)]
            scene = [_gap(BEFORE, lead), *scene, _gap(AFTER, random.randint(2, 8))]
            length = sum((cut.end - cut.start) / cut.pace for cut in scene)
            heapq.heapreplace(due, (when + length / share * random.uniform(0.5, 1.5), at))
            firsts.append(len(cuts) + 1)
            cuts += scene
            written += length
        start, end, gain, pace = map(np.array, zip(*cuts, strict=True))
        lengths = np.rint(STEP * (end - start) / pace).astype(int)
        cut, offsets = np.repeat(np.arange(len(cuts)), lengths), np.cumsum(lengths) - lengths
        within = (np.arange(len(cut)) - offsets[cut]) * pace[cut]
        frames = (STEP * start[cut] + within).astype(np.int32)
        return Script(frames, gain.astype(np.float16)[cut], offsets[firsts] - 2 * STEP)

    def _clip(self, source: str, random: Random) -> Entry:
        return random.choices(self._clips[source], cum_weights=self._weights[source])[0]

    def _tones(self, random: Random) -> list[Cut]:
        """Far louder than the caller, they must not deafen the recognizer."""
        if TONES not in self._clips or random.random() > 0.04:
            return []
        entry = random.choice(self._clips[TONES])
        start = entry.first + random.randrange(entry.steps - 30)
        return [Cut(start, start + random.randint(8, 30), random.uniform(0, 9))]

    def _whole(self, source: str, random: Random) -> list[Cut]:
        entry = self._clip(source, random)
        spans, steps = entry.spans, entry.steps
        if not len(spans):
            start = entry.first + random.randint(0, max(steps - _LONGEST // 3, 0))
            return [Cut(start, min(start + _LONGEST // 3, entry.first + steps))]
        if spans[-1, 1] - spans[0, 0] <= _LONGEST:
            return _with_margins(entry, 0, len(spans) - 1, random)
        length = random.randint(_LONGEST // 3, _LONGEST)
        start = random.randint(spans[0, 0] - length // 2, spans[-1, 1] - length // 2)
        first, last = np.searchsorted(spans[:, 1], [start, start + length]).clip(0, len(spans) - 1)
        return _with_margins(entry, first, last, random)

    def _around(self, source: str, random: Random) -> list[Cut]:
        entry, place = random.choice(self._cued[source])
        first, last = place - random.randint(0, 5), place + random.randint(0, 4)
        return _with_margins(entry, max(first, 0), min(last, len(entry.spans) - 1), random)

    def _alone(self, source: str, random: Random) -> list[Cut]:
        """So that neither being alone nor being cut out is a sign of a cued word."""
        entry = self._clip(source, random)
        spans = entry.spans
        if not len(places := np.flatnonzero(spans[:, 1] - spans[:, 0] >= _SHORTEST_ALONE)):
            return self._whole(source, random)
        place = places[random.randrange(len(places))]
        return _with_margins(entry, place, place, random, pace=random.uniform(0.7, 1))

    def _string(self, source: str, random: Random) -> list[Cut]:
        said, cuts = random.choice(self._speakers[source]), []
        longest_pause, takes = random.choice((0, 0, 0, 6, 15, 30)), None
        for _ in range(random.choice((1, 2, 3, 4, 5, 7))):
            if len(said) < 3:
                said = random.choice(self._speakers[source])
            if takes is None or random.random() > _REPEATED:
                takes = random.choice(said)
            entry, place = random.choice(takes)
            start, end = _edges(entry, place, place, *((3, 4) if longest_pause else (0, 0)))
            # A word said alone is slow, and callers run through a long number.
            pace = max((end - start) / random.uniform(13, 28), 1) if not longest_pause else 1
            cuts.append(Cut(start, end, random.gauss(0, 0.5), min(pace, 1.7)))
            cuts.append(_gap(PAUSE, random.randint(0, longest_pause)))
        return [_gap(PAUSE, _margin(random)), *cuts, _gap(PAUSE, _margin(random))]

    def _beside(self, source: str, random: Random) -> list[Cut]:
        """So that talk nearby is no sign that a word is not one of ours."""
        word, place = random.choice(
            random.choice(random.choice(random.choice([*self._speakers.values()])))
        )
        cut = Cut(*_edges(word, place, place, 2, 2), random.gauss(0, 0.5), random.uniform(1, 1.3))
        return [*self._alone(source, random), cut, *self._alone(source, random)]


def _weights(clips: list[Entry]) -> list[float]:
    """Cumulative. A transcript that most clips have would otherwise draw the others' errors.

    What an oracle decoded is not balanced so: its rarest texts are its mistakes.
    """
    texts = ["" if each.is_decoded else " ".join(each.words).strip() for each in clips]
    repeats = Counter(filter(None, texts))
    return list(
        accumulate(
            max(each.steps, _LONGEST // 2) / max(repeats[text], 1) ** 0.5
            for each, text in zip(clips, texts, strict=True)
        )
    )


def _gap(kind: int, steps: int) -> Cut:
    return Cut(kind, kind + min(steps, LONGEST_GAP))


def _margin(random: Random) -> int:
    return random.randrange(2 if random.random() < 0.25 else 18)


def _edges(entry: Entry, first: int, last: int, before: int, after: int) -> tuple[int, int]:
    """Of these words in the feature cache, with up to so many steps of the silence beside them."""
    spans = entry.spans
    earliest = spans[first - 1, 1] if first else 0
    latest = spans[last + 1, 0] if last + 1 < len(spans) else entry.steps
    start, end = max(spans[first, 0] - before, earliest), min(spans[last, 1] + after, latest)
    return entry.first + int(start), entry.first + int(end)


def _with_margins(
    entry: Entry, first: int, last: int, random: Random, pace: float = 1
) -> list[Cut]:
    """Its own silence around it, and now and then digital silence where that runs out."""
    speech = Cut(*_edges(entry, first, last, _margin(random), _margin(random)), pace=pace)
    if random.random() < 0.65:
        return [speech]
    return [_gap(PAUSE, _margin(random)), speech, _gap(PAUSE, _margin(random))]

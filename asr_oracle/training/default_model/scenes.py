"""What the student hears: clips, and strings joined from their words.

Scenes are only cuts from the bank. A script of many is written once, and surroundings.py makes
them sound different each time that they are played.
"""

from collections import defaultdict
from collections.abc import Mapping
from itertools import accumulate
from random import Random
from typing import NamedTuple

import numpy as np

from asr_oracle.training.default_model.bank import AFTER, BEFORE, LONGEST_GAP, PAUSE, Bank
from asr_oracle.training.default_model.clips import STEP
from asr_oracle.training.default_model.labels import digit_spans, phone_spans
from asr_oracle.training.default_model.vocabulary import is_number

_LONGEST_OTHER = 120  # steps


class Cut(NamedTuple):
    """Steps of the bank."""

    start: int
    end: int
    gain: float = 0.0  # the logarithm of a power
    lost: tuple[int, int] = (0, 0)  # steps that are not heard, though their labels are kept


class Piece(NamedTuple):
    """Steps of the bank: speech from `start` to `end`, and silence out to `first` and `last`."""

    first: int
    start: int
    end: int
    last: int
    speaker: str


class Script(NamedTuple):
    frames: np.ndarray  # of the bank's spectra
    steps: np.ndarray  # of the bank's labels, for each frame
    gains: np.ndarray  # for each frame
    starts: np.ndarray  # of each scene, a few frames early


def _gap(kind: int, steps: int) -> Cut:
    return Cut(kind, kind + steps)


class Scenes:
    """`whole` and `joined` give each source's weight as whole clips and as strings of digits."""

    def __init__(self, bank: Bank, whole: Mapping[str, float], joined: Mapping[str, float]) -> None:
        self._clips: dict[str, list[Piece]] = defaultdict(list)
        self._other_speech: dict[str, list[list[int]]] = defaultdict(list)  # the phones' edges
        self._is_number: set[Piece] = set()
        words: dict[str, dict[str, dict[str, list[Piece]]]] = {}
        for source, speaker, first, last in bank.entries:
            units = bank.units[first:last]
            speech = (first + np.flatnonzero(units)).tolist() or [first, last - 1]
            piece = Piece(first, speech[0], speech[-1] + 1, last, speaker)
            self._clips[source].append(piece)
            if is_number(units).any():
                self._is_number.add(piece)
            elif units.any() and whole.get(source):
                self._other_speech[speaker].append((first + phone_spans(units)[1]).tolist())
            if joined.get(source):
                for digit, word in _digits(piece, units):
                    said = words.setdefault(source, {}).setdefault(speaker, {})
                    said.setdefault(digit, []).append(word)
        self._talkers = list(self._other_speech)
        self._speakers = {
            source: [list(said.values()) for said in speakers.values()]
            for source, speakers in words.items()
        }
        kinds = [(self._whole, s, w) for s, w in whole.items() if s in self._clips]
        kinds += [(self._string, s, w) for s, w in joined.items() if s in self._speakers]
        self._kinds, self._bounds = kinds, list(accumulate(weight for _, _, weight in kinds))

    def script(self, steps: int, seed: int) -> Script:
        random, cuts, starts, written = Random(seed), list[Cut](), [], 0
        while written < steps:
            ((make, source, _),) = random.choices(self._kinds, cum_weights=self._bounds)
            lead = LONGEST_GAP // 2 if random.random() < 0.1 else random.randint(2, 7)
            scene = [_gap(BEFORE, lead), *make(source, random), _gap(AFTER, random.randint(3, 8))]
            starts.append(STEP * (written + lead - 2))
            written += sum(cut.end - cut.start - sum(cut.lost) for cut in scene)
            cuts += scene
        start, end, gain, lost = map(np.array, zip(*cuts, strict=True))
        lengths = STEP * (end - start - lost.sum(1))
        cut = np.repeat(np.arange(len(cuts)), lengths)
        within = np.arange(len(cut)) - (np.cumsum(lengths) - lengths)[cut]
        frames = (STEP * (start + lost[:, 0]))[cut] + within
        labelled = start[cut] + within * (end - start)[cut] // lengths[cut]
        return Script(
            frames.astype(np.int32),
            labelled.astype(np.int32),
            gain.astype(np.float16)[cut],
            np.array(starts),
        )

    def _whole(self, source: str, random: Random) -> list[Cut]:
        piece = random.choice(self._clips[source])
        if piece not in self._is_number and piece.end - piece.start > _LONGEST_OTHER:
            latest = piece.end - _LONGEST_OTHER
            start = min(max(random.randint(piece.start - 40, latest + 40), piece.start), latest)
            end = start + _LONGEST_OTHER
            first = piece.first if start == piece.start else start
            piece = Piece(first, start, end, piece.last if start == latest else end, piece.speaker)
        return _alone(piece, random)

    def _stretch_of_speech(self, speaker: str, most_phones: int, random: Random) -> Cut:
        if speaker not in self._other_speech or random.random() < 0.3:
            speaker = random.choice(self._talkers)
        edges = random.choice(self._other_speech[speaker])
        phones = min(random.randint(3, most_phones), len(edges) - 1)
        first = random.randrange(len(edges) - phones)
        return Cut(edges[first], min(edges[first + phones], edges[first] + _LONGEST_OTHER))

    def _string(self, source: str, random: Random) -> list[Cut]:
        said, words = random.choice(self._speakers[source]), []
        for _ in range(random.choice((1, 1, 1, 2, 3, 4, 5))):
            if len(said) < 3:
                said = random.choice(self._speakers[source])
            words.append(random.choice(random.choice(said)))
        speaker, company = words[0].speaker, random.random() if self._talkers else 1
        if company < 0.12:  # so that being cut out is no sign of a digit
            start, end, *_ = self._stretch_of_speech(speaker, 5, random)
            return _alone(Piece(start, start, end, end, speaker), random)
        if company > 0.32 and len(words) == 1:
            return _alone(words[0], random)
        longest_pause, cuts = random.choice((1, 1, 6, 15, 30)), []
        for word in words:
            span = (word.start, word.end) if longest_pause == 1 else (word.first, word.last)
            cuts += [Cut(*span, random.gauss(0, 0.5)), _gap(PAUSE, random.randrange(longest_pause))]
        if company < 0.26:
            before = self._stretch_of_speech(speaker, 14, random)
            cuts = [before, _gap(PAUSE, random.randrange(12)), *cuts]
        if 0.21 < company < 0.32:
            cuts.append(self._stretch_of_speech(speaker, 10, random))
        before_steps, after_steps = _margins(random)
        return [_gap(PAUSE, before_steps), *cuts, _gap(PAUSE, after_steps)]


def _digits(clip: Piece, units: np.ndarray) -> list[tuple[str, Piece]]:
    """Each with some of the silence beside it."""
    is_silent, found = (units == 0).tolist(), []
    for digit, start, end in digit_spans(units):
        before = [*is_silent[:start][::-1][:4], False].index(False)
        after = [*is_silent[end:][:6], False].index(False)
        start, end = clip.first + start, clip.first + end
        found.append((digit, Piece(start - before, start, end, end + after, clip.speaker)))
    return found


def _margins(random: Random) -> tuple[int, int]:
    most = 2 if random.random() < 0.2 else 20
    return random.randrange(most), random.randrange(most)


def _alone(piece: Piece, random: Random) -> list[Cut]:
    """With silence around it or without, or now and then clipped by a voice detector."""
    length = piece.end - piece.start
    if 14 <= length <= 40 and random.random() < 0.08:
        lost = round(random.uniform(0.05, 0.25) * length)
        return [Cut(piece.start, piece.end, 0, (lost, 0) if random.random() < 0.6 else (0, lost))]
    before, after = _margins(random)
    start, end = max(piece.first, piece.start - before), min(piece.last, piece.end + after)
    missing = before - (piece.start - start), after - (end - piece.end)
    if start < piece.start and random.random() < 0.7:  # digital silence is the rarer kind
        missing = 0, 0
    return [_gap(PAUSE, missing[0]), Cut(start, end), _gap(PAUSE, missing[1])]

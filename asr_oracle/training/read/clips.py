"""A clip in memory, with what is known about each of its steps."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest
from typing import Any, TypeVar

import numpy as np

from asr_oracle.audio import resample
from asr_oracle.corpus import iter_clips
from asr_oracle.corpus.utterance import Utterance
from asr_oracle.errors import AsrOracleError
from asr_oracle.features import (
    FEATURES,
    FRAME_SAMPLES,
    HOP_MS,
    HOP_SAMPLES,
    SAMPLE_RATE,
    compute_features,
)

FRAMES_AN_HOUR = 3600 * SAMPLE_RATE // HOP_SAMPLES
ENCODER_RATE = 16_000  # at which a pretrained encoder hears a clip
_ENERGY_DELTA = FEATURES // 2
_LONGEST_CLOSURE = 15  # frames; a shorter hush is the inside of a word


@dataclass(frozen=True, eq=False)
class Clip:
    samples: np.ndarray | None = None  # at 8 kHz
    words: tuple[str, ...] | None = None
    step: int = 1  # frames to a row of the next four
    labels: np.ndarray | None = None  # (steps,): the unit on the best path; 0 is silence
    targets: np.ndarray | None = None  # (steps, units): an oracle's target vectors,
    units: np.ndarray | None = None  # or (steps, few) of each: only these units have a share
    cues: np.ndarray | None = None  # (steps,): the chance that a cued word, a number, is said
    spans: np.ndarray | None = None  # (words, 2): each one's first step, and that after its last
    wideband: tuple[np.ndarray, int] | None = None  # samples and their rate, for an oracle
    stored: np.ndarray | None = None  # the features of a clip that has no samples
    encoded: np.ndarray | None = None  # (20 ms steps, width): a pretrained encoder's features
    is_decoded: bool = False  # its words are an oracle's, and no transcript
    name: str = ""  # for messages
    speaker: str | None = None
    source: str = ""  # what kind of audio it is, for the mix of scenes

    @classmethod
    def of(cls, samples: np.ndarray, rate: int = SAMPLE_RATE, **known: Any) -> "Clip":
        wideband = (samples, rate) if rate > SAMPLE_RATE else None
        return cls(resample(samples, rate, SAMPLE_RATE), wideband=wideband, **known)

    @property
    def features(self) -> np.ndarray:
        """(frames, 26). They cost less to compute than to keep."""
        return compute_features(self.audio()) if self.stored is None else self.stored

    @property
    def frames(self) -> int:
        if self.samples is None:
            return len(self.features)
        return max((len(self.samples) - FRAME_SAMPLES) // HOP_SAMPLES + 1, 0)

    @property
    def steps(self) -> int:
        return -(-self.frames // self.step)

    def audio(self, rate: int = SAMPLE_RATE) -> np.ndarray:
        own = self.wideband if self.wideband and rate > SAMPLE_RATE else (self.samples, SAMPLE_RATE)
        return resample(np.asarray(own[0], np.float32), own[1], rate)


_Item = TypeVar("_Item", Clip, Utterance)


def load_clips(
    utterances: Sequence[Utterance],
    on_error: Callable[[Utterance, AsrOracleError], None] | None = None,
    rate: int = SAMPLE_RATE,
) -> list[Clip]:
    return [
        Clip.of(samples, rate, words=each.words, name=name_of(each), speaker=each.speaker)
        for each, samples in iter_clips(utterances, rate, on_error)
    ]


def name_of(utterance: Utterance) -> str:
    audio = str(utterance.audio)
    return audio if utterance.origin in ("", audio) else f"{utterance.origin}: {audio}"


def frames_in(clips: Iterable[Clip | Utterance]) -> int:
    return sum(map(_frames_of, clips))


def _frames_of(clip: Clip | Utterance) -> int:
    return clip.frames if isinstance(clip, Clip) else round(1000 * (clip.duration or 0) / HOP_MS)


def by_source(clips: Iterable[Clip]) -> dict[str, list[Clip]]:
    sources = defaultdict(list)
    for clip in clips:
        sources[clip.source].append(clip)
    return sources


def in_batches(items: Iterable[Any], size: int) -> Iterator[list[Any]]:
    remaining = iter(items)
    return iter(lambda: list(islice(remaining, size)), [])


def cap_frames(clips: Sequence[_Item], frames: float, seed: int = 0) -> list[_Item]:
    """Whole clips with about `frames` frames in all, drawn from each speaker in turn."""
    by_speaker = defaultdict(list)
    for index in np.random.default_rng(seed).permutation(len(clips)):
        by_speaker[clips[index].speaker].append(index)
    in_turn = [at for turn in zip_longest(*by_speaker.values()) for at in turn if at is not None]
    totals = np.cumsum([_frames_of(clips[at]) for at in in_turn])
    return [clips[at] for at in sorted(in_turn[: np.searchsorted(totals, frames) + 1])]


def loud_frames(features: np.ndarray) -> np.ndarray:
    """Which frames hold speech, going by their energy alone. Short hushes count as speech."""
    if not len(features):
        return np.zeros(0, bool)
    # The static energy is relative to a running level, but its delta adds up to the true one.
    energy = np.cumsum(features[:, _ENERGY_DELTA])
    top = energy.max()
    floor = max(np.quantile(energy, 0.05), top - 50)  # 50 is about 50 dB
    loud = np.flatnonzero(energy >= min(floor + 0.3 * (top - floor), top - 12))
    frames = np.arange(len(features))
    after = np.searchsorted(loud, frames).clip(max=len(loud) - 1)
    before = (np.searchsorted(loud, frames, "right") - 1).clip(min=0)
    within = (frames >= loud[0]) & (frames <= loud[-1])
    return within & (loud[after] - loud[before] <= _LONGEST_CLOSURE)

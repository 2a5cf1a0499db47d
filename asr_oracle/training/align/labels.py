"""A clip's model-made labels: the best path through its transcript, and where its words are."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from asr_oracle.decoding.alignment import Alignment, force_align
from asr_oracle.model.lexicon import Lexicon
from asr_oracle.model.model import Model
from asr_oracle.training.config import Cued
from asr_oracle.training.oracles.models import scores_of
from asr_oracle.training.read.clips import Clip, loud_frames

_NEVER = -30.0  # the log odds of what was never seen


def alignments(model: Model, clips: Sequence[Clip]) -> Iterator[Alignment | None]:
    """None for a clip that is too short for its words, or has one that the model lacks."""
    for clip, scores in zip(clips, scores_of(model, clips), strict=True):
        is_known = all(word in model.lexicon.words for word in clip.words or ())
        yield force_align(scores, model.lexicon, clip.words or ()) if is_known else None


def align_clips(
    model: Model, clips: Sequence[Clip], lexicon: Lexicon | None = None, cued: Cued | None = None
) -> list[Clip | None]:
    """Each clip with labels at the model's step, as units of `lexicon` or else of the model."""
    step, lexicon = model.network.step, lexicon or model.lexicon
    return [
        along(replace(clip, step=step), path, lexicon, cued) if path else None
        for clip, path in zip(clips, alignments(model, clips), strict=True)
    ]


def along(clip: Clip, alignment: Alignment, lexicon: Lexicon, cued: Cued | None = None) -> Clip:
    """With `cued`, the cue is on throughout the words that it picks."""
    places, words = alignment.words(lexicon), np.arange(len(alignment.ways) - 1)
    spoken = np.flatnonzero(places >= 0)
    firsts, ends = (np.searchsorted(places[spoken], words, side) for side in ("left", "right"))
    spans = np.c_[spoken[firsts], spoken[ends - 1] + 1]
    cues = np.array([*cued(clip.words or ()), False], "f2")[places] if cued else clip.cues
    return replace(clip, labels=alignment.units(lexicon), spans=spans, cues=cues)


def as_other_speech(clip: Clip, unit: int, step: int, rng: np.random.Generator) -> Clip:
    """What is loud gets this unit. It is cut into pieces as long as words, at random."""
    loud = loud_frames(clip.features)[::step]
    cuts = (rng.integers(20, 70, clip.frames // 20 + 1) // step).cumsum()
    changes = np.flatnonzero(np.diff(loud, prepend=False, append=False))
    edges = np.union1d(changes, cuts[cuts < len(loud)])
    spans = np.c_[edges[:-1], edges[1:]][loud[edges[:-1]]]
    return replace(clip, words=(), step=step, labels=unit * loud, spans=spans)


def alignment_score(scores: np.ndarray, labels: np.ndarray) -> float:
    """The nats, for each step of speech, by which these scores would rather have other labels."""
    shortfall = scores.max(1) - scores[np.arange(len(scores)), labels]
    return float(shortfall.sum() / max(((labels > 0) | (scores.argmax(1) > 0)).sum(), 1))


def cue_odds_of(labels: np.ndarray, cues: np.ndarray, units: int) -> np.ndarray:
    """For each unit, the log odds that it is heard inside a cued word."""
    heard, cued = np.bincount(labels, minlength=units) + 10, np.bincount(labels, cues, units)
    return np.where(cued >= 1, np.log(np.maximum(cued, 1) / (heard - cued)), _NEVER).astype("f4")

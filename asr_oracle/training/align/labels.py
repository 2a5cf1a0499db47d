"""A clip's model-made labels: the best path through its transcript, and where its words are."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from asr_oracle.decoding.alignment import Alignment, force_align
from asr_oracle.model.lexicon import Lexicon
from asr_oracle.model.model import Model
from asr_oracle.training.oracles.models import scores_of
from asr_oracle.training.read.clips import Clip


def align_clips(model: Model, clips: Sequence[Clip]) -> list[Clip | None]:
    """Each clip with labels at the model's step; None if it is too short for its words."""
    aligned, step = [], model.network.step
    for clip, scores in zip(clips, scores_of(model, clips), strict=True):
        found = force_align(scores, model.lexicon, clip.words or ())
        aligned.append(along(replace(clip, step=step), found, model.lexicon) if found else None)
    return aligned


def along(clip: Clip, alignment: Alignment, lexicon: Lexicon) -> Clip:
    places, words = alignment.words(lexicon), np.arange(len(alignment.ways) - 1)
    spoken = np.flatnonzero(places >= 0)
    firsts, ends = (np.searchsorted(places[spoken], words, side) for side in ("left", "right"))
    spans = np.c_[spoken[firsts], spoken[ends - 1] + 1]
    return replace(clip, labels=alignment.units(lexicon), spans=spans)


def with_cues(clip: Clip, are_cued: Sequence[bool]) -> Clip:
    """An aligned clip, with the cue on throughout these of its words."""
    cues = np.zeros(clip.steps, np.float16)
    for start, end in np.asarray(clip.spans)[list(are_cued)]:
        cues[start:end] = 1
    return replace(clip, cues=cues)


def doubt(scores: np.ndarray, labels: np.ndarray) -> float:
    """The nats, for each step of speech, by which these scores would rather have other labels."""
    shortfall = scores.max(1) - scores[np.arange(len(scores)), labels]
    return float(shortfall.sum() / max(((labels > 0) | (scores.argmax(1) > 0)).sum(), 1))

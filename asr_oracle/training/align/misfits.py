"""Finding the clips whose transcripts are probably wrong."""

from collections.abc import Sequence

import numpy as np

from asr_oracle.decoding.offline import decode_words
from asr_oracle.model.model import Model
from asr_oracle.training.align.labels import doubt
from asr_oracle.training.blank import blank_model
from asr_oracle.training.fit.frames import plain_set
from asr_oracle.training.fit.models import fit_model
from asr_oracle.training.fit.trainer import FitSettings
from asr_oracle.training.oracles.models import logits_of
from asr_oracle.training.read.clips import Clip, frames_in

_TOO_MANY_TO_MEMORIZE = 60_000  # frames


def impartial_judge(aligner: Model, clips: Sequence[Clip]) -> Model:
    """An aligner learns a small set by heart, mistakes and all. A linear model cannot."""
    if (frames := frames_in(clips)) >= _TOO_MANY_TO_MEMORIZE:
        return aligner
    data, blank = (
        plain_set(clips, min(200_000 // frames, 40)),
        blank_model(aligner.lexicon, clips[0].step),
    )
    return fit_model(data, blank, (), FitSettings(1, 0.05, batch=256, warmup_batches=0))[0]


def badly_aligned(judge: Model, clips: Sequence[Clip]) -> list[Clip]:
    """The clips whose labels fit the sound far worse than is usual, and that are misheard too."""
    spoken = [clip for clip in clips if clip.words]
    doubts, misheard = np.zeros(len(spoken)), np.zeros(len(spoken), bool)
    for at, (clip, logits) in enumerate(zip(spoken, logits_of(judge, spoken), strict=True)):
        doubts[at] = doubt(judge.network.log_outputs(logits), np.asarray(clip.labels))
        heard = decode_words(judge.frame_scores(logits), judge.lexicon, judge.decoder)
        misheard[at] = heard != clip.words
    usual = np.median(doubts)
    limit = usual + max(5 * np.median(np.abs(doubts - usual)), 0.3)
    return [spoken[at] for at in np.flatnonzero(misheard & (doubts > limit))]

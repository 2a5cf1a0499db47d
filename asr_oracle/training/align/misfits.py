"""Finding the clips whose transcripts are probably wrong."""

from collections.abc import Sequence

import numpy as np

from asr_oracle.decoding.offline import decode_words
from asr_oracle.model.model import Model
from asr_oracle.training.align.labels import alignment_score
from asr_oracle.training.blank import blank_model
from asr_oracle.training.fit.frames import plain_set
from asr_oracle.training.fit.models import fit_model
from asr_oracle.training.fit.trainer import FitSettings
from asr_oracle.training.oracles.models import logits_of
from asr_oracle.training.read.clips import Clip, frames_in

_TOO_MANY_TO_MEMORIZE = 60_000  # frames


def badly_aligned(spoken: Sequence[Clip], verifier: Model, has_learnt_them: bool) -> list[Clip]:
    """The clips whose labels fit the sound far worse than is usual, and that are misheard too.

    An aligner learns a small set by heart, mistakes and all. A linear model cannot.
    """
    if has_learnt_them and (frames := frames_in(spoken)) < _TOO_MANY_TO_MEMORIZE:
        data = plain_set(spoken, min(200_000 // frames, 40))
        settings = FitSettings(1, 0.05, batch=256, warmup_batches=0)
        verifier, _ = fit_model(data, blank_model(verifier.lexicon, spoken[0].step), (), settings)
    scores, misheard = np.zeros(len(spoken)), np.zeros(len(spoken), bool)
    for at, (clip, logits) in enumerate(zip(spoken, logits_of(verifier, spoken), strict=True)):
        scores[at] = alignment_score(verifier.network.log_outputs(logits), np.asarray(clip.labels))
        heard = decode_words(verifier.frame_scores(logits), verifier.lexicon, verifier.decoder)
        misheard[at] = heard != clip.words
    usual = np.median(scores)
    limit = usual + max(5 * np.median(np.abs(scores - usual)), 0.3)
    return [spoken[at] for at in np.flatnonzero(misheard & (scores > limit)).tolist()]

"""Labels for a model of hundreds of units: the best path, and the oracle's few likeliest units."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch
from scipy.special import expit

from asr_oracle.decoding.alignment import force_align
from asr_oracle.model.model import Model
from asr_oracle.training.align.labels import along, doubt
from asr_oracle.training.oracles.models import logits_of
from asr_oracle.training.read.clips import Clip

_KEPT_UNITS = 5  # of a target vector; the rest hold almost nothing
_PRIOR_SCALE = 0.3  # in alignment


def label_sparsely(
    oracle: Model, clips: Sequence[Clip], oracle_share: float, cue_odds: np.ndarray
) -> Iterator[tuple[Clip, float]]:
    """Each clip that is long enough for its words, and the oracle's doubt of them.

    So much of a transcribed step's target goes to the oracle's vector, and the rest to its forced
    alignment. A clip with no transcript gets the vector alone, and the oracle's cue.
    """
    for clip, logits in zip(clips, logits_of(oracle, clips), strict=True):
        logs, share = oracle.network.log_outputs(logits), oracle_share
        clip = replace(clip, step=oracle.network.step, encoded=None)
        if clip.words is None:
            path, share = logs.argmax(1), 1
            cues = expit(logits[:, oracle.network.units :].sum(1) + cue_odds[path])
            clip = replace(clip, labels=path, cues=cues.astype(np.float16))
        elif found := force_align(
            logs - _PRIOR_SCALE * oracle.log_priors, oracle.lexicon, clip.words
        ):
            clip = along(clip, found, oracle.lexicon)
        else:
            continue
        top, units = torch.from_numpy(logs).topk(min(_KEPT_UNITS, logs.shape[1]))
        targets = np.c_[np.full(len(logs), 1 - share), share * top.softmax(1).numpy()].astype("f2")
        units = np.c_[clip.labels, units].astype(np.int16)
        yield replace(clip, targets=targets, units=units), doubt(logs, units[:, 0])

"""Adapting a model to a few minutes of new audio, while it keeps what that audio does not hold."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from asr_oracle.model.model import Model
from asr_oracle.training.augment.mixes import babble
from asr_oracle.training.fit.measures import measure
from asr_oracle.training.oracles.models import ModelOracle
from asr_oracle.training.oracles.targets import label_clips
from asr_oracle.training.read.clips import Clip

_LABEL_SHARE = 0.8  # of a step's target; the rest is what the model said before
_DISCOUNTS = (0.5, 1, 1.5, 2, 2.5, 3, 4)  # nats a step
_NEARLY = 3  # points of word accuracy


def rehearsed(model: Model, clips: list[Clip], others: list[Clip], seed: int) -> list[Clip]:
    """The clips, and other speech with the targets that the unadapted model gives it.

    Where there is none, babble that is cut from the clips calls up the model's other units.
    """
    rng = np.random.default_rng(seed)
    others = others or [babble(clip, rng) for clip in clips for _ in range(2)]
    heard = label_clips(ModelOracle(model), clips + others, cues=model.network.cues)
    for clip in heard[: len(clips)]:
        targets = np.asarray(clip.targets)
        targets *= 1 - _LABEL_SHARE
        targets[np.arange(clip.steps), clip.labels] += _LABEL_SHARE
    return [replace(clip, labels=None) for clip in heard]


def hearing(model: Model, clips: Sequence[Clip]) -> Model:
    """With the least discount on other speech at which the clips' words are heard.

    A new word is made of the very phones that absorb other speech, so without one it cannot win.
    The other settings stay: they were tuned on far more than a few minutes.
    """
    own = model.decoder.garbage_penalty
    discounts = [own, *(each for each in _DISCOUNTS if each > own and model.lexicon.fillers)]
    tried = [replace(model, decoder=replace(model.decoder, garbage_penalty=d)) for d in discounts]
    scores = np.array([measure(each, dev=clips, is_tuned=True)["score"] for each in tried])
    return tried[(scores >= scores.max() - _NEARLY).argmax()]

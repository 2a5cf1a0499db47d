"""A pretrained encoder's head: the small network that makes an oracle of it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from asr_oracle.model.lexicon import Lexicon
from asr_oracle.model.model import Model
from asr_oracle.training.blank import blank_model
from asr_oracle.training.fit.architectures import residual_blocks
from asr_oracle.training.fit.checkpoints import Progress
from asr_oracle.training.fit.frames import plain_set
from asr_oracle.training.fit.models import fit_model
from asr_oracle.training.fit.trainer import FitSettings
from asr_oracle.training.oracles.encoder_cache import encode_clips
from asr_oracle.training.read.clips import Clip

STEP = 2  # frames, in the encoder's 20 ms
_LAYERS = residual_blocks(192, 256, [(-2, 2, 1), (-2, 2, 1)], first_offsets=(0,))
_FIT: dict[str, Any] = {"optimizer": "muon", "learning_rate": 4e-3, "weight_decay": 0.1}
_SHORTEST_EPOCH = 15_000  # steps


def fit_head(
    encoder: str,
    clips: Sequence[Clip],
    lexicon: Lexicon,
    settings: FitSettings,
    start: Model | None = None,
    **how: Any,
) -> tuple[Model, Progress]:
    """`clips` have labels at its step, and `settings` the epochs. `how` goes to `fit_model`."""
    clips = encode_clips(encoder, clips)
    width, steps = np.asarray(clips[0].encoded).shape[1], sum(clip.steps for clip in clips)
    blank = replace(
        blank_model(lexicon, STEP, int(clips[0].cues is not None), width), encoder=encoder
    )
    batch = min(max(steps // 100, 512), 3072)
    settings = replace(settings, batch=batch, **_FIT)
    data = plain_set(clips, -(-_SHORTEST_EPOCH // steps), encoded=True)
    blank = replace(blank, network=start.network) if start else blank
    how |= {"description": "oracle", "learns_cue_odds": True}
    return fit_model(data, blank, None if start else _LAYERS, settings, **how)

"""Frame labels from transcripts alone: a flat start on MFCCs, then training and realigning in turn.

The aligner is short-sighted, so its boundaries stay where the sounds change. An encoder that hears
the whole clip would let them drift.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from asr_oracle.display.progress import progress
from asr_oracle.errors import AsrOracleError
from asr_oracle.model.lexicon import Lexicon
from asr_oracle.model.model import Model
from asr_oracle.model.settings import DecoderSettings
from asr_oracle.training.align.labels import align_clips
from asr_oracle.training.blank import blank_model
from asr_oracle.training.fit.architectures import mlp
from asr_oracle.training.fit.frames import plain_set
from asr_oracle.training.fit.models import fit_model
from asr_oracle.training.fit.trainer import FitSettings
from asr_oracle.training.read.clips import Clip, frames_in, loud_frames
from asr_oracle.training.read.transcribed import shortest_units

_PRIOR_SCALE = 0.6
_STEPS_A_ROUND = 80_000  # at least
_TOO_MANY_TO_MEMORIZE = 500_000  # frames; with fewer it would learn its first guess by heart


def train_aligner(
    clips: Sequence[Clip], lexicon: Lexicon, step: int = 1, rounds: int = 5, seed: int = 0
) -> Model:
    """Short clips make the best start."""
    guesses = (_spread_evenly(replace(clip, step=step, targets=None), lexicon) for clip in clips)
    if not (labelled := [clip for clip in guesses if clip]):
        raise AsrOracleError("every clip is too short for its words")
    is_large = frames_in(labelled) > _TOO_MANY_TO_MEMORIZE
    hidden = mlp([192, 128], (-3, 0, 3)) if is_large else mlp([96], range(-4, 5, 2), dropout=0.2)
    aligner = replace(blank_model(lexicon, step), decoder=DecoderSettings(_PRIOR_SCALE, 16 / step))
    for turn in progress(range(rounds), description="aligning", unit="round"):
        labelled = [clip for clip in align_clips(aligner, labelled) if clip] if turn else labelled
        passes = min(max(round(_STEPS_A_ROUND * step / frames_in(labelled)), 1), 10)
        batch = 1024 if is_large else 512
        settings = FitSettings(1, 5e-3, batch=batch, warmup_batches=5, seed=seed * rounds + turn)
        start = replace(aligner, log_priors=0 * aligner.log_priors)
        aligner, _ = fit_model(
            plain_set(labelled, passes), start, None if turn else hidden, settings
        )
    return aligner


def _spread_evenly(clip: Clip, lexicon: Lexicon) -> Clip | None:
    """The words' units share the loud steps equally, and the rest is silence."""
    units = np.array(shortest_units(clip.words or (), lexicon), int)
    if clip.steps < max(len(units), 1):
        return None
    labels, speech = (
        np.zeros(clip.steps, int),
        np.flatnonzero(loud_frames(clip.features)[:: clip.step]),
    )
    speech = speech if len(speech) >= len(units) else np.arange(clip.steps)
    if len(units):
        labels[speech] = units[np.arange(len(speech)) * len(units) // len(speech)]
    return replace(clip, labels=labels)

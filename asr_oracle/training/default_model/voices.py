"""A model of the speech itself, which says any clip's sounds again in another speaker's voice.

Hundreds of training speakers never say most digits, so a student would take their voices for a sign
of other speech. This is the first paper's idea of a pool drawn from a fitted distribution. The
model is a flow (Lipman et al., 2023) from noise to spectra, given each step's phone and speaker.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from asr_oracle.training.default_model.clips import STEP
from asr_oracle.training.default_model.spectra import BINS
from asr_oracle.training.default_model.vocabulary import LEXICON, SOUND_OF_UNIT
from asr_oracle.training.losses import Batch

_FLOOR, _CEILING, _MEAN, _SPREAD = -17.0, 6.0, -7.0, 3.5  # of a take's log power
_DILATIONS = (1, 2, 4, 1, 2, 1)
_ROUNDS = 6


class Draft(NamedTuple):
    """Speech on its way from noise, and what it is to become."""

    speech: Tensor  # (rows, steps, STEP * bins)
    time: Tensor  # (rows, 1, 1): 0 for noise, 1 for speech
    units: Tensor  # (rows, steps)
    speakers: Tensor
    knows_sounds: Tensor  # (rows, 1, 1): the units' general phones, which all speakers say
    knows_units: Tensor  # and the units themselves, which tell the word


class _Block(nn.Module):
    def __init__(self, width: int, reach: int) -> None:
        super().__init__()
        self._reach = reach
        self.over_time, self.out = nn.Linear(3 * width, width), nn.Linear(width, width)

    def forward(self, hidden: Tensor, given: Tensor) -> Tensor:
        reach = self._reach
        normal = functional.layer_norm(hidden + given, hidden.shape[-1:]).to(hidden.dtype)
        padded = functional.pad(normal, (0, 0, reach, reach))
        taps = torch.cat([padded[:, : -2 * reach], normal, padded[:, 2 * reach :]], -1)
        return hidden + self.out(functional.gelu(self.over_time(taps)))


class Voices(nn.Module):
    sound_of_unit: Tensor

    def __init__(self, speakers: int, width: int) -> None:
        super().__init__()
        self.register_buffer("sound_of_unit", torch.tensor(SOUND_OF_UNIT))
        self.sounds = nn.Parameter(0.3 * torch.randn(max(SOUND_OF_UNIT) + 1, width))
        self.units = nn.Parameter(torch.zeros(len(LEXICON.units), width))
        self.speakers = nn.Parameter(0.02 * torch.randn(speakers, 48))
        self.voice = nn.Linear(48, width)
        self.clock = nn.Sequential(nn.Linear(16, width), nn.GELU(), nn.Linear(width, width))
        self.first, self.last = nn.Linear(STEP * BINS, width), nn.Linear(width, 2 * STEP * BINS)
        self.blocks = nn.ModuleList(_Block(width, reach) for reach in _DILATIONS)

    def forward(self, parts: tuple[Tensor, ...]) -> Tensor:
        """A draft's velocity towards speech."""
        draft, look_up = Draft(*parts), functional.embedding
        with torch.autocast("cuda", torch.bfloat16, enabled=draft.speech.is_cuda):
            angles = 3 * draft.time * torch.arange(1, 9, device=draft.time.device)
            given = self.clock(torch.cat([angles.sin(), angles.cos()], -1))
            given = given + self.voice(look_up(draft.speakers, self.speakers))
            said = draft.knows_sounds * look_up(self.sound_of_unit[draft.units], self.sounds)
            said = said + draft.knows_units * look_up(draft.units, self.units)
            given = (given + said).to(given.dtype)
            hidden = self.first(draft.speech) + given
            for block in self.blocks:
                hidden = block(hidden, given)
            outputs = self.last(functional.layer_norm(hidden, hidden.shape[-1:]))
        shift, gate = outputs.float().chunk(2, -1)
        return shift + gate * draft.speech

    @torch.no_grad()
    def say(self, units: Tensor, speakers: Tensor, guidance: float) -> Tensor:
        """(rows, steps) of each -> (rows, frames, bins). Guidance sharpens the sounds."""
        speech = torch.randn(*units.shape, STEP * BINS, device=units.device)
        draw = torch.rand_like(speech[:, :1, :1])
        for done in range(_ROUNDS):
            time = torch.full_like(draw, done / _ROUNDS)
            velocity = self(Draft(speech, time, units, speakers, draw >= 0, draw > 0.5))
            if guidance and done < _ROUNDS / 2:
                aimless = self(Draft(speech, time, units, speakers, draw < 0, draw < 0))
                velocity += guidance * (velocity - aimless)
            speech += velocity / _ROUNDS
        return (speech * _SPREAD + _MEAN).clamp(max=_CEILING).view(len(units), -1, BINS).half()


def noisy_speech(spectra: Tensor, units: Tensor, speakers: Tensor) -> Batch:
    """A lesson: drafts between noise and these spectra, and the straight way there."""
    speech = (spectra.float().clamp(min=_FLOOR) - _MEAN) / _SPREAD
    noise, time = torch.randn_like(speech), torch.rand_like(speech[:, :1, :1]) ** 1.3
    draw = torch.rand_like(time)
    draft = Draft(noise.lerp(speech, time), time, units, speakers, draw > 0.1, draw > 0.55)
    return Batch(draft, speech - noise)

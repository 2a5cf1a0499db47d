"""A loss on whole paths: lattice-free MMI (Povey et al., 2016) over the decoder's own loop.

Frame-by-frame targets spend a small network on telling apart sounds that the decoder never asks
about. This loss asks only that paths near the oracle's alignment outweigh all others.
"""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from asr_oracle.lexicon import SILENCE, Lexicon
from asr_oracle.training.default_model.bank import BETWEEN_CLIPS

_FORBIDDEN = 1e-5  # not zero, so that a target which no path fits still has a finite loss
_RESCALE_EVERY = 8  # steps; double precision has room for that many unlikely ones


@dataclass(frozen=True)
class PathCosts:
    """In nats, after `acoustic_scale`."""

    acoustic_scale: float = 0.4
    word: float = 3.0
    switch: float = 2.0  # between words and other speech
    filler_step: float = 0.2
    margin: float = 0.1  # what a wrong step is credited with, so that right ones must win clearly
    tolerance_steps: int = 2  # how far a boundary may lie from the oracle's


class SequenceLoss(nn.Module):
    """The states are the words' own units, then three silences, other speech and a restart."""

    fillers: Tensor
    state_units: Tensor
    transitions: Tensor
    states_of: Tensor

    def __init__(self, lexicon: Lexicon, costs: PathCosts) -> None:
        super().__init__()
        self._costs = costs
        fillers = lexicon.units_of(lexicon.fillers)
        spellings = [lexicon.units_of(way) for ways in lexicon.words.values() for way in ways]
        spellings = [units for units in spellings if units[0] not in fillers]
        own = sorted({unit for units in spellings for unit in units})
        (silence,) = lexicon.units_of((SILENCE,))
        transitions = _transitions([list(map(own.index, s)) for s in spellings], costs)

        # Which states stand for each unit; the last row is for BETWEEN_CLIPS.
        states_of = torch.zeros(len(lexicon.units) + 1, len(own) + 5, dtype=torch.bool)
        states_of[own, range(len(own))] = True
        states_of[silence, -5:-2] = True
        states_of[fillers, -2] = True
        states_of[BETWEEN_CLIPS, -1] = True
        self.register_buffer("fillers", torch.tensor(fillers))
        self.register_buffer("state_units", torch.tensor([*own, silence, silence, silence]))
        self.register_buffer("transitions", torch.from_numpy(transitions))
        self.register_buffer("states_of", states_of)

    def forward(self, scores: Tensor, units: Tensor) -> Tensor:
        """(batch, steps, units) frame scores and (batch, steps) aligned units -> nats a step."""
        costs = self._costs
        scaled = costs.acoustic_scale * scores
        filler = scaled.index_select(-1, self.fillers).amax(-1, keepdim=True) - costs.filler_step
        emissions = torch.cat([scaled.index_select(-1, self.state_units), filler], -1)
        with torch.no_grad():
            reach = costs.tolerance_steps
            aligned = self.states_of[units]
            padded = functional.pad(aligned, (0, 0, reach, reach))
            is_right = padded.unfold(1, 2 * reach + 1, 1).any(-1)
            restart = aligned[..., -1:]
            likely = (emissions - emissions.amax(-1, keepdim=True)).clamp_(min=-20).exp_()
            likely = torch.cat([likely * ~restart, restart], -1)
            both = [likely.where(is_right, likely * x) for x in (_FORBIDDEN, math.exp(costs.margin))]
            occupancy, totals = forward_backward(torch.cat(both).transpose(0, 1), self.transitions)
            of_right, of_all = occupancy.transpose(0, 1).chunk(2)
            value = totals.view(2, -1).sum(1).diff()[0].float()
        surrogate = (emissions * (of_all - of_right)[..., :-1].float()).sum()
        return (surrogate - surrogate.detach() + value) / units.numel()


def _transitions(spellings: list[list[int]], costs: PathCosts) -> np.ndarray:
    states = max(map(max, spellings)) + 6
    opening, after_word, after_filler, filler, restart = range(states - 5, states)
    firsts = [spelling[0] for spelling in spellings]
    in_number = [after_word, *(spelling[-1] for spelling in spellings)]
    in_speech, fresh = [filler, after_filler], [opening, restart]
    cost = np.full((states, states), np.inf)
    for sources, targets, price in [
        (in_number + fresh, firsts, costs.word),
        (in_speech, firsts, costs.word + costs.switch),
        (in_number, [filler], costs.switch),
        (in_number, [after_word], 0),
        (in_speech + fresh, [filler], 0),
        ([filler], [after_filler], 0),
        ([restart], [opening], 0),
        (in_number + in_speech + fresh, [restart], 0),
    ]:
        cost[np.ix_(sources, targets)] = price
    for source, target in (pair for spelling in spellings for pair in pairwise(spelling)):
        cost[source, target] = 0
    cost[:, restart] = np.minimum(cost[:, restart], -np.log(_FORBIDDEN))
    np.fill_diagonal(cost, 0)
    return np.exp(-cost)


def forward_backward(likely: Tensor, transitions: Tensor) -> tuple[Tensor, Tensor]:
    """(steps, batch, states) likelihoods -> each state's occupancy, and each row's log total.

    Paths may start and end in any state. Both directions share one loop, since a GPU spends more
    time on starting an operation of this size than on doing it.
    """
    both_ways = torch.stack([likely, likely.flip(0)], 1).to(transitions.dtype)
    moves = torch.stack([transitions, transitions.T])
    arriving, scales = torch.ones_like(both_ways), []
    for step, chances in enumerate(both_ways):
        here = arriving[step] * chances
        if step % _RESCALE_EVERY == 0 or step + 1 == len(likely):
            scales.append(here.sum(-1, keepdim=True))
            here /= scales[-1]
        if step + 1 < len(likely):
            torch.bmm(here, moves, out=arriving[step + 1])
    occupancy = arriving[:, 0] * both_ways[:, 0] * arriving[:, 1].flip(0)
    occupancy /= occupancy.sum(-1, keepdim=True)
    return occupancy, torch.stack(scales)[:, 0].log().sum((0, 2))

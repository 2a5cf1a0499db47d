"""Lattice-free MMI (Povey et al., 2016): the right sequence of units must beat all the others.

Cross-entropy asks for each step's exact state. This asks only for what the search needs, and so
leaves a small network more of its weights for telling words apart. The labels may be an oracle's,
so it needs no transcript.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from asr_oracle.model.model import Model
from asr_oracle.training.fit.losses import Batch, Loss
from asr_oracle.training.fit.precision import quick_type

PIECE_FRAMES = 128  # rows are cut into such pieces, which go through time side by side
PRIOR_SCALE = 0.5  # of a bigram, with which the network must then be decoded
_NEAR = 2  # units of the sequence, by which a path may be ahead of the labels or behind them
_LEAST_SCORE = -12.0  # below a step's best, after scaling, so that no path underflows
_FRAME_WEIGHT, _SEQUENCE_WEIGHT = 0.4, 1.3
_UNSEEN = 0.02  # the count of a pair of units that the labels lack
_WORD_COST = 24.0  # nats, after scaling: a word insertion penalty of 80 at steps of 10 ms
_Move = Callable[[Tensor, int], Tensor]


@dataclass(frozen=True, eq=False)
class Denominator:
    """The graph of all sequences that compete, with a state for each unit."""

    transitions: Tensor  # (units, units): from, to
    log_priors: Tensor  # (units,): scaled, as the search takes them off
    piece: int  # steps
    acoustic_scale: float = 0.5
    tolerance: int = 2  # steps by which a unit may be early or late
    words: Tensor | None = None  # (units,): each one's word, or 0; if a unit has just one
    boost: float = 0.0  # nats a step, for a path that is in another word than the labels

    @classmethod
    def bigram(cls, labels: Tensor, units: int, step: int = 2) -> "Denominator":
        """For shared phones: any sequence, as likely as the pairs of units in `labels` make it."""
        earlier, later = labels[:-1].long(), labels[1:].long()
        counts = (earlier * units + later).bincount(minlength=units**2).view(units, units) + _UNSEEN
        log_priors = (counts.sum(1) / counts.sum()).log()
        counts.fill_diagonal_(0)
        moves = (counts / counts.sum(1, True)).fill_diagonal_(1)  # to stay is free
        return cls(moves, PRIOR_SCALE * log_priors, PIECE_FRAMES // step)

    @classmethod
    def word_loop(cls, model: Model) -> "Denominator":
        """For whole words: any string of them, as the search has it. Boosted (Povey, 2008)."""
        phones, step = model.lexicon.phones, model.network.step
        chains = np.arange(len(phones)).repeat(list(phones.values()))
        words = chains * ~np.isin(list(phones), model.lexicon.fillers)[chains]
        ends = np.diff(chains, append=-1) != 0
        entries = np.roll(ends, 1) * np.where(words, np.exp(-_WORD_COST), 1)
        within = np.eye(len(ends)) + np.diag(~ends[:-1], 1)
        moves = torch.tensor(np.maximum(within, np.outer(ends, entries)))  # singles would underflow
        priors = torch.tensor(model.decoder.prior_scale * model.log_priors)
        piece = PIECE_FRAMES // step
        return cls(moves, priors, piece, 0.3 * step, 6 // step, torch.tensor(words), boost=step)

    def gradient(self, logs: Tensor, batch: Batch) -> Tensor:
        """(rows, steps, units): each unit's posterior over all paths, less that over right ones."""

        def in_pieces(rows: Tensor) -> Tensor:
            return rows.unflatten(1, (-1, self.piece)).flatten(0, 1).transpose(0, 1).contiguous()

        device, labels = logs.device, in_pieces(batch.labels.long())
        scores = in_pieces(logs) - self.log_priors.to(device)
        scores.sub_(scores.amax(-1, True)).mul_(self.acoustic_scale).clamp_(min=_LEAST_SCORE).exp_()
        moves = self.transitions.to(device)
        if self.words is None:
            moves = moves.to(quick_type(device))
        else:
            words = self.words.to(device)
            said = words[labels, None]
            scores = scores.where(words != said, scores * math.exp(-self.boost)).double()
            # A path that begins or ends a piece as the labels do not would dodge a word's cost.
            is_pinned = in_pieces(batch.weights) == 0
            is_pinned[[0, -1]] = True
            scores.masked_fill_(is_pinned[..., None] & ((words > 0) != (said > 0)), 1e-35)
        back = moves.T.contiguous()
        posteriors = _forward_backward(
            scores,
            lambda alphas, _: alphas.to(moves.dtype) @ moves,
            lambda betas, _: (betas.to(moves.dtype) @ back).to(betas.dtype),
        )
        units, right = _numerator(labels, scores, self.tolerance)
        return (
            posteriors.scatter_add_(-1, units, -right).transpose(0, 1).reshape(logs.shape).float()
        )


@dataclass(frozen=True)
class SequenceLoss(Loss):
    """Some cross-entropy keeps the outputs near probabilities, and is all that its value shows."""

    denominator: Denominator = field(kw_only=True, repr=False, compare=False)

    def _of_units(self, logits: Tensor, batch: Batch) -> Tensor:
        # A softmax's divisor is the same for every path, so it cancels.
        logs = logits if self.output == "softmax" else functional.logsigmoid(logits)
        sequence = (logs * self.denominator.gradient(logs.detach(), batch)).sum(-1)
        frames = super()._of_units(logits, batch)
        both = _FRAME_WEIGHT * frames + _SEQUENCE_WEIGHT * sequence
        return frames.detach() + (both - both.detach())


def _numerator(labels: Tensor, likelihoods: Tensor, tolerance: int) -> tuple[Tensor, Tensor]:
    """The units near each step's label in their sequence, and their posteriors at that step."""
    near = torch.arange(-_NEAR, _NEAR + 1, device=labels.device)
    times, last = torch.arange(len(labels), device=labels.device), len(labels) - 1
    moves_on = (labels.diff(dim=0, prepend=labels[:1]) != 0).long()
    places = moves_on.cumsum(0)
    sequence = torch.zeros_like(labels).scatter_(0, places, labels)
    nearby = places[..., None] + near
    units = sequence[..., None].expand_as(nearby).gather(0, nearby.clamp(0, last))
    lags = (-tolerance, tolerance)
    earliest, latest = (places[(times + lag).clamp(0, last), :, None] for lag in lags)
    # Places count from the label's own, so where that moves on, a path that stays falls behind.
    shifts = near - near[:, None] + moves_on[..., None, None]
    arcs = ((shifts == 0) | (shifts == 1)).to(likelihoods.dtype)
    ahead, back = arcs.unbind(), arcs.mT.unbind()
    allowed = likelihoods.gather(-1, units) * ((earliest <= nearby) & (nearby <= latest))
    posteriors = _forward_backward(
        allowed[:, :, None],
        lambda alphas, step: alphas.bmm(ahead[step]),
        lambda betas, step: betas.bmm(back[step]),
    )
    return units, posteriors[:, :, 0]


def _forward_backward(likelihoods: Tensor, forward: _Move, backward: _Move) -> Tensor:
    """(steps, ..., states) -> their posteriors. Doubles need rescaling only now and then."""
    heard, period = likelihoods.unbind(), 8 if likelihoods.dtype == torch.float64 else 1
    alphas, betas = [heard[0]], [torch.ones_like(heard[0])]
    for step in range(1, len(heard)):
        alphas.append(heard[step] * forward(alphas[-1], step))
        betas.append(backward(betas[-1] * heard[-step], len(heard) - step))
        for newest in (alphas[-1], betas[-1]) if step % period == 0 else ():
            newest.div_(newest.sum(-1, True))
    posteriors = torch.stack(alphas).mul_(torch.stack(betas[::-1]))
    return posteriors.div_(posteriors.sum(-1, True).clamp_(min=torch.finfo(heard[0].dtype).tiny))

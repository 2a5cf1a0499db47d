"""Sequence training of whole-word models, against the words that the search would choose.

A small network cannot get every frame right. This spends it on the frames that decide a word.
`sequences` does the like for phones, where the rivals are strings of units and not of words.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from asr_oracle.model.model import Model
from asr_oracle.model.network import Network
from asr_oracle.training.fit.frames import Frames
from asr_oracle.training.fit.losses import Batch, Loss, rows_of

_ACOUSTIC_SCALE = 0.3
WORD_PENALTY = 80.0  # that it trains for
_BOOST = 1.0  # nats a frame, given to the paths that are in another word than the targets
_TOLERANCE = 5  # frames by which a word may begin or end away from its targets
_LEAST_AGREEMENT = 1e-3
_FRAME_SHARE = 0.2  # of the frames' own loss, which keeps the states apart
_SORTED_BATCHES = 8  # clips of like length share a batch, out of so many


class WholeClips(Frames):
    """For a network with a step of one frame."""

    def batches(self, network: Network, size: int, rng: np.random.Generator) -> Iterator[Batch]:
        (before, after), lengths = network.context, self._lengths
        firsts, clips = lengths.cumsum() - lengths, rng.permutation(np.flatnonzero(lengths))
        count = min(max(lengths.sum() // size, 1), len(clips))
        groups = np.array_split(clips, -(-count // _SORTED_BATCHES))
        by_length = np.concatenate([each[lengths[each].argsort(stable=True)] for each in groups])
        batches = np.array_split(by_length, count)
        for chosen in (batches[at] for at in rng.permutation(count)):
            last, longest = lengths[chosen, None] - 1, lengths[chosen].max()
            reads = np.arange(-before, longest + after).clip(0, last) + firsts[chosen, None]
            rows = torch.from_numpy(reads)
            yield self._table.take(rows[:, before : before + longest])._replace(
                inputs=rows_of(self._inputs, rows),
                weights=torch.from_numpy(np.arange(longest) <= last).float(),
            )


class WordLoop:
    """Any string of silence and words, each of which is one chain of units of its own.

    Sums are in doubles: in singles, a clip that surely ends inside a word has no path left.
    """

    def __init__(self, model: Model) -> None:
        states = np.array(list(model.lexicon.phones.values()))
        self.word_of = np.arange(len(states)).repeat(states)  # each unit's; silence is the first
        self.ends = np.diff(self.word_of, append=-1).astype(bool).astype(float)
        costs = np.where(self.word_of, np.exp(-_ACOUSTIC_SCALE * WORD_PENALTY), 1)
        self.starts = np.roll(self.ends, 1) * costs
        within = np.eye(len(self.ends)) + np.diag(1 - self.ends[:-1], 1)
        self.moves = np.maximum(within, np.outer(self.ends, self.starts))
        self.log_priors = model.log_priors

    def occupancy(self, likelihoods: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(frames, clips, units) -> each unit's share of all paths, and the log of their sum."""
        shares, totals = np.empty_like(likelihoods), np.empty_like(likelihoods[..., :1])
        ones, back = np.ones_like(self.ends)[:, None], self.moves.T.copy()
        arriving = self.starts
        for now, own, total in zip(likelihoods, shares, totals, strict=True):
            np.multiply(arriving, now, own)
            own /= np.matmul(own, ones, total)
            arriving = own @ self.moves
        sums, leaving = np.log(totals).sum(0)[:, 0] + np.log(shares[-1] @ self.ends), self.ends
        for now, own in zip(likelihoods[::-1], shares[::-1], strict=True):
            own *= leaving
            leaving = (leaving * now) @ back
            leaving /= leaving @ ones
        return shares / (shares @ ones + 1e-300), sums


@dataclass(frozen=True)
class WordLoopLoss(Loss):
    """Boosted maximum mutual information, on batches of `WholeClips`.

    The paths that agree with the targets, or else the labels, on which word is being said are to
    outweigh all others. So it needs no transcript.
    """

    loop: WordLoop = field(kw_only=True, repr=False, compare=False)

    def __call__(self, logits: Tensor, batch: Batch) -> Tensor:
        # A softmax's divisor is the same for every path, so it cancels.
        logs = logits if self.output == "softmax" else functional.logsigmoid(logits)
        scores = _ACOUSTIC_SCALE * (logs - logs.new_tensor(self.loop.log_priors))
        value, slopes = self._with_slopes(scores.detach(), batch)
        sequence = value + ((scores - scores.detach()) * slopes).sum()
        per_frame = sequence / (_ACOUSTIC_SCALE * batch.weights.sum())
        return per_frame + _FRAME_SHARE * super().__call__(logits, batch)

    def _with_slopes(self, scores: Tensor, batch: Batch) -> tuple[float, Tensor]:
        word_of = torch.from_numpy(self.loop.word_of)
        members = functional.one_hot(word_of).float()
        if batch.targets is None:
            words = rows_of(members, batch.labels)
        else:
            words = batch.targets.float() @ members
        nearby = functional.max_pool1d(words.mT, 2 * _TOLERANCE + 1, 1, _TOLERANCE).mT
        every = (scores - _BOOST * words @ members.T).softmax(-1) + 1e-12
        agreeing = every * (nearby @ members.T + _LEAST_AGREEMENT)
        both = torch.cat([every.transpose(0, 1), agreeing.transpose(0, 1)], 1).double().numpy()
        both[batch.weights.T.repeat(1, 2).numpy() == 0] = self.loop.word_of == 0  # padding
        shares, sums = self.loop.occupancy(both)
        (of_every, of_agreeing), totals = np.split(shares, 2, 1), sums.reshape(2, -1).sum(1)
        slopes = torch.from_numpy(of_every - of_agreeing).float().transpose(0, 1)
        return float(totals[0] - totals[1]), slopes * batch.weights[..., None]

from dataclasses import replace
from itertools import groupby, product

import numpy as np
import pytest
import torch

from asr_oracle.model.lexicon import Lexicon
from asr_oracle.model.network import Layer, Network
from asr_oracle.training.blank import blank_model
from asr_oracle.training.fit.losses import Batch
from asr_oracle.training.fit.word_loop import WholeClips, WordLoop, WordLoopLoss
from asr_oracle.training.read.clips import Clip

LEXICON = Lexicon({"sil": 1, "a": 2, "b": 3}, {"a": (("a",),), "b": (("b",),)})
CHAINS = ((0,), (1, 2), (3, 4, 5))
LOOP = WordLoop(replace(blank_model(LEXICON), log_priors=np.log(np.arange(6, 0, -1, "f4") / 21)))


def words_in(path):
    """How many words a path of units says, or None if it is no string of words and silence."""
    units, words = tuple(unit for unit, _ in groupby(path)), 0
    while units:
        if not (chain := next((x for x in CHAINS if units[: len(x)] == x), None)):
            return None
        units, words = units[len(chain) :], words + (chain != (0,))
    return words


def test_occupancy_is_the_sum_over_every_path():
    likelihoods = np.random.default_rng(0).uniform(0.1, 1, (5, 1, 6)).astype("f4")
    likelihoods[..., 0] *= 1e-4  # so that words are worth their penalty
    likelihoods[..., 3:] *= 0.5
    shares, frames = np.zeros((5, 6)), np.arange(5)
    for path in product(range(6), repeat=5):
        if (words := words_in(path)) is not None:
            chance = likelihoods[frames, 0, path].prod(dtype=float)
            shares[frames, path] += chance * np.exp(-0.3 * 80 * words)
    ours, sums = LOOP.occupancy(likelihoods)
    assert ours[:, 0] == pytest.approx(shares / shares[0].sum(), abs=1e-5)
    assert sums[0] == pytest.approx(np.log(shares[0].sum()), rel=1e-5)


def a_clip_of_b(padding=0):
    labels = torch.tensor([[0] * 8 + [3] * 6 + [4] * 6 + [5] * 6 + [0] * (8 + padding)])
    return Batch(None, labels, weights=(torch.arange(34 + padding) < 34).float()[None])


@pytest.mark.parametrize("output", ["softmax", "sigmoid"])
def test_the_gradient_is_the_slope_of_the_loss(output):
    loss, batch = WordLoopLoss(output, loop=LOOP), a_clip_of_b()
    logits = 3 * torch.randn(1, 34, 6, generator=torch.Generator().manual_seed(0))
    (gradient,) = torch.autograd.grad(loss(logits.requires_grad_(), batch), logits)
    step = 0.05 * gradient.sign()
    rise = (loss(logits + step, batch) - loss(logits - step, batch)).item()
    assert rise == pytest.approx(2 * (gradient * step).sum().item(), rel=0.01)


def test_targets_teach_as_labels_do_and_padding_changes_nothing():
    loss, padded = WordLoopLoss(loop=LOOP), a_clip_of_b(padding=9)
    logits = torch.randn(1, 43, 6, generator=torch.Generator().manual_seed(0))
    taught = padded._replace(labels=None, targets=torch.eye(6)[padded.labels].half())
    expected = loss(logits[:, :34], a_clip_of_b()).item()
    assert loss(logits, taught).item() == pytest.approx(expected, rel=1e-4)


def test_whole_clips_come_once_each_with_their_context():
    lengths = [7, 30, 0, 12, 1, 25, 18, 9]
    clips = [
        Clip(stored=np.arange(n, dtype="f4")[:, None] + 100 * at, labels=np.full(n, at))
        for at, n in enumerate(lengths)
    ]
    layer = Layer(np.zeros((1, 2, 1), "f4"), np.zeros(1, "f4"), (-2, 1), "linear")
    seen = []
    for batch in WholeClips(clips).batches(Network((layer,), 0, 1), 30, np.random.default_rng(0)):
        for inputs, labels, weights in zip(batch.inputs, batch.labels, batch.weights, strict=True):
            seen.append(at := int(labels[0]))
            assert weights.sum() == (n := lengths[at])
            assert (inputs[: n + 3, 0] - 100 * at).tolist() == [0, 0, *range(n), n - 1]
    assert sorted(seen) == [0, 1, 3, 4, 5, 6, 7]


def test_a_clip_that_surely_ends_inside_a_word_still_teaches():
    loop = WordLoop(blank_model(Lexicon({"sil": 1, "a": 8}, {"a": (("a",),)})))
    labels = torch.ones(1, 40, dtype=torch.long)
    logits = (200 * torch.eye(9)[labels]).requires_grad_()
    loss = WordLoopLoss(loop=loop)(logits, Batch(None, labels, weights=torch.ones(1, 40)))
    loss.backward()
    assert loss.isfinite()
    assert logits.grad.isfinite().all()

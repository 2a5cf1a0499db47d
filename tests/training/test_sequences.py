from dataclasses import replace
from itertools import groupby, product

import numpy as np
import pytest
import torch

from asr_oracle.model.lexicon import Lexicon
from asr_oracle.training.blank import blank_model
from asr_oracle.training.fit import sequences
from asr_oracle.training.fit.losses import Batch, Loss
from asr_oracle.training.fit.sequences import Denominator, SequenceLoss

UNITS, STEPS = 3, 7
CHAINS = ((0,), (1, 2), (3,))
WORDS = Lexicon({"sil": 1, "a": 2, "b": 1}, {"a": (("a",),), "b": (("b",),)})


@pytest.fixture(autouse=True)
def short_pieces(monkeypatch):
    monkeypatch.setattr(sequences, "PIECE_FRAMES", 2 * STEPS)
    monkeypatch.setattr(sequences, "quick_type", lambda _: torch.float32)


def places_of(path):
    return [at for at, (_, run) in enumerate(groupby(path)) for _ in run]


def ways_to_be_right(path, labels, tolerance):
    """The labels' own units in their order, each at most so many steps early or late."""
    units, places = [unit for unit, _ in groupby(labels)], places_of(labels)
    own = [unit for unit, _ in groupby(path)]
    return sum(
        units[first : first + len(own)] == own
        and all(
            first + at in places[max(t - tolerance, 0) : t + tolerance + 1]
            and abs(first + at - places[t]) <= 2
            for t, at in enumerate(places_of(path))
        )
        for first in range(3)
    )


def batch_of(labels):
    return Batch(None, labels, weights=torch.ones(labels.shape))


@pytest.mark.parametrize("seed", range(6))
def test_a_bigrams_gradient_is_that_over_every_path(seed):
    random = torch.Generator().manual_seed(seed)
    graph = Denominator.bigram(torch.randint(UNITS, (200,), generator=random), UNITS)
    labels = torch.randint(UNITS, (1, STEPS), generator=random)
    logits = (2 * torch.randn(1, STEPS, UNITS, generator=random)).requires_grad_()

    paths = torch.tensor(list(product(range(UNITS), repeat=STEPS)))
    heard = 0.5 * (logits[0] - graph.log_priors)[range(STEPS), paths].sum(1)
    moves = graph.transitions[paths[:, :-1], paths[:, 1:]].log().sum(1)
    ways = torch.tensor([ways_to_be_right(path, labels[0].tolist(), 2) for path in paths.tolist()])
    ((heard + moves).logsumexp(0) - (heard + ways.log()).logsumexp(0)).backward()
    torch.testing.assert_close(graph.gradient(logits.detach(), batch_of(labels)), 2 * logits.grad)


def words_in(path):
    """How many words a path of units says, or None if it is no string of words and silence."""
    units, words = tuple(unit for unit, _ in groupby(path)), 0
    while units:
        if not (chain := next((x for x in CHAINS if units[: len(x)] == x), None)):
            return None
        units, words = units[len(chain) :], words + (chain != (0,))
    return words


def test_a_word_loops_gradient_is_that_over_every_string_of_words(monkeypatch):
    monkeypatch.setattr(sequences, "_WORD_COST", 1.5)  # so that every path counts
    priors = np.log(np.float32([0.4, 0.3, 0.2, 0.1]))
    graph = Denominator.word_loop(replace(blank_model(WORDS, 2), log_priors=priors))
    labels, word_of = torch.tensor([[0, 0, 1, 2, 2, 0, 0]]), torch.tensor([0, 1, 1, 2])
    logits = torch.randn(1, STEPS, 4, generator=torch.Generator().manual_seed(0)).requires_grad_()

    inner = ((0, *each, 0) for each in product(range(4), repeat=STEPS - 2))
    paths = [path for path in inner if words_in(path) is not None]
    costs = 1.5 * torch.tensor(list(map(words_in, paths)))
    ways = torch.tensor([ways_to_be_right(path, labels[0].tolist(), 3) for path in paths])
    paths = torch.tensor(paths)
    heard = 0.6 * (logits[0] - torch.tensor(priors))[range(STEPS), paths].sum(1)
    heard = heard + 2 * (word_of[paths] != word_of[labels]).sum(1)  # the boost
    ((heard - costs).logsumexp(0) - (heard + ways.log()).logsumexp(0)).backward()
    gradient = graph.gradient(logits.detach(), batch_of(labels))
    torch.testing.assert_close(gradient, logits.grad / 0.6, atol=1e-5, rtol=1e-4)


def test_a_network_that_is_sure_of_the_wrong_word_still_learns():
    graph, labels = Denominator.word_loop(blank_model(WORDS, 2)), torch.tensor([[1] * 4 + [2] * 3])
    gradient = graph.gradient(200 * torch.eye(4)[3].repeat(1, STEPS, 1), batch_of(labels))
    assert gradient[0, :, 3].tolist() == pytest.approx([1] * STEPS, abs=1e-3)
    assert gradient[0, :, 1:3].sum(1).tolist() == pytest.approx([-1] * STEPS, abs=1e-3)


def test_a_unit_that_comes_a_step_late_is_no_error_of_the_sequence():
    labels, late = torch.tensor([[0, 0, 1, 1, 2, 2, 2], [0, 0, 0, 1, 1, 2, 2]])[:, None]
    graph, logits = Denominator.bigram(labels[0].repeat(9), UNITS), 30 * torch.eye(UNITS)[late]
    assert graph.gradient(logits, batch_of(labels)).abs().max() < 0.01
    assert graph.gradient(logits, batch_of(labels.flip(1))).abs().max() > 0.9


def test_padding_teaches_nothing_and_the_value_is_a_cross_entropy():
    labels = torch.tensor([[0, 1, 1, 2, 2, 0, 0] * 2])
    logits = torch.randn(1, 2 * STEPS, UNITS, generator=torch.Generator().manual_seed(0))
    batch = Batch(None, labels, weights=(torch.arange(2 * STEPS) < 5).float()[None])
    loss = SequenceLoss(denominator=Denominator.bigram(labels[0], UNITS))
    (value := loss(logits.requires_grad_(), batch)).backward()
    assert (logits.grad[0].abs().sum(1) > 0).tolist() == (batch.weights[0] > 0).tolist()
    assert value.item() == pytest.approx(Loss()(logits, batch).item())

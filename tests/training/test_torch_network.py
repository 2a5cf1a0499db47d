from dataclasses import replace

import numpy as np
import pytest
import torch

from asr_oracle.training.fit.architectures import mlp, residual_blocks
from asr_oracle.training.fit.frames import Frames
from asr_oracle.training.fit.losses import Batch, Loss
from asr_oracle.training.fit.torch_network import LayerSpec, TorchNetwork
from asr_oracle.training.read.clips import Clip

DEEP = [
    LayerSpec(8, (-2, 0, 1)),
    LayerSpec(8, (-4, -2, 0), "linear", depthwise=True),
    LayerSpec(6, (-1, 0, 1), "sigmoid"),
    LayerSpec(6, (-1, 0), depthwise=True),
    LayerSpec(6, skip=2),
    LayerSpec(4, activation="linear"),
]


def build(specs, step=1):
    return TorchNetwork(specs, np.arange(3.0), np.array([1, 0.5, 2]), step=step)


@pytest.mark.parametrize("step", [1, 2, 3])
def test_numpy_gives_the_logits_of_torch(step):
    torch.manual_seed(0)
    module, features = build(DEEP, step), torch.randn(2, 41, 3)
    network = module.eval().to_network()
    expected = network.logits_within(features[1].numpy())
    np.testing.assert_allclose(module(features)[1].detach(), expected, atol=1e-5)
    copy = TorchNetwork.from_network(network)
    np.testing.assert_allclose(copy(features)[1].detach(), expected, atol=1e-5)


def test_an_mlp_takes_its_frames_already_stacked():
    module = build([LayerSpec(5, (-2, 0, 2)), LayerSpec(4, activation="linear")])
    features = torch.randn(7, 5, 3)
    torch.testing.assert_close(module(features[:, ::2].flatten(1)), module(features)[:, 0])


def test_depthwise_gradients_agree_with_finite_differences():
    module = build([LayerSpec(3, (-3, 0, 1), "linear", depthwise=True)], step=2).double()

    def logits(features, weights):
        return torch.func.functional_call(module, {"layers.0.weights": weights}, features)

    inputs = [torch.randn(size).double().requires_grad_() for size in [(2, 9, 3), (3, 3)]]
    assert torch.autograd.gradcheck(logits, inputs)


def error(loss, logits, targets=None, **more):
    logits = logits.clone().requires_grad_()
    loss(logits, Batch(logits, targets=targets, **more)).backward()
    return -logits.grad


def test_the_errors_are_those_of_the_papers_worked_example():
    logits = torch.tensor([[0.19, 0.43, 0.3, 0.77, 0.04]]).logit()
    oracle = torch.tensor([[0.27, 0.34, 0.45, 0.89, 0.29]])
    standard = torch.tensor([[-0.19, -0.43, -0.3, 0.23, -0.04]])
    taught = torch.tensor([[0.08, -0.09, 0.15, 0.12, 0.25]])
    torch.testing.assert_close(error(Loss("sigmoid"), logits, oracle), taught)
    torch.testing.assert_close(error(Loss("sigmoid"), logits, labels=torch.tensor([3])), standard)
    torch.testing.assert_close(
        error(Loss("sigmoid", top_class_only=True), logits, oracle), standard
    )
    mixed = error(Loss("sigmoid", true_label_weight=0.25), logits, oracle, labels=torch.tensor([3]))
    torch.testing.assert_close(mixed, 0.75 * taught + 0.25 * standard)


@pytest.mark.parametrize("output", ["softmax", "sigmoid"])
def test_a_temperature_softens_the_oracle_and_the_otn_alike(output):
    squash = torch.nn.Softmax(1) if output == "softmax" else torch.sigmoid
    own, oracle = torch.tensor([[1.0, -2, 0.5]]), torch.tensor([[3.0, 0, -1]])
    expected = 2 * (squash(oracle / 2) - squash(own / 2))
    torch.testing.assert_close(error(Loss(output, temperature=2), own, squash(oracle)), expected)


def test_frames_without_weight_are_left_alone():
    logits, targets = torch.zeros(2, 2), torch.tensor([[0.9, 0.1], [0.2, 0.8]])
    weights, labels = torch.tensor([1.0, 0]), torch.tensor([0, 0])
    found = error(Loss(true_label_weight=0.5), logits, targets, weights=weights, labels=labels)
    torch.testing.assert_close(found, torch.tensor([[0.45, -0.45], [0, 0]]))


def test_dropout_zeroes_its_share_keeps_the_mean_and_ends_with_training():
    torch.manual_seed(0)
    specs = [LayerSpec(7, activation="sigmoid", dropout=0.4), LayerSpec(2, activation="linear")]
    layer, frames = build(specs).layers[0], torch.randn(9999, 3)
    ratios = (layer.train()(frames) / layer.eval()(frames)).detach()
    np.testing.assert_allclose((ratios == 0).float().mean(0), 0.4, atol=0.02)
    np.testing.assert_allclose(ratios.mean(0), 1, atol=0.03)


@pytest.mark.parametrize("output", ["softmax", "sigmoid"])
def test_a_few_units_and_their_shares_are_learnt_as_the_whole_vector_is(output):
    logits, units = torch.tensor([[1.0, -2, 0.5, 0]]), torch.tensor([[2, 2, 0]], dtype=torch.int16)
    sparse = error(Loss(output), logits, torch.tensor([[0.5, 0.25, 0.25]]), units=units)
    torch.testing.assert_close(
        sparse, error(Loss(output), logits, torch.tensor([[0.25, 0, 0.75, 0]]))
    )


def test_a_cue_is_learnt_on_top_of_its_units_odds():
    loss = Loss(cue_odds=np.log([1 / 3, 3]))
    found = error(
        loss, torch.zeros(2, 3), labels=torch.tensor([0, 1]), cues=torch.tensor([0.25, 1])
    )
    assert found[0, 2] == pytest.approx(0, abs=1e-6) and found[1, 2] > 0


def test_a_false_cue_is_unlearnt_even_on_a_unit_that_is_never_cued():
    loss, logits = Loss(cue_odds=np.array([-30.0, 0])), torch.tensor([[0, 0, 5.0]])
    assert error(loss, logits, labels=torch.tensor([0]), cues=torch.tensor([0.0]))[0, 2] < -0.1


@pytest.mark.parametrize(
    ("hidden", "step"), [(mlp([7]), 1), (residual_blocks(5), 1), (residual_blocks(5, 3), 2)]
)
def test_batches_pair_each_frame_with_the_context_that_decoding_gives_it(hidden, step):
    rng = np.random.default_rng(0)
    clips = [Clip(stored=rng.normal(size=(frames, 26)).astype("f4")) for frames in (1, 33, 64, 201)]
    module = TorchNetwork(
        [*hidden, LayerSpec(4, activation="linear")], np.zeros(26), np.ones(26), step=step
    )
    network, seen = module.to_network(), set()
    clips = [replace(c, targets=network.logits(c.features), step=step) for c in clips]
    for batch in Frames(clips).batches(network, 50, rng):
        real = ... if batch.weights is None else batch.weights > 0
        np.testing.assert_allclose(
            module(batch.inputs).detach()[real], batch.targets[real], atol=1e-4
        )
        seen |= {row.numpy().tobytes() for row in batch.targets[real]}
    assert seen == {row.tobytes() for clip in clips for row in clip.targets}

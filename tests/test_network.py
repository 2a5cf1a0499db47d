import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special

from asr_oracle.model.lexicon import Lexicon
from asr_oracle.model.network import Layer, Network
from asr_oracle.model.tying import LEAF, LEFT, RIGHT, Tying

ACTIVATIONS = {"linear": lambda x: x, "relu": lambda x: np.maximum(x, 0), "sigmoid": special.expit}
INPUTS = 3


@st.composite
def networks(draw):
    generator, layers, inputs = np.random.default_rng(draw(st.integers(0, 9))), [], INPUTS
    for _ in range(draw(st.integers(1, 3))):
        offsets = tuple(sorted(draw(st.sets(st.integers(-4, 3), max_size=2)) | {0}))
        dense = (draw(st.integers(1, 4)), len(offsets), inputs)
        weights = generator.normal(size=draw(st.sampled_from([dense, (inputs, len(offsets))])))
        inputs, activation = len(weights), draw(st.sampled_from(list(ACTIVATIONS)))
        layers.append(Layer(weights, generator.normal(size=inputs), offsets, activation))
    mean, scale = generator.normal(size=(2, INPUTS))
    return Network(tuple(layers), mean, scale, step=draw(st.integers(1, 3)))


def output_at(network, features, depth, frame, frames_read):
    """The definition, followed down from one output to the features that it reads."""
    if depth < 0:
        frames_read.add(frame)
        nearest = features[np.clip(frame, 0, len(features) - 1)]
        return (nearest - network.input_mean) * network.input_scale
    layer, stride = network.layers[depth], network.step if depth else 1
    total = layer.biases
    for tap, offset in enumerate(layer.offsets):
        below = output_at(network, features, depth - 1, frame + stride * offset, frames_read)
        weights = layer.weights[:, tap]
        total = total + (weights * below if layer.depthwise else weights @ below)
    return ACTIVATIONS[layer.activation](total)


@given(networks(), st.integers(0, 8))
def test_logits_follow_the_definition_at_every_step(network, frames):
    features, top = np.random.default_rng(frames).normal(size=(frames, INPUTS)), network.layers[-1]
    expected = [
        output_at(network, features, len(network.layers) - 1, frame, set())
        for frame in range(0, frames, network.step)
    ]
    expected = np.reshape(expected, (len(expected), top.outputs))
    np.testing.assert_allclose(network.logits(features), expected, atol=1e-9)


@given(networks())
def test_the_context_is_the_span_of_frames_that_an_output_reads(network):
    frames_read = set()
    output_at(network, np.zeros((1, INPUTS)), len(network.layers) - 1, 0, frames_read)
    assert network.context == (-min(frames_read), max(frames_read))


def test_sizes_are_counted_as_the_paper_counts_them():
    hidden = Layer(np.zeros((100, 5, 26)), np.zeros(100), (-6, -3, 0, 3, 6), "sigmoid")
    top = Layer(np.zeros((20, 1, 100)), np.zeros(20), (0,), "linear")
    network = Network((hidden, top), np.zeros(26), np.ones(26))
    assert (network.hidden, network.macs_per_step, network.parameters) == ([100], 15_000, 15_120)


def test_int8_weights_are_scaled_row_by_row():
    weights = np.array([[[127, -127]], [[1, 2]]], np.int8)
    layer = Layer(weights, np.zeros(2), (0,), "linear", scales=np.array([0.5, 10]))
    assert layer.apply(np.array([[3.0, 1.0]])).tolist() == [[127, 50]]


@pytest.mark.parametrize(
    ("output", "expected"),
    [("softmax", lambda x: special.log_softmax(x, axis=1)), ("sigmoid", special.log_expit)],
)
def test_log_outputs_stay_exact_for_huge_logits(output, expected):
    logits = np.array([[0.0, 1.0, -2.0], [900.0, -900.0, 0.0]])
    network = Network((), np.zeros(0), np.zeros(0), output)
    np.testing.assert_allclose(network.log_outputs(logits), expected(logits), atol=1e-12)


def test_each_state_of_each_phone_is_one_output():
    lexicon = Lexicon({"sil": 1, "n": 2, "ay": 3}, {"nine": (("n", "ay", "n"),)})
    assert lexicon.units == ("sil.0", "n.0", "n.1", "ay.0", "ay.1", "ay.2")
    assert lexicon.units_of(("n", "ay", "n")) == [1, 2, 3, 4, 5, 1, 2]


def test_a_residual_connection_adds_the_input_of_its_own_step():
    copy = Layer(np.ones((1, 1, 1)), np.zeros(1), (0,), "linear")
    neighbours = Layer(np.array([[10.0, 0, 100]]), np.zeros(1), (-1, 0, 1), "linear")
    double = Layer(np.full((1, 1, 1), 2.0), np.zeros(1), (0,), "linear", skip=2)
    network = Network((copy, neighbours, double, copy), np.zeros(1), np.ones(1))
    assert network.logits(np.array([[1.0], [2], [3]])).ravel().tolist() == [421, 622, 643]


def test_a_tied_state_has_a_unit_for_each_kind_of_neighbour():
    at_the_end = (RIGHT, frozenset({"sil"}), LEAF, LEAF)
    tying = Tying((LEAF, (LEFT, frozenset({"ay"}), at_the_end, LEAF), LEAF))
    lexicon = Lexicon({"sil": 1, "n": 1, "ay": 1}, {}, tying=tying)
    assert lexicon.units == ("sil.0", "n.0.0", "n.0.1", "n.0.2", "ay.0")
    assert lexicon.units_of(("n", "ay", "n", "ay", "n")) == [3, 4, 2, 4, 1]
    assert Tying.from_json(tying.as_json()) == tying

import threading
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from asr_oracle._native import lib
from asr_oracle.acoustic.quantization import quantize
from asr_oracle.acoustic.scores import Acoustics
from asr_oracle.errors import AsrOracleError
from asr_oracle.features import PROCESSOR, compute_features
from asr_oracle.model.file import read_model, write_model

TUNED = {PROCESSOR, *range(lib.ASR_AVX2, PROCESSOR)}
OFFSETS = st.sets(st.integers(-40, 7), max_size=3).map(lambda some: tuple(sorted({0, *some})))
LAYER = st.tuples(
    st.none() | st.integers(1, 140), OFFSETS, st.sampled_from(["linear", "relu", "sigmoid"])
)


@st.composite
def residual_blocks(draw):
    """A layer that sets the width, and then up to three with a connection around them."""
    width, inside = draw(st.integers(1, 70)), draw(st.lists(LAYER, max_size=2))
    spanned = [*inside, (width, draw(OFFSETS), draw(st.sampled_from(["linear", "relu"])))]
    first, *rest = spanned
    *before, last = first, *((outputs, (0,), activation) for outputs, _, activation in rest)
    return [(width, draw(OFFSETS), "relu"), *before, (*last, len(spanned))]


SHAPES = st.fixed_dictionaries(
    {
        "layers": st.lists(LAYER, max_size=3) | residual_blocks(),
        "cues": st.integers(0, 1),
        "step": st.integers(1, 4),
        "output": st.sampled_from(["softmax", "sigmoid"]),
    }
)


def plain_scores(model, features):
    return model.frame_scores(model.network.logits(features))


def with_layers(model, change):
    layers = tuple(map(change, model.network.layers))
    return replace(model, network=replace(model.network, layers=layers))


def scores_with_rounded_activations(model, features):
    """The int8 runtime in NumPy: each layer's input is rounded to 127ths of its frame's peak."""
    network = model.network
    frames = np.pad(features, (network.context, (0, 0)), mode="edge")
    frames = (frames - network.input_mean) * network.input_scale
    centres = []
    for index, layer in enumerate(network.layers):
        unit = np.abs(frames).max(axis=1, keepdims=True) / 127 + 1e-30
        frames = np.rint(frames / unit) * unit
        centres.append(frames[-layer.offsets[0] : len(frames) - layer.offsets[-1]])
        frames = layer.apply(frames, 1 if index else network.step)
        frames += centres[-layer.skip] if layer.skip else 0
    return model.frame_scores(frames)


@given(SHAPES, st.integers(0, 70))
def test_a_float_stream_gives_the_plain_networks_scores(random_model, samples, shape, frames):
    model, features = random_model(**shape), compute_features(samples)[:frames]
    scores = Acoustics(model).scores_of_features(features)
    np.testing.assert_allclose(scores, plain_scores(model, features), atol=2e-4)


@given(SHAPES, st.integers(1, 120))
def test_the_c_network_matches_its_numpy_twin(random_model, samples, shape, frames):
    model, features = quantize(random_model(**shape)), compute_features(samples)[:frames]
    scores = Acoustics(model).scores_of_features(features)
    expected = scores_with_rounded_activations(model, features)
    assert scores.shape == expected.shape
    # A value that lies between two whole numbers may be rounded the other way.
    errors = np.abs(scores - expected).max(axis=1)
    assert np.mean(errors < 1e-4) >= 0.8
    assert errors.max() < 0.3


def test_int8_scores_stay_close_to_the_float_ones(random_model, samples):
    model = random_model()
    exact = plain_scores(model, compute_features(samples))
    assert np.std(Acoustics(quantize(model)).scores(samples) - exact) < 0.05 * exact.std()


@pytest.mark.parametrize("prepare", [quantize, lambda model: model], ids=["int8", "float"])
@given(shape=SHAPES, cuts=st.lists(st.integers(0, 7000), max_size=12), length=st.integers(0, 7000))
def test_cutting_the_audio_changes_no_bit(random_model, samples, prepare, shape, cuts, length):
    acoustics = Acoustics(prepare(random_model(**shape)))
    stream = acoustics.stream()
    parts = [stream.feed(chunk) for chunk in np.split(samples[:length], sorted(cuts))]
    whole = acoustics.scores(samples[:length])
    np.testing.assert_array_equal(np.concatenate([*parts, stream.finish()]), whole)


@pytest.mark.parametrize("prepare", [quantize, lambda model: model], ids=["int8", "float"])
def test_a_step_comes_out_as_soon_as_its_look_ahead_is_in(random_model, samples, prepare):
    model = prepare(random_model())
    needed = 128 + 80 * (2 + model.network.context[1])
    stream = Acoustics(model).stream()
    assert len(stream.feed(samples[: needed - 1])) == 0
    assert len(stream.feed(samples[needed - 1 : needed])) == 1


@given(SHAPES)
@example(shape={"layers": [(530, (0,), "linear"), (277, (0,), "relu")], "step": 1})
@example(shape={"layers": [(100, (0,), "relu"), (None, (*range(-9, 7),), "relu")], "step": 1})
@example(shape={"layers": [(48, (0,), "linear"), (None, (*range(-60, 5, 4),), "relu")], "step": 1})
@example(shape={"layers": [(16, (0,), "relu"), (None, (*range(-48, 5, 4),), "linear")], "step": 1})
def test_the_tuned_kernels_give_the_portable_ones_bits(random_model, samples, shape):
    model = quantize(random_model(**shape))
    portable = Acoustics(model, lib.ASR_PORTABLE).scores(samples[:4000])
    for processor in TUNED:
        np.testing.assert_array_equal(Acoustics(model, processor).scores(samples[:4000]), portable)


@pytest.mark.parametrize("weight", [127, -127])
@pytest.mark.parametrize(("activation", "value"), [("relu", 1), ("linear", 1), ("linear", -1)])
def test_full_scale_products_do_not_saturate(random_model, activation, value, weight):
    model = quantize(random_model([(64, (0,), activation)], output="sigmoid"))
    hidden, last = model.network.layers
    hidden = replace(hidden, weights=0 * hidden.weights, biases=np.full(64, value, np.float32))
    last = replace(last, weights=np.full_like(last.weights, weight), scales=last.scales / 32)
    model = replace(model, network=replace(model.network, layers=(hidden, last)))
    features = np.ones((3, 26), np.float32)
    for processor in TUNED:
        scores = Acoustics(model, processor).scores_of_features(features)
        np.testing.assert_allclose(scores, plain_scores(model, features), atol=2e-3)


@pytest.mark.parametrize(("activation", "sign"), [("relu", 1), ("linear", 1), ("linear", -1)])
def test_runs_of_products_do_not_overflow_16_bits(random_model, activation, sign):
    """Each size of input is tried, on both sides of the limit, in a layer wider than one span."""
    model = quantize(random_model([(300, (0,), activation)], output="sigmoid"))
    hidden, last = model.network.layers
    weights = np.full_like(last.weights, 127)
    weights[::2] = -127
    last = replace(last, weights=weights, scales=last.scales / 256)
    features = np.ones((3, 26), np.float32)
    for size in range(127):
        biases = sign * np.float32([*[size] * 299, 127]) / 128
        layers = (replace(hidden, weights=0 * hidden.weights, biases=biases), last)
        model = replace(model, network=replace(model.network, layers=layers))
        portable = Acoustics(model, lib.ASR_PORTABLE).scores_of_features(features)
        for processor in TUNED:
            scores = Acoustics(model, processor).scores_of_features(features)
            np.testing.assert_array_equal(scores, portable)


def test_scores_are_finite_with_the_largest_weights(random_model, samples):
    model = quantize(random_model([(40, (0,), "linear")] * 12))
    model = with_layers(model, lambda layer: replace(layer, scales=0 * layer.scales + 60000))
    assert np.isfinite(Acoustics(model).scores(samples)).all()


def test_a_model_too_deep_for_the_c_still_runs(random_model, samples):
    model = quantize(random_model([(8, (0,), "sigmoid")] * 70))
    expected = plain_scores(model, compute_features(samples))
    np.testing.assert_allclose(Acoustics(model).scores(samples), expected, atol=1e-4)


def test_threads_may_share_a_model(random_model, samples):
    acoustics = Acoustics(quantize(random_model()))
    clips, results = [np.tile(samples[100 * n :], 20) for n in range(4)], {}
    threads = [
        threading.Thread(target=lambda n=n: results.update({n: acoustics.scores(clips[n])}))
        for n in range(4)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    for n, clip in enumerate(clips):
        np.testing.assert_array_equal(results[n], acoustics.scores(clip))


@pytest.mark.parametrize("gain", [0, 1e-7, 1e-3, 1, 1e3])
def test_a_quantized_weight_is_within_half_a_step(random_model, gain):
    model = with_layers(random_model(), lambda each: replace(each, weights=gain * each.weights))
    for before, after in zip(model.network.layers, quantize(model).network.layers, strict=True):
        errors = np.abs(after.float_weights - before.weights).reshape(after.outputs, -1)
        peaks = np.abs(before.weights).reshape(after.outputs, -1).max(axis=1)
        assert np.all(errors.max(axis=1) <= peaks / 253 + 1e-7)


def test_a_quantized_model_scores_the_same_after_saving(random_model, samples, tmp_path):
    model = quantize(random_model())
    write_model(model, tmp_path / "int8")
    saved = Acoustics(read_model(tmp_path / "int8")).scores(samples)
    np.testing.assert_array_equal(saved, Acoustics(model).scores(samples))


def test_a_diverged_model_is_not_quantized(random_model):
    model = with_layers(random_model(), lambda layer: replace(layer, biases=layer.biases + 1e6))
    with pytest.raises(AsrOracleError, match="diverged"):
        quantize(model)

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from asr_oracle.errors import AsrOracleError
from asr_oracle.features import FEATURES, compute_features
from asr_oracle.model.file import write_model
from asr_oracle.model.lexicon import Lexicon
from asr_oracle.model.model import Model
from asr_oracle.model.network import Layer, Network
from asr_oracle.model.tying import LEAF, LEFT, Tying
from asr_oracle.training.oracles import targets as fitting
from asr_oracle.training.oracles.classifiers import ClassifierOracle
from asr_oracle.training.oracles.models import Ensemble, ModelOracle, as_oracle
from asr_oracle.training.oracles.protocol import Oracle
from asr_oracle.training.oracles.targets import lexicon_of
from asr_oracle.training.read.clips import Clip

LEXICON = Lexicon({"sil": 1, "low": 1, "high": 1}, {"low": (("low",),), "high": (("high",),)})
UNITS = LEXICON.units
SECOND = np.random.default_rng(0).normal(0, 0.1, 8000).astype(np.float32)


def targets_for(oracle, samples, rate, units, step=1):
    return next(fitting.targets_for(oracle, [Clip.of(samples, rate, step=step)], units))


class Clock:
    """Its first column is the frame's time in tens of seconds, whatever it hears."""

    units = UNITS

    def __init__(self, sample_rate=16000, hop_ms=20):
        self.sample_rate, self.hop_ms = sample_rate, hop_ms

    def targets(self, samples):
        self.heard = len(samples)
        times = np.arange(0, len(samples) / self.sample_rate, self.hop_ms / 1000) / 10
        return np.stack([times, 1 - times, 0 * times], axis=1)


def model(seed=0, step=1, output="softmax", lexicon=LEXICON):
    random = np.random.default_rng(seed)
    units = len(lexicon.units)
    weights = random.normal(0, 0.05, (units, 1, FEATURES)).astype(np.float32)
    layer = Layer(weights, np.zeros(units, np.float32), (0,), "linear")
    mean, scale = np.zeros(FEATURES, np.float32), np.ones(FEATURES, np.float32)
    priors = np.log(random.dirichlet([5] * units)).astype(np.float32)
    return Model(Network((layer,), mean, scale, output, step), priors, lexicon)


def test_an_object_is_an_oracle_without_inheriting_anything():
    assert isinstance(Clock(), Oracle)
    assert not isinstance(object(), Oracle)


@given(
    rate=st.sampled_from([8000, 11025, 16000, 44100]),
    hop_ms=st.sampled_from([5, 10, 12.5, 20, 40]),
    step=st.integers(1, 4),
    samples=st.integers(0, 8000),
)
def test_targets_come_at_the_students_own_times(rate, hop_ms, step, samples):
    oracle, clip = Clock(rate, hop_ms), SECOND[:samples]
    targets = targets_for(oracle, clip, 8000, UNITS, step)
    assert len(targets) == len(model(step=step).network.logits(compute_features(clip)))
    times = np.arange(len(targets)) * step / 100
    covered = times <= samples / 8000 - hop_ms / 1000
    np.testing.assert_allclose(10 * targets[covered, 0], times[covered], atol=1e-5)
    if len(targets):
        assert oracle.heard == pytest.approx(samples * rate / 8000, abs=1)


def test_units_in_another_order_are_put_in_the_students():
    straight = targets_for(Clock(), SECOND, 8000, UNITS)
    np.testing.assert_array_equal(
        targets_for(Clock(), SECOND, 8000, UNITS[::-1]), straight[:, ::-1]
    )


def test_units_that_do_not_fit_are_refused_by_name():
    with pytest.raises(AsrOracleError, match=r'Clock: .* lacks "mid\.0" and has "high\.0"'):
        targets_for(Clock(), SECOND, 8000, ["sil.0", "low.0", "mid.0"])


@pytest.mark.parametrize(
    ("name", "value", "reason"),
    [
        ("sample_rate", 16, "in Hz"),
        ("hop_ms", 0.02, "in milliseconds"),
        ("hop_ms", float("nan"), "in milliseconds"),
        ("units", 3, "list of names"),
        ("units", set(UNITS), "list of names"),
        ("units", ["sil.0", "low.0", "low.0"], "names must differ"),
        ("targets", lambda _: np.zeros((3, 50)), r"must be \(frames, 3\)"),
        ("targets", lambda _: np.zeros((1, 50, 3)), r"must be \(frames, 3\)"),
        ("targets", lambda _: None, r"must be \(frames, 3\)"),
        ("targets", lambda _: np.zeros((100, 3)), "check hop_ms"),
        ("targets", lambda _: np.full((50, 3), -2.0), "not logits"),
        ("targets", lambda _: np.full((50, 3), np.nan), "NaN"),
    ],
)
def test_an_oracle_that_breaks_the_protocol_is_told_how(name, value, reason):
    oracle = Clock()
    setattr(oracle, name, value)
    with pytest.raises(AsrOracleError, match=reason):
        targets_for(oracle, SECOND, 8000, UNITS)


def test_something_that_is_no_oracle_is_told_what_it_lacks():
    with pytest.raises(AsrOracleError, match="lacks units, sample_rate, hop_ms, targets"):
        as_oracle(42)


def test_an_oracle_that_scales_its_samples_in_place_does_not_change_the_students():
    class Scaling(Clock):
        def targets(self, samples):
            samples *= 32768
            return super().targets(samples)

    clip = SECOND.copy()
    targets_for(Scaling(8000), clip, 8000, UNITS)
    np.testing.assert_array_equal(clip, SECOND)


@pytest.mark.parametrize("output", ["softmax", "sigmoid"])
def test_a_networks_targets_are_its_output_activations(output):
    network = model(output=output)
    powers = np.exp(compute_features(SECOND) @ network.network.layers[0].weights[:, 0].T)
    expected = powers / (1 + powers if output == "sigmoid" else powers.sum(1, keepdims=True))
    targets = targets_for(ModelOracle(network), SECOND, 8000, UNITS)
    np.testing.assert_allclose(targets, expected, atol=1e-5)


def test_an_ensemble_is_the_mean_of_members_with_their_own_rates_hops_and_orders():
    backwards = Clock(16000, 20)
    backwards.units = UNITS[::-1]
    members = [ModelOracle(model(1)), ModelOracle(model(2, step=2)), backwards]
    each = [targets_for(member, SECOND, 8000, UNITS) for member in members]
    together = targets_for(Ensemble(members), SECOND, 8000, UNITS)
    np.testing.assert_allclose(together, np.mean(each, axis=0), atol=1e-6)


def test_model_files_make_an_ensemble_with_their_mean_priors(tmp_path):
    models, paths = [model(1), model(2)], [tmp_path / "a.safetensors", tmp_path / "b.safetensors"]
    for each, path in zip(models, paths, strict=True):
        write_model(each, path)
    ensemble = as_oracle([paths[0], str(paths[1])])
    expected = sum(ModelOracle(each).targets(SECOND) for each in models) / 2
    np.testing.assert_allclose(ensemble.targets(SECOND), expected, atol=1e-6)
    priors = sum(np.exp(each.log_priors) for each in models) / 2
    np.testing.assert_allclose(np.exp(ensemble.log_priors), priors, rtol=1e-5)
    assert lexicon_of(ensemble) == LEXICON


def test_an_ensemble_of_models_with_different_units_names_both():
    other = Lexicon({"sil": 1, "low": 2}, {"low": (("low",),)})
    members = [ModelOracle(model(), "first"), ModelOracle(model(lexicon=other), "second")]
    with pytest.raises(AsrOracleError, match=r'second: .* of first: it lacks "high\.0"'):
        Ensemble(members)


def test_models_whose_states_are_tied_in_different_ways_are_averaged_untied():
    tied = replace(LEXICON, tying=Tying((LEAF, (LEFT, frozenset({"high"}), LEAF, LEAF), LEAF)))
    fine, plain = model(1, lexicon=tied), model(2)
    own = ModelOracle(fine).targets(SECOND)
    summed = np.c_[own[:, 0], own[:, 1] + own[:, 2], own[:, 3]]
    expected = (summed + ModelOracle(plain).targets(SECOND)) / 2
    np.testing.assert_allclose(as_oracle([fine, plain]).targets(SECOND), expected, atol=1e-6)


def with_units(*units):
    oracle = Clock()
    oracle.units = units
    return oracle


def test_unit_names_give_the_student_whole_words():
    lexicon = lexicon_of(with_units("no.1", "no.0", "sil.0", "yes.0"))
    assert lexicon.units == ("sil.0", "no.0", "no.1", "yes.0")
    assert lexicon.words == {"no": (("no",),), "yes": (("yes",),)}


def test_pronunciations_spell_words_with_the_oracles_phones():
    oracle = with_units("sil.0", "n.0", "ow.0")
    assert lexicon_of(oracle, {"no": (("n", "ow"),)}).words == {"no": (("n", "ow"),)}
    with pytest.raises(AsrOracleError, match='no unit for the phone "g" of "go"'):
        lexicon_of(oracle, {"go": (("g", "ow"),)})


@pytest.mark.parametrize(
    ("units", "reason"),
    [
        (("sil.0", "yes"), 'as in "seven.0"'),
        (("sil.0", "thank you.0"), 'as in "seven.0"'),
        (("no.0", "yes.0"), "unit for silence"),
        (("sil.0", "yes.1", "yes.2"), "count from 0"),
        (("sil.0", "sil.1"), "no unit but silence"),
    ],
)
def test_unit_names_that_make_no_lexicon_are_refused(units, reason):
    with pytest.raises(AsrOracleError, match=reason):
        lexicon_of(with_units(*units))


def tones(seed):
    """Silence, a low tone and a high one, and the unit of each frame."""
    time = np.arange(4000) / 8000
    parts = [0 * time, 0.3 * np.sin(2 * np.pi * 400 * time), 0.3 * np.sin(2 * np.pi * 2000 * time)]
    samples = np.concatenate(parts) + np.random.default_rng(seed).normal(0, 0.01, 12000)
    return samples.astype(np.float32), np.arange(149) // 50


@pytest.mark.parametrize("kind", ["mixture", "forest"])
def test_an_oracle_that_is_not_a_network_labels_new_audio(kind):
    clips = [Clip(samples, labels=labels) for samples, labels in map(tones, range(3))]
    oracle = ClassifierOracle(kind, clips, LEXICON)
    samples, truth = tones(9)
    targets = targets_for(oracle, samples, 8000, UNITS)
    assert (targets.argmax(1) == truth).mean() > 0.95
    np.testing.assert_allclose(targets.sum(1), 1, atol=1e-5)
    assert oracle.targets(samples[:10]).shape == (0, 3)


@pytest.mark.parametrize("kind", ["mixture", "forest"])
def test_a_unit_without_labelled_frames_keeps_its_column(kind):
    samples, truth = tones(0)
    clip = Clip(stored=compute_features(samples)[truth != 1], labels=truth[truth != 1])
    oracle = ClassifierOracle(kind, [clip], LEXICON)
    targets = oracle.targets(samples)
    assert targets[:, 1].any()
    assert (targets[110:140].argmax(1) == 2).all()


def test_mixture_targets_follow_bayes_rule(monkeypatch):
    monkeypatch.setattr("asr_oracle.training.oracles.classifiers._GAUSSIANS", 1)
    random = np.random.default_rng(0)
    labels = np.repeat([0, 1, 2], [100, 200, 300])
    features = random.normal(0.2 * labels[:, None], 1 + 0.1 * labels[:, None], (600, FEATURES))
    oracle = ClassifierOracle("mixture", [Clip(stored=features, labels=labels)], LEXICON)
    joint = np.empty((600, 3))
    for unit in range(3):
        own = features[labels == unit]
        spread = np.sqrt(own.var(0) + 0.05 * features.var(0))
        joint[:, unit] = norm.pdf(features, own.mean(0), spread).prod(1) * (len(own) + 1)
    expected = joint / joint.sum(1, keepdims=True)
    np.testing.assert_allclose(oracle.outputs([Clip(stored=features)])[0], expected, atol=1e-4)

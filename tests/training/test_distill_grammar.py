"""`distill --grammar`: a model that carries its grammar within 64 KB."""

from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch

import asr_oracle
from asr_oracle.acoustic.quantization import quantize
from asr_oracle.decoding.decoder import PHRASE, decode
from asr_oracle.decoding.request import Request
from asr_oracle.grammar import GrammarSource, compile_grammar
from asr_oracle.grammar.pronunciations import PHONES, dictionary
from asr_oracle.model.file import model_bytes, read_model, write_model
from asr_oracle.model.lexicon import Lexicon
from asr_oracle.model.tying import LEAF, LEFT, Tying
from asr_oracle.training.augment.live import labelled_live
from asr_oracle.training.blank import blank_model
from asr_oracle.training.fit.architectures import residual_blocks
from asr_oracle.training.fit.frames import TrainingSet
from asr_oracle.training.fit.losses import Batch
from asr_oracle.training.fit.torch_network import LayerSpec, TorchNetwork
from asr_oracle.training.oracles.models import ModelOracle, scores_of
from asr_oracle.training.read.clips import Clip
from asr_oracle.training.specializing import specialized, with_sensitivity

PHRASES = ["да قف 开", "开 开 да"]
ENGLISH = Lexicon({"sil": 1} | dict.fromkeys(PHONES, 2), {"one": (("W", "AH", "N"),)})


def untrained(lexicon, width, **more):
    specs = [
        *residual_blocks(width, width, **more),
        LayerSpec(len(lexicon.units) + 1, activation="linear"),
    ]
    network = TorchNetwork(specs, np.zeros(26), np.ones(26), step=2, cues=1).to_network()
    return quantize(replace(blank_model(lexicon, 2, 1), network=network))


def test_without_a_pool_it_packs_the_grammar_with_the_weights_of_default(command, tmp_path):
    status, said = command("distill", "--grammar", "timer", "--out", out := tmp_path / "timer")
    packed, default = read_model(out), read_model("default")
    assert status == 0 and list(tmp_path.iterdir()) == [out], said
    assert out.stat().st_size <= 65_536
    first = [model.network.layers[0].float_weights for model in (packed, default)]
    np.testing.assert_array_equal(*first)
    example = Path(asr_oracle.__file__).parent / "grammar/examples/timer.flac"
    expected = asr_oracle.load_model("default").transcribe(example, grammar="timer")
    assert expected.slots and asr_oracle.load_model(out).transcribe(example).slots == expected.slots


def test_with_a_pool_it_learns_from_the_oracle_first(toy, toy_oracle, tmp_path, monkeypatch):
    monkeypatch.setattr("asr_oracle.training.specializing.MOST_BYTES", 140_000)  # the toy is large
    models = {"oracle": toy_oracle, "init": toy_oracle, "pool": toy.folder}
    made = asr_oracle.distill(phrases=PHRASES, out=tmp_path / "m", epochs=1, copies=2, **models)
    before = quantize(read_model(toy_oracle)).network.layers[0].weights
    assert (made.model.network.layers[0].weights != before).any()
    for text in [*PHRASES, "قف قف قف قف"]:
        audio = toy.say(text.split(), np.random.default_rng(5), 0.04, pitch=135)
        assert made.transcribe(audio, 8000).intent == (text if text in PHRASES else None)


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        (["--hidden", "50"], "--hidden"),
        (["--labels", "store"], "--labels"),
        (["--pool", "missing"], "missing"),
        (["--oracle", "english"], "--pool"),
        (["--pool", ".", "--oracle", "paper-otn"], "lexicon"),
    ],
)
def test_a_wrong_call_is_refused(command, tmp_path, more, cause):
    status, said = command("distill", "--phrase", "lights on", "--out", tmp_path / "m", *more)
    assert status and cause in said and not list(tmp_path.iterdir())


def test_tied_units_are_summed_for_a_student_with_fewer():
    trees = [LEAF, (LEFT, frozenset({"B"}), LEAF, LEAF), *[LEAF] * 77]
    oracle = ModelOracle(untrained(replace(ENGLISH, tying=Tying(tuple(trees))), 16))
    clip = Clip(np.random.default_rng(0).normal(0, 0.1, 4000).astype("f4"))
    [fine], [coarse] = (
        oracle.outputs([clip]),
        ModelOracle(oracle.model, tied_as=ENGLISH).outputs([clip]),
    )
    np.testing.assert_allclose(coarse, np.c_[fine[:, 0], fine[:, 1:3].sum(1), fine[:, 3:]], 1e-5)


def test_live_targets_are_about_the_frames_that_the_student_hears():
    oracle, student = untrained(ENGLISH, 16), untrained(ENGLISH, 16, reaches=[(-2, 1, 1)]).network
    (before, after), (own_before, own_after) = oracle.network.context, student.context
    features = np.random.default_rng(0).normal(0, 1, (before + 41 + after, 26)).astype("f4")
    part = SimpleNamespace(batches=lambda *_: [Batch(torch.tensor(features[None]))])
    scenes = TrainingSet(lambda _: [part], 21, "")
    [live] = labelled_live(scenes, ModelOracle(oracle)).parts(0)
    [batch] = live.batches(student, 21, None)
    assert own_before < before
    np.testing.assert_array_equal(
        batch.inputs[0], features[before - own_before :][: own_before + 41 + own_after]
    )
    wanted = np.exp(oracle.network.log_outputs(oracle.network.logits_within(features)))
    np.testing.assert_allclose(batch.targets[0], wanted, atol=0.02)


def test_hidden_nodes_make_room_for_a_long_grammar_up_to_a_limit(tmp_path, monkeypatch):
    def listing(count):
        words = [
            line.split()[0] for line in dictionary.entries()[::23] if line.split()[0].isalpha()
        ]
        return compile_grammar(GrammarSource(phrases=tuple(words[:count])), ENGLISH)

    model = untrained(ENGLISH, 48)
    most = len(model_bytes(model)) + 200
    monkeypatch.setattr("asr_oracle.training.specializing.MOST_BYTES", most)
    with pytest.warns(asr_oracle.AsrOracleWarning, match="takes the room"):
        write_model(specialized(model, listing(150)), path := tmp_path / "a.safetensors")
    assert most - 200 < path.stat().st_size <= most
    assert len(read_model(path).grammar.phrases) == 150
    with pytest.raises(asr_oracle.UsageError, match="shorten the grammar"):
        specialized(model, listing(4000))


@pytest.mark.parametrize("sensitivity", [0.0, 0.25, 1.0])
def test_a_stored_sensitivity_finds_what_the_flag_does(toy, toy_oracle, sensitivity):
    model, rng = read_model(toy_oracle), np.random.default_rng(0)
    grammar = compile_grammar(GrammarSource(phrases=("да", "قف 开")), model.lexicon)
    clean = toy.say(["да", "قف", "开", "开"] * 8, rng)
    [scores] = scores_of(model, [Clip(clean + rng.normal(0, np.linspace(0, 0.2, len(clean))))])

    def found(model, level):
        events = decode(Request(model, grammar, find=True).task, scores, level)
        return [(each.start, each.end) for each in events if each.kind == PHRASE]

    assert found(with_sensitivity(model, sensitivity), 0.5) == found(model, sensitivity)
    assert found(model, 0.0) != found(model, 1.0)

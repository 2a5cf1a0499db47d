"""`distill --grammar`, with the toy oracle and a toy voice for the bundled and real ones."""

import sys
from dataclasses import replace
from itertools import islice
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
from asr_oracle.training.augment import synthesis
from asr_oracle.training.augment.prompts import near_miss, sentences_of
from asr_oracle.training.blank import blank_model
from asr_oracle.training.fit.architectures import residual_blocks
from asr_oracle.training.fit.frames import TrainingSet
from asr_oracle.training.fit.losses import Batch
from asr_oracle.training.fit.torch_network import LayerSpec, TorchNetwork
from asr_oracle.training.label.live import labelled_live
from asr_oracle.training.oracles.models import Coarsened, ModelOracle, scores_of
from asr_oracle.training.pipeline import grammar as pipeline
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


@pytest.fixture
def voice(toy, monkeypatch):
    """Says the toy's words, and a hiss for any other. It keeps what it was asked to say."""
    asked = []

    def say(text, random):
        asked.append(text)
        rng, words = np.random.default_rng(random.getrandbits(32)), text.split()
        parts = [
            toy.say([word], rng, 0.04) if word in toy.words else rng.normal(0, 0.02, 2400)
            for word in (each.strip(",.?!") for each in words)
        ]
        return "toy", np.concatenate(parts), 8000

    monkeypatch.setitem(synthesis.ENGINES, "flite", say)
    monkeypatch.setattr(synthesis, "usable_engines", lambda: ["flite"])
    monkeypatch.setattr(pipeline, "_LOTS", 3)
    monkeypatch.setattr(pipeline, "_LOT_WORDS", 50)
    monkeypatch.setattr(pipeline, "_EPOCH_FRAMES", 8000)
    monkeypatch.setattr("asr_oracle.training.specializing.MOST_BYTES", 140_000)  # the toy is large
    return asked


@pytest.fixture
def call(toy_oracle, tmp_path):
    models = ["--oracle", toy_oracle, "--init", toy_oracle, "--epochs", 2]
    return ["distill", *models, "--out", tmp_path / "out.safetensors"]


def test_the_model_hears_its_own_phrases_and_nothing_else(toy, voice, call, command):
    status, said = command(*call, "--phrase", PHRASES[0], "--phrase", PHRASES[1])
    assert status == 0, said
    assert "commands right in held-out synthetic speech" in said
    recognizer, rng = asr_oracle.load_model(call[-1]), np.random.default_rng(5)
    for text in [*PHRASES, "قف قف قف قف"]:
        heard = recognizer.transcribe(toy.say(text.split(), rng, 0.04, pitch=135), 8000)
        assert heard.intent == (text if text in PHRASES else None)


def test_a_stopped_run_carries_on_without_speaking_again(
    toy, toy_oracle, voice, tmp_path, monkeypatch
):
    def run(name):
        models = {"oracle": toy_oracle, "init": toy_oracle, "pool": toy.folder / "да"}
        asr_oracle.distill(phrases=PHRASES, out=tmp_path / name, epochs=2, **models)
        return (tmp_path / name).read_bytes()

    def stop(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("asr_oracle.training.pipeline.outputs.plot_history", lambda *_: None)
    unbroken = run("a.safetensors")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("asr_oracle.training.pipeline.outputs.Outputs.write", stop)
        run("b.safetensors")
    voice.clear()
    assert run("b.safetensors") == unbroken
    assert not voice


def test_it_names_a_phrase_that_it_cannot_hear(voice, call, command, tmp_path):
    (lexicon := tmp_path / "lexicon.txt").write_text("hello да 开 да قف")  # the voice hisses it
    status, said = command(*call, "--phrase", PHRASES[0], "--phrase", "hello", "--lexicon", lexicon)
    assert status == 0, said
    assert '"hello": ' in said.partition("Heard badly")[2]


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        (["--hidden", "50"], "--hidden"),
        (["--labels", "store"], "--labels"),
        (["--pool", "missing"], "missing"),
        (["--oracle", "paper-otn"], "lexicon"),
    ],
)
def test_a_wrong_call_is_refused_before_any_speech_is_made(voice, call, command, more, cause):
    status, said = command(*call, "--phrase", PHRASES[0], *more)
    assert status and cause in said and not voice


def test_without_piper_it_warns_and_with_no_voice_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "piper", None)
    monkeypatch.setattr("shutil.which", lambda program: program == "espeak-ng")
    with pytest.warns(asr_oracle.AsrOracleWarning, match="fewer voices"):
        assert synthesis.usable_engines() == ["espeak"]
    monkeypatch.setattr("shutil.which", lambda _: None)
    with pytest.raises(asr_oracle.AsrOracleError, match=r"\[oracle\].*flite and espeak-ng"):
        synthesis.usable_engines()


def test_every_phrase_is_soon_said_and_a_near_miss_is_none_of_them():
    phrases = tuple(f"turn on {word}" for word in ["red", "green", "blue", "pink", "black"])
    rng = np.random.default_rng(0)
    said = list(islice(sentences_of(compile_grammar(GrammarSource(phrases=phrases)), rng), 10))
    assert set(map(" ".join, said)) == set(phrases)
    assert not {" ".join(near_miss(each, rng)) for each in said} & set(phrases)


def test_tied_units_are_summed_for_a_student_with_fewer():
    trees = [LEAF, (LEFT, frozenset({"B"}), LEAF, LEAF), *[LEAF] * 77]
    oracle = ModelOracle(untrained(replace(ENGLISH, tying=Tying(tuple(trees))), 16))
    clip = Clip(np.random.default_rng(0).normal(0, 0.1, 4000).astype("f4"))
    [fine], [coarse] = oracle.outputs([clip]), Coarsened(oracle, ENGLISH).outputs([clip])
    np.testing.assert_allclose(coarse, np.c_[fine[:, 0], fine[:, 1:3].sum(1), fine[:, 3:-1]], 1e-5)


def test_live_targets_are_about_the_frames_that_the_student_hears():
    oracle, student = untrained(ENGLISH, 16), untrained(ENGLISH, 16, reaches=[(-2, 1, 1)]).network
    (before, after), (own_before, own_after) = oracle.network.context, student.context
    features = np.random.default_rng(0).normal(0, 1, (before + 41 + after, 26)).astype("f4")
    part = SimpleNamespace(batches=lambda *_: [Batch(torch.tensor(features[None]))])
    scenes = TrainingSet(lambda _: [part], 21, "")
    [live] = labelled_live(scenes, Coarsened(ModelOracle(oracle), ENGLISH), student).parts(0)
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
        write_model(quantize(specialized(model, listing(150))), path := tmp_path / "a.safetensors")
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

"""The bundled models' presets, whole, on a few synthetic clips and a tiny random encoder."""

import json
import shutil
from dataclasses import replace
from functools import cache
from importlib.resources import files
from itertools import product
from pathlib import Path
from random import Random
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile

import asr_oracle
from asr_oracle.cli import main
from asr_oracle.corpus import read_utterances, write_manifest
from asr_oracle.corpus.utterance import Utterance
from asr_oracle.model.file import read_model
from asr_oracle.pretrained.hypothesis import Hypothesis
from asr_oracle.recipes.models.prompts import make_prompt
from asr_oracle.recipes.models.synthesis import synthesize
from asr_oracle.recipes.models.vocabulary import are_numbers
from asr_oracle.training.augment.sounds import make_sounds

SMALL = [
    *("oracle.most_doubt=100", "student.hours=0.05", "student.epochs=2", "student.rows=2"),
    *("prompts.piper=0", "prompts.flite=0", "prompts.espeak=3", "whole.unnamed=1000"),
]
SENTENCES = [["we", "went", "to", "the", "house", "for", "a", "while"]]


@pytest.fixture(autouse=True)
def little_work(monkeypatch):
    """However little speech it has, a preset makes hours of sounds and repeats its clips."""
    few = cache(lambda _, seed: make_sounds(2, seed))
    monkeypatch.setattr("asr_oracle.training.augment.stage._sounds", few)
    monkeypatch.setattr("asr_oracle.recipes.models.tuning.make_sounds", few)
    monkeypatch.setattr("asr_oracle.training.align.flat_start._STEPS_A_ROUND", 1)
    monkeypatch.setattr("asr_oracle.training.oracles.head._SHORTEST_EPOCH", 1)
    monkeypatch.setattr("asr_oracle.training.tuning.penalties._ROUNDS", 1)


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    if not shutil.which("espeak-ng"):
        pytest.skip("needs espeak-ng")
    folder, sets = tmp_path_factory.mktemp("speech"), {}
    for seed, (split, count) in enumerate({"train": 24, "dev": 5, "test": 5}.items()):
        random, spoken = Random(seed), folder / f"{split}.jsonl"
        texts = [make_prompt(random, SENTENCES) for _ in range(count)]
        synthesize("espeak", [*texts, "four two", "the house"], spoken, seed)
        for each in read_utterances(spoken):
            cued = are_numbers(each.words)
            kind = "digits" if all(cued) else "mixed" if any(cued) else "other"
            sets.setdefault(f"an4-{kind}-{split}", []).append(replace(each, speaker=split))
        for at, sound in enumerate(make_sounds(4, seed)["clatter"]):
            soundfile.write(path := folder / f"{split}-{at}.wav", sound, 8000)
            sets.setdefault(f"noise-{split}", []).append(Utterance(path.stem, path, ()))
    sets["mine-pool-train"] = [replace(each, words=None) for each in sets["an4-mixed-train"][:3]]
    for name, utterances in sets.items():
        write_manifest(utterances, folder / f"{name}.jsonl")
    return folder


def recipe(name, corpus, out, *more):
    settings = [part for each in (*SMALL, *more) for part in ("--set", each)]
    return main(["recipe", name, str(corpus), "--out", str(out), *settings])


def test_default_fits_64_kb_takes_a_grammar_and_resumes(corpus, whisper, tmp_path, capsys):
    settings = (f"oracle.encoder={whisper}",)
    assert recipe("default-model", corpus, tmp_path, *settings) == 0
    assert "step 3 of 5: student" in capsys.readouterr().err

    made = (path := tmp_path / "default.safetensors").read_bytes()
    results = json.loads((tmp_path / "results.json").read_text())
    models, [lead] = results["models"], results["comparisons"]
    assert (lead["a"], lead["b"], lead["set"]) == ("default", "oracle", "pooled")
    gap = models["default"]["word_accuracy"] - models["oracle"]["word_accuracy"]
    assert lead["difference"] == pytest.approx(gap, abs=0.02)
    assert models["oracle"].keys() == models["default"].keys()
    assert len(made) <= 65_536
    tested = (corpus / "an4-digits-test.jsonl").read_text().splitlines()
    assert models["default"]["utterances"] == models["oracle"]["utterances"] == len(tested)
    history = json.loads((tmp_path / "steps/student/done.json").read_text())["result"]["history"]
    assert history[1]["loss"] < history[0]["loss"]
    silence = np.zeros(0, np.float32)
    assert asr_oracle.load_model(path).transcribe(silence, 8000, phrases=["beige"]).text == ""

    for step in ("student", "tuning"):
        (tmp_path / "steps" / step / "done.json").unlink()
    assert recipe("default-model", corpus, tmp_path, *settings) == 0
    assert path.read_bytes() == made


def test_english_and_the_study_run_without_an_encoder(corpus, tmp_path, capsys):
    settings = "oracle.encoder=mfcc", "student.hours=0.02", "study.hours=0.01"
    words = ["<s>", "</s>", *map("".join, product("bdfhlmprst", "aeiou", "dgnpt", ("", "s")))]
    unigrams = "".join(f"-3 {word}\n" for word in words)
    (arpa := tmp_path / ".lm").write_text(f"\\1-grams:\n{unigrams}\\end\\\n")
    settings += (f"common_words.arpa={arpa}",)
    settings += "oracle.start=", "student.start=", "oracle.recognizer="
    assert recipe("english-model", corpus, tmp_path, *settings, "common_words.words=200") == 0
    assert len(read_model(tmp_path / "english.safetensors").language_model.words) in range(200, 240)
    assert 65_536 < (tmp_path / "english.safetensors").stat().st_size <= 1.25 * 2**20
    study = json.loads((tmp_path / "results.json").read_text())["study"]
    assert list(study) == ["a tenth of the transcripts", "all transcripts"]
    assert "Phone error rate (PER) on dev" in capsys.readouterr().out


@pytest.mark.parametrize("has_encoder", [True, False])
def test_a_preset_carries_on_from_the_bundled_models(corpus, whisper, tmp_path, has_encoder):
    starts = "oracle.start=english", "student.start=default", "student.learning_rate=1e-5"
    encoder = whisper if has_encoder else "mfcc"
    settings = f"oracle.encoder={encoder}", "student.hours=0.02", *starts
    assert recipe("default-model", corpus, tmp_path, *settings) == 0
    made, earlier = read_model(tmp_path / "default.safetensors"), read_model("default")
    assert made.lexicon.tying == earlier.lexicon.tying
    assert {*made.card["credits"]} >= {*earlier.card["credits"]}
    before, after = (model.network.layers[2].float_weights.ravel() for model in (earlier, made))
    assert np.corrcoef(before, after)[0, 1] > 0.99
    assert made.card["oracle"] == (earlier.card["oracle"] if encoder == "mfcc" else str(whisper))
    if encoder != "mfcc":
        oracle = read_model(tmp_path / "steps/oracle-1/model.safetensors", as_oracle=True)
        assert oracle.lexicon.tying == read_model("english").lexicon.tying


def test_a_recognizer_transcribes_the_pools_once(corpus, tmp_path, monkeypatch):
    copy = shutil.copytree(corpus, tmp_path / "speech")
    example = Utterance("example", Path(files("asr_oracle") / "example.wav"), None)
    write_manifest([example], copy / "mine-pool-train.jsonl")
    answers = [[Hypothesis("041-5592.", 0.9)]]
    scripted = SimpleNamespace(
        identity="", least_confidence=0.5, recognize=lambda *_: answers.pop()
    )
    monkeypatch.setattr("asr_oracle.training.transcribe.stage.load_pretrained", lambda *_: scripted)

    class StopError(Exception):
        pass

    def pool(run, train, origin):
        raise StopError(" ".join(train["mine-pool"][0].words))

    monkeypatch.setattr("asr_oracle.recipes.models.building.Pool", pool)
    for _ in range(2):
        with pytest.raises(StopError, match="zero four one five five nine two"):
            recipe("english-large-model", copy, tmp_path / "out")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (["student.start=default"], "go together"),
        (["oracle.start=english"], "go together"),
        (["oracle.start=paper-otn"], "is not a model of these presets"),
        (["oracle.start=english", "study.hours=1"], "can have no start"),
    ],
)
def test_a_start_that_cannot_serve_is_refused_at_once(settings, cause, tmp_path, capsys):
    assert recipe("default-model", tmp_path, tmp_path / "out", *settings) == 2
    assert cause in capsys.readouterr().err


def test_a_test_speaker_in_the_training_data_is_refused(corpus, tmp_path, capsys):
    copy = shutil.copytree(corpus, tmp_path / "speech")
    shutil.copy(copy / "an4-digits-test.jsonl", copy / "fsdd-digits-train.jsonl")
    assert recipe("default-model", copy, tmp_path / "out") == 1
    assert "speaker test is in both train and test" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_folder_without_manifests_is_refused(tmp_path, capsys):
    assert recipe("english-model", tmp_path, tmp_path / "out") == 1
    assert "has no manifest such as an4-digits-train.jsonl" in capsys.readouterr().err


def test_a_block_whose_offsets_miss_its_own_step_is_refused(tmp_path, capsys):
    assert recipe("english-model", tmp_path, tmp_path / "out", "student.blocks=-3:1:2") == 2
    assert "multiples of the spacing" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("oh", "oh"),
        ("oh no one came to tea", "one"),
        ("room four oh two", "four oh two"),
        ("a double bed for two", "two"),
        ("it is double oh seven", "double oh seven"),
    ],
)
def test_oh_and_double_are_numbers_only_beside_another(text, numbers):
    words = text.split()
    assert [w for w, cued in zip(words, are_numbers(words), strict=True) if cued] == numbers.split()

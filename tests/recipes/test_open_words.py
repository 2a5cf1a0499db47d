"""`open-words` from end to end, on synthetic digits that stand for its words."""

import json
import shutil

import numpy as np
import pytest
import soundfile

from asr_oracle.cli import main
from asr_oracle.errors import AsrOracleError
from asr_oracle.model.file import read_model
from asr_oracle.recipes.corpus import SPLITS
from asr_oracle.recipes.demo.synthesizer import Voice, say
from asr_oracle.recipes.open_words.corpus import read_words

SOUNDS = {"yes": "six", "no": "nine", "up": "oh", "marvin": "seven"}
QUICK = {
    "seeds": 1,
    "labelled_frames": 1500,
    "labelled_copies": 1,
    "network.least_epoch_frames": 6000,
    "network.batch_frames": 256,
    **{f"{model}.epochs": 2 for model in ("oracle", "baseline", "otn")},
    "encoder.epochs": 3,
    "otn.sequence_epochs": 1,
}
ROWS = ["strong-oracle", "oracle", "otn", "baseline", "strong-otn"]


@pytest.fixture(scope="module")
def download(tmp_path_factory):
    """As its publisher lays it out: 24 speakers to train on, 3 for dev and 6 for testing."""
    folder, listed = tmp_path_factory.mktemp("download"), {"validation": [], "testing": []}
    for speaker in range(33):
        voice = Voice.invent(rng := np.random.default_rng(speaker))
        for word, sound in SOUNDS.items():
            name = f"{word}/{speaker:08x}_nohash_0.wav"
            (folder / word).mkdir(exist_ok=True)
            soundfile.write(folder / name, say([sound], voice, rng), 8000)
            if speaker < 9:
                listed["validation" if speaker < 3 else "testing"].append(name)
    for split, names in listed.items():
        (folder / f"{split}_list.txt").write_text("\n".join(names))
    return folder


@pytest.fixture(scope="module")
def run(download, whisper, tmp_path_factory):
    out = tmp_path_factory.mktemp("words")
    settings = QUICK | {"encoder.name": whisper}
    common = [str(download), *(f"--set={key}={value}" for key, value in settings.items())]
    own = ["curves.labelled_frames=1500,all", "curves.pool_frames=2000,9000000", "plain.epochs=8"]
    call = ["recipe", "open-words", *common, f"--out={out}", *(f"--set={each}" for each in own)]
    assert main(call) == 0
    return out, call, common


def models_in(out):
    return json.loads((out / "results.json").read_text())["models"]


def test_the_table_has_five_rows_and_all_but_the_strong_oracle_are_saved(run):
    out, models = run[0], models_in(run[0])
    assert list(models)[:5] == ROWS
    for name in ROWS:
        assert models[name]["reference_words"] == 18
        assert models[name]["word_accuracy"] > 60
        assert (out / f"{name}.safetensors").exists() == (name != "strong-oracle")
    assert read_model(out / "strong-otn.safetensors").network.hidden == [100]
    assert "digit" not in (out / "table.md").read_text().lower()


def test_the_plain_rows_have_sigmoids(run):
    out, models = run[0], models_in(run[0])
    for name in ("oracle", "otn", "baseline", "strong-otn"):
        network = read_model(out / f"{name}-plain.safetensors").network
        assert (network.layers[0].activation, network.output) == ("sigmoid", "sigmoid")
        assert models[f"{name}-plain"]["word_accuracy"] > 30


def test_each_plot_changes_one_amount_and_passes_through_the_table(run):
    out, models = run[0], models_in(run[0])
    assert models["strong-otn-labels-1500"] == models["strong-otn-pool-all"] == models["strong-otn"]
    frames = {name: figures.get("training_frames") for name, figures in models.items()}
    assert frames["baseline-labels-all"] == pytest.approx(frames["otn"], rel=0.12)
    assert frames["otn-pool-2000"] == pytest.approx(2000, rel=0.15)
    for name in ("labels", "pool"):
        assert (out / f"plot-{name}.png").read_bytes()[1:4] == b"PNG"


def test_a_stopped_run_does_only_what_is_missing_and_encodes_nothing_again(run, monkeypatch):
    out, call, _ = run
    before = (out / "results.json").read_bytes()
    shutil.rmtree(out / "steps/seed-1/strong-otn-pool-2000")
    times = {path: path.stat().st_mtime_ns for path in out.glob("steps/**/*.*")}
    monkeypatch.delattr("asr_oracle.training.oracles.encoder.Encoder.encode")
    assert main(call) == 0
    assert {path: path.stat().st_mtime_ns for path in times} == times
    assert (out / "results.json").read_bytes() == before


def test_the_chain_starts_from_the_tables_strong_otn(run, tmp_path):
    out, _, common = run
    assert main(["recipe", "words-chain", *common, f"--out={tmp_path}", f"--reuse={out}"]) == 0
    assert models_in(tmp_path)["middle"] == models_in(out)["strong-otn"]


def test_manifests_give_the_same_corpus_as_the_download(download, tmp_path):
    corpus = read_words(download)
    assert {word: len(own) for word, own in corpus.train.items()} == {"no": 24, "up": 24, "yes": 24}
    corpus.write_manifests(tmp_path / "sets")
    for split in SPLITS:
        (tmp_path / f"sets/{split}.jsonl").rename(tmp_path / f"sets/words-other-{split}.jsonl")
    again = read_words(tmp_path)
    for split in SPLITS:
        ours, theirs = ([x.audio.resolve() for x in c.pooled(split)] for c in (corpus, again))
        assert ours == theirs
    assert len(read_words(tmp_path, {"train": 30}).pooled("train")) == 30


def test_without_the_lists_the_publishers_rule_splits_the_speakers(tmp_path):
    (tmp_path / "yes").mkdir()
    for speaker in ("004ae714", "a69b9b3e", "bb05582b"):  # as the publisher's lists have them
        soundfile.write(tmp_path / f"yes/{speaker}_nohash_0.wav", np.zeros(800), 8000)
    speakers = [read_words(tmp_path).pooled(split)[0].speaker for split in SPLITS]
    assert speakers == ["004ae714", "a69b9b3e", "bb05582b"]


def test_a_folder_without_the_corpus_is_told_what_was_looked_for(tmp_path):
    with pytest.raises(AsrOracleError, match=r"words-other-train\.jsonl or files like yes/"):
        read_words(tmp_path)

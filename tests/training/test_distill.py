import csv
import os
import socket
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

import asr_oracle
from asr_oracle.model.file import read_model, write_model
from asr_oracle.training import commands
from asr_oracle.training.fit.measures import closeness
from asr_oracle.training.label.experts import Expert
from asr_oracle.training.label.store import open_store
from asr_oracle.training.label.writing import label_pools
from asr_oracle.training.oracles.models import as_oracle


def history(out):
    with out.with_suffix(".history.csv").open() as file:
        return [{name: float(cell) for name, cell in row.items()} for row in csv.DictReader(file)]


def test_an_otn_learns_to_hear_as_its_oracle_does_with_no_transcripts(
    toy, toy_oracle, command, tmp_path
):
    out = tmp_path / "otn.safetensors"
    status, said = command(
        "distill", "--oracle", toy_oracle, "--pool", toy.folder, "--epochs", 4, "--out", out
    )
    otn, epochs = read_model(out), history(out)
    assert status == 0 and "agreement with the oracle's transcripts" in said
    assert otn.network.parameters < read_model(toy_oracle).network.parameters / 2
    assert (
        toy.errors(asr_oracle.load_model(out)) <= 1 and "oracle.safetensors" in otn.card["oracle"]
    )
    best = max(reversed(epochs), key=lambda row: row["word_accuracy"] + row["top_agreement"])
    assert f"Kept epoch {best['epoch']:.0f} of" in said
    assert otn.decoder.word_penalty >= read_model(toy_oracle).decoder.word_penalty
    sentences = (Path(asr_oracle.__file__).parent / "grammar/examples").glob("*.flac")
    assert {asr_oracle.load_model(out).transcribe(each).text for each in sentences} == {""}
    assert epochs[-1]["mean_error"] < epochs[0]["mean_error"]
    assert epochs[-1]["top_agreement"] > 85


def test_a_pool_that_does_not_fit_in_memory_is_played_a_buffer_at_a_time(toy, toy_oracle, tmp_path):
    def configure():
        config = commands.distill_config(toy_oracle, toy.folder, epochs=2)
        return config.but(augmentation={"buffer_frames": 1500})

    otn = asr_oracle.Recognizer(commands.run(tmp_path / "otn", configure).model)
    assert toy.errors(otn) <= 2


def test_a_label_store_gives_the_model_that_its_pool_gives(toy, toy_oracle, command, tmp_path):
    dev = toy.manifest(tmp_path / "dev.jsonl", toy.rows[::8])
    sources = ("--expert", toy_oracle, toy.manifest(tmp_path / "pool.jsonl"), "--copies", 1)
    training = ("--hidden", 16, "--hidden", 8, "--epochs", 2, "--dev", dev, "--out")
    assert command("label", *sources, "--out", tmp_path / "store")[0] == 0
    (mine := tmp_path / "b.resume/labels/mine.txt").parent.mkdir(parents=True)
    mine.touch()
    assert command("distill", "--labels", tmp_path / "store", *training, tmp_path / "a")[0] == 0
    status, said = command("distill", *sources, *training, tmp_path / "b")
    assert status == 0 and "in both train and dev" in said
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert list(mine.parent.iterdir()) == [mine]
    assert read_model(tmp_path / "a").network.hidden == [16, 8]
    assert {"word_accuracy", "frame_accuracy", "top_agreement"} < set(history(tmp_path / "b")[0])


@pytest.mark.parametrize("kind", ["ensemble", "experts"])
def test_an_otn_credits_all_its_oracles_and_the_model_it_started_from(
    toy, toy_oracle, command, tmp_path, kind
):
    a, b, start, out = (tmp_path / name for name in ("a", "b", "start", "otn"))
    for path, owed in ((a, ["Ann", "Bob"]), (b, "Bob; Cy"), (start, "Di")):
        write_model(replace(read_model(toy_oracle), card={"credits": owed}), path)
    pool = toy.folder / "да/s1"
    sources = {
        "ensemble": ("--oracle", a, "--oracle", b, "--pool", pool),
        "experts": ("--expert", a, pool, "--expert", b, pool),
    }
    command("distill", *sources[kind], "--init", start, "--copies", 0, "--epochs", 1, "--out", out)
    assert read_model(out).card["credits"] == ["Ann", "Bob", "Cy", "Di"]


def test_python_distills_any_oracle_and_sigmoid_targets_get_sigmoid_outputs(toy, tmp_path):
    class Loudness:
        units, sample_rate, hop_ms = ("sil.0", "word.0", "word.1"), 16000, 10

        def targets(self, samples):
            loud = samples[: len(samples) // 160 * 160].reshape(-1, 160).std(axis=1) > 0.005
            return np.stack([~loud, loud, loud], axis=1)

    pool, out = toy.folder / "да", tmp_path / "otn"
    otn = asr_oracle.distill(Loudness(), str(pool), out=out, hidden=[16], epochs=4)
    assert otn.model.network.output == "sigmoid"
    assert otn.transcribe(toy.say(["да"], np.random.default_rng(0)), 8000).text == "word"


def test_a_bundled_model_teaches_one_whose_states_are_tied_otherwise(tmp_path):
    example = Path(asr_oracle.__file__).with_name("example.wav")
    otn = asr_oracle.distill("english", example, init="default", epochs=1, out=tmp_path / "otn")
    assert otn.model.lexicon == read_model("default").lexicon
    assert otn.transcribe(example).digits == "0415592"


def test_closeness_on_the_papers_example_and_on_a_wrong_order():
    oracle = np.array([[0.27, 0.34, 0.45, 0.89, 0.29, 0.01], [0.6, 0.5, 0.4, 0.3, 0.2, 0.1]])
    otn = np.array([[0.19, 0.43, 0.3, 0.77, 0.04, 0.01], [0.1, 0.5, 0.4, 0.3, 0.2, 0.6]])
    expected = {"mean_error": (0.69 + 1.0) / 12, "top_agreement": 50, "top5_agreement": 90}
    assert closeness(otn, oracle) == pytest.approx(expected)


@pytest.mark.parametrize(
    "arguments",
    [[], ["--oracle", "a"], ["--labels", "a", "--pool", "b"]],
)
def test_sources_that_make_no_sense_are_a_wrong_call(command, tmp_path, monkeypatch, arguments):
    monkeypatch.chdir(tmp_path)
    status, said = command("distill", *arguments, "--out", "otn")
    assert (status, said.count("\n"), list(tmp_path.iterdir())) == (2, 1, [])


def test_after_kill_9_it_carries_on_to_the_same_bytes(toy, toy_oracle, command, tmp_path):
    arguments = ["distill", "--oracle", toy_oracle, "--pool", toy.folder, "--copies", 2]
    arguments += ["--hidden", 16, "--epochs", 12, "--out"]
    line = [sys.executable, "-m", "asr_oracle", *map(str, arguments), tmp_path / "killed"]
    checkpoint = tmp_path / "killed.resume" / "checkpoint.safetensors"
    with subprocess.Popen(line) as process:
        while not checkpoint.exists() and process.poll() is None:
            time.sleep(0.005)
        process.kill()
    assert checkpoint.exists() and not (tmp_path / "killed").exists()
    status, said = command(*arguments, tmp_path / "killed")
    assert status == 0 and "warning" not in said and not checkpoint.parent.exists()
    assert command(*arguments, tmp_path / "unbroken")[0] == 0
    assert (tmp_path / "killed").read_bytes() == (tmp_path / "unbroken").read_bytes()


IN_EACH_PROCESS = """
import os
import sys
from pathlib import Path
from asr_oracle.cli import main
from asr_oracle.training import outputs
from asr_oracle.training.oracles.models import as_oracle
from asr_oracle.training.label.writing import label_pools
from asr_oracle.training.label.experts import Expert

oracle, pool = sys.argv[1:]
outputs.plot_history = lambda *_: None
experts = [Expert(as_oracle(oracle), [Path(pool)])]
label_pools(experts, Path("two"), 8, shard_seconds=10)
assert main(["train", "--train", pool, "--hidden", "8", "--epochs", "1", "--out", "mlp"]) == 0
assert main(["distill", "--labels", "two", "--epochs", "3", "--out", "two.otn"]) == 0
if os.environ["RANK"] == "1":
    os._exit(0)
assert main(["label", "--oracle", oracle, "--pool", pool, "--out", "alone"]) == 1
"""


def test_two_processes_label_the_same_store_and_train_as_well_as_one(
    toy, toy_oracle, command, tmp_path
):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (tmp_path / "each.py").write_text(IN_EACH_PROCESS)
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    torchrun += ["--master-addr=127.0.0.1", f"--master-port={port}"]
    loopback = {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    line = [*torchrun, "each.py", toy_oracle, toy.folder]
    done = subprocess.run(
        line, cwd=tmp_path, env=os.environ | loopback, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("Wrote two.otn") == done.stderr.count("Wrote mlp") == 1
    assert "error: process 0 has lost the others" in done.stderr

    experts = [Expert(as_oracle(toy_oracle), [toy.folder])]
    one = label_pools(experts, tmp_path / "one", 8, shard_seconds=10)
    assert open_store(tmp_path / "two").shards == one.shards
    command("distill", "--labels", one.folder, "--epochs", 3, "--out", tmp_path / "1")
    # Each process draws its own scenes, so the two runs differ as two seeds do.
    alone, shared = (history(tmp_path / name)[-1]["loss"] for name in ("1", "two.otn.csv"))
    assert shared == pytest.approx(alone, rel=0.1)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_train_and_distill_on_a_gpu(toy, command, tmp_path):
    oracle, otn, gpu = tmp_path / "oracle", tmp_path / "otn", ("--device", "cuda", "--epochs", 6)
    assert command("train", "--train", toy.folder, *gpu, "--out", oracle)[0] == 0
    assert command("distill", "--oracle", oracle, "--pool", toy.folder, *gpu, "--out", otn)[0] == 0
    assert toy.errors(asr_oracle.load_model(otn)) <= 1

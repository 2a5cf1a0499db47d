"""Each script in benchmarks/ runs, on sets that hold only the bundled example."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import asr_oracle
from asr_oracle.model.file import locate_model

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"
EXAMPLE = Path(asr_oracle.__file__).with_name("example.wav")
SAID = "zero four one five five nine two"
SETS = (
    *(f"{name}-digits-test" for name in ("an4", "fsdd", "commands", "ocean", "arabic")),
    *(
        f"{name}-test"
        for name in ("libri-other", "libri-mixed", "prompts-mixed", "orders", "noise")
    ),
    *("voice2-other-dev", "phone-digits-dev", "arabic-digits-train"),
    *(f"ocean-{kind}-train" for kind in ("digits", "mixed", "other")),
)

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="they measure Linux processes")


@pytest.fixture(scope="module")
def speech(tmp_path_factory):
    folder = tmp_path_factory.mktemp("speech")
    (folder / "sets").mkdir()
    shutil.copy(EXAMPLE, folder)
    for name in SETS:
        row = {"audio_filepath": "../example.wav", "text": SAID, "speaker": "a", "intent": "dial"}
        (folder / "sets" / f"{name}.jsonl").write_text(json.dumps(row | {"duration": 3}) + "\n")
    (folder / "dial.jsgf").write_text(f"#JSGF V1.0; grammar dial; public <dial> = {SAID};")
    return folder


def run(script, *arguments, needs=(), **environment):
    if missing := [each for each in needs if not shutil.which(each)]:
        pytest.skip(f"needs {missing[0]}")
    command = [sys.executable, BENCHMARKS / script, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    assert done.returncode == 0, done.stderr
    return done.stdout


def row(table, label):
    """The cells after the label, in the first row that starts with it."""
    cells = re.search(rf"^\| {re.escape(label)}[^|]*\|(.*)\|$", table, re.MULTILINE)[1]
    return [each.strip() for each in cells.split("|")]


def number(cell):
    return float(cell.split()[0].replace(",", ""))


def test_compare_fills_its_sections_and_keeps_what_peers_heard(speech, tmp_path):
    pytest.importorskip("pocketsphinx")
    pytest.importorskip("matplotlib")
    page = tmp_path / "results.md"
    page.write_text(
        "<!-- compare.py accuracy -->\n<!-- end -->\nkept\n"
        "<!-- compare.py speed -->\nstale\n<!-- end -->\n"
    )
    options = ["--model", "default", "--peer", "PocketSphinx", "--cache", tmp_path, "--seconds", 0]
    run("compare.py", speech, speech / "dial.jsgf", *options, "--docs", tmp_path)
    written = page.read_text()
    assert "kept" in written
    assert "stale" not in written
    size, ours, _ = row(written, "digit error, `phone`")
    assert (size, number(ours)) == ("1 / 7", 0)
    assert all(number(each) > 0 for each in row(written, "numbers, short files"))
    assert 0 < number(row(written, "short files, per cent")[0]) < 100
    assert (tmp_path / "peers.png").read_bytes().startswith(b"\x89PNG")

    cache = tmp_path / "pocketsphinx-digits.json"
    wrong = {"text": SAID.replace("zero", "six")}
    cache.write_text(json.dumps({k: v | wrong for k, v in json.loads(cache.read_text()).items()}))
    printed = run("compare.py", speech, speech / "dial.jsgf", *options, "--only", "accuracy")
    assert number(row(printed, "digit error, `phone`")[2]) == pytest.approx(100 / 7, abs=0.1)


def test_a_commands_peak_memory_is_its_own(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    from measured_process import measure

    small, large = (measure([sys.executable, "-c", f"b'x' * {size}"]) for size in (1, 10**8))
    assert small.megabytes < 30
    assert 100 < large.megabytes < 130


def test_stages_times_the_network(speech):
    printed = run("stages.py", speech, "--model", "default", needs=["cc"], CFLAGS="-O0")
    assert number(row(printed, "network")[0]) > 0


def test_exported_finds_every_form_the_same(speech):
    pytest.importorskip("ziglang")
    tools = ["make", "cc", "node", "arm-none-eabi-gcc", "qemu-system-arm"]
    options = ["--form", "default", "numbers"]
    printed = run("exported.py", speech, speech / "dial.jsgf", *options, needs=tools)
    assert row(printed, "C: clips") == row(printed, "WebAssembly: clips") == ["1/1"]
    assert row(printed, "M4: as in Python") == ["yes"]


def test_long_recording_counts_the_numbers():
    assert row(run("long_recording.py", 0.004, "--model", "default"), "0.004")[0] == "3 of 3"


def test_search_scores_each_expectation(speech):
    printed = run("search.py", speech, "--model", "default")
    assert row(printed, "none")[-1] == row(printed, "10,000 choices")[-1] == "100.0"


def test_models_scores_each_set(speech):
    assert number(row(run("models.py", speech, "--model", "default"), "pooled")[1]) == 0


def test_conversation_compares_calls_with_listen(speech):
    pytest.importorskip("websockets")
    options = ["--model", "default", "--split", "test", "--calls", 2, "--recordings", 1]
    assert (
        row(run("conversation.py", "load", speech, *options, "--seconds", 1), "default")[-1] == "2"
    )


def test_students_scores_the_models_that_it_finds(speech, tmp_path):
    pytest.importorskip("scipy")
    for name in ("oracle", "otn", "baseline"):
        shutil.copy(locate_model("default"), tmp_path / f"{name}.safetensors")
    assert "otn, alone: 100.0%" in run("students.py", "few", speech, tmp_path)


def test_students_counts_the_errors_of_a_student_and_its_start(speech, tmp_path):
    shutil.copy(locate_model("default"), tmp_path / "student.safetensors")
    printed = run("students.py", "ocean", speech, tmp_path)
    assert re.findall(r"(\w+): 0 errors in 7 digits", printed) == ["default", "student"]


def test_grammars_finds_the_grammars_own_sentence(speech):
    options = ["--model", "default", "--split", "test", "--only", "other", "--no-pocketsphinx"]
    printed = run("grammars.py", speech, speech / "dial.jsgf", *options)
    assert row(printed, "default") == ["100.0%"]


def test_pool_scaling_labels_and_distills(speech, tmp_path):
    pytest.importorskip("torch")
    rows = [{"audio_filepath": str(speech / "example.wav"), "id": each} for each in "ab"]
    (manifest := tmp_path / "pool.jsonl").write_text("\n".join(map(json.dumps, rows)))
    printed = run("pool_scaling.py", "paper", manifest, "--scale", 0.001)
    assert re.search(r"^label .* times real time.*\ndistill .* loss \d", printed, re.MULTILINE)

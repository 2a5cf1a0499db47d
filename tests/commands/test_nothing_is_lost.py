import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

from asr_oracle.errors import AsrOracleError, UsageError
from asr_oracle.files.atomic import write_atomically
from asr_oracle.files.outputs import claim
from asr_oracle.files.text import read_text
from asr_oracle.model.file import locate_model


def snapshot():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.fixture
def belongings(record):
    record("sheet/a.wav")
    Path("sheet/metadata.csv").write_text("file_name,text\na.wav,0415592\n")
    Path("kaldi").mkdir()
    Path("kaldi/wav.scp").write_text("a ../sheet/a.wav\n")
    Path("kaldi/text").write_text("a 0415592\n")
    Path("kaldi/utt2spk").write_text("a ann\n")
    Path("list.html").write_text("path,text\nsheet/a.wav,0415592\n")
    Path("choices.svg").write_text("0415592\n")
    Path("link").symlink_to("kaldi/text")
    os.link("kaldi/text", "twin")
    Path("quiet.ulaw").write_bytes(b"\xff\x7f" * 400)
    Path("silent.alaw").write_bytes(b"U" * 8000)
    Path("call").write_bytes(b"U" * 80_000 + bytes(range(1, 256)) * 20)  # A-law, after a silence
    Path("dump").write_bytes(b"ab" * 400)
    for name in ("mine", "mine.html", "mine.onnx", "mine.png"):
        shutil.copy(locate_model("default"), name)
    safetensors.numpy.save_file({"w": np.zeros(3)}, "theirs.safetensors")
    Path("theirs.onnx").write_bytes(b"\x08\x08\x12\x07pytorch\x1a\x00")
    Path("supervisions.jsonl").write_text('{"id": "a", "recording_id": "a", "text": "1"}\n')
    Path("train.jsonl").write_text('{"audio_filepath": "sheet/a.wav", "text": "1"}\n')


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ("decode sheet --format csv --out sheet/metadata.csv", "one of the inputs"),
        ("decode sheet --out kaldi/../sheet/metadata.csv", "one of the inputs"),
        ("decode kaldi --format kaldi --out kaldi/text", "one of the inputs"),
        ("decode kaldi/wav.scp --out kaldi/utt2spk", "one of the inputs"),
        ("decode kaldi --out link", "one of the inputs"),
        ("decode kaldi --out twin", "one of the inputs"),
        ("decode dump --raw-rate 8000 --out dump", "one of the inputs"),
        ("decode sheet --choices choices.svg --plot choices.svg", "one of the inputs"),
        ("decode sheet/a.wav --format csv --out sheet/metadata.csv", "manifest with transcripts"),
        ("decode sheet/a.wav --format json --out train.jsonl", "manifest with transcripts"),
        ("decode sheet --format kaldi --out kaldi/text", "manifest with transcripts"),
        ("decode sheet --out link", "manifest with transcripts"),
        ("decode sheet --format json --out supervisions.jsonl", "manifest with transcripts"),
        ("decode sheet --out quiet.ulaw", "is a recording"),
        ("decode --out silent.alaw quiet.ulaw", "is a recording"),
        ("decode sheet --out call", "is a recording"),
        ("decode sheet --out mine", "is a model"),
        ("decode sheet --out theirs.safetensors", "is a model"),
        ("decode sheet --plot mine.png", "is a model"),
        ("decode sheet --out new/a.png --plot new/a.png", "two outputs"),
        ("eval list.html --report list.html", "one of the inputs"),
        ("eval sheet --report mine.html", "is a model"),
        ("eval sheet --report choices.svg", "is not a page"),
        ("export mine --to int8 --out mine", "one of the inputs"),
        ("export default --to int8 --out theirs.safetensors", "another kind of model"),
        ("export default --to onnx --out mine.onnx", "is a model"),
        ("export default --to onnx --out theirs.onnx", "would be overwritten"),
        ("prepare fsdd sheet --out .", "not a manifest from this command"),
        ("train --train sheet --init mine --out mine", "one of the inputs"),
        ("distill --oracle mine --pool sheet --out ./mine", "one of the inputs"),
    ],
)
def test_an_output_never_takes_the_place_of_a_users_file(run, belongings, call, cause):
    before = snapshot()
    result = run(*call.split())
    assert (result.status, snapshot()) == (2, before)
    assert cause in result.err


def test_a_refusal_that_a_reader_passed_over_still_stops_the_write(tmp_path):
    (path := tmp_path / "a.txt").write_text("mine")
    with pytest.raises(UsageError, match="one of the inputs"), claim(path):
        with pytest.raises(AsrOracleError):
            read_text(path)
        write_atomically(path, "results")
    assert path.read_text() == "mine"


def test_earlier_results_are_replaced_and_stay_private(run, record, example):
    assert run("decode", record("a.wav"), "--format", "json", "--out", "out").status == 0
    assert run("decode", "a.wav", "--format", "csv", "--words", "--out", "out").status == 0
    Path("out").chmod(0o600)
    assert run("decode", "a.wav", "--out", "out").status == 0
    assert Path("out").read_text() == f"{example.digits}\n"
    assert Path("out").stat().st_mode & 0o777 == 0o600


def test_the_resume_file_is_as_private_as_the_output(run, record, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("asr_oracle.cli.decode.format_results", interrupt)
    Path("private.json").touch(0o600)
    assert run("decode", record("a.wav"), "--format", "json", "--out", "private.json").status == 130
    assert Path("private.json.resume").stat().st_mode & 0o777 == 0o600


def test_a_run_that_decodes_nothing_leaves_earlier_results(run, record, example):
    run("decode", record("a.wav"), "--out", "out")
    assert run("decode", "misspelt.wav", "--out", "out").status == 1
    assert Path("out").read_text() == f"{example.digits}\n"


def test_a_second_run_on_one_output_is_refused_until_the_first_is_gone(run, start, record):
    first = start("decode", "-", "--out", "out")
    while not Path("out.resume").exists():
        assert first.poll() is None
        time.sleep(0.01)
    Path("alias").symlink_to("out")
    for call in (["decode", record("a.wav")], ["export", "default", "--to", "int8"]):
        for name in ("out", "alias"):
            result = run(*call, "--out", name)
            assert (result.status, "another run" in result.err) == (2, True)
    first.kill()
    first.wait()
    assert run("decode", "a.wav", "--out", "out").status == 0
    assert sorted(map(str, snapshot())) == ["a.wav", "alias", "out"]


@pytest.mark.parametrize(
    ("ending", "before"),
    [("out >&-", ""), ("out >&- 2>&- <&-", ""), ("/dev/stdout >>out", "kept\n")],
)
def test_closed_and_redirected_streams_lose_nothing(record, example, ending, before):
    Path("out").write_text(before)
    call = f'"$0" -m asr_oracle decode {record("a.wav")} --out {ending}'
    assert subprocess.run(["sh", "-c", call, sys.executable]).returncode == 0
    assert Path("out").read_text() == f"{before}{example.digits}\n"

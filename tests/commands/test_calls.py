"""A call with a party on each channel, through the commands."""

import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

import asr_oracle
from asr_oracle.batch.decoding import Decoder

MODEL = ("--model", "default")


@pytest.fixture
def call(tmp_path, monkeypatch, example):
    """The second party starts to say the number before the first has done."""
    monkeypatch.chdir(tmp_path)
    sides = np.pad(example.samples, (0, 28000)), np.pad(example.samples, (12000, 16000))
    soundfile.write("call.wav", np.column_stack(sides), 8000)
    return "call.wav"


@pytest.mark.parametrize("output_format", ["text", "json", "srt"])
def test_decode_gives_what_each_gives(run, call, output_format):
    given = ("decode", call, *MODEL, "--format", output_format)
    assert run(*given).out == run(*given, "--channel", "each").out
    assert run(*given).out != run(*given, "--channel", "mix").out


def test_a_resumed_call_is_still_two_lines(run, call, example, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("asr_oracle.cli.decode.replacing", lambda _: sys.exit())
        with pytest.raises(SystemExit):
            run("decode", call, *MODEL, "--out", "out")
    monkeypatch.delattr(Decoder, "decode")
    assert run("decode", call, *MODEL, "--out", "out", "--resume").status == 0
    assert Path("out").read_text() == f"{example.digits}\n" * 2


def listened(run, monkeypatch, path, *options):
    with Path(path).open() as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        return run("listen", "-", *MODEL, "--format", "json", *options).objects


def test_listen_gives_each_sides_number(run, call, example, monkeypatch):
    heard = [(x["digits"], x["numbers"][0]["channel"]) for x in listened(run, monkeypatch, call)]
    assert heard == [(example.digits, 0), (example.digits, 1)]
    assert len(listened(run, monkeypatch, call, "--channel", 1)) == 1


def test_listen_gives_the_number_in_ordinary_stereo_once(run, tmp_path, example, monkeypatch):
    soundfile.write(path := tmp_path / "a.wav", np.outer(example.samples, [1, 0.5]), 8000)
    assert [each["digits"] for each in listened(run, monkeypatch, path)] == [example.digits]


def test_a_stream_says_that_it_mixes_the_sides(call):
    stream = asr_oracle.load_model("default").stream(8000)
    with pytest.warns(asr_oracle.AsrOracleWarning, match="carry different speech"):
        stream.feed(soundfile.read(call)[0])

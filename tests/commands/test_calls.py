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


def test_each_side_takes_its_own_turns(run, call, example, monkeypatch):
    events = listened(run, monkeypatch, call, "--events", "--no-input-timeout", 1.4)
    results = [(x["digits"], x["numbers"][0]["channel"]) for x in events if x["event"] == "result"]
    assert results == [(example.digits, 0), (example.digits, 1)]
    last = max(each["numbers"][0]["end"] for each in events if each["event"] == "result")
    assert all(each["time"] > last for each in events if each["event"] == "no_input")


@pytest.mark.parametrize("channel", [None, "each", "mix", 1])
def test_a_stream_gives_what_transcribe_gives(call, channel):
    model, samples = asr_oracle.load_model("default"), soundfile.read(call)[0]
    stream = model.stream(8000, channel=channel)
    for at in range(0, len(samples), 800):
        stream.feed(samples[at : at + 800])
    assert stream.finish() == model.transcribe(call, channel=channel)


def test_eval_hears_what_decode_hears(run, call, example):
    Path("calls.csv").write_text(f"path,text\n{call},{example.digits} {example.digits}\n")
    given = ("eval", "calls.csv", *MODEL, "--format", "json")
    assert [each["wer"] for each in run(*given, "--snr", "clean", "--snr", 40).objects] == [0, 0]
    assert run(*given, "--channel", 1).objects[0]["wer"] == 50
    assert run(*given, "--channel", "mix").objects[0]["wer"] > 0


def test_a_text_is_aligned_with_the_side_that_says_it(example):
    said = np.pad(example.samples, (4000, 0))
    sides = np.column_stack([said[::-1], said])
    model = asr_oracle.load_model("default")
    assert model.align(sides, example.digits, 8000) == model.align(
        sides, example.digits, 8000, channel=1
    )


def test_score_says_how_to_take_a_call_that_decode_gave_two_lines(run, call, example):
    Path("calls.csv").write_text(f"path,text\n{call},{example.digits} {example.digits}\n")
    run("decode", "calls.csv", *MODEL, "--out", "heard.txt")
    assert "score its --format json" in run("score", "calls.csv", "heard.txt").err

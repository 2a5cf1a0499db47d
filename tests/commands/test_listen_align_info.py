import json
import select
import signal
import sys
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile

from asr_oracle.audio import resample
from asr_oracle.model.file import write_model
from asr_oracle.model.lexicon import Lexicon
from asr_oracle.model.model import Model
from asr_oracle.model.network import Layer, Network


def raw(samples):
    return np.round(samples * 32768).astype("<i2").tobytes()


def next_line(process):
    assert select.select([process.stdout], [], [], 60)[0], "no line came while the input was open"
    return process.stdout.readline()


def test_listen_prints_each_number_while_the_input_is_still_open(start, run, record, example):
    (whole,) = run("decode", record("two.wav", times=2), "--format", "json").objects
    listening = start("listen", "-", "--format", "json", "--raw-rate", 8000)
    heard = []
    for _ in range(2):
        data = raw(np.pad(example.samples, (0, 16000)))
        for at in range(0, len(data), 999):  # cuts that fall inside samples
            listening.stdin.write(data[at : at + 999])
            listening.stdin.flush()
        heard.append(json.loads(next_line(listening)))
    assert [each["digits"] for each in heard] == [example.digits] * 2
    assert heard[0]["words"] + heard[1]["words"] == whole["words"]
    listening.send_signal(signal.SIGINT)
    assert (listening.wait(), listening.stdout.read(), listening.stderr.read()) == (130, b"", b"")


def test_listen_tries_expectations_on_each_number(run, record, example, monkeypatch):
    path = record("two.wav", times=2)
    for length, expected in [(7, f"{example.digits}\n" * 2), (3, "")]:
        with open(path) as stdin:  # noqa: PTH123
            monkeypatch.setattr(sys, "stdin", stdin)
            assert run("listen", "-", "--length", length).out == expected


def test_listen_says_at_what_rate_it_takes_raw_audio(run, tmp_path, example, monkeypatch):
    (path := tmp_path / "raw").write_bytes(raw(resample(example.samples, 8000, 16000)))
    with path.open() as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        assert "raw audio at 8,000 Hz, as no --raw-rate" in run("listen", "-").err


def test_ctrl_c_at_the_microphone_keeps_the_last_number(run, example, monkeypatch):
    sound = [resample(example.samples, 8000, 48000)[:, None]]

    def read(frames):
        block, sound[0] = sound[0][:frames], sound[0][frames:]
        if len(block) == 0:
            raise KeyboardInterrupt
        return block, False

    device = nullcontext(SimpleNamespace(samplerate=48000.0, read=read))
    fake = SimpleNamespace(InputStream=lambda *_, **__: device, PortAudioError=ArithmeticError)
    monkeypatch.setitem(sys.modules, "sounddevice", fake)
    result = run("listen", "--words")
    assert (result.status, result.out) == (130, f"{example.text}\n")


def test_a_machine_with_no_microphone_says_so(run):
    try:
        import sounddevice
    except OSError:  # no PortAudio, which must be said as clearly
        pass
    else:
        if len(sounddevice.query_devices()):
            pytest.skip("this machine has a sound device")
    result = run("listen")
    assert (result.status, result.err.count("\n")) == (1, 1)
    assert "microphone: " in result.err


def test_a_missing_extra_is_named(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "sounddevice", None)
    result = run("listen")
    assert result.status == 1
    assert "pip install '.[microphone]'" in result.err


def test_align_gives_each_word_the_times_that_decoding_does(run, example):
    (heard,) = run("decode", "--example", "--format", "json").objects
    rows = [line.split("\t") for line in run("align", example.path, "041-5592").out.splitlines()]
    assert [row[2] for row in rows] == example.text.split()
    starts = [word["start"] for word in heard["words"]]
    assert [float(row[0]) for row in rows] == pytest.approx(starts, abs=0.05)
    (aligned,) = run("align", example.path, example.text.upper(), "--format", "json").objects
    assert aligned["digits"] == example.digits


def test_align_reads_one_channel_and_raw_samples(run, example, tmp_path):
    late = np.pad(example.samples, (16000, 0))
    soundfile.write(call := tmp_path / "call.wav", np.c_[np.roll(late, -16000), late], 8000)
    soundfile.write(raw := tmp_path / "call.raw", late, 8000, "PCM_16")

    def start(*arguments):
        return float(run("align", *arguments, example.digits).out.split()[0])

    expected = pytest.approx(start(example.path) + 2, abs=0.1)
    assert start(call, "--channel", 1) == expected
    assert start(raw, "--raw-rate", 8000) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [("four четыре", "четыре"), ("7" * 200, "too short"), (__file__, "the words themselves")],
    ids=["unknown word", "too long", "a file"],
)
def test_a_text_that_cannot_be_aligned_gets_one_line(run, example, text, cause):
    result = run("align", example.path, text)
    assert (result.status != 0, result.out, result.err.count("\n")) == (True, "", 1)
    assert cause in result.err


def test_info_counts_what_the_model_holds(run, tmp_path):
    layers = (
        Layer(np.zeros((10, 3, 26)), np.zeros(10), (-3, 0, 3), "relu"),
        Layer(np.zeros((4, 2, 10)), np.zeros(4), (0, 1), "linear"),
    )
    network = Network(layers, np.zeros(26), np.ones(26), step=2)
    lexicon = Lexicon({"sil": 1, "j": 3}, {"ja": (("j",),)})
    card = {"description": "A test.", "credits": ["Ann of A", "Bob of B"]}
    write_model(Model(network, np.zeros(4), lexicon, card=card), path := tmp_path / "model")
    (facts,) = run("info", path, "--format", "json").objects
    assert facts["parameters"] == 780 + 10 + 80 + 4
    assert facts["macs_per_second"] == 50 * (780 + 80)
    assert facts["latency_ms"] == 16 + 20 + 30 + 20  # the frame, its deltas, and the two layers
    assert facts["bytes"] == path.stat().st_size
    assert (facts["hidden"], facts["sample_rate"], facts["vocabulary"]) == ([10], 8000, ["ja"])
    lines = [line.split() for line in run("info", path).out.splitlines()]
    assert ["macs", "per", "second", "43,000"] in lines
    assert ["Bob", "of", "B"] in lines

import json

import pytest

from asr_oracle import load_model
from asr_oracle.batch import decoding
from asr_oracle.batch.formats import format_results
from asr_oracle.cli import decode
from asr_oracle.model.file import DEFAULT_MODEL

PIN = "#JSGF V1.0;\ngrammar pin;\npublic <Pin> = [my pin is] <digits> {pin};\n"


@pytest.fixture
def pin(record, tmp_path):
    (tmp_path / "pin.jsgf").write_text(PIN)
    return "--model", "default", "--grammar", "pin.jsgf"


def test_each_match_is_listed_and_drawn(run, record, pin, tmp_path):
    done = run("decode", record("a.wav", 2), *pin, "--find", "--format=json", "--plot=a.svg")
    (heard,) = done.objects
    assert (heard["intent"], heard["slots"], done.err) == ("Pin", {"pin": "0415592"}, "")
    assert [each["slots"] for each in heard["matches"]] == [heard["slots"]] * 2
    assert (tmp_path / "a.svg").read_text().count("pin: 0415592") == 2


def test_a_run_resumes_with_its_matches_unless_the_grammar_has_changed(
    run, record, pin, tmp_path, monkeypatch
):
    def interrupt(*_):
        raise KeyboardInterrupt

    arguments = ("decode", record("a.wav"), *pin, "--format=json", "--out=a.json", "--resume")
    monkeypatch.setattr(decode, "format_results", interrupt)
    assert run(*arguments).status == 130
    monkeypatch.setattr(decode, "format_results", format_results)
    assert "another --grammar" in run(*arguments, "--phrase", "agent").err
    assert "1 of 1 are done" in run(*arguments).err
    assert json.loads((tmp_path / "a.json").read_text())["slots"] == {"pin": "0415592"}


def test_a_bad_grammar_is_one_error_and_a_grammar_is_never_overwritten(run, record, pin, tmp_path):
    assert run("decode", record("a.wav"), *pin, "--out=pin.jsgf").status == 2
    assert (tmp_path / "pin.jsgf").read_text() == PIN
    (tmp_path / "pin.jsgf").write_text(PIN.replace("]", ""))
    done = run("decode", "a.wav", "a.wav", *pin)
    assert (done.status, done.out) == (1, "")
    assert done.err == "asr-oracle: error: pin.jsgf line 3: this [ is not closed with ]\n"


def test_a_list_that_was_read_before_is_not_overwritten(run, record, tmp_path):
    (tmp_path / "g.jsgf").write_text("#JSGF V1.0; grammar g; public <go> = go to the <room>;")
    (tmp_path / "rooms.txt").write_text("hall\n")
    command = ["decode", record("a.wav"), "--grammar=g.jsgf", "--list=room=rooms.txt"]
    assert (run(*command).status, run(*command, "--out=rooms.txt").status) == (0, 2)
    assert (tmp_path / "rooms.txt").read_text() == "hall\n"


def test_a_guess_is_warned_of_once_for_all_files(run, record):
    done = run("decode", record("a.wav"), record("b.wav"), "--model=default", "--phrase=zyrtex")
    assert done.status == 0 and done.err.count("is a guess: zyrtex") == 1


@pytest.mark.parametrize(
    ("flags", "model", "recording"),
    [
        (["--grammar=timer"], DEFAULT_MODEL, "timer.flac"),
        (["--phrase=lights on"], DEFAULT_MODEL, "example.wav"),
        (["--grammar=menu", "--model=default"], "default", "menu.flac"),
        (["--sensitivity=0,7"], DEFAULT_MODEL, "example.wav"),
    ],
)
def test_a_grammar_has_its_own_example(run, monkeypatch, flags, model, recording):
    asked = []
    monkeypatch.setattr(decoding, "load_model", lambda name: asked.append(name) or load_model())
    (heard,) = run("decode", "--example", "--format=json", *flags).objects
    assert asked == [model] and heard["audio"].endswith(recording)

"""Speech with words besides numbers, through the commands, with a bundled model."""

import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

from asr_oracle.audio import read_audio
from asr_oracle.grammar.source import EXAMPLES_FOLDER

MODEL = ("--model", "english")
NO_NUMBER = EXAMPLES_FOLDER / "menu.flac"


@pytest.fixture
def parted(tmp_path, example):
    """The example's number twice, with a sentence and two long pauses between."""
    sentence = np.pad(read_audio(NO_NUMBER), 12000)
    samples = np.concatenate([example.samples, sentence, example.samples])
    soundfile.write(path := tmp_path / "parted.wav", samples, 8000)
    return path


@pytest.mark.parametrize("model", ["default", "english"])
def test_other_words_put_a_space_between_two_numbers(run, parted, example, model):
    assert run("decode", parted, "--model", model).out == f"{example.digits} {example.digits}\n"


def test_speech_with_no_number_draws_one_line_that_names_dictation(run, example, monkeypatch):
    alone = run("decode", NO_NUMBER, *MODEL)
    assert (alone.status, alone.out) == (0, "\n")
    assert alone.err.endswith("heard speech but no number; --dictation gives every word\n")
    (line,) = run("decode", NO_NUMBER, example.path, NO_NUMBER, *MODEL).err.splitlines()
    assert "menu.flac and 1 more: heard speech" in line
    assert run("decode", NO_NUMBER, *MODEL, "--dictation").err == ""
    with NO_NUMBER.open() as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        assert "standard input: heard speech but no number" in run("listen", "-", *MODEL).err


def test_decode_and_listen_give_the_same_dictation(run, parted, example, monkeypatch):
    (whole,) = run("decode", parted, *MODEL, "--dictation", "--format", "json").objects
    first, *between, last = whole["written"].split()
    assert (first, last) == (example.digits, example.digits)
    assert whole["text"].split() == [*example.text.split(), *between, *example.text.split()]
    with parted.open() as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        lines = run("listen", "-", *MODEL, "--dictation").out.splitlines()
    assert lines == [first, " ".join(between), last]


@pytest.mark.parametrize("flags", [[], ["--dictation"], ["--dictation", "--format", "srt"]])
def test_the_resume_file_holds_all_that_the_output_needs(run, parted, tmp_path, flags):
    call = ["decode", parted, *MODEL, *flags]
    assert run(*call, "--out", tmp_path / "out").status == 0
    assert Path(tmp_path / "out").read_text() == run(*call).out

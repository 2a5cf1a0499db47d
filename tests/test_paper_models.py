"""What the bundled models of the first paper promise."""

import shutil
import subprocess

import pytest

import asr_oracle
from asr_oracle.corpus import read_utterances
from asr_oracle.evaluation.wer import Score, score_words


@pytest.mark.skipif(not shutil.which("flite"), reason="needs flite")
@pytest.mark.parametrize("name", ["paper-oracle", "paper-otn", "paper-baseline"])
def test_a_doubled_digit_is_heard_twice(name, tmp_path):
    model, path = asr_oracle.load_model(name), tmp_path / "speech.wav"
    for text, digits in {"eight eight": "88", "one one": "11", "nine nine": "99"}.items():
        subprocess.run(["flite", "-voice", "slt", "-t", text, "-o", path], check=True)
        assert model.transcribe(path).digits == digits


@pytest.mark.parametrize("name", ["paper-oracle", "paper-otn", "paper-baseline"])
def test_the_digit_error_rate_on_dev_holds(shared, name):
    model, total = asr_oracle.load_model(name), Score()
    for each in read_utterances(shared / "speech/sets/an4-digits-dev.jsonl"):
        heard = model.transcribe(each.audio).text.split()
        total += score_words(each.words, heard, merge_oh_zero=True)
    assert total.word_error <= 12

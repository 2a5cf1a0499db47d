"""What a model's words write, and the grammar that it carries, from its file to a transcript."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile

from asr_oracle import AsrOracleError, load_model
from asr_oracle.cli import main
from asr_oracle.grammar import GrammarSource
from asr_oracle.model.file import write_model

ARABIC = ["صفر", "واحد", "اثنان", "ثلاثة", "أربعة", "خمسة", "ستة", "سبعة", "ثمانية", "تسعة"]
YES = "نعم"
GRAMMAR = GrammarSource(f"public <Pay> = {YES} <digits> {{card}};")


@pytest.fixture(scope="module")
def arabic(tones_of):
    return tones_of(" ".join([*ARABIC, YES]))


@pytest.fixture
def saved(arabic, tmp_path):
    def saved(**changes):
        lexicon = arabic.lexicon.with_writes({word: str(at) for at, word in enumerate(ARABIC)})
        write_model(replace(arabic.model, lexicon=lexicon, **changes), tmp_path / "m.safetensors")
        return tmp_path / "m.safetensors"

    return saved


def spoken(digits):
    return " ".join(ARABIC[int(digit)] for digit in digits)


def test_digits_lengths_and_checks_work_in_any_language(arabic, saved):
    model, audio = (
        load_model(saved()),
        arabic.audio(f"_ {spoken('18')} _ _ _ _ _ _ {spoken('19')} _"),
    )
    assert [each.digits for each in model.transcribe(audio, 8000).numbers] == ["18", "19"]
    assert model.transcribe(audio, 8000, find=True, check="luhn").digits == "18"
    assert model.transcribe(audio, 8000, length=4).digits == "1819"
    assert model.align(audio, "18 19", 8000).text == spoken("1819")


def test_another_word_in_the_vocabulary_leaves_digits_as_digits(arabic, saved, tmp_path, capsys):
    soundfile.write(tmp_path / "a.wav", arabic.audio(f"_ {YES} {spoken('041')} _"), 8000)
    assert main(["decode", str(tmp_path / "a.wav"), "--model", str(saved())]) == 0
    assert capsys.readouterr().out == f"{YES} 041\n"
    assert load_model(saved()).transcribe(tmp_path / "a.wav", length=3).digits == "041"


def test_a_model_hears_its_own_grammar_unless_it_is_given_another(arabic, saved, tmp_path, capsys):
    path, said = saved(grammar=GRAMMAR), f"{YES} {spoken('07')}"
    soundfile.write(tmp_path / "a.wav", arabic.audio(f"_ {said} _"), 8000)
    assert main(["decode", str(tmp_path / "a.wav"), "--model", str(path)]) == 0
    assert capsys.readouterr().out == f"{said}\tPay\tcard=07\n"
    assert load_model(path).transcribe(tmp_path / "a.wav", phrases=[said]).intent == said


def test_a_grammar_that_is_not_text_is_damage(saved):
    with pytest.raises(AsrOracleError, match="damaged"):
        load_model(saved(grammar=GrammarSource(phrases=(7,))))


def test_a_stored_file_of_version_2_keeps_its_meanings_and_its_grammar():
    model = load_model(Path(__file__).parents[1] / "formats" / "model-v2-grammar.safetensors")
    hertz = np.repeat([0, 800, 0, 400, 0], 2400)  # it hears 400 Hz as sept and 800 Hz as huit
    hiss = np.random.default_rng(0).normal(0, 0.01, len(hertz))
    heard = model.transcribe(
        hiss + 0.3 * np.sin(np.pi * hertz * np.arange(len(hertz)) / 4000), 8000
    )
    assert (heard.text, heard.intent, heard.slots) == ("huit sept", "code", {"code": "87"})

"""What a trained model makes of other speech, and what it says of itself."""

from pathlib import Path

import soundfile

import asr_oracle
from asr_oracle.corpus import iter_clips, read_utterances
from asr_oracle.model.file import read_model
from asr_oracle.training.align.lexicons import derive_lexicon
from asr_oracle.training.read.stand_ins import _read


def test_without_other_a_model_passes_over_other_speech_and_has_no_more_units(toy, toy_oracle):
    """The bundled examples are in none of its training data."""
    examples = sorted((Path(asr_oracle.__file__).parent / "grammar/examples").glob("*.flac"))
    model = asr_oracle.load_model(toy_oracle)
    assert len(examples) > 3 and not any(model.transcribe(each).text for each in examples)
    assert read_model(toy_oracle).lexicon.units == derive_lexicon(toy.words).units


def test_default_adapted_to_digits_alone_still_passes_over_other_speech(shared, tmp_path):
    sets = shared / "speech/sets"
    out = tmp_path / "mine.safetensors"
    adapted = asr_oracle.train(sets / "ocean-digits-train.jsonl", init="default", out=out)
    other = [samples for _, samples in iter_clips(read_utterances(sets / "ocean-other-test.jsonl"))]
    before, after = (
        sum(len(model.transcribe(samples, 8000).digits) for samples in other)
        for model in (asr_oracle.load_model("default"), adapted)
    )
    assert after <= 1.5 * before and out.stat().st_size <= 65_536


def test_a_student_of_a_few_minutes_is_said_to_be_no_better_than_default(command, tmp_path):
    (pool := tmp_path / "pool").mkdir()
    for number, (clip, _) in enumerate(_read("numbers")[:40]):
        soundfile.write(pool / f"{number}.wav", clip.samples, 8000)
    more = ["--epochs", 1, "--copies", 1, "--out", tmp_path / "mine.safetensors"]
    status, said = command("distill", "--oracle", "english", "--pool", pool, *more)
    assert status == 0 and "accuracy" not in said
    assert "disagreements with the oracle" in said and "no better than default" in said

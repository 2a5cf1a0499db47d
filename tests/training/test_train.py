import csv
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

import numpy as np
import pytest
import soundfile

import asr_oracle
from asr_oracle import load_model
from asr_oracle.acoustic.quantization import quantize
from asr_oracle.acoustic.scores import Acoustics
from asr_oracle.decoding.alignment import force_align
from asr_oracle.files.outputs import claim
from asr_oracle.model.file import read_model, write_model
from asr_oracle.recipes.demo import synthesizer
from asr_oracle.training.fit import trainer
from asr_oracle.training.fit.checkpoints import save_checkpoint
from asr_oracle.training.fit.measures import weak_words
from asr_oracle.training.read.clips import Clip

QUICK = ("--hidden", 24, "--epochs", 1)


@pytest.fixture(autouse=True)
def few_copies(monkeypatch):
    """The shared oracle is made first, with the usual number."""
    monkeypatch.setattr("asr_oracle.training.label.writing._MOST_COPIES", 12)


def test_a_model_trained_on_folders_of_single_words_hears_them_in_sequence(toy, toy_oracle):
    model = load_model(toy_oracle)
    assert toy.errors(model) <= 1
    assert model.transcribe(np.zeros(8000, np.float32), 8000).text == ""


def test_it_leaves_the_model_its_history_and_nothing_else(toy_oracle):
    names = sorted(path.name for path in toy_oracle.parent.iterdir())
    assert names == ["oracle.history.csv", "oracle.history.png", "oracle.safetensors"]
    with toy_oracle.with_name(names[0]).open() as file:
        rows = list(csv.DictReader(file))
    assert [row["epoch"] for row in rows] == list("1234")
    assert float(rows[-1]["loss"]) < float(rows[0]["loss"])
    assert float(rows[-1]["word_accuracy"]) > 90 and float(rows[-1]["frame_accuracy"]) > 60


def test_the_same_seed_gives_the_same_bytes_and_speakers_are_held_out(toy, command, tmp_path):
    models = []
    for seed in (1, 1, 2):
        out = tmp_path / "model.safetensors"
        status, said = command("train", "--train", toy.folder, *QUICK, "--seed", seed, "--out", out)
        assert status == 0 and "holding out 1 of 4 speakers" in said
        models.append(out.read_bytes())
    assert models[0] == models[1] != models[2]
    assert read_model(out).network.hidden == [24]


def test_a_stopped_run_carries_on_unless_a_transcript_has_changed(
    toy, command, tmp_path, monkeypatch
):
    rows, saved = toy.rows[::2], []
    manifest = toy.manifest(tmp_path / "train.jsonl", rows)
    arguments = ("train", "--train", manifest, "--hidden", 8, "--epochs", 2, "--out")

    def save_and_stop_the_first_time(path, *state):
        save_checkpoint(path, *state)
        saved.append(path)
        if len(saved) == 1:
            raise KeyboardInterrupt

    monkeypatch.setattr(trainer, "save_checkpoint", save_and_stop_the_first_time)
    assert command(*arguments, tmp_path / "stopped")[0] == 130
    shutil.copytree(tmp_path / "stopped.resume", tmp_path / "changed.resume")
    assert command(*arguments, tmp_path / "stopped")[0] == 0 and len(saved) == 2
    assert command(*arguments, tmp_path / "unbroken")[0] == 0 and len(saved) == 4
    assert (tmp_path / "stopped").read_bytes() == (tmp_path / "unbroken").read_bytes()
    toy.manifest(manifest, [rows[0] | {"text": rows[-1]["text"]}, *rows[1:]])
    status, said = command(*arguments, tmp_path / "changed")
    assert (status, len(saved)) == (0, 6) and "have changed since then; starting again" in said


def test_bad_clips_are_named_before_training_and_the_rest_is_used(toy, command, tmp_path):
    soundfile.write(tmp_path / "silent.wav", np.zeros(8000), 8000)
    soundfile.write(tmp_path / "short.wav", np.random.default_rng(0).normal(0, 0.1, 300), 8000)
    (tmp_path / "broken.wav").write_text("not audio")
    rows = [{**row, "speaker": None} for row in toy.rows]
    rows[0]["text"] = rows[-1]["text"]
    rows += [
        {"audio_filepath": f"{name}.wav", "text": "да"} for name in ("silent", "short", "broken")
    ]
    manifest = toy.manifest(tmp_path / "train.jsonl", rows)
    status, said = command("train", "--train", manifest, *QUICK, "--out", tmp_path / "m")
    problems = (tmp_path / "m.problems.txt").read_text().splitlines()
    assert status == 1 and (tmp_path / "m").exists() and "of 48 clips" in said
    causes = ["line 51: ", "silent.wav: silent", "short.wav: too short", "0.wav: badly aligned"]
    for cause, problem in zip(causes, problems, strict=True):
        assert cause in problem and problem in said.partition("Training on")[0]


def test_a_lexicon_gives_shared_phones_and_a_speaker_in_both_sets_a_warning(toy, command, tmp_path):
    (lexicon := tmp_path / "lexicon.txt").write_text("ДА d a\nقف q i f\n开 k a i\nunused u\n")
    rows = [{**row, "text": row["text"].upper() + "!"} for row in toy.rows]
    train, dev = (
        toy.manifest(tmp_path / "t.jsonl", rows),
        toy.manifest(tmp_path / "d.jsonl", rows[:2]),
    )
    out = tmp_path / "m"
    status, said = command(
        "train", "--train", train, "--dev", dev, "--lexicon", lexicon, *QUICK, "--out", out
    )
    assert status == 0 and 'speaker "s1": in both train and dev' in said
    assert list(read_model(out).lexicon.phones) == ["sil", "a", "d", "f", "i", "k", "q"]


def test_a_phone_gets_a_state_for_each_neighbour_that_changes_it(toy, tmp_path, monkeypatch):
    monkeypatch.setattr("asr_oracle.training.align.tying._FEWEST_STEPS", 20)
    (lexicon := tmp_path / "lexicon.txt").write_text("да d a\nقف q a\n开 k a\n")
    made = asr_oracle.train(toy.folder, lexicon=lexicon, epochs=3, out=tmp_path / "m")
    last_units = {made.model.lexicon.units_of((first, "a"))[-1] for first in "dqk"}
    assert len(last_units) == 3 and toy.errors(made) <= 2


@pytest.mark.parametrize("word", ["6th", "1990s"])
def test_a_clip_with_a_numeral_that_cannot_be_said_is_left_out(
    toy, toy_oracle, command, tmp_path, word
):
    rows = [toy.rows[0] | {"text": f"да {word}"}, *toy.rows[1::6]]
    data = ("--train", toy.manifest(tmp_path / "t.jsonl", rows), "--init", toy_oracle)
    status, said = command("train", *data, "--epochs", 1, "--out", tmp_path / "m")
    assert status == 0 and f'"{word}" is not in the lexicon; left out' in said
    assert load_model(tmp_path / "m").vocabulary == load_model(toy_oracle).vocabulary


def test_init_adapts_to_a_new_voice_and_keeps_a_word_that_it_is_not_given(
    toy, toy_oracle, command, tmp_path
):
    rng, rows = np.random.default_rng(0), []
    for take, word in enumerate(toy.words[:2] * 10):
        soundfile.write(tmp_path / f"{take}.wav", toy.say([word], rng, pitch=260, size=1.22), 8000)
        rows.append({"audio_filepath": f"{take}.wav", "text": word})
    write_model(quantize(read_model(toy_oracle)), start := tmp_path / "int8.safetensors")
    manifest, out = toy.manifest(tmp_path / "new.jsonl", rows), tmp_path / "adapted.safetensors"
    status, _ = command("train", "--train", manifest, "--init", start, "--epochs", 3, "--out", out)
    before, after = read_model(start), read_model(out)
    assert status == 0 and after.network.is_int8 and after.lexicon == before.lexicon

    def score_of_true_words(model):
        clips = [soundfile.read(tmp_path / row["audio_filepath"], dtype="f4")[0] for row in rows]
        scores = [Acoustics(model).scores(clip) for clip in clips]
        paths = [
            force_align(s, model.lexicon, [r["text"]]).units(model.lexicon)
            for s, r in zip(scores, rows, strict=True)
        ]
        return sum(s[range(len(s)), path].sum() for s, path in zip(scores, paths, strict=True))

    assert score_of_true_words(after) > score_of_true_words(before)
    assert toy.errors(load_model(out)) <= 1


def test_other_speech_is_passed_over_and_a_word_writes_what_the_lexicon_says(toy, tmp_path):
    rng = np.random.default_rng(0)

    def talk():
        return synthesizer.say(
            rng.choice(synthesizer.VOCABULARY, 3), synthesizer.Voice.invent(rng), rng
        )

    (other := tmp_path / "other").mkdir()
    for take in range(18):
        soundfile.write(other / f"{take}.wav", talk(), 8000)
    (lexicon := tmp_path / "lexicon.txt").write_text("да = 4\nقف = 0\n开 = 7\n")
    model = asr_oracle.train(toy.folder, other=other, lexicon=lexicon, epochs=3, out=tmp_path / "m")
    assert sum(bool(model.transcribe(talk(), 8000).text) for _ in range(10)) <= 1
    assert model.transcribe(toy.say(["开", "قف", "да"], rng), 8000, length=3).digits == "704"


def test_words_that_are_heard_badly_are_named_with_what_is_heard_instead(toy, toy_oracle):
    rng = np.random.default_rng(0)
    pairs = [("да", "да"), ("да", "да"), ("开", "قف"), ("قف", "قف")]
    clips = [Clip(toy.say([said], rng), (written,)) for said, written in pairs]
    assert weak_words(read_model(toy_oracle), clips) == (
        75,
        ['"قف": 1 of 2 missed, most often heard as "开"'],
    )


def test_a_second_run_on_one_out_is_refused(toy, tmp_path):
    with claim(tmp_path / "m", "model"), ThreadPoolExecutor() as other:
        second = other.submit(asr_oracle.train, toy.folder, out=tmp_path / "m")
        with pytest.raises(asr_oracle.UsageError, match="another run is writing it"):
            second.result()


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["--train", "missing.jsonl"], 1, "missing.jsonl"),
        (["--train", "bare.jsonl"], 1, "bare.jsonl: has no transcripts"),
        (
            ["--train", "new.jsonl", "--lexicon", "lexicon.txt"],
            1,
            'line 1: "нет" is not in the lex',
        ),
        (["--train", "new.jsonl", "--init", "ORACLE"], 1, 'line 1: "нет" is not in the --init'),
        (["--train", "new.jsonl", "--init", "ORACLE", "--hidden", "5"], 2, "leave out --hidden"),
        (["--train", "new.jsonl", "--encoder", "any", "--hidden", "5"], 2, "leave out --init and"),
        (
            ["--train", "new.jsonl", "--hidden", "10000000"],
            2,
            "hidden must be less than or equal to 8192",
        ),
        (["--train", "new.jsonl", "--out", "./new.jsonl"], 2, "would be overwritten"),
        (["--train", "new.jsonl", "--out", "lexicon.txt"], 2, "would be overwritten"),
        (["--train", "new.jsonl", "--out", "."], 2, "is a folder"),
        (["--train", "new.jsonl", "--out", "new.jsonl/model"], 1, "cannot write"),
    ],
)
def test_a_bad_call_gets_one_line_and_leaves_nothing(
    toy, toy_oracle, command, tmp_path, monkeypatch, arguments, status, cause
):
    monkeypatch.chdir(tmp_path)
    toy.manifest(tmp_path / "bare.jsonl", [{**toy.rows[0], "text": None}])
    toy.manifest(tmp_path / "new.jsonl", [{**toy.rows[0], "text": "нет"}])
    (tmp_path / "lexicon.txt").write_text("да d a\n")
    given = [toy_oracle if each == "ORACLE" else each for each in arguments]
    found, said = command("train", "--out", "model", *given)
    assert (found, said.count("\n")) == (status, 1) and cause in said
    assert len(list(tmp_path.iterdir())) == 3


@pytest.mark.skipif(not shutil.which("flite"), reason="needs Flite")
def test_the_default_model_learns_new_english_phrases_and_keeps_its_numbers(tmp_path):
    clips = {}
    for phrase, voice, pace in product(
        ("lights on", "lights off"), ("awb", "rms", "slt"), (0.9, 1.2)
    ):
        (path := tmp_path / phrase / f"{voice}-{pace}.wav").parent.mkdir(exist_ok=True)
        flite = ["flite", "-voice", voice, "--setf", f"duration_stretch={pace}"]
        subprocess.run([*flite, "-t", phrase, "-o", path], check=True)
        clips[path] = phrase
    model = asr_oracle.train(
        tmp_path, init="default", epochs=3, out=tmp_path / "lights.safetensors"
    )
    assert {path: model.transcribe(path).text for path in clips} == clips
    assert model.transcribe(Path(asr_oracle.__file__).with_name("example.wav")).digits == "0415592"

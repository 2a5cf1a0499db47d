"""`distill` and `label` with a pretrained oracle, for which a script of answers stands."""

import json
import subprocess
import sys
from importlib.resources import files

import numpy as np
import pytest
import soundfile

import asr_oracle
from asr_oracle.audio import read_audio
from asr_oracle.errors import UsageError
from asr_oracle.grammar import GrammarSource
from asr_oracle.model.file import read_model
from asr_oracle.pretrained.hypothesis import Hypothesis
from asr_oracle.pretrained.labelling import phrases_of
from asr_oracle.training.outputs import plot_history
from asr_oracle.training.read.stand_ins import _read

ORACLE = "someone/recognizer"
EXAMPLE = read_audio(files("asr_oracle") / "example.wav")  # zero four one five five nine two


class Scripted:
    """It knows each clip of a pool by its length."""

    identity, least_confidence = "scripted", 0.5

    def __init__(self, folder, monkeypatch):
        self.pool, self.answers = folder / "pool", {}
        monkeypatch.setattr("asr_oracle.training.transcribe.stage.load_pretrained", lambda *_: self)
        self.pool.mkdir()

    def add(self, samples, answer):
        while 2 * len(samples) in self.answers:
            samples = np.r_[samples, 0]
        self.answers[2 * len(samples)] = answer
        soundfile.write(self.pool / f"{len(self.answers):03}.wav", samples, 8000)

    def recognize(self, clips, phrases=()):
        return [self.answers[len(clip)] for clip in clips]


@pytest.fixture
def oracle(tmp_path, monkeypatch):
    return Scripted(tmp_path, monkeypatch)


@pytest.fixture
def calls(oracle):
    oracle.add(EXAMPLE, Hypothesis("041-5592.", 0.9))
    oracle.add(EXAMPLE, Hypothesis("Thanks for watching, and see you soon!", 0.9))
    oracle.add(EXAMPLE, Hypothesis("041-5592", 0.2))
    oracle.add(EXAMPLE, Hypothesis("04155555555555", 0.9, is_finished=False))
    oracle.add(np.zeros(8000), None)
    for clip, words in _read("sentences")[:14] + _read("numbers")[:6]:
        oracle.add(clip.samples, Hypothesis(" ".join(words), 0.9))
    return ["--oracle", ORACLE, "--pool", oracle.pool]


def rows_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_default_learns_the_oracles_transcripts_and_keeps_its_size(calls, command, tmp_path):
    out = tmp_path / "mine.safetensors"
    status, said = command("distill", *calls, "--epochs", 1, "--copies", 1, "--out", out)
    first, *rest = rows_of(tmp_path / "mine.transcripts.jsonl")
    assert (status, first["text"]) == (0, "zero four one five five nine two")
    assert first["model_labelled"] == ORACLE and first["oracle_text"] == "041-5592."
    assert all(int(row["audio_filepath"][-7:-4]) > 5 for row in rest)
    for reason in ("does not align", "is unsure: 1", "repeats itself: 1", "no speech: 1"):
        assert reason in said
    assert "disagreements with the oracle" in said and "accuracy" not in said
    assert "no better than default" in said and "could be chance" in said
    assert out.stat().st_size <= 65_536 and not (tmp_path / "mine.safetensors.resume").exists()
    assert read_model(out).lexicon == read_model("default").lexicon
    assert asr_oracle.load_model(out).transcribe(EXAMPLE, 8000).digits == "0415592"


@pytest.mark.parametrize(("has_true_dev", "word"), [(True, "accuracy"), (False, "oracle")])
def test_the_plot_calls_no_agreement_accuracy(has_true_dev, word, tmp_path, monkeypatch):
    titles, history = [], [{"epoch": 1, "word_accuracy": 90, "frame_accuracy": 80}]
    monkeypatch.setattr("matplotlib.axes.Axes.set_title", lambda _, x, **__: titles.append(x))
    plot_history(history, tmp_path / "history.png", has_true_dev)
    assert [word in title for title in titles] == [True, True]
    assert ("accuracy" in " ".join(titles)) == has_true_dev


def test_corrected_transcripts_are_learnt_and_never_overwritten(calls, command, tmp_path):
    labels, out = tmp_path / "labels", tmp_path / "mine.safetensors"
    assert command("label", *calls, "--phrase", "hello there", "--out", labels)[0] == 0
    manifest = labels / "transcripts.jsonl"
    manifest.write_text(corrected := "".join(manifest.read_text().splitlines(True)[:9]))
    (dev := tmp_path / "dev.csv").write_text("path,text\npool/001.wav,hello there\n")
    more = ["--dev", dev, "--epochs", 1, "--copies", 1, "--out", out]
    status, said = command("distill", "--labels", labels, *more)
    assert status == 0 and "Training on 9 clips" in said and "2 words), errors: the new" in said
    assert read_model(out).grammar.phrases == ("hello there",)
    command("label", *calls, "--out", labels)
    assert (labels / "transcripts.1.jsonl").read_text() == corrected


@pytest.mark.parametrize(
    ("samples", "answer", "cause"),
    [
        (np.zeros(8000), None, "holds only silence"),
        (EXAMPLE, Hypothesis("[Music]", 0.9), "holds music, noise or silence"),
        (EXAMPLE, Hypothesis("you", 0.6, no_speech=0.8), "holds music, noise or silence"),
        (EXAMPLE, Hypothesis("Hello.", 0.9, languages={"de": 0.9}), "in the wrong language"),
        (EXAMPLE, Hypothesis("good morning my dear lady", 0.9), "in another language than English"),
    ],
)
def test_a_useless_pool_is_named_so_and_gives_no_model(oracle, command, samples, answer, cause):
    for _ in range(3):
        oracle.add(samples, answer)
    out = oracle.pool.with_name("mine.safetensors")
    status, said = command("distill", "--oracle", ORACLE, "--pool", oracle.pool, "--out", out)
    assert status == 1 and cause in said and not out.exists()


def test_a_list_of_phrases_is_enough_in_another_language(oracle, toy, command, tmp_path):
    rng, words = np.random.default_rng(0), sorted(toy.words)
    for said in np.repeat([0, 1, 2, 3], [40, 8, 8, 6]):
        scores = rng.normal([-20, -12, -16, 0], 1) * np.where(np.arange(4) == said, 0.3, 1)
        own = (
            toy.say([words[said]], rng, pitch=rng.uniform(100, 170))
            if said < 3
            else EXAMPLE[:12_000]
        )
        oracle.add(own, Hypothesis("text", 0.5, -4.0, scores[:3].tolist()))
    out, phrases = tmp_path / "mine.safetensors", [f"--phrase={word}" for word in words]
    source = ["--oracle", ORACLE, "--pool", oracle.pool, "--language", "ru-RU", *phrases]
    status, said = command("distill", *source, "--epochs", 4, "--out", out)
    assert status == 0 and "agreement with the oracle" in said and "accuracy" not in said
    model = asr_oracle.load_model(out)
    assert [model.transcribe(toy.say([x], rng, pitch=135), 8000).text for x in words] == words


def test_a_phrase_too_rare_to_learn_is_named_and_the_grammar_stays(oracle, toy, command, tmp_path):
    rng, words = np.random.default_rng(0), sorted(toy.words)
    for said in np.repeat([0, 1], 10):
        scores = rng.normal(-16, 1, 3) * np.where(np.arange(3) == said, 0.3, 1)
        oracle.add(toy.say([words[said]], rng), Hypothesis("text", 0.5, -4.0, scores.tolist()))
    text = f"#JSGF V1.0 UTF-8 ru; grammar g; public <answer> = {' | '.join(words)};"
    (grammar := tmp_path / "g.jsgf").write_text(text)
    source = ["--oracle", ORACLE, "--pool", oracle.pool, "--language", "ru", "--grammar", grammar]
    out = tmp_path / "mine.safetensors"
    status, said = command("distill", *source, "--epochs", 2, "--out", out)
    assert status == 0 and f'"{words[2]}" is heard in 0 clips' in said
    heard = asr_oracle.load_model(out).transcribe(toy.say([words[0]], rng), 8000)
    assert (heard.intent, heard.text) == ("answer", words[0])


def test_a_grammars_sentences_are_listed_up_to_a_limit():
    text = "#JSGF V1.0 UTF-8 de; grammar g; public <licht> = [bitte] Licht (an | aus) {wie};"
    assert phrases_of(GrammarSource(text, ("Tür auf!",))) == [
        *("bitte licht an", "bitte licht aus", "licht an", "licht aus", "tür auf")
    ]
    with pytest.raises(UsageError, match="more than 200 sentences"):
        phrases_of(GrammarSource("#JSGF V1.0; grammar g; public <n> = (eins | zwei)+;"))


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        (["--language", "de"], "chooses among your phrases"),
        (["--language", "de", "--phrase", "ja", "--init", "default"], "leave it out"),
        (["--oracle", "english"], "one pretrained recognizer"),
        (["--hidden", "20"], "starts from a bundled model; leave out --hidden"),
        (["--language", "English"], "takes a code, such as en"),
    ],
)
def test_a_wrong_call_is_refused(command, tmp_path, more, cause):
    source = ["--oracle", ORACLE, "--pool", tmp_path]
    status, said = command("distill", *source, *more, "--out", tmp_path / "o.safetensors")
    assert status == 2 and cause in said


def test_two_processes_share_the_transcription(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.zeros(8000), 8000)
    (script := tmp_path / "run.py").write_text("""
from pathlib import Path
from asr_oracle.corpus.utterance import Utterance
from asr_oracle.pretrained.hypothesis import Hypothesis
from asr_oracle.pretrained.transcription import transcribe
from asr_oracle.training import processes as p

class Rank:
    identity = ""
    def recognize(self, clips, phrases):
        return [Hypothesis(str(p.rank()), 1.0) for _ in clips]

here = Path(__file__).parent
segments = [Utterance("", here / "a.wav", end=n / 4, duration=90) for n in range(1, 5)]
heard = transcribe(Rank(), segments, (), here, p.rank(), p.count(), p.wait_for_all)
assert [each.text for each in heard] == ["0", "1", "0", "1"]
""")
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone"]
    subprocess.run([*torchrun, "--nproc-per-node", "2", script], check=True, capture_output=True)


def test_label_leaves_a_file_of_the_user_s_alone(oracle, tmp_path):
    (tmp_path / "skipped.txt").write_text("mine")
    with pytest.raises(UsageError, match="would be lost"):
        asr_oracle.label(ORACLE, oracle.pool, out=tmp_path)
    assert (tmp_path / "skipped.txt").read_text() == "mine"

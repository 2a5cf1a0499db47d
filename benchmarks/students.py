"""What `train` and `distill` make with default settings, from few transcripts or from none.

python benchmarks/students.py few SPEECH OUT      Arabic digits: 5 transcribed clips each, a pool
python benchmarks/students.py all SPEECH OUT      Arabic digits: all 1,800 clips transcribed
python benchmarks/students.py other SPEECH OUT    seven words, and an hour of other speech
python benchmarks/students.py arabic SPEECH OUT   600 untranscribed clips, and their ten words
python benchmarks/students.py ocean SPEECH OUT    30 untranscribed minutes of learners of English

SPEECH holds the manifests in sets/. A model that OUT already has is scored, and not trained again.
"""

import argparse
import random
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from measured_process import ASR_ORACLE, measure

import asr_oracle
from asr_oracle.corpus import iter_clips, read_utterances, write_manifest
from asr_oracle.corpus.utterance import Utterance
from asr_oracle.evaluation.metric import digits_in
from asr_oracle.evaluation.wer import Score, score_words

SEVEN = {"up", "down", "left", "right", "bed", "cat", "happy"}
POOL_SECONDS = 30 * 60


class Bench:
    def __init__(self, given: argparse.Namespace) -> None:
        self.given, self.split, self.random = given, given.split, random.Random(given.seed)

    def read(self, name: str) -> list[Utterance]:
        """In a random order."""
        utterances = read_utterances(self.given.speech / f"sets/{name}.jsonl")
        return self.random.sample(utterances, len(utterances))

    def manifest(self, name: str, utterances: Sequence[Utterance]) -> Path:
        write_manifest(utterances, path := self.given.out / f"{name}.jsonl")
        return path

    def make(self, name: str, *command: object) -> Path:
        if not (out := self.given.out / f"{name}.safetensors").exists():
            cost = measure([*ASR_ORACLE, *command, "--seed", self.given.seed, "--out", out])
            print(f"{name}: {cost.cpu_seconds:.0f} s of CPU, {cost.megabytes:.0f} MB")
        return out


def report_accuracy(model: Path, utterances: Sequence[Utterance]) -> None:
    """On the clips as they are, and on four of one speaker's at a time, end to end."""
    recognizer = asr_oracle.load_model(model)
    clips = list(iter_clips(sorted(utterances, key=lambda each: each.speaker or "")))
    for size, how in ((1, "alone"), (4, "in strings")):
        total = Score()
        for start in range(0, len(clips), size):
            said, samples = zip(*clips[start : start + size], strict=True)
            heard = recognizer.transcribe(np.concatenate(samples), sample_rate=8000).text.split()
            total += score_words([word for each in said for word in each.words], heard)
        words = f"{total.errors} errors in {total.reference_words} words"
        print(f"{model.stem}, {how}: {total.word_accuracy:.1f}% ({words})")


def few(bench: Bench) -> None:
    clips, chosen = bench.read("arabic-digits-train"), {}
    for clip in clips:
        chosen.setdefault(clip.words, []).append(clip)
    labelled = bench.manifest("labelled", [clip for own in chosen.values() for clip in own[:5]])
    pool = bench.manifest("pool", [clip for own in chosen.values() for clip in own[5:]])
    oracle = bench.make("oracle", "train", "--train", labelled, "--encoder", bench.given.oracle)
    otn = bench.make("otn", "distill", "--oracle", oracle, "--pool", pool)
    for model in (otn, bench.make("baseline", "train", "--train", labelled)):
        report_accuracy(model, bench.read(f"arabic-digits-{bench.split}"))


def everything(bench: Bench) -> None:
    clips = bench.given.speech / "sets/arabic-digits-train.jsonl"
    oracle = bench.make("oracle", "train", "--train", clips)
    for model in (oracle, bench.make("otn", "distill", "--oracle", oracle, "--pool", clips)):
        report_accuracy(model, bench.read(f"arabic-digits-{bench.split}"))


def other(bench: Bench) -> None:
    def words(split: str, ours: bool = True) -> list[Utterance]:
        return [
            each for each in bench.read(f"words-other-{split}") if (each.words[0] in SEVEN) == ours
        ]

    def sentences(split: str) -> list[Utterance]:
        return [each for each in bench.read(f"libri-other-{split}") if SEVEN.isdisjoint(each.words)]

    talk, clips = sentences("train"), bench.manifest("words", words("train")[:2500])
    hour = talk[: np.searchsorted(np.cumsum([each.duration for each in talk]), 3600)]
    model = bench.make("seven", "train", "--train", clips, "--other", bench.manifest("other", hour))
    report_accuracy(model, words(bench.split))
    recognizer = asr_oracle.load_model(model)
    for name, without in (
        ("sentences", sentences(bench.split)),
        ("words", words(bench.split, False)),
    ):
        alarms = [bool(recognizer.transcribe(each, 8000).text) for _, each in iter_clips(without)]
        print(f"seven, other {name}: a word for {sum(alarms)} of {len(alarms)}")


def ocean(bench: Bench) -> None:
    """The speech is of a new kind only to an --init that was trained without this corpus."""
    pool, init = [], bench.given.init
    for name in ("digits", "mixed", "other"):
        pool += [replace(each, words=None) for each in bench.read(f"ocean-{name}-train")]
    pool = pool[: np.searchsorted(np.cumsum([each.duration for each in pool]), POOL_SECONDS)]
    source = ["--oracle", bench.given.oracle, "--pool", bench.manifest("pool", pool)]
    sentences = bench.read(f"libri-other-{bench.split}")
    for model in (init, bench.make("student", "distill", *source, "--init", init)):
        recognizer, total = asr_oracle.load_model(model), Score()
        for each, samples in iter_clips(bench.read(f"ocean-digits-{bench.split}")):
            total += score_words(digits_in(each.words), recognizer.transcribe(samples, 8000).digits)
        print(f"{Path(model).stem}: {total.errors} errors in {total.reference_words} digits")
        false = sum(len(recognizer.transcribe(x, 8000).numbers) for _, x in iter_clips(sentences))
        print(f"{Path(model).stem}: {false} false numbers in {len(sentences)} read sentences")


def arabic(bench: Bench) -> None:
    clips = bench.read("arabic-digits-train")[:600]
    phrases = [f"--phrase={word}" for word in sorted({each.words[0] for each in clips})]
    pool = bench.manifest("pool", [replace(each, words=None) for each in clips])
    source = ["--oracle", bench.given.oracle, "--pool", pool, "--language", "ar", *phrases]
    report_accuracy(
        bench.make("student", "distill", *source), bench.read(f"arabic-digits-{bench.split}")
    )


if __name__ == "__main__":
    tasks = {"few": few, "all": everything, "other": other, "arabic": arabic, "ocean": ocean}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("task", choices=tasks)
    parser.add_argument("speech", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--oracle", default="openai/whisper-base", help="the pretrained model")
    parser.add_argument("--init", default="default", help="the start of ocean's student")
    parser.add_argument("--split", default="test", choices=["dev", "test"])
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    tasks[arguments.task](Bench(arguments))

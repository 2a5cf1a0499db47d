"""What a pretrained recognizer teaches from audio with no transcripts.

python benchmarks/untranscribed.py calls SPEECH OUT    30 minutes of a simulated speakerphone
python benchmarks/untranscribed.py arabic SPEECH OUT   600 clips, and the list of their ten words

SPEECH holds the manifests in sets/. A model that OUT already has is scored, and not trained again.
The speakerphone shares no code with training's augmentation, and its codec is not in that.
"""

import argparse
import io
import zlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import av
import numpy as np
import soundfile
from own_words import Bench, report_accuracy
from scipy import signal

import asr_oracle
from asr_oracle.audio import read_audio
from asr_oracle.corpus import iter_clips, read_utterances
from asr_oracle.corpus.utterance import Utterance
from asr_oracle.evaluation.metric import digits_in
from asr_oracle.evaluation.wer import Score, score_words

RATE = 8000
POOL_MINUTES = {"an4-digits": 4.2, "an4-mixed": 9.5, "an4-other": 5}
POOL_MINUTES |= {"ocean-digits": 2.6, "ocean-other": 8.7}


def through_speakerphone(samples: np.ndarray, speaker: str) -> np.ndarray:
    """Each speaker has a room of their own. Then come a small microphone, and Opus at 6 kbit/s."""
    rng = np.random.default_rng(zlib.crc32(speaker.encode()))
    times = np.arange(RATE // 2) / RATE
    room = rng.normal(size=len(times)) * 1000 ** (-times / rng.uniform(0.3, 0.5))
    room[0] = np.linalg.norm(room) * 10 ** (rng.uniform(6, 12) / 20)
    band = signal.butter(4, (400, 3200), "band", fs=RATE, output="sos")
    heard = signal.sosfilt(band, signal.fftconvolve(samples, room)[: len(samples)])
    heard += rng.normal(0, heard.std() / 30, len(heard))
    heard = 0.5 * np.tanh(heard / np.abs(heard).max())
    with av.open(file := io.BytesIO(), "w", "ogg") as container:
        stream = container.add_stream("libopus", RATE, layout="mono", bit_rate=6000)
        frame = av.AudioFrame.from_ndarray(heard[None].astype(np.float32), "flt", "mono")
        frame.sample_rate = RATE
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return read_audio(file.getvalue())


def recorded(bench: Bench, name: str, utterances: Sequence[Utterance]) -> Path:
    if (manifest := bench.given.out / f"{name}.jsonl").exists():
        return manifest
    (folder := bench.given.out / name).mkdir(parents=True, exist_ok=True)
    copies = []
    for number, (each, samples) in enumerate(iter_clips(utterances)):
        path = folder / f"{number}.wav"
        soundfile.write(path, through_speakerphone(samples, each.speaker), RATE)
        copies.append(replace(each, id=path.stem, audio=path))
    return bench.manifest(name, copies)


def calls_sets(bench: Bench) -> tuple[Path, Path]:
    pool = []
    for name, minutes in POOL_MINUTES.items():
        own = bench.read(f"{name}-train")
        pool += own[: np.searchsorted(np.cumsum([each.duration for each in own]), 60 * minutes)]
    test = bench.read(f"an4-digits-{bench.split}") + bench.read(f"ocean-digits-{bench.split}")
    pool = [replace(each, words=None) for each in pool]
    return recorded(bench, "pool", pool), recorded(bench, bench.split, test)


def calls(bench: Bench) -> None:
    pool, test = calls_sets(bench)
    student = bench.make("student", "distill", "--oracle", bench.given.oracle, "--pool", pool)
    sentences = read_utterances(bench.given.speech / f"sets/libri-other-{bench.split}.jsonl")
    for model in ("default", student):
        recognizer, total = asr_oracle.load_model(model), Score()
        for each, samples in iter_clips(read_utterances(test)):
            total += score_words(digits_in(each.words), recognizer.transcribe(samples, RATE).digits)
        print(f"{Path(model).stem}: {total.errors} errors in {total.reference_words} digits")
        false = sum(len(recognizer.transcribe(x, RATE).numbers) for _, x in iter_clips(sentences))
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
    tasks = {"calls": calls, "arabic": arabic}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("task", choices=tasks)
    parser.add_argument("speech", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--oracle", default="openai/whisper-base")
    parser.add_argument("--split", default="test", choices=["dev", "test"])
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    tasks[arguments.task](Bench(arguments))

"""For compare.py: whole `decode` commands on 16 kHz WAV files, beside PocketSphinx."""

import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import numpy as np
import peer_systems
import soundfile
from measured_process import ASR_ORACLE, Cost, measure
from peer_cache import heard_by
from peer_systems import DICTATION, DIGITS, RATE
from reporting import has_dictation, print_table, processor_name, read_digit_sets, read_sets

import asr_oracle
from asr_oracle.corpus import read_clip
from asr_oracle.corpus.utterance import Utterance

PEER = "PocketSphinx"
PEER_PROGRAM = (sys.executable, peer_systems.__file__, PEER)
EXAMPLE = Path(asr_oracle.__file__).with_name("example.wav")
MOST_AUDIO_SECONDS = 5200
START_UPS = 5
SHORT_FILES = "numbers, short files"


@dataclass(frozen=True)
class Task:
    utterances: list[Utterance]
    peer_task: str
    options: tuple[object, ...] = ()
    is_joined: bool = False  # into one recording


def read_tasks(speech: Path, grammar: Path, every: int) -> dict[str, Task]:
    digits = read_digit_sets(speech)[:: 5 * every]
    orders = read_sets(speech, "orders-test")[:: 16 * every]
    sentences = read_sets(speech, "libri-other-test")[:: 64 * every]
    return {
        "numbers, one long recording": Task(digits, DIGITS, is_joined=True),
        SHORT_FILES: Task(digits, DIGITS),
        f"the {grammar.stem} grammar": Task(orders, grammar.read_text(), ("--grammar", grammar)),
        "dictation": Task(sentences, DICTATION, ("--dictation",)),
    }


def decode(model: str, task: Task, clips: list[np.ndarray]) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        for at, clip in enumerate([np.concatenate(clips)] if task.is_joined else clips):
            soundfile.write(f"{folder}/{at}.wav", clip, RATE)
        return measure([*ASR_ORACLE, "decode", "--model", model, *task.options, folder])


def time_model(model: str, task: Task, seconds: float, start_up: float) -> tuple[float, Cost]:
    """Times real time, on as many copies of the clips as take about so many seconds."""
    clips = [read_clip(each, RATE) for each in task.utterances]
    audio, copies, cost = sum(map(len, clips)) / RATE, 1, decode(model, task, clips)
    while cost.cpu_seconds < 0.7 * seconds:  # a grammar adds to the start-up, so one guess is short
        wanted = copies * seconds / max(cost.cpu_seconds - start_up, 1e-3)
        if (more := int(min(wanted, MOST_AUDIO_SECONDS / audio))) <= copies:
            break
        copies, cost = more, decode(model, task, more * clips)
    return copies * audio / cost.cpu_seconds, cost


def time_library(model: str, task: Task, seconds: float) -> float:
    """Times real time, of `transcribe` on the same samples in memory."""
    recognizer, audio = asr_oracle.load_model(model), 0.0
    clips = [read_clip(each, RATE) for each in task.utterances]
    recognizer.transcribe(clips[0], RATE)  # which builds the graph
    started = time.process_time()
    while not audio or time.process_time() - started < seconds:
        for clip in clips:
            recognizer.transcribe(clip, RATE)
            audio += len(clip) / RATE
    return audio / (time.process_time() - started)


def time_peer(task: Task, cache: Path) -> float:
    """Times real time. Its start-up and its reading are left out, which favours it."""
    heard = heard_by(PEER, task.peer_task, task.utterances, cache)
    return sum(each.audio_seconds for each in heard) / sum(each.cpu_seconds for each in heard)


def time_start_ups(commands: Sequence[Sequence[object]]) -> list[float]:
    """The commands take turns, so that other load weighs on all alike."""
    rounds = [[measure(each).cpu_seconds for each in commands] for _ in range(START_UPS)]
    return [median(each) for each in zip(*rounds, strict=True)]


def compare(
    speech: Path,
    grammar: Path,
    every: int,
    models: Sequence[str],
    cache: Path | None,
    seconds: float,
) -> None:
    rows, shares, peaks = [], [], dict.fromkeys(models, 0.0)
    with tempfile.TemporaryDirectory() as scratch:
        example = Path(scratch, "example.wav")
        soundfile.write(example, read_clip(Utterance("example", EXAMPLE), RATE), RATE)
        imports, *start_ups = time_start_ups(
            [
                (sys.executable, "-c", "import numpy, soundfile"),
                *((*ASR_ORACLE, "decode", "--example", "--model", each) for each in models),
                (*PEER_PROGRAM, DIGITS, example),
            ]
        )
        peer_peak = measure([*PEER_PROGRAM, DICTATION, example]).megabytes
        for label, task in read_tasks(speech, grammar, every).items():
            peer, cells = time_peer(task, cache or Path(scratch)), []
            for model, start_up in zip(models, start_ups, strict=False):
                if task.peer_task == DICTATION and not has_dictation(model):
                    cells.append("")
                    continue
                speed, cost = time_model(model, task, seconds, start_up)
                peaks[model] = max(peaks[model], cost.megabytes)
                cells.append(f"{speed:,.0f} ({speed / peer:,.0f})")
                if label == SHORT_FILES:
                    shares.append(f"{100 * speed / time_library(model, task, seconds / 4):.3g}")
            rows.append([label, *cells, f"{peer:.1f}"])
    rows.append(["short files, per cent of the library's speed", *shares, ""])
    rows.append(["peak memory, MB", *(f"{each:.0f}" for each in (*peaks.values(), peer_peak))])
    cells = [f"{each:.2f} ({each / imports:.1f})" for each in start_ups]
    rows.append(["start-up, seconds (times the imports)", *cells])
    print_table(
        f"Times real time on one core of {processor_name()} (times {PEER})",
        ["", *(f"`{Path(each).stem}`" for each in models), PEER],
        rows,
    )

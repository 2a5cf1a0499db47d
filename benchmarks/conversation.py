"""Turn-taking and load, through `asr-oracle serve` on loopback, with real speech. Linux only.

python benchmarks/conversation.py timing SPEECH --model english
python benchmarks/conversation.py load ../shared/speech --model default --calls 300
python benchmarks/conversation.py memory ../shared/speech --calls 10000

`load` needs two idle cores: one for the server and one for its callers.
"""

import asyncio
import json
import math
import os
import re
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
import numpy as np
from measured_process import ASR_ORACLE
from reporting import print_table, processor_name
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed

import asr_oracle
from asr_oracle.corpus import read_clip, read_utterances
from asr_oracle.corpus.utterance import Utterance

RATE, MESSAGE_SECONDS, MESSAGE_BYTES = 8000, 0.1, 1600
LEAD, TAIL = 1.0, 2.0  # seconds of the line's own noise about each utterance
WORDS = ("yes", "no", "up", "down", "left", "right", "on", "off", "stop", "go")
EOF = '{"eof" : 1}'
PATIENCE = 120  # seconds; no call of a benchmark may hang it
Event = dict[str, Any]


@dataclass(frozen=True)
class Server:
    url: str
    pid: int

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def megabytes(self) -> float:
        pages = int(Path(f"/proc/{self.pid}/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


@contextmanager
def serving(*options: str) -> Iterator[Server]:
    command = [*ASR_ORACLE, "serve", "--port", "0", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            for line in process.stderr or ():
                if found := re.search(r"ws://\S+", line):
                    yield Server(found[0], process.pid)
                    return
                click.echo(line, err=True, nl=False)
            raise click.ClickException("the server did not start")
        finally:
            process.terminate()


def read_sets(speech: Path, split: str, *names: str) -> list[Utterance]:
    paths = (speech / f"sets/{name}-{split}.jsonl" for name in names)
    return [each for path in paths for each in read_utterances(path)]


def evenly(utterances: Sequence[Utterance], most: int) -> Sequence[Utterance]:
    return utterances[:: math.ceil(len(utterances) / most)]


def on_a_line(utterance: Utterance) -> np.ndarray:
    """With noise before and after, as loud as the clip's quietest tenth. A line is never mute."""
    samples = read_clip(utterance, RATE)
    levels = samples[: len(samples) // 160 * 160].reshape(-1, 160).std(axis=1)
    noise = np.random.default_rng(0).normal(0, np.quantile(levels, 0.1), int(RATE * (LEAD + TAIL)))
    return np.insert(noise, int(RATE * LEAD), samples).astype(np.float32)


def as_bytes(samples: np.ndarray) -> bytes:
    return np.clip(np.round(samples * 2**15), -(2**15), 2**15 - 1).astype("<i2").tobytes()


def messages(audio: bytes) -> list[bytes]:
    return [audio[at : at + MESSAGE_BYTES] for at in range(0, len(audio), MESSAGE_BYTES)]


async def call(
    url: str, audio: bytes, config: dict[str, Any], first_due: float | None = None
) -> tuple[list[Event], list[float]]:
    """A call's events. With `first_due` it runs at real time, and each reply's delay is given.

    A delay counts from when the message was due, so a late reply counts against the next ones too.
    """
    events, delays = [], []
    async with (
        asyncio.timeout(PATIENCE + len(audio) / RATE),
        connect(url, compression=None, ping_interval=None, proxy=None) as line,
    ):
        await line.send(json.dumps({"config": config}))
        for count, message in enumerate([*messages(audio), EOF]):
            due = time.monotonic() if first_due is None else first_due + count * MESSAGE_SECONDS
            await asyncio.sleep(due - time.monotonic())
            await line.send(message)
            reply = json.loads(await line.recv())
            delays.append(time.monotonic() - due)
            if "error" in reply:
                raise click.ClickException(reply["error"])
            events += reply.get("events", ())
    return events, delays


def word_times(
    model: asr_oracle.Recognizer, samples: np.ndarray, said: Sequence[str]
) -> Sequence[asr_oracle.Word]:
    """A word outside the model's vocabulary is aligned by a grammar that has only that word."""
    if not set(said) <= set(model.vocabulary):
        return model.transcribe(samples, RATE, phrases=[" ".join(said)], sensitivity=1).words
    with suppress(asr_oracle.AsrOracleError):
        return model.align(samples, " ".join(said), RATE).words
    return ()


def without_partials(events: Sequence[Event]) -> list[Event]:
    """A final reply leaves out the partial results that it outdates."""
    return [each for each in events if each["event"] != "partial"]


def first(events: Sequence[Event], kind: str) -> float:
    return next((each["time"] for each in events if each["event"] == kind), math.inf)


def delay_row(name: str, delays: Sequence[float], limit: float) -> list[object]:
    """An event that never comes is late. One that comes before its cause is early, not in time."""
    values = np.array(delays)
    quantiles = np.quantile(np.minimum(values, 99), [0.5, 0.9], method="higher")
    shares = ((values >= -0.1) & (values <= limit), values < -0.1, np.isinf(values))
    shown = [f"{1000 * x:.0f}" if x < 99 else "never" for x in quantiles]
    return [name, len(values), *shown, f"{1000 * limit:.0f}", *(f"{x.mean():.1%}" for x in shares)]


speech_argument = click.argument("speech", type=click.Path(exists=True, path_type=Path))
model_option = click.option("--model", default="english")
split_option = click.option("--split", type=click.Choice(["dev", "test"]), default="test")


@click.group()
def main() -> None:
    pass


@main.command()
@speech_argument
@model_option
@split_option
@click.option("--aligner", default="english", help="The model that gives the words' times.")
@click.option("--most", default=300, help="Utterances of each kind.")
@click.option("--words/--no-words", default=True, help="Also a list of ten words.")
def timing(speech: Path, model: str, split: str, aligner: str, most: int, words: bool) -> None:
    """When events become known, in the audio's time, against the times of a forced alignment."""
    aligning = asr_oracle.load_model(aligner)
    tasks = {"digits, with their length": read_sets(speech, split, "an4-digits", "ocean-digits")}
    if words:
        spoken = read_sets(speech, split, "words-other")
        tasks["one of ten words"] = [x for x in spoken if " ".join(x.words or ()) in WORDS]
    rows, unaligned = [], 0
    with serving("--model", model) as server:
        for name, utterances in tasks.items():
            starts, ends = [], []
            for utterance in evenly(utterances, most):
                samples, said = on_a_line(utterance), utterance.words or ()
                if not (times := word_times(aligning, samples, said)):
                    unaligned += 1
                    continue
                config = {"phrases": WORDS} if said[0] in WORDS else {"length": len(said)}
                events, _ = asyncio.run(call(server.url, as_bytes(samples), config))
                starts.append(first(events, "speech_start") - times[0].start)
                ends.append(first(events, "result") - times[-1].end)
            if starts:
                rows.append(delay_row(f"{name}: speech_start", starts, 0.25))
                rows.append(delay_row(f"{name}: result", ends, 0.5))
        noises = evenly(read_sets(speech, "test" if split == "test" else "train", "noise"), most)
        calls = (call(server.url, as_bytes(read_clip(each, RATE)), {}) for each in noises)
        alarms = sum(first(asyncio.run(each)[0], "speech_start") < math.inf for each in calls)
    header = ["event", "utterances", "median ms", "90% ms", "limit", "in time", "early", "never"]
    print_table(f"Delays of {model} on {split}", header, rows)
    print(f"speech_start in {alarms} of {len(noises)} noise clips ({alarms / len(noises):.1%}).")
    print(f"{unaligned} utterances could not be aligned, and are left out.")


def conversations(speech: Path, split: str, count: int, seconds: float) -> list[bytes]:
    """Strings of digits with pauses between them, in another order for each."""
    utterances = read_sets(speech, split, "an4-digits", "ocean-digits")
    clips = [on_a_line(each)[: -int(RATE * TAIL) + RATE // 2] for each in utterances]
    orders = (np.random.default_rng(seed).permutation(len(clips)) for seed in range(count))
    size = int(seconds * RATE)
    return [as_bytes(np.resize(np.concatenate([clips[x] for x in y]), size)) for y in orders]


def listened(model: str, audio: bytes) -> list[Event]:
    command = [*ASR_ORACLE, "listen", "-", "--events", "--model", model, "--raw-rate", str(RATE)]
    lines = subprocess.run(command, input=audio, capture_output=True, check=True).stdout
    return list(map(json.loads, lines.splitlines()))


@main.command()
@speech_argument
@model_option
@split_option
@click.option("--calls", default=300)
@click.option("--seconds", default=30.0)
@click.option("--recordings", default=10, help="How many different ones the calls share.")
def load(speech: Path, model: str, split: str, calls: int, seconds: float, recordings: int) -> None:
    """Many calls at once, at real time in messages of 100 ms, on one core."""
    audio = conversations(speech, split, recordings, seconds)
    expected = [listened(model, each) for each in audio]

    async def all_calls(url: str) -> list[tuple[list[Event], list[float]]]:
        began = time.monotonic() + 1 + calls / 200  # by when all have connected
        dues = began + np.random.default_rng(0).uniform(0, 1, calls)
        return await asyncio.gather(
            *(call(url, audio[at % recordings], {}, float(due)) for at, due in enumerate(dues))
        )

    with serving("--model", model, "--max-calls", str(calls)) as server:
        cores = sorted(os.sched_getaffinity(0))
        os.sched_setaffinity(server.pid, cores[:1])
        os.sched_setaffinity(0, cores[-1:])
        before = server.cpu_seconds()
        outcomes = asyncio.run(all_calls(server.url))
        cpu_seconds, megabytes = server.cpu_seconds() - before, server.megabytes()
    delays = np.concatenate([each for _, each in outcomes])
    same = sum(
        without_partials(events) == without_partials(expected[at % recordings])
        for at, (events, _) in enumerate(outcomes)
    )
    row = {
        "model": model,
        "calls": calls,
        "median reply ms": f"{1000 * np.median(delays):.1f}",
        "99% ms": f"{1000 * np.quantile(delays, 0.99):.1f}",
        "within 100 ms": f"{(delays <= 0.1).mean():.2%}",
        "core in use": f"{cpu_seconds / seconds:.0%}",
        "CPU µs a message": f"{1e6 * cpu_seconds / len(delays):.0f}",
        "MB": f"{megabytes:.0f}",
        "calls equal to listen --events": same,
    }
    print_table(f"{seconds:g} s on {processor_name()}", list(row), [list(row.values())])


async def bad_call(url: str, audio: bytes, kind: int) -> None:
    rubbish = ["{not json", '{"config": {"length": "many"}}', bytes(2**20 + 1)]
    with suppress(ConnectionClosed):
        async with asyncio.timeout(PATIENCE), connect(url, compression=None, proxy=None) as line:
            await line.send(audio[: len(audio) // 2 | 1])
            await line.recv()
            if kind < len(rubbish):
                await line.send(rubbish[kind])
            elif kind == len(rubbish):
                line.transport.write(b"\xff" * 100)
            else:
                line.transport.abort()
            await line.wait_closed()


@main.command()
@speech_argument
@model_option
@split_option
@click.option("--calls", default=10_000)
def memory(speech: Path, model: str, split: str, calls: int) -> None:
    """Short calls, ten at a time, of which one breaks off or sends rubbish."""
    audio = conversations(speech, split, 9, seconds=3)
    configs: list[dict[str, Any]] = [{}, {"length": 4}, {"sample_rate": 8000.0, "pause": 0.5}]

    async def ten_calls(url: str, count: int) -> None:
        good = (call(url, each, configs[at % 3]) for at, each in enumerate(audio))
        await asyncio.gather(*good, bad_call(url, audio[0], count % 5))

    async def all_calls(server: Server) -> list[list[object]]:
        rows: list[list[object]] = []
        for count in range(1, calls // 10 + 1):
            await ten_calls(server.url, count)
            if count % max(calls // 100, 1) == 0:
                files = len(list(Path(f"/proc/{server.pid}/fd").iterdir()))
                rows.append([10 * count, f"{server.megabytes():.1f}", files])
        return rows

    with serving("--model", model) as server:
        rows = asyncio.run(all_calls(server))
    print_table(f"The server's memory with {model}", ["calls", "MB", "open files"], rows)


if __name__ == "__main__":
    main()

"""The exported C and WebAssembly beside Python, their size and speed, and what int8 costs.

    python benchmarks/exported.py SPEECH coffee.jsgf [--results docs/results.md]

SPEECH/sets has the four English digit test sets, orders-test and libri-other-test. It needs make,
a C compiler, arm-none-eabi-gcc, qemu-system-arm, Node and the extra `web`.
"""

import json
import subprocess
import tempfile
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np
from reporting import print_table, processor_name, read_digit_sets, read_sets, section_of

from asr_oracle import Transcript, export, load_model
from asr_oracle.acoustic.quantization import quantize
from asr_oracle.audio import resample
from asr_oracle.corpus import read_clip
from asr_oracle.corpus.digit_words import spell_numerals
from asr_oracle.corpus.utterance import Utterance
from asr_oracle.evaluation.wer import Score, score_words
from asr_oracle.features import SAMPLE_RATE
from asr_oracle.model.file import read_model
from asr_oracle.model.model import Model
from asr_oracle.recognizer import Recognizer

HERE = Path(__file__).resolve().parent
EXAMPLE = HERE.parent / "examples" / "cortex_m4"
RATE = 16000
BOARD_SECONDS = 60
BOARD_COUNTS = ("instructions for a second of audio", "flash bytes", "RAM bytes")
FORMS = (
    ("default", "numbers"),
    ("default", "grammar"),
    ("english", "numbers"),
    ("english-large", "dictation"),
)


def hear(model: Model, clips: list[np.ndarray]) -> list[str]:
    recognizer = Recognizer(model)
    return [recognizer.transcribe(clip, RATE).digits for clip in clips]


def digit_error(utterances: list[Utterance], heard: list[str]) -> str:
    scores = [
        score_words(said.words or (), spell_numerals(digits), merge_oh_zero=True)
        for said, digits in zip(utterances, heard, strict=True)
    ]
    return f"{sum(scores, Score()).word_error:.2f}"


def in_floats(model: Model) -> Model:
    layers = [
        replace(layer, weights=layer.float_weights, scales=None) for layer in model.network.layers
    ]
    return replace(model, network=replace(model.network, layers=tuple(layers)))


def pcm_clips(utterances: list[Utterance]) -> list[np.ndarray]:
    clips = (read_clip(each, RATE) for each in utterances)
    return [np.rint(clip * 32768).clip(-32768, 32767).astype("<i2") for clip in clips]


def output_of(*command: object, stdin: bytes = b"") -> str:
    return subprocess.check_output(list(map(str, command)), input=stdin).decode()


def as_printed(transcript: Transcript, has_grammar: bool) -> list[str]:
    """The lines of the exported `decode`."""
    if not has_grammar:
        return [transcript.digits]
    return [
        "\t".join([each.text, each.intent, *map("=".join, each.slots.items())])
        for each in transcript.matches
    ]


def agrees(record: dict[str, Any], transcript: Transcript) -> bool:
    """Whether JavaScript's result is Python's, to the decimals that its JSON has."""
    if [each["word"] for each in record["words"]] != [each.word for each in transcript.words]:
        return False
    keys = ("start", "end", "confidence")
    theirs = [each[key] for each in record["words"] for key in keys]
    ours = [getattr(each, key) for each in transcript.words for key in keys]
    meanings = [(each["intent"], each["slots"]) for each in record["matches"]]
    return (
        np.allclose(theirs, ours, atol=6e-4, rtol=0)
        and record["digits"] == transcript.digits
        and meanings == [(each.intent, each.slots) for each in transcript.matches]
    )


def figures_of(
    model: str, task: dict[str, Any], clips: list[np.ndarray], folder: Path
) -> dict[str, str]:
    """`task` has keywords of both `export` and `transcribe`. Dictation is tried only in Node."""
    spots = "grammar" in task  # as the exported C does unless it is told otherwise
    transcribe = partial(load_model(model).transcribe, find=spots, **task)
    heard = [transcribe(clip, RATE) for clip in clips]
    files = [folder / f"{at}.raw" for at in range(len(clips))]
    for clip, file in zip(clips, files, strict=True):
        clip.tofile(file)

    export(model, "web", web := folder / "web", **task)
    script = HERE / "exported_node.mjs"
    records, seconds = json.loads(output_of("node", script, web, int(spots), *files))
    figures = {
        "WebAssembly: clips as in Python": f"{sum(map(agrees, records, heard))}/{len(clips)}",
        "web folder, KB": f"{sum(path.stat().st_size for path in web.iterdir()) / 1024:,.0f}",
        "Node: times real time": f"{sum(map(len, clips)) / RATE / seconds:,.0f}",
    }
    if "dictation" in task:
        return figures

    export(model, "c", c := folder / "c", **task)
    output_of("make", "-s", "-C", c, "CFLAGS=-O1")
    printed = [output_of(c / "decode", "--raw-rate", RATE, file).splitlines() for file in files]
    if not spots:  # it puts a space between numbers that other words part
        printed = [[line.replace(" ", "") for line in lines] for lines in printed]
    same_in_c = sum(x == as_printed(y, spots) for x, y in zip(printed, heard, strict=True))

    joined = np.concatenate(clips[::10])[: BOARD_SECONDS * RATE]
    narrow = np.rint(resample(joined, RATE, SAMPLE_RATE)).clip(-32768, 32767).astype("<i2")
    narrow.tofile(c / "speech.raw")
    settings = [f"MODEL={c}", f"AUDIO={c / 'speech.raw'}", "FLASH_KB=2048", "RAM_KB=512"]
    said, costs = output_of("make", "-s", "-C", EXAMPLE, "run", *settings).split("\n", 1)
    expected = transcribe(narrow, SAMPLE_RATE)
    bracketed = [line.replace("\t", " [", 1) + "]" for line in as_printed(expected, spots)]
    same_on_board = said.split()[1:] == (" ".join(bracketed) if spots else expected.digits).split()
    counts = dict(line.split(": ") for line in costs.splitlines())
    return figures | {
        "C: clips as in Python": f"{same_in_c}/{len(clips)}",
        "M4: as in Python": "yes" if same_on_board else "NO",
        **{f"M4: {label}": f"{int(counts[label]):,}" for label in BOARD_COUNTS},
    }


def print_rounding(models: Iterable[str], utterances: list[Utterance]) -> None:
    rows, clips = [], pcm_clips(utterances)
    for name in models:
        original = read_model(name)
        before, after = hear(in_floats(original), clips), hear(quantize(original), clips)
        rounded = "activations" if original.network.is_int8 else "weights and activations"
        errors = [digit_error(utterances, heard) for heard in (before, after)]
        rows.append([Path(name).stem, rounded, *errors, sum(map(str.__ne__, before, after))])
    header = ["model", "what is rounded", "in floats", "in int8", "strings that differ"]
    print_table("Digit error, in per cent", header, rows)


@click.command(help=__doc__)
@click.argument("speech", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("grammar", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--form",
    "forms",
    multiple=True,
    type=(str, click.Choice(["numbers", "grammar", "dictation"])),
    default=FORMS,
    metavar="MODEL TASK",
    help="A column of the table. The task is numbers, grammar or dictation.",
)
@click.option("--rounding", multiple=True, metavar="MODEL", help="Compare it in floats and int8.")
@click.option("--every", default=1, metavar="N", help="Take only every Nth clip of each sample.")
@click.option("--results", type=Path, help="Put the table in this page.")
def main(
    speech: Path,
    grammar: Path,
    forms: tuple[tuple[str, str], ...],
    rounding: tuple[str, ...],
    every: int,
    results: Path | None,
) -> None:
    tasks = {
        "numbers": ({}, read_digit_sets(speech)[::5]),
        "grammar": ({"grammar": grammar}, read_sets(speech, "orders-test")[::16]),
        "dictation": ({"dictation": True}, read_sets(speech, "libri-other-test")[::64]),
    }
    columns = {}
    for model, name in forms:
        task, utterances = tasks[name]
        with tempfile.TemporaryDirectory() as folder:
            figures = figures_of(model, task, pcm_clips(utterances[::every]), Path(folder))
        columns[f"`{Path(model).stem}`, {name}"] = figures
    labels = max(columns.values(), key=len)
    rows = [[label, *(each.get(label, "") for each in columns.values())] for label in labels]
    with section_of(results, "exported.py"):
        print_table(f"On {processor_name()}", ["", *columns], rows)
    if rounding:
        print_rounding(rounding, read_digit_sets(speech)[::every])


if __name__ == "__main__":
    main()

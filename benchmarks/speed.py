"""How fast the models are on one core: as a command beside PocketSphinx, and stage by stage.

    python benchmarks/speed.py ../shared/speech

The audio is that of the four English digit test sets. PocketSphinx comes with the extra `peers`.
"""

import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np
import soundfile
from measured_process import ASR_ORACLE, measure
from peer_systems import PocketSphinx
from reporting import print_table, processor_name, read_test_sets

import asr_oracle
from asr_oracle._native import lib
from asr_oracle.acoustic.scores import Acoustics
from asr_oracle.audio import resample
from asr_oracle.corpus import read_clip
from asr_oracle.features import HOP_MS, PROCESSOR, SAMPLE_RATE

PASSES = 5
RATE = 16000
COPIES = 10  # of each file in the large batch
KERNELS = {
    lib.ASR_PORTABLE: "portable",
    lib.ASR_NEON: "NEON",
    lib.ASR_AVX2: "AVX2",
    lib.ASR_AVX512: "AVX-512",
    lib.ASR_VNNI: "VNNI",
}
HERE = Path(__file__).parent
Seconds = dict[str, float]


def best_times(*jobs: tuple[Callable[[Any], object], Sequence[Any]]) -> list[float]:
    """The CPU seconds of each function on its inputs. They take turns, to meet the same noise."""
    times = np.empty((PASSES, len(jobs), len(jobs[0][1])))
    for turn, which, at in np.ndindex(times.shape):
        function, inputs = jobs[which]
        started = time.thread_time()
        function(inputs[at])
        times[turn, which, at] = time.thread_time() - started
    return times.min(axis=0).sum(axis=1).tolist()


def write_files(folder: Path, clips: Sequence[np.ndarray]) -> None:
    """As a folder `few`, as `many` copies of it, and joined as the `long` recording."""
    for name, copies in {"few": 1, "many": COPIES}.items():
        (folder / name).mkdir()
        for at, clip in enumerate(list(clips) * copies):
            soundfile.write(folder / name / f"{at}.wav", clip, RATE)
    soundfile.write(folder / "long.wav", np.concatenate(list(clips) * COPIES), RATE)


def pocketsphinx_seconds(files: Path) -> float:
    """Without its start-up, which favours it."""
    system = PocketSphinx()
    started = time.process_time()
    for path in files.iterdir():
        system(soundfile.read(path, dtype="float32")[0])
    return time.process_time() - started


def path_seconds(
    model: str, folder: Path, wide: list[np.ndarray], narrow: list[np.ndarray]
) -> Seconds:
    """The CPU time of each way of calling, for one copy of the clips."""

    def command(name: str) -> float:
        arguments = [*ASR_ORACLE, "decode", "--model", model, folder / name]
        return min(measure(arguments).cpu_seconds for _ in range(3))

    transcribe = asr_oracle.load_model(model).transcribe
    at_16, at_8 = best_times(
        (partial(transcribe, sample_rate=RATE), wide),
        (partial(transcribe, sample_rate=SAMPLE_RATE), narrow),
    )
    hours = COPIES * sum(map(len, wide)) / RATE / 3600
    return {
        f"`decode`, {len(wide):,} files": command("few"),
        f"`decode`, {COPIES * len(wide):,} files": command("many") / COPIES,
        f"`decode`, one file of {hours:.1f} hours": command("long.wav") / COPIES,
        "`transcribe`, clip by clip": at_16,
        "`transcribe`, the same clips at 8 kHz": at_8,
    }


def profile_in_c(model: str, clips: Sequence[np.ndarray]) -> Seconds:
    """What speed_stages.c prints, for the exported C and these clips."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        asr_oracle.export(model, "c", folder)
        sources = [HERE / "speed_stages.c", *folder.glob("asr_*.c")]
        flags = ["-O3", "-ffp-contract=off", "-I", folder, "-o", folder / "stages"]
        subprocess.run(["cc", *flags, *sources], check=True)
        counted = b"".join(np.uint32(len(clip)).tobytes() + clip.tobytes() for clip in clips)
        printed = subprocess.check_output([folder / "stages"], input=counted).decode()
    return {label: float(figure) for label, figure in map(str.split, printed.splitlines())}


def stage_figures(model: str, wide: list[np.ndarray], narrow: list[np.ndarray]) -> dict[str, str]:
    audio = sum(map(len, wide)) / RATE
    in_c, loaded = profile_in_c(model, wide), asr_oracle.load_model(model).model
    seconds = {
        "16 kHz to 8 kHz": in_c["decimator"],
        "frontend": in_c["frontend"] - in_c["decimator"],
        "network": in_c["network"] - in_c["frontend"],
        "search": in_c["search"] - in_c["network"],
    }
    figures = {f"{stage}, µs": f"{1e6 * each / audio:.0f}" for stage, each in seconds.items()}

    macs_a_second = loaded.network.macs_per_step * 1000 / HOP_MS / loaded.network.step
    short, long = macs_a_second * audio / seconds["network"], macs_a_second / in_c["steady"]
    for label, rate in {"clip by clip": short, "in a long recording": long}.items():
        figures[f"billions of multiply-adds a second, {label}"] = f"{rate / 1e9:.0f}"
        for instruction in ("vpmaddubsw", "vpdpbusd"):
            if peak := in_c[instruction]:
                row = f"... of `{instruction}`'s peak of {peak / 1e9:.0f} billion, {label}"
                figures[row] = f"{rate / peak:.0%}"

    few = narrow[::10]
    for processor in sorted({PROCESSOR, lib.ASR_PORTABLE, *range(lib.ASR_AVX2, PROCESSOR)}):
        [spent] = best_times((Acoustics(loaded, processor).scores, few))
        row = f"frontend and network, {KERNELS[processor]} kernels, µs"
        figures[row] = f"{1e6 * spent * SAMPLE_RATE / sum(map(len, few)):.0f}"
    return figures


@click.command(help=__doc__)
@click.argument("speech", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--model", "models", multiple=True, default=["default", "english"], show_default=True)
@click.option("--every", default=1, metavar="N", help="Take only every Nth clip.")
def main(speech: Path, models: tuple[str, ...], every: int) -> None:
    utterances = [each for corpus in read_test_sets(speech).values() for each in corpus][::every]
    wide = [read_clip(each, RATE) for each in utterances]
    narrow = [resample(clip, RATE, SAMPLE_RATE) for clip in wide]
    audio = sum(map(len, wide)) / RATE
    with tempfile.TemporaryDirectory() as name:
        write_files(Path(name), wide)
        peer = pocketsphinx_seconds(Path(name) / "few")
        paths = [path_seconds(model, Path(name), wide, narrow) for model in models]
    names = [f"`{Path(model).stem}`" for model in models]
    print_table(
        f"Times real time on one core of {processor_name()}, and in brackets times as fast as\n"
        f"PocketSphinx, which reaches {audio / peer:.1f}",
        [f"{audio:.0f} s of 16 kHz audio", *names],
        [
            [label, *(f"{audio / each[label]:,.0f} ({peer / each[label]:,.0f})" for each in paths)]
            for label in paths[0]
        ],
    )
    for name, each in zip(names, paths, strict=True):
        *_, at_16, at_8 = each.values()
        print(f"With {name}, 16 kHz takes {at_16 / at_8:.2f} times as long as 8 kHz.")
    print()
    stages = [stage_figures(model, wide, narrow) for model in models]
    rows = zip(stages[0], *(each.values() for each in stages), strict=True)
    print_table("The exported C, for a second of audio", ["", *names], list(rows))


if __name__ == "__main__":
    main()

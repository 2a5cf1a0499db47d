"""Where the exported C spends its time on numbers, and how near the network is to the peak.

    python benchmarks/stages.py SPEECH [--results docs/results.md]

The audio is that of the four English digit test sets. It needs a C compiler, and takes CFLAGS.
"""

import os
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import click
import numpy as np
from reporting import MODELS, print_table, processor_name, read_digit_sets, section_of

import asr_oracle
from asr_oracle.corpus import read_clip
from asr_oracle.features import HOP_MS
from asr_oracle.model.file import read_model

RATE = 16000
HERE = Path(__file__).parent


def profile_in_c(model: str, clips: Sequence[np.ndarray]) -> dict[str, float]:
    """What stages.c prints, for the exported C and these clips."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        asr_oracle.export(model, "c", folder)
        sources = [HERE / "stages.c", *folder.glob("asr_*.c")]
        flags = [
            *os.environ.get("CFLAGS", "-O3").split(),
            "-ffp-contract=off",
            "-I",
            folder,
            "-o",
            folder / "stages",
        ]
        subprocess.run(["cc", *flags, *sources], check=True)
        counted = b"".join(np.uint32(len(clip)).tobytes() + clip.tobytes() for clip in clips)
        printed = subprocess.check_output([folder / "stages"], input=counted).decode()
    return {label: float(figure) for label, figure in map(str.split, printed.splitlines())}


def stage_figures(model: str, clips: list[np.ndarray]) -> dict[str, str]:
    audio = sum(map(len, clips)) / RATE
    in_c, network = profile_in_c(model, clips), read_model(model).network
    seconds = {
        "resampler and frontend": in_c["frontend"],
        "network": in_c["network"] - in_c["frontend"],
        "search": in_c["search"] - in_c["network"],
    }
    figures = {f"{stage}, µs": f"{1e6 * each / audio:,.0f}" for stage, each in seconds.items()}
    macs_a_second = network.macs_per_step * 1000 / HOP_MS / network.step
    short, long = macs_a_second * audio / seconds["network"], macs_a_second / in_c["steady"]
    for label, rate in {"clip by clip": short, "in a long recording": long}.items():
        share = f" ({rate / in_c['peak']:.0%})" if in_c["peak"] else ""
        figures[f"GMAC/s (of the peak), {label}"] = f"{rate / 1e9:.0f}{share}"
    return figures


@click.command(help=__doc__)
@click.argument("speech", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--model", "models", multiple=True, default=MODELS, show_default=True)
@click.option("--every", default=5, show_default=True, metavar="N", help="Take every Nth clip.")
@click.option("--results", type=Path, help="Put the table in this page.")
def main(speech: Path, models: tuple[str, ...], every: int, results: Path | None) -> None:
    clips = [read_clip(each, RATE) for each in read_digit_sets(speech)[::every]]
    with section_of(results, "stages.py"):
        stages = [stage_figures(model, clips) for model in models]
        print_table(
            f"For a second of audio, on {processor_name()}",
            ["", *(f"`{Path(model).stem}`" for model in models)],
            list(zip(stages[0], *(each.values() for each in stages), strict=True)),
        )


if __name__ == "__main__":
    main()

"""What a second thread gains, when both share one model. It needs two idle cores.

python benchmarks/threads.py ../shared/speech
"""

import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click
import numpy as np
from reporting import print_table, read_test_sets

import asr_oracle
from asr_oracle.corpus import read_clip
from asr_oracle.features import SAMPLE_RATE

PASSES = 7


def speeds(model: asr_oracle.Recognizer, clips: list[np.ndarray]) -> list[str]:
    """Each thread decodes all the clips. The best pass counts, by the wall clock."""

    def decode(_: int) -> None:
        for clip in clips:
            model.transcribe(clip, SAMPLE_RATE)

    audio = sum(map(len, clips)) / SAMPLE_RATE
    best = {1: 0.0, 2: 0.0}
    with ThreadPoolExecutor(2) as pool:
        for threads in [1, 2] * PASSES:
            started = time.perf_counter()
            list(pool.map(decode, range(threads)))
            best[threads] = max(best[threads], threads * audio / (time.perf_counter() - started))
    return [f"{best[1]:,.0f}", f"{best[2]:,.0f}", f"{best[2] / best[1]:.2f}"]


@click.command(help=__doc__)
@click.argument("speech", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--model", default="default", show_default=True)
def main(speech: Path, model: str) -> None:
    recognizer = asr_oracle.load_model(model)
    clips = [read_clip(each) for corpus in read_test_sets(speech).values() for each in corpus]
    print_table(
        "Times real time",
        ["audio", "one thread", "two threads", "gain"],
        [
            ["clip by clip", *speeds(recognizer, clips)],
            ["the clips as one recording", *speeds(recognizer, [np.concatenate(clips)])],
        ],
    )


if __name__ == "__main__":
    main()

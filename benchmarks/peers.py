"""asr-oracle beside PocketSphinx, Whisper and wav2vec2, on the same audio and one core.

    python benchmarks/peers.py ../shared/speech --cache runs/peers --plot docs/peers.png

Each system runs in a process of its own. The large ones take about 25 minutes in all, so their
results are kept in the cache folder, clip by clip; the fast ones are always run again.
"""

import json
import multiprocessing
import os
import resource
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import click
from peer_systems import AsrOracle, PocketSphinx, System, Wav2Vec2, Whisper
from reporting import print_table, processor_name, read_test_sets

from asr_oracle.corpus import read_clip
from asr_oracle.corpus.utterance import Utterance
from asr_oracle.display.progress import progress
from asr_oracle.evaluation.significance import accuracy_interval
from asr_oracle.evaluation.wer import Score, score_words
from asr_oracle.files.atomic import replacing, write_atomically

OURS = "asr-oracle"
OUR_PASSES = 20  # one is too short to time well, so the mean of these counts
LARGE_PEERS = {
    "wav2vec2-base-960h": partial(Wav2Vec2, "facebook/wav2vec2-base-960h"),
    "whisper-tiny": partial(Whisper, "openai/whisper-tiny"),
    "whisper-base": partial(Whisper, "openai/whisper-base"),
}
NAMES = (OURS, "pocketsphinx", *LARGE_PEERS)
Sets = dict[str, list[Utterance]]


@dataclass(frozen=True)
class Heard:
    words: list[str]
    audio_seconds: float
    cpu_seconds: float
    peak_bytes: int
    model_bytes: int


def run_system(
    name: str, load: Callable[[], System], sets: Sets, cache: Path | None
) -> dict[str, list[Heard]]:
    known = json.loads(cache.read_text()) if cache and cache.exists() else {}
    keyed = {f"{corpus}/{each.id}": each for corpus in sets for each in sets[corpus]}
    missing = [key for key in keyed if key not in known]
    if missing:
        system = load()
        clips = [read_clip(keyed[key], system.sample_rate) for key in missing]
        system(clips[0])  # first calls are slow
        passes = OUR_PASSES if name == OURS else 1
        spent = dict.fromkeys(missing, 0.0)
        audio_bytes = sum(clip.nbytes for clip in clips)
        for key, clip in progress(
            list(zip(missing, clips, strict=True)) * passes, description=name
        ):
            started = time.thread_time()
            words = system(clip)
            spent[key] += (time.thread_time() - started) / passes
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
            peak = peak * (1 if sys.platform == "darwin" else 1024) - audio_bytes
            duration = len(clip) / system.sample_rate
            known[key] = vars(Heard(words, duration, spent[key], peak, system.model_bytes))
            if cache:
                write_atomically(cache, json.dumps(known))
    return {
        corpus: [Heard(**known[f"{corpus}/{each.id}"]) for each in sets[corpus]] for corpus in sets
    }


@dataclass(frozen=True)
class Summary:
    digit_error: dict[str, float]  # per cent, for each set and "pooled"
    string_error: dict[str, float]
    interval: tuple[float, float]  # of pooled digit error
    times_real_time: float
    latency_ms: float
    peak_bytes: int
    model_bytes: int


def summarize(sets: Sets, heard: dict[str, list[Heard]]) -> Summary:
    scores = {
        corpus: [
            score_words(said.words or (), each.words, merge_oh_zero=True)
            for said, each in zip(sets[corpus], heard[corpus], strict=True)
        ]
        for corpus in sets
    }
    scores["pooled"] = [each for corpus in sets for each in scores[corpus]]
    totals = {corpus: sum(each, Score()) for corpus, each in scores.items()}
    speakers = [each.speaker for corpus in sets for each in sets[corpus]]
    low, high = accuracy_interval(scores["pooled"], speakers)
    clips = [each for corpus in sets for each in heard[corpus]]
    return Summary(
        {corpus: total.word_error for corpus, total in totals.items()},
        {corpus: total.sentence_error for corpus, total in totals.items()},
        (100 - high, 100 - low),
        sum(each.audio_seconds for each in clips) / sum(each.cpu_seconds for each in clips),
        1000 * statistics.median(each.cpu_seconds for each in clips),
        max(each.peak_bytes for each in clips),
        clips[0].model_bytes,
    )


def print_tables(sets: Sets, summaries: dict[str, Summary]) -> None:
    columns = [*sets, "pooled"]
    print_table(
        "Digit error / string error, in per cent",
        ["system", *columns, "95% interval of pooled digit error"],
        [
            [
                name,
                *(f"{each.digit_error[c]:.1f} / {each.string_error[c]:.1f}" for c in columns),
                "{:.1f} to {:.1f}".format(*each.interval),
            ]
            for name, each in summaries.items()
        ],
    )
    print_table(
        f"Cost on one core of {processor_name()}",
        ["system", "times real time", "latency (ms)", "memory (MB)", "model (KB)"],
        [
            [
                name,
                f"{each.times_real_time:,.{0 if each.times_real_time > 100 else 1}f}",
                f"{each.latency_ms:,.{0 if each.latency_ms > 10 else 2}f}",
                f"{each.peak_bytes / 2**20:,.0f}",
                f"{each.model_bytes / 2**10:,.0f}",
            ]
            for name, each in summaries.items()
        ],
    )
    if {OURS, "pocketsphinx"} <= summaries.keys():
        ratio = summaries[OURS].times_real_time / summaries["pocketsphinx"].times_real_time
        print(f"{OURS} is {ratio:,.0f} times as fast as PocketSphinx.")


def plot(summaries: dict[str, Summary], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 3.8), layout="constrained")
    by_speed, by_size = figure.subplots(1, 2, sharey=True)
    for name, each in summaries.items():
        error, colour = each.string_error["pooled"], "C3" if name == OURS else "C0"
        for axes, x in ((by_speed, each.times_real_time), (by_size, each.model_bytes / 2**20)):
            axes.plot(x, error, "o", color=colour)
            axes.annotate(name, (x, error), (6, 0), textcoords="offset points", va="center", size=8)
    for axes, label in ((by_speed, "times real time, one core"), (by_size, "model size (MB)")):
        axes.set(xscale="log", xlabel=label)
        axes.set_xlim(right=axes.get_xlim()[1] * 15)
        axes.xaxis.set_major_formatter("{x:,g}")
        axes.grid(alpha=0.3)
    by_speed.set(ylabel="string error, all sets pooled (%)", ylim=(0, by_speed.get_ylim()[1] + 2))
    with replacing(path) as partial_path:
        figure.savefig(partial_path, dpi=110)


@click.command(help=__doc__)
@click.argument("speech", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--model", default="default", show_default=True)
@click.option("--cache", type=Path, default="runs/peers", show_default=True)
@click.option("--only", multiple=True, type=click.Choice(NAMES), help="Run just these systems.")
@click.option("--plot", "plot_path", type=Path, help="Draw error against speed and size.")
def main(
    speech: Path, model: str, cache: Path, only: tuple[str, ...], plot_path: Path | None
) -> None:
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    sets = read_test_sets(speech)
    loaders = {OURS: partial(AsrOracle, model), "pocketsphinx": PocketSphinx, **LARGE_PEERS}
    summaries = {}
    with ProcessPoolExecutor(
        1, multiprocessing.get_context("spawn"), max_tasks_per_child=1
    ) as pool:
        for name in only or NAMES:
            kept = cache / f"{name}.json" if name in LARGE_PEERS else None
            heard = pool.submit(run_system, name, loaders[name], sets, kept).result()
            summaries[name] = summarize(sets, heard)
    print_tables(sets, summaries)
    if plot_path:
        plot(summaries, plot_path)


if __name__ == "__main__":
    main()

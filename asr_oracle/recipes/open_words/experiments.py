"""Table I with a strong oracle too, the same as the paper trained it, and when an OTN gains."""

from collections.abc import Mapping
from typing import Any

from asr_oracle.recipes.figures import plot_curves
from asr_oracle.recipes.paper.bench import Bench
from asr_oracle.recipes.paper.report import Report, write_reports
from asr_oracle.recipes.paper.table_one import PAIRS, three_rows
from asr_oracle.recipes.paper.trial import System, Trial, trials
from asr_oracle.training.read.clips import frames_in

_PAIRS = (*PAIRS, ("strong-otn", "baseline"), ("strong-otn", "strong-oracle"))
_OTNS = ("otn", "strong-otn")
_GAIN = "fewer errors than the baseline, %"


def run_experiments(bench: Bench) -> None:
    """The results are written after each, so the table can be read while the others run."""
    experiments = {"table": _table, "plain": _plain, "pool": _by_pool, "labels": _by_labels}
    reports = []
    for name, experiment in experiments.items():
        if name in bench.run.config["experiments"]:
            reports.append(experiment(bench))
            write_reports(*reports)


def _table(bench: Bench) -> Report:
    report = Report(bench, "Table I, each at its best")
    for trial in trials(bench):
        report.add(*_five_rows(trial))
    report.compare(_PAIRS)
    report.plot()
    return report


def _plain(bench: Bench) -> Report:
    report, settings = Report(bench, "Table I, as the paper trained it"), bench.run.config["plain"]
    bare = {"learning_rate": settings["learning_rate"], "weight_decay": 0, "dropout": 0}
    bare["sequence_epochs"] = 0
    targets = {"temperature": 1, "path_share": 0, "priors": "oracle"}
    network = {"activation": "sigmoid", "output": "sigmoid", "optimizer": "sgd"}
    for seed in range(1, settings["seeds"] + 1):
        plain = Trial(bench, seed).varied(
            network=network | {"batch_frames": settings["batch_frames"]},
            labelled_copies=0,
            pool={"jittered_copies": 0},
            otn=bare | targets | {"epochs": settings["otn_epochs"]},
            **dict.fromkeys(("oracle", "baseline"), bare | {"epochs": settings["epochs"]}),
        )
        report.add(*(each for each in _five_rows(plain, "-plain") if not each.encoder))
    report.compare((f"{a}-plain", f"{b}-plain") for a, b in _PAIRS)
    report.plot("plot-plain.png")
    return report


def _by_labels(bench: Bench) -> Report:
    report, points = Report(bench, "The gain against the labelled frames"), {}
    for amount, frames in _amounts(bench, "labelled_frames").items():
        suffix = f"-labels-{amount}"
        points[frames] = suffix, f"baseline{suffix}"
        for seed in range(1, bench.run.config["curves"]["seeds"] + 1):
            trial = Trial(bench, seed, f"labels-{amount}/", labelled_frames=amount)
            report.add(*_five_rows(trial, suffix))
    _plot_gains(report, "plot-labels.png", "labelled frames", points)
    return report


def _by_pool(bench: Bench) -> Report:
    report, points = Report(bench, "The gain against the pool"), {}
    for seed in range(1, bench.run.config["curves"]["seeds"] + 1):
        trial = Trial(bench, seed)
        report.add(baseline := trial.baseline("baseline-pool"))
        oracles = trial.oracle(), trial.oracle("strong-oracle", kind="encoder")
        for amount, frames in _amounts(bench, "pool_frames").items():
            points[frames] = (suffix := f"-pool-{amount}"), baseline.name
            for name, oracle in zip(_OTNS, oracles, strict=True):
                report.add(trial.otn(oracle, name + suffix, 0 if amount == "all" else frames))
    _plot_gains(report, "plot-pool.png", "frames in the pool", points)
    return report


def _five_rows(trial: Trial, suffix: str = "") -> tuple[System, ...]:
    # First, so that an encoder that cannot be loaded wastes no training.
    strong = trial.oracle(f"strong-oracle{suffix}", kind="encoder")
    return *three_rows(trial, suffix), strong, trial.otn(strong, f"strong-otn{suffix}")


def _amounts(bench: Bench, setting: str) -> dict[Any, int]:
    """Each amount and its frames. As many as the corpus has, or more, is "all"."""
    most = frames_in(bench.material("train").clips())
    asked = {most if x == "all" else min(x, most) for x in bench.run.config["curves"][setting]}
    return {"all" if frames == most else frames: frames for frames in sorted(asked)}


def _plot_gains(
    report: Report, file: str, axis: str, points: Mapping[int, tuple[str, str]]
) -> None:
    """`points` has, for each number of frames, the suffix of its OTNs' names and its baseline."""
    report.compare((otn + suffix, rival) for otn in _OTNS for suffix, rival in points.values())
    curves = {
        otn: {x: report.gain(otn + suffix, rival) for x, (suffix, rival) in points.items()}
        for otn in _OTNS
    }
    plot_curves(report.run.path(file), report.title, (axis, _GAIN), curves, {"baseline": 0})

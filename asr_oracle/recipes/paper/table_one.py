"""The first paper's experiment: an oracle, its OTN, and a baseline of the OTN's size."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from asr_oracle.recipes.corpus import Corpus
from asr_oracle.recipes.engine.run import Run
from asr_oracle.recipes.figures import plot_curves
from asr_oracle.recipes.paper.method import Method, methods, readable
from asr_oracle.recipes.paper.report import Report, publish
from asr_oracle.training.config import Config
from asr_oracle.training.read.clips import frames_in

PAIRS = (("otn", "baseline"), ("oracle", "baseline"), ("otn", "oracle"))
_WITH_STRONG = (("strong-otn", "baseline"), *PAIRS, ("strong-otn", "strong-oracle"))
_OTNS = ("otn", "strong-otn")
_GAIN = "fewer errors than the baseline, %"


def run(run: Run, corpus: Corpus) -> None:
    """The rows as the paper trained them are compared only with each other."""
    corpus = readable(run, corpus)
    rows = [row for method in methods(run, corpus) for row in three_rows(method)]
    if run.config["method"] != "plain":
        for method in methods(run, corpus, min(run.config["plain"]["seeds"], run.config["seeds"])):
            rows += three_rows(method.plain(), "-plain")
    pairs: list[Any] = [(a + kind, b + kind) for kind in ("", "-plain") for a, b in PAIRS]
    pairs += [(*pair, name) for pair in pairs for name in corpus.test if len(corpus.test) > 1]
    publish(Report(run, corpus, "Table I", rows, pairs, headline=2))


def run_on_a_large_pool(run: Run, corpus: Corpus) -> None:
    """With a strong oracle too; and how the gain moves with the labels and with the pool."""
    corpus = readable(run, corpus)
    experiments = {"table": _table, "plain": _plain, "pool": _by_pool, "labels": _by_labels}
    publish(*(own(run, corpus) for x, own in experiments.items() if x in run.config["experiments"]))


def three_rows(method: Method, suffix: str = "") -> list[Config]:
    oracle = method.oracle(f"oracle{suffix}")
    return [oracle, method.otn(oracle, f"otn{suffix}"), method.baseline(f"baseline{suffix}")]


def _five_rows(method: Method, suffix: str = "") -> list[Config]:
    # First, so that an encoder that cannot be loaded wastes no training.
    strong = method.oracle(f"strong-oracle{suffix}", kind="encoder")
    return [strong, *three_rows(method, suffix), method.otn(strong, f"strong-otn{suffix}")]


def _table(run: Run, corpus: Corpus) -> Report:
    rows = [row for method in methods(run, corpus) for row in _five_rows(method)]
    return Report(run, corpus, "Table I, each at its best", rows, _WITH_STRONG, headline=2)


def _plain(run: Run, corpus: Corpus) -> Report:
    rows = []
    for method in methods(run, corpus, max(run.config["plain"]["seeds"], 1)):
        strong, plain = method.oracle("strong-oracle", kind="encoder"), method.plain()
        rows += [*three_rows(plain, "-plain"), plain.otn(strong, "strong-otn-plain")]
    pairs = [(f"{a}-plain", f"{b}-plain") for a, b in _WITH_STRONG]
    draw = partial(Report.plot, file="plot-plain.png")
    return Report(run, corpus, "Table I, as the paper trained it", rows, pairs, 2, draw)


def _by_labels(run: Run, corpus: Corpus) -> Report:
    rows, points = [], {}
    for amount, frames in _amounts(run, corpus, "labelled_frames").items():
        points[frames] = (suffix := f"-labels-{amount}"), f"baseline{suffix}"
        for method in methods(run, corpus, run.config["curves"]["seeds"]):
            rows += _five_rows(method.varied(labelled_frames=amount), suffix)
    return _gains(run, corpus, rows, "labels", "labelled frames", points)


def _by_pool(run: Run, corpus: Corpus) -> Report:
    rows, points = [], {}
    for method in methods(run, corpus, run.config["curves"]["seeds"]):
        rows.append(method.baseline("baseline-pool"))
        oracles = method.oracle(), method.oracle("strong-oracle", kind="encoder")
        for amount, frames in _amounts(run, corpus, "pool_frames").items():
            points[frames] = (suffix := f"-pool-{amount}"), "baseline-pool"
            for name, oracle in zip(_OTNS, oracles, strict=True):
                rows.append(method.otn(oracle, name + suffix, 0 if amount == "all" else frames))
    return _gains(run, corpus, rows, "pool", "frames in the pool", points)


def _amounts(run: Run, corpus: Corpus, setting: str) -> dict[Any, int]:
    """Each amount and its frames. As many as the corpus has, or more, is "all"."""
    most = frames_in(corpus.pooled("train"))
    asked = {most if x == "all" else min(x, most) for x in run.config["curves"][setting]}
    return {"all" if frames == most else frames: frames for frames in sorted(asked)}


def _gains(
    run: Run, corpus: Corpus, rows: list[Config], name: str, axis: str, points: Mapping[int, Any]
) -> Report:
    """`points` has, for each number of frames, the suffix of its OTNs' names and its baseline."""

    def draw(report: Report) -> None:
        curves = {
            otn: {x: report.gain(otn + suffix, rival) for x, (suffix, rival) in points.items()}
            for otn in _OTNS
        }
        path = run.path(f"plot-{name}.png")
        plot_curves(path, report.title, (axis, _GAIN), curves, {"baseline": 0})

    pairs = [(otn + suffix, rival) for otn in _OTNS for suffix, rival in points.values()]
    return Report(run, corpus, f"The gain against the {axis}", rows, pairs, draw=draw)

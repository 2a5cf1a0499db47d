"""The first paper's open questions, on the open digit corpora. Each function is a recipe."""

from collections.abc import Callable

from asr_oracle.recipes.engine import Run
from asr_oracle.recipes.figures import markdown_table
from asr_oracle.recipes.open_digits import open_bench
from asr_oracle.recipes.paper.bench import Bench
from asr_oracle.recipes.paper.report import Report, write_reports
from asr_oracle.recipes.paper.table_one import augmented_rows
from asr_oracle.recipes.paper.trial import trials

_GAINS = (
    ("otn", "baseline"),
    ("otn", "otn-top-class"),  # soft targets, on the pool
    ("otn-labelled-frames", "baseline"),  # soft targets, on the labelled frames
    ("otn", "otn-labelled-frames"),  # more data
    ("otn", "otn-last-epoch"),
    ("baseline", "baseline-last-epoch"),
    ("baseline-augmented", "baseline"),
    ("otn-augmented", "baseline-augmented"),
)


def size(run: Run, open_bench: Callable[[Run], Bench] = open_bench) -> None:
    """How does error grow as the OTN shrinks, beside baselines of the same sizes?"""
    report = Report(bench := open_bench(run), "Error as the OTN shrinks")
    sizes, baseline = sorted(set(run.config["sizes"]), reverse=True), run.config["baseline"]
    for trial in trials(bench):
        report.add(oracle := trial.oracle())
        for nodes in sizes:
            # The dropout that suits a large baseline would cripple a small one.
            dropout = baseline["dropout"] * min(nodes / baseline["hidden"], 1)
            report.add(trial.otn(oracle, f"otn-{nodes}", hidden=nodes))
            report.add(trial.baseline(f"baseline-{nodes}", hidden=nodes, dropout=dropout))
    report.compare((f"otn-{nodes}", f"baseline-{nodes}") for nodes in sizes)
    report.plot_by_size({"otn": sizes, "baseline": sizes}, ["oracle"])
    write_reports(report)


def chain(run: Run, open_bench: Callable[[Run], Bench] = open_bench) -> None:
    """Is an oracle to 100 to 50 hidden nodes better than that oracle straight to 50?"""
    report, last = (
        Report(bench := open_bench(run), "One step down, or two"),
        run.config["last_hidden"],
    )
    for trial in trials(bench):
        middle = trial.otn(oracle := trial.oracle(), "middle")
        report.add(oracle, middle, trial.otn(oracle, "direct", hidden=last))
        report.add(trial.otn(middle, "chained", hidden=last))
    report.compare([("chained", "direct")])
    report.plot()
    write_reports(report)


def match(run: Run) -> None:
    """How many hidden nodes does it take to match an ensemble, or a model that is not a network?"""
    report = Report(bench := open_bench(run), "Hidden nodes that match an oracle")
    sizes = {kind: sorted(set(run.config["sizes"][kind])) for kind in run.config["oracles"]}
    for trial in trials(bench):
        for kind, own in sizes.items():
            report.add(oracle := trial.oracle(kind, kind=kind))
            report.add(*(trial.otn(oracle, f"{kind}-otn-{nodes}", hidden=nodes) for nodes in own))
    report.compare((f"{kind}-otn-{nodes}", kind) for kind in sizes for nodes in sizes[kind])
    report.plot_by_size({f"{kind}-otn": own for kind, own in sizes.items()}, sizes)
    fewest, tolerance = {}, run.config["tolerance"]
    for kind, own in sizes.items():
        most = (1 + tolerance) * report.estimate(kind)[0]
        fewest[kind] = next((n for n in own if report.estimate(f"{kind}-otn-{n}")[0] <= most), None)
    table = markdown_table(
        ("oracle", f"fewest hidden nodes with at most {tolerance:.0%} more errors"),
        ((kind, str(nodes or f"more than {sizes[kind][-1]}")) for kind, nodes in fewest.items()),
    )
    write_reports(report, appendix=f"## Matches\n\n{table}\n", fewest_hidden_nodes=fewest)


def gain(run: Run) -> None:
    """Where does an OTN's gain come from: soft targets, more data, or the choice of checkpoint?"""
    report = Report(bench := open_bench(run), "Where the gain comes from")
    for trial in trials(bench):
        oracle, baseline = trial.oracle(), trial.baseline()
        otn, relabelled = trial.otn(oracle), trial.taught(trial.labelled(), oracle)
        report.add(oracle, baseline, otn, trial.otn(oracle, "otn-top-class", top_class_only=True))
        report.add(trial.fit("otn-labelled-frames", run.config["otn"], relabelled, oracle))
        for each in (baseline, otn):
            report.add(trial.at_epoch(f"{each.name}-last-epoch", each, len(each.record["history"])))
        report.add(*augmented_rows(trial))
    report.compare(_GAINS)
    report.plot()
    write_reports(report)

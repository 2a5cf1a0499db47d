"""The first paper's experiment: an oracle, its OTN, and a baseline of the OTN's size."""

from asr_oracle.recipes.paper.bench import Bench
from asr_oracle.recipes.paper.report import Report, write_reports
from asr_oracle.recipes.paper.scoreboard import POOLED
from asr_oracle.recipes.paper.trial import System, Trial, trials
from asr_oracle.training.fit.history import plot_history

PAIRS = (("otn", "baseline"), ("otn", "oracle"), ("oracle", "baseline"))


def run_table_one(bench: Bench) -> None:
    report = Report(bench, "Table I")
    for trial in trials(bench):
        oracle, otn, baseline = three_rows(trial)
        report.add(oracle, otn, baseline, *augmented_rows(trial))
        plot_history(otn.record["history"], bench.run.path(f"seed-{trial.seed}/otn.history.png"))
    sets = [POOLED, *(report.board.sets if len(report.board.sets) > 1 else ())]
    report.compare([(a + kind, b + kind) for kind in ("", "-augmented") for a, b in PAIRS], sets)
    report.plot()
    write_reports(report)


def three_rows(trial: Trial, suffix: str = "") -> tuple[System, ...]:
    oracle = trial.oracle(f"oracle{suffix}")
    return oracle, trial.otn(oracle, f"otn{suffix}"), trial.baseline(f"baseline{suffix}")


def augmented_rows(trial: Trial) -> tuple[System, ...]:
    """The same three, all hearing jittered copies. They are compared only with each other."""
    if not (settings := trial.config["augmentation"])["enabled"]:
        return ()
    shared = {key: settings[key] for key in ("epochs", "weight_decay", "dropout")}
    augmented = trial.varied(
        labelled_copies=settings["labelled_copies"],
        pool={"jittered_copies": settings["pool_copies"], "oracle_hears": "original"},
        **dict.fromkeys(("oracle", "baseline", "otn"), shared),
    )
    return three_rows(augmented, "-augmented")

"""Which measure of closeness to the oracle, if any, picks the checkpoint that decodes best?"""

from dataclasses import replace
from statistics import fmean

from matplotlib.figure import Figure
from scipy.stats import spearmanr

from asr_oracle.evaluation.wer import Score, score_words
from asr_oracle.recipes.engine import Run
from asr_oracle.recipes.figures import markdown_table, save_figure
from asr_oracle.recipes.open_digits import open_bench
from asr_oracle.recipes.paper.report import Report, write_reports
from asr_oracle.recipes.paper.trial import trials

# What is measured on dev after each epoch, and whether more of it is better.
_SIGNS = {
    "word_accuracy": 1,
    "mean_error": -1,
    "top_agreement": 1,
    "top5_agreement": 1,
    "frame_accuracy": 1,
}
_ERROR = "test_digit_error"


def run(run: Run) -> None:
    report, histories = Report(bench := open_bench(run), "The epoch that each measure picks"), []
    for trial in trials(bench):
        otn = trial.otn(trial.oracle())
        histories.append(history := otn.record["history"])
        kept = {
            row["epoch"]: trial.at_epoch(f"epoch-{row['epoch']}", otn, row["epoch"])
            for row in history
        }
        for row in history:
            heard, test = kept[row["epoch"]].record["hypotheses"], report.board.utterances
            scores = (score_words(each.words or (), heard[each.id].split(), True) for each in test)
            row[_ERROR] = sum(scores, Score()).word_error
        for measure, sign in (_SIGNS | {_ERROR: -1}).items():
            epoch = max((sign * row[measure], row["epoch"]) for row in history)[1]
            name = "best-in-hindsight" if measure == _ERROR else f"by-{measure.replace('_', '-')}"
            record = kept[epoch].record | {"facts": kept[epoch].record["facts"] | {"epoch": epoch}}
            report.add(replace(kept[epoch], name=name, record=record))
    first, *others, _ = report.board.seeds
    report.compare((name, first) for name in others)
    report.plot()

    figure, correlations = Figure(figsize=(14, 3.4), layout="constrained"), {}
    for panel, (measure, sign) in zip(
        figure.subplots(1, len(_SIGNS), sharey=True), _SIGNS.items(), strict=True
    ):
        rhos = []  # Spearman's, for each seed in which both things vary; 1 is perfect
        for seed, history in enumerate(histories, start=1):
            merits, errors = ([row[key] for row in history] for key in (measure, _ERROR))
            panel.plot(merits, errors, "o", label=f"seed {seed}")
            if len(set(merits)) > 1 and len(set(errors)) > 1:
                rhos.append(-sign * spearmanr(merits, errors).statistic)
        correlations[measure] = fmean(rhos) if rhos else None
        panel.set_xlabel(f"{measure.replace('_', ' ')} on dev")
        panel.locator_params(axis="x", nbins=4)
    figure.axes[0].set_ylabel("digit error on test, %")
    figure.axes[0].legend()
    save_figure(figure, "Each epoch of each seed", run.path("epochs.png"))
    table = markdown_table(
        ("measure on dev", "rank correlation with accuracy on test"),
        ((name, "none" if rho is None else f"{rho:.2f}") for name, rho in correlations.items()),
    )
    appendix = f"## Over the epochs of a run\n\n{table}\n"
    write_reports(report, appendix=appendix, rank_correlations=correlations, epochs=histories)

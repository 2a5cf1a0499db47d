"""The first paper's open questions. Each function is a recipe."""

from dataclasses import replace
from statistics import fmean

from matplotlib.figure import Figure
from scipy.stats import spearmanr

from asr_oracle.recipes.corpus import Corpus, pooled
from asr_oracle.recipes.engine.run import Run
from asr_oracle.recipes.figures import markdown_table, save_figure
from asr_oracle.recipes.paper.method import methods, readable
from asr_oracle.recipes.paper.report import Report, publish
from asr_oracle.recipes.paper.scoreboard import Scoreboard
from asr_oracle.training.config import OWN
from asr_oracle.training.pipeline import Builder

# What is measured on dev after each epoch, and whether more of it is better.
_SIGNS = dict.fromkeys(("word_accuracy", "top_agreement", "top5_agreement", "frame_accuracy"), 1)
_SIGNS["mean_error"] = -1
_ERROR = "test_digit_error"


def size(run: Run, corpus: Corpus) -> None:
    """How does error grow as the OTN shrinks, beside baselines of the same sizes?"""
    sizes, baseline = sorted(set(run.config["sizes"]), reverse=True), run.config["baseline"]
    corpus, rows = readable(run, corpus), []
    for method in methods(run, corpus):
        rows.append(oracle := method.oracle())
        for nodes in sizes:
            # The dropout that suits a large baseline would cripple a small one.
            dropout = baseline["dropout"] * min(nodes / baseline["hidden"], 1)
            rows.append(method.otn(oracle, f"otn-{nodes}", hidden=nodes))
            rows.append(method.baseline(f"baseline-{nodes}", hidden=nodes, dropout=dropout))

    def draw(report: Report) -> None:
        report.plot_by_size({"otn": sizes, "baseline": sizes}, ["oracle"])

    pairs = [(f"otn-{nodes}", f"baseline-{nodes}") for nodes in sizes]
    publish(Report(run, corpus, "Error as the OTN shrinks", rows, pairs, draw=draw))


def chain(run: Run, corpus: Corpus) -> None:
    """Is an oracle to 100 to 50 hidden nodes better than that oracle straight to 50?"""
    corpus, rows, last = readable(run, corpus), [], run.config["last_hidden"]
    for method in methods(run, corpus):
        middle = method.otn(oracle := method.oracle(), "middle")
        rows += [oracle, middle, method.otn(oracle, "direct", hidden=last)]
        rows.append(method.otn(middle, "chained", hidden=last))
    publish(Report(run, corpus, "One step down, or two", rows, [("chained", "direct")]))


def match(run: Run, corpus: Corpus) -> None:
    """How many hidden nodes does it take to match an ensemble, or a model that is not a network?"""
    sizes = {kind: sorted(set(run.config["sizes"][kind])) for kind in run.config["oracles"]}
    corpus, rows, tolerance = readable(run, corpus), [], run.config["tolerance"]
    for method in methods(run, corpus):
        for kind, own in sizes.items():
            rows.append(oracle := method.oracle(kind, kind=kind))
            rows += [method.otn(oracle, f"{kind}-otn-{nodes}", hidden=nodes) for nodes in own]

    def draw(report: Report) -> None:
        report.plot_by_size({f"{kind}-otn": own for kind, own in sizes.items()}, sizes)
        report.more["fewest_hidden_nodes"] = fewest = dict[str, int | None]()
        for kind, own in sizes.items():
            most = (1 + tolerance) * report.estimate(kind)[0]
            matching = (n for n in own if report.estimate(f"{kind}-otn-{n}")[0] <= most)
            fewest[kind] = next(matching, None)
        report.appendix = markdown_table(
            ("oracle", f"fewest hidden nodes with at most {tolerance:.0%} more errors"),
            ((kind, str(n or f"more than {sizes[kind][-1]}")) for kind, n in fewest.items()),
        )

    pairs = [(f"{kind}-otn-{nodes}", kind) for kind in sizes for nodes in sizes[kind]]
    publish(Report(run, corpus, "Hidden nodes that match an oracle", rows, pairs, draw=draw))


def gain(run: Run, corpus: Corpus) -> None:
    """Where does an OTN's gain come from? Each variant lacks one part of the method."""
    corpus, rows = readable(run, corpus), []
    for method in methods(run, corpus):
        oracle, bare = method.oracle(), method.varied(augmentation={"enabled": False})
        few = [replace(each, words=None) for each in pooled(method.labelled)]
        variants = [
            method.otn(oracle, "otn-top-class", top_class_only=True),
            method.taught("otn-labelled-frames", few).but(oracle=oracle, pool={OWN: few}),
            method.otn(oracle, "otn-no-path", path_share=0),
            method.otn(oracle, "otn-no-sequences").but(fit={"sequence_epochs": 0}),
            bare.otn(oracle, "otn-no-augmentation"),
        ]
        rows += [oracle, method.baseline(), method.otn(oracle), *variants]
    pairs = [("otn", "baseline"), *(("otn", each.name.rpartition("/")[2]) for each in variants)]
    publish(Report(run, corpus, "Where the gain comes from", rows, pairs))


def closeness(run: Run, corpus: Corpus) -> None:
    """Which measure of closeness to the oracle, if any, picks the checkpoint that decodes best?"""
    corpus, builder, histories = readable(run, corpus), Builder(run), []
    names = {measure: f"by-{measure.replace('_', '-')}" for measure in _SIGNS}
    pairs = [(name, names["word_accuracy"]) for name in list(names.values())[1:]]
    report = Report(run, corpus, "The epoch that each measure picks", [], pairs)
    run.planned = run.config["seeds"]
    for method in methods(run, corpus):
        config = method.otn(method.oracle()).but(fit={"keeps_epochs": True})
        run.announce(config.name)
        otn, board, kept = builder.build(config), Scoreboard(corpus.test), {}
        for row in otn.history:
            name, init = f"{config.name}-epoch-{row['epoch']}", otn.epoch(int(row["epoch"]))
            tested = builder.build(config.but(name=name, init=init, oracle=None, pool={}))
            board.add(name, config.seed, tested.hypotheses)
            row[_ERROR] = board.summary(name)["digit_error"]
            kept[row["epoch"]] = replace(tested, facts={**tested.facts, "epoch": row["epoch"]})
        for measure, sign in (_SIGNS | {_ERROR: -1}).items():
            epoch = max((sign * row[measure], row["epoch"]) for row in otn.history)[1]
            report.add(kept[epoch], names.get(measure, "best-in-hindsight"))
        histories.append(otn.history)

    figure, correlations = Figure(figsize=(14, 3.4), layout="constrained"), {}
    for panel, measure in zip(figure.subplots(1, len(_SIGNS), sharey=True), _SIGNS, strict=True):
        rhos = []  # Spearman's, for each seed in which both things vary; 1 is perfect
        for history in histories:
            merits, errors = ([row[key] for row in history] for key in (measure, _ERROR))
            panel.plot(merits, errors, "o")
            if len(set(merits)) > 1 and len(set(errors)) > 1:
                rhos.append(-_SIGNS[measure] * spearmanr(merits, errors).statistic)
        correlations[measure] = fmean(rhos) if rhos else None
        panel.set_xlabel(f"{measure.replace('_', ' ')} on dev")
    figure.axes[0].set_ylabel("digit error rate on test, %")
    save_figure(figure, "Each epoch, with a colour for each seed", run.path("epochs.png"))
    report.more = {"rank_correlations": correlations, "epochs": histories}
    report.appendix = markdown_table(
        ("measure on dev", "rank correlation with accuracy on test"),
        ((name, "none" if rho is None else f"{rho:.2f}") for name, rho in correlations.items()),
    )
    publish(report)

"""What a speech recipe leaves in its folder: models, hypotheses, results.json, tables and plots."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from asr_oracle.files.atomic import write_atomically
from asr_oracle.model.file import write_model
from asr_oracle.recipes.corpus import Corpus, Sets
from asr_oracle.recipes.engine.run import Run
from asr_oracle.recipes.figures import Estimate, finding, plot_curves, plot_rows
from asr_oracle.recipes.paper.scoreboard import POOLED, Scoreboard, results_markdown
from asr_oracle.training.config import Config
from asr_oracle.training.outputs import plot_history
from asr_oracle.training.pipeline import Builder, Result


@dataclass
class Report:
    """A row's name is the last part of its config's, and the rows of one name are its seeds."""

    run: Run
    corpus: Corpus
    title: str
    rows: Sequence[Config]
    pairs: Sequence[Sequence[str]]  # two names, and the test set unless it is all of them
    headline: int | None = None  # so many of the first pairs are put in words, if not all
    draw: Callable[["Report"], None] = lambda report: report.plot()
    test: Sets | None = None  # the corpus's test sets, if they are to be grouped in another way
    appendix: str = ""  # for table.md
    more: dict[str, Any] = field(default_factory=dict)  # for results.json

    def __post_init__(self) -> None:
        self.board = Scoreboard(self.test or self.corpus.test)
        self.measure = f"{self.corpus.token} error rate, %"

    def add(self, result: Result, name: str = "") -> None:
        """Scores it, and saves its hypotheses and its model. The first seed's is also on top."""
        config, heard = result.config, result.hypotheses
        name, home = name or _row(config), f"seed-{config.seed}/"
        self.board.add(name, config.seed, heard, result.facts)
        lines = "".join(f"{utterance} {text}\n" for utterance, text in heard.items())
        write_atomically(self.run.path(f"{home}{name}.hypotheses.txt"), lines)
        if config.network.kind == "network":
            model = replace(result.model, card=self._card(name, result))
            for folder in [home, *([""] if config.seed == 1 else [])]:
                write_model(model, self.run.path(f"{folder}{name}.safetensors"))
        if name == "otn":
            plot_history(result.history, self.run.path(f"{home}otn.history.png"))

    def estimate(self, name: str) -> Estimate:
        figures = self.board.summary(name)
        seeds = [each["digit_error"] for each in figures["seeds"]]
        return figures["digit_error"], figures["digit_error_interval"], seeds

    def gain(self, name: str, rival: str) -> Estimate:
        """How many fewer errors than its rival a model makes, in per cent of the rival's."""
        (_, _, ours), (error, _, theirs) = self.estimate(name), self.estimate(rival)
        lead, scale = self.board.compare(name, rival), 100 / error if error else 0
        return (
            scale * lead["digit_difference"],
            [scale * end for end in lead["digit_interval"]],
            [scale * (b - a) for a, b in zip(ours, theirs, strict=True)],
        )

    def plot(self, file: str = "plot.png") -> None:
        rows = {name: self.estimate(name) for name in self.board.seeds}
        plot_rows(self.run.path(file), self.title, self.measure, rows)

    def plot_by_size(self, sizes: Mapping[str, Sequence[int]], oracles: Iterable[str]) -> None:
        """A curve through the models KIND-SIZE of each kind, and a line for each oracle."""
        curves = {k: {n: self.estimate(f"{k}-{n}") for n in own} for k, own in sizes.items()}
        levels, axes = {x: self.estimate(x)[0] for x in oracles}, ("hidden nodes", self.measure)
        plot_curves(self.run.path("plot.png"), self.title, axes, curves, levels)

    def _card(self, name: str, result: Result) -> dict[str, Any]:
        config, facts, corpus = result.config, result.facts, self.corpus
        oracles = [each for each in (config.oracle, *(x for x, _ in config.experts)) if each]
        card = {
            "description": f'"{name}" of the recipe {self.run.recipe}, seed {config.seed}: '
            f"{facts['hidden']} hidden nodes, after Menke et al., 2002. {corpus.caveat}",
            "data": f"{facts.get('training_frames', 0):,} frames, model-labelled by "
            f"{'its oracle' if oracles else 'forced alignment'}, from {corpus.description}.",
            "credits": "; ".join(corpus.credits),
            "oracle": " and ".join(map(_described, oracles)) or "none",
        }
        return {key: text.strip() for key, text in card.items() if text}


def publish(*reports: Report) -> None:
    """Builds their rows. The results are written after each, to be read while the next runs."""
    run, builder = reports[0].run, Builder(reports[0].run)
    run.planned += sum(len(report.rows) for report in reports)
    tables, models, comparisons = list[str](), dict[str, Any](), list[dict[str, Any]]()
    for report in reports:
        for config in report.rows:
            run.announce(config.name)
            report.add(builder.build(config))
        report.draw(report)
        own = {name: report.board.summary(name) for name in report.board.seeds}
        tests = [report.board.compare(*pair) for pair in report.pairs if own.keys() >= {*pair[:2]}]
        token, told = report.corpus.token, [each for each in tests if each["set"] == POOLED]
        claims = [
            (x["a"], x["b"], *(own[x[k]]["digit_error"] for k in "ab"), x["digit_p_value"])
            for x in told[: report.headline]
        ]
        table = results_markdown(report.title, report.corpus.description, own, tests, token)
        tables += filter(None, [table, report.appendix, finding(claims, f"{token} errors")])
        models, comparisons = models | own, comparisons + tests
        write_atomically(run.path("table.md"), "\n\n".join(tables) + "\n")
        run.write_results(models, comparisons, data=reports[0].corpus.description, **report.more)


def _row(config: Config) -> str:
    return config.name.rpartition("/")[2]


def _described(oracle: Config) -> str:
    network = oracle.network
    size = f", with {network.hidden[0]} hidden nodes" if network.kind == "network" else ""
    return f'"{_row(oracle)}" of the same run' + (
        f", a head on {network.encoder}" if network.encoder else size
    )

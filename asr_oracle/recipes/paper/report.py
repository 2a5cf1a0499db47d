"""What a speech recipe leaves in its folder: models, hypotheses, results.json, tables and plots."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from asr_oracle.files.atomic import write_atomically
from asr_oracle.model.file import write_model
from asr_oracle.recipes.corpus import Sets
from asr_oracle.recipes.figures import Estimate, plot_curves, plot_rows
from asr_oracle.recipes.paper.bench import Bench
from asr_oracle.recipes.paper.scoreboard import POOLED, Scoreboard, results_markdown
from asr_oracle.recipes.paper.trial import MODEL_FILE, System


class Report:
    """`test` regroups the corpus's test sets, if they are to be reported in another way."""

    def __init__(self, bench: Bench, title: str, test: Sets | None = None) -> None:
        self.run, self.title, self.corpus = bench.run, title, bench.corpus
        self.token, self._measure = bench.token, f"{bench.token} error, %"
        self.board = Scoreboard(test or bench.corpus.test)
        self.comparisons: list[dict[str, Any]] = []

    def add(self, *systems: System) -> None:
        """Score them, and save their hypotheses and models. The first seed's are also on top."""
        for system in systems:
            name, seed, heard = system.name, system.seed, system.record["hypotheses"]
            hypotheses = [heard[utterance.id].split() for utterance in self.board.utterances]
            self.board.add(name, seed, hypotheses, system.record["facts"])
            lines = "".join(f"{utterance} {text}\n" for utterance, text in heard.items())
            write_atomically(self.run.path(f"seed-{seed}/{name}.hypotheses.txt"), lines)
            if (system.folder / MODEL_FILE).exists():
                model = replace(system.oracle().model, card=self._card(system))
                for folder in [f"seed-{seed}/", *([""] if seed == 1 else [])]:
                    write_model(model, self.run.path(f"{folder}{name}.safetensors"))

    def compare(self, pairs: Iterable[Sequence[str]], sets: Sequence[str] = (POOLED,)) -> None:
        """Those pairs that are on the board."""
        present = (pair for pair in pairs if self.board.seeds.keys() >= set(pair))
        self.comparisons += [self.board.compare(a, b, where) for a, b in present for where in sets]

    def estimate(self, name: str) -> Estimate:
        figures = self.board.summary(name)
        seeds = [each["digit_error"] for each in figures["seeds"]]
        return figures["digit_error"], figures["digit_error_interval"], seeds

    def gain(self, name: str, rival: str) -> Estimate:
        """How many fewer errors than its rival a system makes, in per cent of the rival's."""
        (_, _, ours), (error, _, theirs) = self.estimate(name), self.estimate(rival)
        lead, scale = self.board.compare(name, rival), 100 / error if error else 0
        return (
            scale * lead["digit_difference"],
            [scale * end for end in lead["digit_interval"]],
            [scale * (b - a) for a, b in zip(ours, theirs, strict=True)],
        )

    def plot(self, file: str = "plot.png") -> None:
        rows = {name: self.estimate(name) for name in self.board.seeds}
        plot_rows(self.run.path(file), self.title, self._measure, rows)

    def plot_by_size(self, sizes: Mapping[str, Sequence[int]], oracles: Iterable[str]) -> None:
        """A curve through the systems KIND-SIZE of each kind, and a line for each oracle."""
        curves = {
            k: {size: self.estimate(f"{k}-{size}") for size in own} for k, own in sizes.items()
        }
        levels = {name: self.estimate(name)[0] for name in oracles}
        plot_curves(
            self.run.path("plot.png"), self.title, ("hidden nodes", self._measure), curves, levels
        )

    def _card(self, system: System) -> dict[str, Any]:
        facts, labeller = (
            system.record["facts"],
            "its oracle" if system.teachers else "forced alignment",
        )
        card = {
            "description": (
                f'"{system.name}" of the recipe {self.run.recipe}, seed {system.seed}: a network '
                f"with {facts['hidden']} hidden nodes, after Menke et al., 2002. "
                + self.corpus.caveat
            ).strip(),
            "data": f"{facts['training_frames']:,} frames, model-labelled by {labeller}, from "
            f"{self.corpus.description}.",
            "credits": "; ".join(self.corpus.credits),
            "oracle": " and ".join(map(_described, system.teachers)) or "none",
        }
        return {key: text for key, text in card.items() if text}


def write_reports(*reports: Report, appendix: str = "", **more: Any) -> None:
    """table.md and results.json. `more` goes into the second, and `appendix` ends the first."""
    run, tables, models, comparisons = reports[0].run, [], dict[str, Any](), []
    for report in reports:
        own = {name: report.board.summary(name) for name in report.board.seeds}
        tables.append(
            results_markdown(
                report.title, report.corpus.description, own, report.comparisons, report.token
            )
        )
        models |= own
        comparisons += report.comparisons
    write_atomically(run.path("table.md"), "\n".join(filter(None, [*tables, appendix])))
    run.write_results(models, comparisons, data=reports[0].corpus.description, **more)


def _described(teacher: System) -> str:
    hidden = teacher.record["facts"].get("hidden")
    size = f", with {hidden} hidden nodes" if hidden else ""
    return f'"{teacher.name}" of the same run' + (
        f", a head on {teacher.encoder}" if teacher.encoder else size
    )

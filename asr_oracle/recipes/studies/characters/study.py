"""What the open questions on characters share: seeds, intervals over them, a table and a plot.

Each seed has its own characters, noise and first weights. So the seeds are independent repeats of
the whole experiment, and Student's interval over them covers both training and testing.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from asr_oracle.files.atomic import write_atomically
from asr_oracle.recipes.engine.run import Run
from asr_oracle.recipes.figures import finding, markdown_table, plot_rows
from asr_oracle.recipes.studies.characters import scores
from asr_oracle.recipes.studies.characters.data import Domain, clean_domains
from asr_oracle.recipes.studies.characters.networks import (
    Classifier,
    TrainingSet,
    Trial,
    relabelled,
    train,
    tune,
)
from asr_oracle.recipes.studies.characters.rendering import Characters


class Study:
    def __init__(self, run: Run, networks: int) -> None:
        """With so many networks for each seed."""
        run.planned = networks * run.config["seeds"]
        self.run, self.seed = run, run.config["seed"]
        self._hits: dict[str, list[scores.Hits]] = defaultdict(list)
        self._seeds: dict[str, list[scores.Figures]] = defaultdict(list)

    def repeats(self) -> Iterator[Domain]:
        """Each seed's clean characters. The other methods work for the seed that is under way."""
        for at, clean in enumerate(clean_domains(self.run, self.run.config["seeds"])):
            self.seed = self.run.config["seed"] + at
            yield clean

    def step(self, name: str) -> str:
        return f"seed-{self.seed}/{name}"

    def noisy(self, clean: Domain) -> Domain:
        return clean.with_noise(self.run.config["data"]["noise"], self.seed)

    def tuned(self, name: str, role: str, data: TrainingSet, dev: Characters) -> Classifier:
        """The best network, with the sizes and epochs that the settings' table `role` gives."""
        own, is_expert = self.run.config[role], role == "experts"
        shapes, name = [(size,) for size in sorted(own["hidden"])], self.step(name)
        return tune(self.run, name, shapes, own["epochs"], data, dev, self.seed, is_expert)[0]

    def trained(self, name: str, trial: Trial, data: TrainingSet, dev: Characters) -> Classifier:
        self.run.announce(self.step(name))
        return train(self.run, self.step(name), trial, data, dev)

    def experts(self, domains: Mapping[str, Domain]) -> tuple[dict[str, Classifier], TrainingSet]:
        """One for each domain, and the training set that they label."""
        named = {f"{name}-expert": own for name, own in domains.items()}
        experts = {
            name: self.tuned(name, "experts", TrainingSet(own.train), own.validation)
            for name, own in named.items()
        }
        return experts, relabelled(experts.values(), [own.train for own in named.values()])

    def test(self, networks: Mapping[str, Classifier], domains: Mapping[str, Domain]) -> None:
        for name, network in networks.items():
            hits = scores.hits_on(network, {key: own.test for key, own in domains.items()})
            self._hits[name].append(hits)
            self._seeds[name].append({"seed": self.seed, **scores.scores_of(hits), **network.facts})

    def finish(self, question: str, pairs: Sequence[Sequence[str]], **more: list[float]) -> None:
        """`pairs` have two networks and a test set. `more` has other measures, seed by seed."""
        models = {
            name: scores.scores_of(*hits)
            | {"parameters": self._seeds[name][0]["parameters"], "seeds": self._seeds[name]}
            for name, hits in self._hits.items()
        }
        comparisons, rows, leads = [], [], {}
        for a, b, where in pairs:
            paired = zip(self._hits[a], self._hits[b], strict=True)
            test = scores.over_seeds([scores.mcnemar_test(x[where], y[where]) for x, y in paired])
            comparisons.append({"a": a, "b": b, "set": where, **test})
            rows.append((a, b, where, *scores.lead_cells(test)))
            seeds = [each["difference"] for each in test["seeds"]]
            leads[f"{a} over {b}, on {where}"] = test["difference"], test["interval"], seeds
        header, *accuracies = scores.accuracy_rows(models)
        parts = [markdown_table(header, accuracies), markdown_table(scores.TEST_HEADER, rows)]
        for name, values in more.items():
            by_seed = ", ".join(f"{value:.3f}" for value in values)
            parts.append(f"- {name.replace('_', ' ')}, by seed: {by_seed}")
        parts.append(finding(scores.claims(models, comparisons), "errors"))
        write_atomically(self.run.path("table.md"), "\n\n".join([f"# {question}", *parts]) + "\n")
        plot_rows(self.run.path("plot.png"), question, "lead in accuracy, points", leads)
        self.run.write_results(models, comparisons, **more)

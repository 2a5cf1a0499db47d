"""The second paper's experiment: experts for clean and noisy characters teach one network."""

import io
from collections.abc import Iterable

import numpy as np
from PIL import Image

from asr_oracle.display.pages import render_page
from asr_oracle.files.atomic import write_atomically
from asr_oracle.recipes.engine.run import Run
from asr_oracle.recipes.figures import finding, markdown_table
from asr_oracle.recipes.studies.characters import scores
from asr_oracle.recipes.studies.characters.data import Domain, clean_domains, mix
from asr_oracle.recipes.studies.characters.networks import TrainingSet, relabelled, tune
from asr_oracle.recipes.studies.characters.rendering import CLASSES, SIDE
from asr_oracle.recipes.studies.characters.scores import MIXED, lead_cells, mcnemar_test

# Table 1 of Menke and Martinez, "Domain Expert Approximation Through Oracle Learning", with its
# differences as points. It gives a p-value below 0.0001 as that bound alone.
_PAPER_ROWS = (
    ("clean-expert", "mixed", "clean", 3.07, "< 0.0001"),
    ("noisy-expert", "mixed", "noisy", 0.92, "< 0.0001"),
    ("clean-expert", "bestnets", "clean", 2.98, "< 0.0001"),
    ("noisy-expert", "bestnets", "noisy", -0.11, "0.1607"),
    ("bestnets", "mixed", MIXED, 0.56, "< 0.0001"),
)
_HEADER = (*scores.TEST_HEADER, "paper", "paper's p")
_SAMPLES, _MAGNIFICATION = 20, 6


def run(run: Run) -> None:
    seed, settings, (clean,) = run.config["seed"], run.config["training"], clean_domains(run)
    domains = {"clean": clean, "noisy": clean.with_noise(run.config["data"]["noise"], seed)}
    both, epochs = mix(list(domains.values())), settings["epochs"]
    shapes = [(size,) for size in sorted(set(settings["hidden"]))]
    or_deep, trials = [*shapes, shapes[0] * settings["expert_layers"]], {}
    run.planned = len(domains) + 2
    for domain, own in domains.items():
        name, data = f"{domain}-expert", TrainingSet(own.train)
        trials[name] = tune(run, name, or_deep, 2 * epochs, data, own.validation, seed, True)
    taught = relabelled([each[0] for each in trials.values()], [d.train for d in domains.values()])
    for name, data in {"mixed": TrainingSet(both.train), "bestnets": taught}.items():
        trials[name] = tune(run, name, shapes, epochs, data, both.validation, seed)

    # Every choice has been made, and only now are the test sets read.
    tests = {name: own.test for name, own in domains.items()}
    hits = {name: scores.hits_on(ranked[0], tests) for name, ranked in trials.items()}
    models = {
        name: scores.scores_of(hits[name]) | ranked[0].facts | {"trials": [t.facts for t in ranked]}
        for name, ranked in trials.items()
    }
    comparisons, rows, by_size = [], [], []
    for a, b, where, lead, p_value in _PAPER_ROWS:
        test = mcnemar_test(hits[a][where], hits[b][where])
        paper = {"difference": lead, "p_value": p_value}
        comparisons.append({"a": a, "b": b, "set": where, **test, "paper": paper})
        rows.append((a, b, where, *lead_cells(test), f"{lead:+.2f}", p_value))
    for shape in shapes:
        pair = (
            next(t for t in trials[n] if t.trial.hidden == shape) for n in ("bestnets", "mixed")
        )
        by_size.append({"hidden": shape[0]} | mcnemar_test(*(t.hits(both.test) for t in pair)))

    verdict = finding(scores.claims(models, comparisons[-1:]), "errors")
    header, *accuracies = scores.accuracy_rows(models)
    parts = [markdown_table(header, accuracies), markdown_table(_HEADER, rows), verdict]
    write_atomically(run.path("table.md"), "\n\n".join(parts) + "\n")
    report = render_page(
        "recipes/studies/characters/bestnets.html",
        verdict=verdict,
        comparisons=[_HEADER, *rows],
        accuracies=[header, *accuracies],
        leads=[(row["hidden"], *lead_cells(row)) for row in by_size],
        models=models,
        data=run.config["data"],
        sheet=_sheet(domains.values()),
        shown=[CLASSES[label] for label in clean.test.labels[:_SAMPLES]],
    )
    write_atomically(run.path("report.html"), report)
    run.write_results(models, comparisons, bestnets_over_mixed_by_size=by_size)


def _sheet(domains: Iterable[Domain]) -> bytes:
    """A PNG, with a row of samples for each."""
    tiles = np.stack([255 - x.test.pixels[:_SAMPLES].reshape(-1, SIDE, SIDE) for x in domains])
    tiles = tiles.repeat(_MAGNIFICATION, 2).repeat(_MAGNIFICATION, 3)
    tiles = np.pad(tiles, [(0, 0), (0, 0), (2, 2), (2, 2)], constant_values=200)
    Image.fromarray(np.block([list(row) for row in tiles])).save(png := io.BytesIO(), "PNG")
    return png.getvalue()

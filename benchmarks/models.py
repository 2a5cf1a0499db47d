"""The bundled models on every set of numbers, other speech and noise, and on bad lines.

python benchmarks/models.py SPEECH_FOLDER
"""

from pathlib import Path

import click
import numpy as np
from reporting import MODELS, print_table, section_of

import asr_oracle
from asr_oracle.corpus import iter_clips
from asr_oracle.evaluation.numbers import read_number
from asr_oracle.model.file import read_model
from asr_oracle.recipes.models.pool import read_sets
from asr_oracle.recipes.models.scoreboard import as_markdown, score_model


def with_lengths(name: str, strings: list[tuple[str, np.ndarray]]) -> list[str]:
    """The share right under the true length, and answered under one that is one off."""
    model = asr_oracle.load_model(name)
    right = [model.transcribe(x, 8000, length=len(said)).digits == said for said, x in strings]
    answered = [
        bool(model.transcribe(x, 8000, length=length).digits)
        for said, x in strings
        for length in {len(said) - 1, len(said) + 1} - {0}
    ]
    return [f"{100 * np.mean(each):.1f}" for each in (right, answered)]


@click.command(help=__doc__)
@click.argument("speech", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--model", "models", multiple=True, default=MODELS)
@click.option("--split", type=click.Choice(["dev", "test"]), default="test")
@click.option("--docs", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(speech: Path, models: tuple[str, ...], split: str, docs: Path | None) -> None:
    sets = read_sets(speech, split)
    strings = [(read_number(u.words or ()), x) for u, x in iter_clips(sets.get("an4-digits", []))]
    with section_of(docs and docs / "results.md", "models.py"):
        print(as_markdown({Path(x).stem: score_model(read_model(x), sets) for x in models}))
        if strings:
            print_table(
                f"Per cent of the {len(strings)} strings of an4-digits, under `--length`",
                ["", "right, with the true length", "answered, with one that is one off"],
                [[Path(name).stem, *with_lengths(name, strings)] for name in models],
            )


if __name__ == "__main__":
    main()

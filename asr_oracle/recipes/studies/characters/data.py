"""A run's characters: rendered once, and divided into training, validation and test sets."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from asr_oracle.errors import UsageError
from asr_oracle.files.arrays import read_arrays, write_arrays
from asr_oracle.recipes.engine.run import Run
from asr_oracle.recipes.studies.characters.fonts import font_files
from asr_oracle.recipes.studies.characters.rendering import Characters, add_noise, join, render

MAX_CHARACTERS = 2_000_000


class Domain(NamedTuple):
    train: Characters
    validation: Characters
    test: Characters

    def with_noise(self, sigma: float, seed: int) -> "Domain":
        """The same characters, with a draw of noise for each level and each of the three sets."""
        level = round(1000 * sigma)
        return Domain(*(add_noise(part, sigma, [seed, level, at]) for at, part in enumerate(self)))


def mix(domains: Sequence[Domain]) -> Domain:
    return Domain(*map(join, zip(*domains, strict=True)))


def clean_domains(run: Run, count: int = 1) -> list[Domain]:
    """`count` independent sets of clean characters, each of the size that the settings give."""
    data, seed, installed = run.config["data"], run.config["seed"], font_files()
    fonts = [installed[at * len(installed) // data["fonts"]] for at in range(data["fonts"])]
    train, test = data["train"], data["test"]
    size = train + data["validation"] + test
    if (total := count * size) > MAX_CHARACTERS:
        raise UsageError(
            f"these settings ask for {total:,} characters, and the limit is {MAX_CHARACTERS:,}; "
            "lower data.train"
        )
    origin = [run.record_inputs("fonts", fonts), total, seed]
    made = array_step(run, "characters", lambda: vars(render(fonts, total, seed)), origin)
    # The characters are independent draws, so cutting them in order is a random partition.
    sets = [Characters(**made)[at : at + size] for at in range(0, total, size)]
    return [Domain(each[:train], each[train:-test], each[-test:]) for each in sets]


def array_step(
    run: Run, step: str, make: Callable[[], dict[str, np.ndarray]], depends_on: Any
) -> dict[str, np.ndarray]:
    def file(folder: Path) -> Path:
        return folder / f"{step.rpartition('-')[2]}.safetensors"

    run.step(step, lambda folder: write_arrays(file(folder), make(), {}), depends_on)
    return read_arrays(file(run.step_folder(step)), "remove its folder, and run again")[0]

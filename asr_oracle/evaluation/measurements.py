"""What `evaluate` and `score` return. Accuracies and error rates are in per cent."""

import os
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from asr_oracle.evaluation.reports.html_page import as_html
from asr_oracle.evaluation.reports.json_records import records
from asr_oracle.evaluation.reports.summary import summaries
from asr_oracle.evaluation.reports.terminal import as_text
from asr_oracle.evaluation.results import Experiment
from asr_oracle.files.atomic import write_atomically
from asr_oracle.files.outputs import claim


@dataclass(frozen=True)
class Measurement:
    """One recognizer on one set at one noise level. The names are the keys of the JSON."""

    model: str
    set: str
    snr: float | None
    utterances: int
    reference_words: int
    substitutions: int
    deletions: int
    insertions: int
    word_accuracy: float | None  # None with no reference words
    word_accuracy_interval: tuple[float, float] | None
    sentence_accuracy: float | None
    sentence_accuracy_interval: tuple[float, float] | None
    command_accuracy: float | None = None  # on a set with intents or slots
    miss_rate: float | None = None  # in keyword spotting
    false_alarms_an_hour: float | None = None
    wer: float | None = None  # 100 - word_accuracy


@dataclass(frozen=True)
class Evaluation:
    """`str` gives the tables that the commands print."""

    measurements: tuple[Measurement, ...]
    summary: str  # which recognizer is best, by how much, and whether that is real
    _experiment: Experiment = field(repr=False, compare=False)

    def as_dicts(self) -> list[dict[str, Any]]:
        """For each measurement, all that `--format json` prints."""
        return list(records(self._experiment))

    def write_report(self, path: str | os.PathLike[str]) -> None:
        """Write one HTML page, with the answer, charts and the audio of the worst utterances."""
        with claim(Path(path), "page"):
            write_report(self, Path(path))

    def __str__(self) -> str:
        return as_text(self._experiment)


def evaluation_of(experiment: Experiment) -> Evaluation:
    names = [each.name for each in fields(Measurement)]
    measurements = (Measurement(*map(record.get, names)) for record in records(experiment))  # type: ignore[arg-type]
    summary = "\n".join(" ".join(sentences) for sentences in summaries(experiment))
    return Evaluation(tuple(measurements), summary, experiment)


def shortfalls(evaluation: Evaluation, least: float) -> list[str]:
    """A sentence for each model that is under `least` on a set. Other recognizers are not held."""
    experiment = evaluation._experiment
    return [
        f"{run.system.name} has {run.accuracy:.2f}% {experiment.measure_name(run)} accuracy on "
        f"{condition.title}, which is under {least:g}%"
        for condition in experiment.conditions
        for run in condition.runs
        if run.system.bytes and round(run.accuracy, 9) < least
    ]


def write_report(evaluation: Evaluation, claimed: Path) -> int:
    """Gives the number of recordings that the page holds."""
    page = as_html(evaluation._experiment)
    write_atomically(claimed, page.html)
    return page.clips

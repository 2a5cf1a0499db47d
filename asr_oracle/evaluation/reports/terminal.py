"""An evaluation as text for a terminal."""

import unicodedata

from asr_oracle.display.printable import printable
from asr_oracle.evaluation.reports import tables
from asr_oracle.evaluation.reports.summary import summaries
from asr_oracle.evaluation.results import Experiment

_ROWS_SHOWN = 5


def as_text(experiment: Experiment) -> str:
    """The figures of every set, the main failings of all sets together, and last the answer."""
    if not experiment.conditions:
        return ""
    every, overall, noun = (
        experiment.with_pooled,
        list(experiment.overall.values()),
        experiment.metric.noun,
    )
    shown = [tables.spotting_table(every)] if experiment.metric.phrases else []
    shown += [tables.command_table(every), tables.accuracy_table(every, noun)]
    shown += [tables.comparison_table(every), tables.cost_table(overall[0].runs)]
    for condition in overall:
        shown += [tables.slot_table(condition), tables.mistake_table(condition, _ROWS_SHOWN)]
        shown.append(tables.speaker_table(condition, noun, _ROWS_SHOWN))
        shown.append(tables.length_table(condition, noun))
        shown.append(tables.confusion_table(condition, _ROWS_SHOWN))
    answers = ("\n  ".join(map(printable, sentences)) for sentences in summaries(experiment))
    return "\n\n".join([*(_lay_out(table) for table in shown if table.rows), *answers])


def _lay_out(table: tables.Table) -> str:
    rows = [[printable(cell) for cell in row] for row in (table.header, *table.rows)]
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    lines = [printable(table.title)]
    for row in rows:
        gaps = [" " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)]
        cells = [x + gaps[at] if at < table.labels else gaps[at] + x for at, x in enumerate(row)]
        lines.append("  " + "  ".join(cells).rstrip())
    return "\n".join(lines)


def _width(text: str) -> int:
    spacing = (x for x in text if unicodedata.category(x) not in ("Mn", "Me", "Cf"))
    return sum(2 if unicodedata.east_asian_width(x) in "WF" else 1 for x in spacing)

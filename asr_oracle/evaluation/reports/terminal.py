"""An evaluation as text for a terminal."""

import textwrap
from unicodedata import east_asian_width

from asr_oracle.display.printable import printable
from asr_oracle.evaluation.reports import tables
from asr_oracle.evaluation.reports.summary import summaries
from asr_oracle.evaluation.results import Experiment

_ROWS_SHOWN = 5
_PAD = "\N{ZERO WIDTH SPACE}"


def as_text(experiment: Experiment) -> str:
    """The figures of every set, the main failings of all sets together, and last the answer."""
    shown, noun = tables.main_tables(experiment, _ROWS_SHOWN), experiment.metric.noun
    for condition in experiment.overall.values():
        shown.append(tables.speaker_table(condition, noun, _ROWS_SHOWN))
        shown.append(tables.length_table(condition, noun))
        shown.append(tables.confusion_table(condition, _ROWS_SHOWN))
    answers = ("\n  ".join(map(printable, sentences)) for sentences in summaries(experiment))
    return "\n\n".join([*(_lay_out(table) for table in shown if table.rows), *answers])


def _lay_out(table: tables.Table) -> str:
    from tabulate import tabulate

    rows = [[_padded(printable(cell)) for cell in row] for row in (table.header, *table.rows)]
    sides = ["left" if at < table.labels else "right" for at in range(len(table.header))]
    text = tabulate(rows, tablefmt="plain", colalign=sides, disable_numparse=True)
    return f"{printable(table.title)}\n{textwrap.indent(text.replace(_PAD, ''), '  ')}"


def _padded(cell: str) -> str:
    """tabulate counts a wide character as two columns only with wcwidth, which is 4 MB."""
    return "".join(each + _PAD * (east_asian_width(each) in "WF") for each in cell)

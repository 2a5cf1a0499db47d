"""asr-oracle info"""

import json
from typing import Any

import click

from asr_oracle.cli.options import format_option
from asr_oracle.description import describe_model
from asr_oracle.display.printable import printable
from asr_oracle.model.file import DEFAULT_MODEL


@click.command("info")
@click.argument("model", default=DEFAULT_MODEL)
@format_option("text", "json")
def command(model: str, output_format: str) -> None:
    """Describe a model: its size, its cost, its words and what it was trained on.

    MODEL is a file or a bundled name: english-large, which commands use unless told otherwise,
    english, default, paper-oracle, paper-otn or paper-baseline.
    """
    facts = describe_model(model)
    if output_format == "json":
        print(json.dumps(facts))
        return
    card = facts.pop("card")
    for name, value in [*facts.items(), *card.items()]:
        for at, line in enumerate(_lines(value)):
            label = "" if at else name.replace("_", " ")
            print(printable(f"{label:<17} {line}"))


def _lines(value: Any) -> list[str]:
    """A list of sentences, or a table, gets a line for each entry."""
    if isinstance(value, dict):
        return [f"{name}: {'; '.join(_lines(entry))}" for name, entry in value.items()]
    if isinstance(value, list):
        entries = [", ".join(_lines(entry)) for entry in value]
        return entries if any(" " in entry for entry in entries) else [" ".join(entries)]
    return [f"{value:,}" if type(value) is int else str(value)]

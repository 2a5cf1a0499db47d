"""`asr-oracle export`."""

from pathlib import Path
from typing import Any

import click

from asr_oracle.cli import options
from asr_oracle.cli.messages import note
from asr_oracle.exporting.forms import FORMS, Form, export


@click.command("export")
@click.argument("model")
@click.option(
    "--to",
    "form",
    required=True,
    type=click.Choice(FORMS, case_sensitive=False),
    help="A model file with int8 weights, a folder of C or for the web, or the network as ONNX.",
)
@click.option("--name", metavar="PREFIX", help="Start every C symbol and file with this: asr.")
@click.option(
    "--out",
    required=True,
    type=click.Path(path_type=Path),
    help="The file to write; for C and the web, the folder.",
)
@options.grammar_options
@options.expect_options
@options.dictation_option
def command(
    model: str,
    form: Form,
    name: str | None,
    out: Path,
    grammar: dict[str, Any],
    expect: dict[str, Any],
    dictation: bool,
) -> None:
    """Convert MODEL, a file or a bundled name, to int8, C, a web page or ONNX.

    C and the web get the whole recognizer, with the grammar and the expectations given here.
    """
    if footprint := export(model, form, out, name=name, dictation=dictation, **grammar, **expect):
        flash, ram = (-(-each // 1024) for each in footprint)
        note(f"wrote {out}: a device needs about {flash:,} KB of flash and {ram:,} KB of RAM")
    else:
        note(f"wrote {out}" if out.is_dir() else f"wrote {out}: {out.stat().st_size:,} bytes")

"""asr-oracle score"""

import json
from pathlib import Path
from typing import Any

import click

from asr_oracle.cli.messages import note, report_error
from asr_oracle.cli.options import Command
from asr_oracle.errors import AsrOracleError
from asr_oracle.evaluation.api import score
from asr_oracle.evaluation.measurements import Evaluation, write_report
from asr_oracle.files.outputs import claim


class ErrorLog:
    """Reports each failed input, and remembers for the exit status that there was one."""

    any = False

    def __call__(self, error: AsrOracleError) -> None:
        self.any = True
        report_error(error)


def _claim_report(context: click.Context, _: click.Parameter, path: Path | None) -> Path | None:
    context.with_resource(claim(path, "page"))  # so that it is refused before the work
    return path


_SCORING_OPTIONS = (
    click.option(
        "--numbers", is_flag=True, help="Score only the digits of numbers, on both sides."
    ),
    click.option(
        "--unit",
        type=click.Choice(["word", "char"], case_sensitive=False),
        default="word",
        help="Count errors in words or in characters.  [default: word]",
    ),
    click.option(
        "--normalize",
        type=click.Choice(["basic", "english"], case_sensitive=False),
        default="basic",
        help="'english' unifies spelling, titles and numbers with Whisper's normalizer, as "
        "published WERs do.  [default: basic]",
    ),
    click.option("--merge-oh-zero", is_flag=True, help='Count "oh" and "zero" as one word.'),
    click.option(
        "--report",
        type=click.Path(path_type=Path, dir_okay=False),
        callback=_claim_report,
        metavar="FILE.html",
        help="Also write a page with the answer, charts and the worst utterances' audio.",
    ),
    click.option(
        "--format",
        "output_format",
        type=click.Choice(["text", "json"], case_sensitive=False),
        default="text",
        help="Tables, or one JSON object for each model and set.",
    ),
)


def scoring_options(command: Command) -> Command:
    for option in reversed(_SCORING_OPTIONS):
        command = option(command)
    return command


def show(evaluation: Evaluation, output_format: str, report: Path | None) -> None:
    if not evaluation.measurements:
        return
    if output_format == "json":
        for record in evaluation.as_dicts():
            click.echo(json.dumps(record))
    else:
        click.echo(str(evaluation))
    if report:
        clips = write_report(evaluation, report)
        if clips:
            held = "1 recording" if clips == 1 else f"{clips} recordings"
            note(f"asr-oracle: {report} holds {held}; share it only as you would the audio")


@click.command()
@click.argument("reference", type=click.Path(path_type=Path))
@click.argument(
    "hypotheses", nargs=-1, required=True, type=click.Path(path_type=Path), metavar="HYPOTHESIS..."
)
@scoring_options
def command(
    reference: Path,
    hypotheses: tuple[Path, ...],
    output_format: str,
    report: Path | None,
    **metric: Any,
) -> int:
    """Score any recognizer's output as sclite does, and compare several.

    Each is Kaldi text ("ID WORDS"), sclite's trn ("WORDS (ID)"), a manifest, or a folder with a
    file for each clip, as Whisper and Vosk write them.
    """
    errors = ErrorLog()
    show(score(reference, hypotheses, on_error=errors, **metric), output_format, report)
    return int(errors.any)

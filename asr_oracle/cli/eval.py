"""asr-oracle eval"""

import math
from pathlib import Path
from typing import Any

import click

from asr_oracle.cli.messages import report_error
from asr_oracle.cli.options import (
    channel_option,
    dictation_option,
    expect_options,
    grammar_options,
    min_confidence_option,
)
from asr_oracle.cli.score import ErrorLog, scoring_options, show
from asr_oracle.evaluation.api import evaluate
from asr_oracle.evaluation.measurements import shortfalls
from asr_oracle.model.file import DEFAULT_MODEL


def _number(text: str, unit: str, least: float, most: float) -> float:
    try:
        value = float(text.strip().lower().removesuffix(unit).replace(",", "."))
    except ValueError:
        value = math.nan
    if not least <= value <= most:
        raise click.BadParameter(f"{text!r} is not a number from {least} to {most}.")
    return value


def _noise_level(text: str) -> float | None:
    return None if text.lower() in ("clean", "inf") else _number(text, "db", -40, 120)


def _percentage(text: str) -> float:
    return _number(text, "%", 0, 1000)


@click.command()
@click.argument(
    "manifests", nargs=-1, required=True, type=click.Path(path_type=Path), metavar="MANIFEST..."
)
@click.option(
    "--model",
    "models",
    multiple=True,
    metavar="MODEL",
    help="A model file, a bundled name, or a Whisper or CTC model on Hugging Face. Repeatable.  "
    f"[default: {DEFAULT_MODEL}]",
)
@click.option("--language", default="en", metavar="CODE", help="Whisper's language; en by default.")
@click.option(
    "--hypothesis",
    "hypotheses",
    multiple=True,
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Another recognizer's output: a file, or a folder with a file for each clip. Repeatable.",
)
@dictation_option
@grammar_options
@expect_options
@click.option(
    "--find",
    is_flag=True,
    help="Find matches among other speech. With a grammar, test keyword spotting.",
)
@min_confidence_option
@channel_option
@click.option(
    "--snr",
    "noise_levels",
    multiple=True,
    type=_noise_level,
    metavar="DB",
    help="Add white noise at this signal-to-noise ratio. Repeatable; 'clean' adds none.",
)
@click.option(
    "--fail-under",
    type=_percentage,
    metavar="PERCENT",
    help="Exit with status 1 if any model's word accuracy on any set is lower.",
)
@scoring_options
def command(
    manifests: tuple[Path, ...],
    models: tuple[str, ...],
    hypotheses: tuple[Path, ...],
    grammar: dict[str, Any],
    expect: dict[str, Any],
    noise_levels: tuple[float | None, ...],
    fail_under: float | None,
    report: Path | None,
    output_format: str,
    **options: Any,
) -> int:
    """Measure and compare models on transcribed audio: WER, command accuracy or keyword spotting.

    A MANIFEST is JSON lines, CSV or TSV with the columns path, text and, if you know it, speaker;
    for commands, intent and slots.
    It may also be a Kaldi data folder, or a folder with one folder of clips for each word.
    """
    errors = ErrorLog()
    evaluation = evaluate(
        manifests,
        models,
        hypotheses=hypotheses,
        snr=noise_levels,
        on_error=errors,
        **grammar,
        **expect,
        **options,
    )
    show(evaluation, output_format, report)
    short = [] if fail_under is None else shortfalls(evaluation, fail_under)
    for message in short:
        report_error(message)
    return int(errors.any or bool(short) or not evaluation.measurements)

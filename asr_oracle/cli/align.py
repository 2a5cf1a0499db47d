"""asr-oracle align"""

import os
import sys
from pathlib import Path
from typing import Any

import click

from asr_oracle.batch.decoding import Result
from asr_oracle.batch.formats import Style, format_results
from asr_oracle.batch.inputs import Input
from asr_oracle.cli.options import (
    channel_option,
    format_option,
    model_option,
    raw_codec_option,
    raw_rate_option,
    track_option,
)
from asr_oracle.display.printable import printable
from asr_oracle.errors import UsageError
from asr_oracle.recognizer import load_model


@click.command("align")
@click.argument("audio")
@click.argument("text", nargs=-1, required=True)
@model_option
@format_option("text", "json", "ctm")
@channel_option
@raw_rate_option()
@raw_codec_option
@track_option
def command(
    audio: str,
    text: tuple[str, ...],
    model: str,
    output_format: str,
    **reading: Any,
) -> None:
    """Find when each word of TEXT is spoken in AUDIO.

    TEXT is words or numerals: "four oh two", "room 402". Each line gives a word's start and end in
    seconds, the word, and its confidence.
    """
    said = " ".join(text)
    if Path(said).suffix and os.path.isfile(said):  # noqa: PTH113 (Path's raises on a long text)
        raise UsageError(f'{said}: TEXT is the words themselves; for a file, give "$(cat {said})"')
    transcript = load_model(model).align(audio, said, **reading)
    if output_format == "text":
        for word in transcript.words:
            print(
                f"{word.start:.2f}\t{word.end:.2f}\t{printable(word.word)}\t{word.confidence:.2f}"
            )
    else:
        result = Result(Input(audio, Path(audio).stem), transcript)
        sys.stdout.writelines(
            format_results([result], Style(output_format, on_terminal=sys.stdout.isatty()))
        )

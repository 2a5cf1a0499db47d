"""asr-oracle listen"""

import sys
from collections.abc import Callable, Iterator
from itertools import count, takewhile
from typing import Any, TypeVar

import click
import numpy as np

from asr_oracle.audio import STANDARD_INPUT, Channel, open_audio
from asr_oracle.audio.microphone import open_microphone
from asr_oracle.batch.decoding import Result
from asr_oracle.batch.events import EventRecords
from asr_oracle.batch.formats import Style, format_results, what_is_heard
from asr_oracle.batch.inputs import Input
from asr_oracle.cli import options
from asr_oracle.cli.messages import note, note_no_number
from asr_oracle.cli.stopping import noting_stops
from asr_oracle.errors import UsageError
from asr_oracle.features import SAMPLE_RATE
from asr_oracle.recognizer import load_model
from asr_oracle.stream import Stream

_Heard = TypeVar("_Heard")


@click.command("listen")
@click.argument("source", metavar="[-]", type=click.Choice([STANDARD_INPUT]), required=False)
@options.model_option
@options.dictation_option
@options.grammar_options
@options.expect_options
@options.pause_option
@options.format_option("text", "json", "csv")
@options.words_option
@options.min_confidence_option
@options.channel_option
@options.raw_rate_option("The rate of the audio.  [default: 8000, or the microphone's own]")
@options.raw_codec_option
@click.option(
    "--events",
    is_flag=True,
    help="Take turns, and print each event as JSON: speech_start, partial, result, no_match, "
    "no_input.",
)
@options.no_input_timeout_option
@click.option("--device", metavar="NAME", help="The microphone: words of its name, or its number.")
def command(
    source: str | None,
    model: str,
    grammar: dict[str, Any],
    expect: dict[str, Any],
    output_format: str,
    words: bool,
    dictation: bool,
    channel: Channel | None,
    raw_rate: int | None,
    raw_codec: str | None,
    device: str | None,
    **settings: Any,
) -> int:
    """Print a line for each number, match or stretch of --dictation as soon as it ends.

    The audio comes from the microphone, or with - from standard input, as raw mono samples or a
    file such as a WAV. Expectations are tried on each number, and misfits are left out.
    """
    if settings["no_input_timeout"] and not settings["events"]:
        raise UsageError("no_input is an event, so --no-input-timeout needs --events")
    if settings["events"] and output_format == "csv":
        raise UsageError("events are printed as JSON; leave out --format csv")
    if source and device:
        raise UsageError("--device picks a microphone, and - reads standard input; give one")
    recognizer = load_model(model)
    settings |= grammar | expect | ({"dictation": True} if dictation else {})
    hears = what_is_heard(recognizer, settings)
    settings["find"] = bool(expect) or hears == "matches"
    recognizer.stream(SAMPLE_RATE, **settings)  # a wrong option fails now, not when audio comes
    style = Style(
        output_format,
        words=words,
        hears=hears,
        on_terminal=sys.stdout.isatty(),
        pause=settings["pause"],
    )
    if source:
        opening = open_audio(source, raw_rate, raw_codec=raw_codec, live=True)
    elif raw_codec:
        raise UsageError("--raw-codec is for standard input: asr-oracle listen -")
    else:
        opening = open_microphone(raw_rate, device)
    with noting_stops(ends_standard_input=bool(source)) as stops, opening as recording:
        if not source:
            note("Listening. Press Ctrl-C to stop.")
        stream = recognizer.stream(recording.sample_rate, keep=False, channel=channel, **settings)
        blocks = recording.blocks()
        if not source:
            blocks = takewhile(lambda _: not stops, blocks)
        name, numbers = source or recording.name, count(1)
        if settings["events"]:
            pieces = EventRecords(name).lines(_heard(stream, blocks, stream.take_events))
        else:
            numbered = zip(_heard(stream, blocks, stream.take_phrases), numbers, strict=False)
            results = (Result(Input(name, f"number-{at}"), each) for each, at in numbered)
            pieces = format_results(results, style)
        for piece in pieces:
            sys.stdout.write(piece)
            if piece.endswith("\n"):
                sys.stdout.flush()
    is_blank = hears == "digits" and not settings["events"] and next(numbers) == 1
    if is_blank and stream.finish().has_speech:
        note_no_number([name], settings)
    return 128 + stops[0] if stops else 0  # as a shell reports a signal


def _heard(
    stream: Stream, blocks: Iterator[np.ndarray], take: Callable[[], list[_Heard]]
) -> Iterator[_Heard]:
    try:
        for block in blocks:
            stream.feed(block)
            yield from take()
    except KeyboardInterrupt:  # a second Ctrl-C must not lose the last number either
        stream.finish()
        yield from take()
        raise
    stream.finish()
    yield from take()

"""Options that several commands share."""

import functools
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from asr_oracle.model.file import DEFAULT_MODEL

Command = Callable[..., Any]


class _Number(click.FloatRange):
    """With a decimal point or a decimal comma."""

    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        value = str(value).replace(",", ".")
        return super().convert(value, param, ctx)


def _parse_length(_: click.Context, __: click.Parameter, text: str | None) -> Any:
    if text is None:
        return None
    found = re.fullmatch(r"\s*(\d{1,9})\s*(?:[-\u2013]\s*(\d{1,9})\s*)?", text)
    if not found:
        raise click.BadParameter(f"{text!r} is neither a count such as 4 nor a range such as 3-6.")
    return (int(found[1]), int(found[2])) if found[2] else int(found[1])


_EXPECT_OPTIONS = (
    click.option(
        "--length", metavar="N|A-B", callback=_parse_length, help="Expect so many digits."
    ),
    click.option("--pattern", metavar="REGEX", help="Expect digits that match this pattern."),
    click.option(
        "--choices",
        type=click.Path(path_type=Path),
        metavar="FILE",
        help="Expect one of the numbers in this file, one to a line.",
    ),
    click.option(
        "--check",
        type=click.Choice(["luhn"], case_sensitive=False),
        help="Expect a valid check digit.",
    ),
)


def expect_options(command: Command) -> Command:
    """Add EXPECT. The command gets `expect`: those given, as keywords for `transcribe`."""

    @functools.wraps(command)
    def with_expect(*arguments: Any, **options: Any) -> Any:
        given = {name: options.pop(name) for name in ("length", "pattern", "choices", "check")}
        expect = {name: value for name, value in given.items() if value is not None}
        return command(*arguments, expect=expect, **options)

    for option in reversed(_EXPECT_OPTIONS):
        with_expect = option(with_expect)
    return with_expect


def _parse_lists(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> dict[str, Path]:
    lists: dict[str, Path] = {}
    for each in given:
        name, _equals, file = each.partition("=")
        if not (name and file) or name in lists:
            raise click.BadParameter(f"give each rule once, as room=rooms.txt, not {each!r}.")
        lists[name] = Path(file)
    return lists


_GRAMMAR_OPTIONS = (
    click.option(
        "--grammar",
        metavar="FILE",
        help="Hear this JSGF or list of phrases, or an example: amount, date, menu, timer.",
    ),
    click.option(
        "--phrase", "phrases", multiple=True, metavar="TEXT", help="Hear this phrase. Repeatable."
    ),
    click.option(
        "--list",
        "lists",
        multiple=True,
        metavar="NAME=FILE",
        callback=_parse_lists,
        help="Fill the grammar's rule <NAME> with this file's phrases. Repeatable.",
    ),
    click.option(
        "--wake",
        multiple=True,
        metavar="PHRASE",
        help="Hear the grammar only after this wake phrase. Repeatable.",
    ),
    click.option(
        "--wake-timeout",
        type=_Number(0, 1e6, min_open=True),
        metavar="SECONDS",
        help="A match must begin so soon after the wake phrase.  [default: 5]",
    ),
    click.option(
        "--lexicon", metavar="FILE", help="Pronunciations: on each line a word and then its phones."
    ),
    click.option(
        "--sensitivity",
        type=_Number(0, 1),
        metavar="0..1",
        help="Higher misses less, and gives more false alarms.  [default: 0.5]",
    ),
)


def grammar_options(command: Command) -> Command:
    """Add GRAMMAR. The command gets `grammar`: those given, as keywords for `transcribe`.

    Files are read here, once.
    """

    @functools.wraps(command)
    def with_grammar(*arguments: Any, **options: Any) -> Any:
        path, phrases, lexicon, sensitivity = map(
            options.pop, ("grammar", "phrases", "lexicon", "sensitivity")
        )
        grammar = {} if sensitivity is None else {"sensitivity": sensitivity}
        more = [options.pop(name) for name in ("lists", "wake", "wake_timeout")]
        if path is not None or phrases:
            from asr_oracle.grammar.loading import completed
            from asr_oracle.grammar.source import read_source

            grammar["grammar"] = completed(read_source(path, phrases, lexicon), *more)
        elif any(more):  # for the grammar that a model carries
            from asr_oracle.grammar.loading import completed, source_for
            from asr_oracle.model.file import read_model

            if not (model := options.get("model")):
                raise click.UsageError("--list and --wake need --grammar or --phrase.")
            grammar["grammar"] = completed(
                source_for(read_model(model), None, None, lexicon), *more
            )
        elif lexicon is not None:
            grammar["lexicon"] = Path(lexicon)
        return command(*arguments, grammar=grammar, **options)

    for option in reversed(_GRAMMAR_OPTIONS):
        with_grammar = option(with_grammar)
    return with_grammar


model_option = click.option(
    "--model",
    default=DEFAULT_MODEL,
    metavar="MODEL",
    help="A model file or a bundled name, such as english or default (the smallest).  "
    f"[default: {DEFAULT_MODEL}]",
)
dictation_option = click.option(
    "--dictation", is_flag=True, help="Give every word, with numbers written as digits."
)
words_option = click.option(
    "--words", is_flag=True, help="Print the words, not the digits or the intent."
)
pause_option = click.option(
    "--pause",
    type=_Number(min=0, min_open=True),
    default=1.0,
    metavar="SECONDS",
    help="The silence that ends a number.  [default: 1]",
)
min_confidence_option = click.option(
    "--min-confidence",
    type=_Number(0, 1),
    default=0.0,
    metavar="P",
    help="Leave out numbers or matches whose confidence is lower.",
)


def seconds_option(
    name: str, default: float | None, explanation: str, least: float = 0.001
) -> Callable[[Command], Command]:
    shown = "" if default is None else f"  [default: {default}]"
    return click.option(
        name, type=_Number(least, 1e6), default=default, metavar="SECONDS", help=explanation + shown
    )


no_input_timeout_option = seconds_option(
    "--no-input-timeout", None, "Give the event no_input when no speech begins for so long."
)


def _parse_rate(_: click.Context, __: click.Parameter, rate: float | None) -> int | None:
    from asr_oracle.audio import check_sample_rate

    return None if rate is None else check_sample_rate(rate)


def raw_rate_option(
    explanation: str = "Read what has no header as mono samples at this rate.",
) -> Callable[[Command], Command]:
    return click.option(
        "--raw-rate", type=int, metavar="HZ", callback=_parse_rate, help=explanation
    )


raw_codec_option = click.option(
    "--raw-codec",
    type=click.Choice(["s16", "s32", "f32", "ulaw", "alaw"], case_sensitive=False),
    help="The coding of samples that have no header.  [default: s16, or as the extension says]",
)


def _parse_channel(_: click.Context, __: click.Parameter, text: str | None) -> int | str | None:
    if text is None or text.lower() in ("each", "mix"):
        return text and text.lower()
    if not text.isdecimal() or len(text) > 9:
        raise click.BadParameter(f"{text!r} is not a channel, counted from 0, 'each' or 'mix'.")
    return int(text)


channel_option = click.option(
    "--channel",
    metavar="N|each|mix",
    callback=_parse_channel,
    help="Decode one channel, counted from 0, each on its own, or their mix.  "
    "[default: each if they carry different speech]",
)
track_option = click.option(
    "--track",
    type=click.IntRange(min=0),
    metavar="N",
    help="Use this audio track of a video, counted from 0.  [default: 0]",
)


def format_option(*formats: str) -> Callable[[Command], Command]:
    """The command gets `output_format`. The first format is the default."""
    choices = click.Choice(formats, case_sensitive=False)
    explanation = f"The form of the results.  [default: {formats[0]}]"
    return click.option(
        "--format", "output_format", type=choices, default=formats[0], help=explanation
    )

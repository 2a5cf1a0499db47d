"""asr-oracle decode"""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TextIO

import click

from asr_oracle.audio import Channel, Recording
from asr_oracle.batch.decoding import Decoder, Result, decode_all
from asr_oracle.batch.formats import (
    FORMATS,
    SUBTITLES,
    WITH_IDS,
    Style,
    format_results,
    what_is_heard,
)
from asr_oracle.batch.inputs import (
    Input,
    list_inputs,
    protect,
    refuse_to_replace_transcripts,
    with_ids,
)
from asr_oracle.cli import options
from asr_oracle.cli.messages import note, note_no_number, report_error, report_warning
from asr_oracle.display.progress import progress
from asr_oracle.errors import UsageError
from asr_oracle.files.atomic import replacing
from asr_oracle.files.outputs import claim, is_device, real_path

if TYPE_CHECKING:
    from asr_oracle.display.plot import Plot

EXAMPLE = Path(__file__).parents[1] / "example.wav"
_LONG_SECONDS = 600  # a recording that is worth a progress bar
_MOST_JOBS = 256


@click.command("decode")
@click.argument("sources", nargs=-1, metavar="AUDIO|FOLDER|MANIFEST|-...")
@options.model_option
@options.dictation_option
@options.grammar_options
@options.expect_options
@click.option("--find", is_flag=True, help="Spot the numbers or matches among other speech.")
@options.pause_option
@options.format_option(*FORMATS)
@click.option(
    "--ctm-channels",
    type=click.Choice(["numbers", "letters"], case_sensitive=False),
    default="numbers",
    help="Name CTM's channels 1 and 2, or A and B as STM files do.  [default: numbers]",
)
@options.words_option
@click.option(
    "--nbest", type=click.IntRange(min=1), metavar="N", help="Give up to N readings, best first."
)
@options.min_confidence_option
@options.channel_option
@options.raw_rate_option()
@options.raw_codec_option
@options.track_option
@click.option(
    "--jobs",
    type=click.IntRange(1, _MOST_JOBS),
    default=1,
    metavar="N",
    help="Use N processes, for many files or for one long one.",
)
@click.option(
    "--plot",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Draw the spectrogram, the posteriors and the words of one recording.",
)
@click.option(
    "--out",
    type=click.Path(dir_okay=False, readable=False, path_type=Path),
    help="Write the results to this file, which appears when it is complete.",
)
@click.option("--resume", is_flag=True, help="Carry on where a run with this --out was stopped.")
@click.option("--example", is_flag=True, help="Decode the recording that comes with the package.")
def command(
    sources: tuple[str, ...],
    example: bool,
    model: str,
    grammar: dict[str, Any],
    expect: dict[str, Any],
    output_format: str,
    ctm_channels: str,
    words: bool,
    channel: Channel | None,
    dictation: bool,
    raw_rate: int | None,
    raw_codec: str | None,
    track: int | None,
    jobs: int,
    plot: Path | None,
    out: Path | None,
    resume: bool,
    **settings: Any,
) -> int:
    """Find the digits or words in audio files, folders, manifests or standard input (-).

    --dictation gives every word.

    With --grammar or --phrase, each recording is one match or none, and --find spots each match.
    Expectations (--length, --pattern, --choices, --check) hold for each whole recording, or with
    --find for each number in it.
    """
    sources = (*sources, *[str(_example_for(grammar))] * example)
    if not sources:
        raise click.UsageError("Give a recording, a folder, a manifest, - or --example.")
    out = None if out == Path("-") else out
    if resume and not out:
        raise UsageError("--resume needs --out FILE")
    settings |= grammar | expect | ({"dictation": True} if dictation else {})
    decoder = Decoder(model, settings, channel, raw_rate, raw_codec, track)
    inputs = list_inputs(list(sources), raw=bool(raw_rate or raw_codec))
    inputs = with_ids(inputs) if output_format in WITH_IDS else inputs
    if out or plot:
        protect(inputs)
    if output_format in SUBTITLES and len({each.audio for each in inputs}) > 1:
        raise UsageError(f"--format {output_format} is for one recording; decode each on its own")
    click.get_current_context().with_resource(claim(out))
    click.get_current_context().with_resource(claim(plot, "picture"))
    if out:
        refuse_to_replace_transcripts(out)
    if out and output_format == "text":
        _warn_if_misnamed(out)
    style = Style(
        output_format,
        words=words,
        hears=what_is_heard(decoder.recognizer, settings),
        name_files=len(sources) > 1 or [each.audio for each in inputs] != list(sources),
        line_per_number=settings["find"],
        one_number=bool(expect),
        alternatives=settings["nbest"] is not None,
        pause=settings["pause"],
        channel_letters=ctm_channels == "letters",
    )
    run = _Run(decoder, jobs, _plot_for(inputs, plot, channel), to_terminal=not out)
    if not out:
        _write(run.results(inputs), style, sys.stdout)
    elif is_device(out):
        with _open_text(out, "a") as file:
            _write(run.results(inputs), style, file)
    else:
        _write_resumably(run, inputs, style, real_path(out) if out.is_symlink() else out, resume)
    if style.hears == "digits" and run.without_numbers:
        note_no_number(run.without_numbers, settings)
    return 1 if run.failures else 0


def _example_for(grammar: dict[str, Any]) -> Path:
    """Each bundled grammar has a recording of its own."""
    if "grammar" in grammar:
        from asr_oracle.grammar.source import EXAMPLES_FOLDER

        if (path := Path(grammar["grammar"].name)).parent == EXAMPLES_FOLDER:
            return path.with_suffix(".flac")
    return EXAMPLE


class _Run:
    """Decodes, and tells the user what happens on the way."""

    def __init__(self, decoder: Decoder, jobs: int, plot: "Plot | None", to_terminal: bool) -> None:
        self.decoder, self.plot = decoder, plot
        self.failures = 0
        self.without_numbers: list[str] = []  # recordings that had speech all the same
        self._jobs = jobs
        self._shows_bars = sys.stderr.isatty()
        self._results_show_progress = to_terminal and sys.stdout.isatty()

    def results(self, inputs: Sequence[Input]) -> Iterator[Result]:
        results: Iterable[Result]
        if len(inputs) == 1:
            results = [self._decode_alone(inputs[0])]
        else:
            results = decode_all(self.decoder, inputs, self._jobs)
            if self._shows_bars and not self._results_show_progress:
                results = progress(results, total=len(inputs), description="decoding", unit="file")
        for result in results:
            for warning in result.warnings:
                report_warning(warning)
            if result.error:
                report_error(result.error)
                self.failures += 1
            elif result.transcript and result.transcript.has_speech and not result.transcript.words:
                self.without_numbers.append(result.input.audio)
            yield result
            if self.plot and result.transcript:
                model = self.decoder.recognizer.model
                self.plot.save(model, result.transcript, result.input.start, self._spellings())

    def _spellings(self) -> dict[str, Any]:
        """The pronunciations of the grammar's words, if there is one."""
        from asr_oracle.grammar import grammar_for

        given = self.decoder.options
        model, source = self.decoder.recognizer.model, given.get("grammar")
        grammar = grammar_for(model, source, None, given.get("lexicon"), given["find"])
        return dict(zip(grammar.words, grammar.pronunciations, strict=True)) if grammar else {}

    def _decode_alone(self, item: Input) -> Result:
        def watch(recording: Recording) -> None:
            if self.plot:
                self.plot.watch(recording)
            seconds = (item.end or recording.duration or 0) - item.start
            if self._shows_bars and seconds > _LONG_SECONDS:
                bar = progress(total=seconds, description="decoding", unit="s", unit_scale=True)
                bars.enter_context(bar)
                rate = recording.sample_rate
                recording.watchers.append(lambda block: bar.update(len(block) / rate))

        with ExitStack() as bars:
            return self.decoder.decode(item, watch, 1 if self.plot else self._jobs)


def _plot_for(inputs: list[Input], path: Path | None, channel: Channel | None) -> "Plot | None":
    if path is None:
        return None
    if len(inputs) != 1:
        raise UsageError(f"--plot draws one recording, and there are {len(inputs)}")
    from asr_oracle.display.plot import Plot

    return Plot(path, channel if isinstance(channel, int) else inputs[0].channel)


def _warn_if_misnamed(out: Path) -> None:
    named = out.suffix[1:].lower().replace("jsonl", "json")
    if named in FORMATS and named != "text":
        report_warning(f"{out}: will hold plain text; add --format {named} for what its name says")


def _open_text(path: Path, mode: Literal["w", "a"] = "w") -> TextIO:
    return path.open(mode, encoding="utf-8", errors="surrogateescape")


def _write(results: Iterable[Result], style: Style, file: TextIO) -> None:
    def flushing() -> Iterator[Result]:
        for result in results:
            yield result
            file.flush()

    file.writelines(format_results(flushing(), replace(style, on_terminal=file.isatty())))


def _write_resumably(run: _Run, inputs: list[Input], style: Style, out: Path, resume: bool) -> None:
    from asr_oracle.batch.journal import journal_path, open_journal

    with open_journal(journal_path(out), run.decoder, inputs, resume) as journal:
        left = [each for each in inputs if run.plot or not journal.has(each)]
        if len(left) < len(inputs):
            note(f"resuming: {len(inputs) - len(left):,} of {len(inputs):,} are done already")
        for result in run.results(left):
            journal.add(result)
            del result  # or hours of dictation would be in memory twice, once it is read back
        if run.failures == len(inputs) and out.is_file():  # as after a slip in the input's name
            report_warning(f"{out}: left as it was, as nothing could be decoded")
            return
        with replacing(out) as partial, _open_text(partial) as file:
            file.writelines(format_results(map(journal.result, inputs), style))

"""An evaluation as one self-contained HTML page."""

import heapq
import io
import math
import textwrap
from collections import Counter
from dataclasses import replace

import numpy as np
import soundfile

from asr_oracle.corpus import read_clip
from asr_oracle.corpus.digit_words import DIGIT_NAMES, NumeralZero, written
from asr_oracle.display import pages
from asr_oracle.display.pages import Html, element, heading, join, paragraph, side_by_side
from asr_oracle.errors import AsrOracleError
from asr_oracle.evaluation.noise import add_noise
from asr_oracle.evaluation.reports import charts, tables
from asr_oracle.evaluation.reports.summary import summaries
from asr_oracle.evaluation.results import NO_AUDIO, Condition, Experiment, Result, Run
from asr_oracle.features import SAMPLE_RATE

WORST_SHOWN = 10
MAX_CLIP_SECONDS = 30
MAX_ALIGNED_WORDS = 200
MAX_MATRIX_WORDS = 30
_OTHER = "(other)"

_STYLE = """
.answer h2 { font-size: 1.45rem; margin: 1.2rem 0 0; border: 0; }
.answer > p { color: var(--ink); font-size: 1.05rem; margin-top: .4rem; }
.answer .side-by-side p { max-width: 460px; margin: 0; }
.matrix td, .matrix th { padding: 0 .3rem; border: 1px solid var(--rule); font-size: 13px; }
.matrix td { min-width: 1.2rem; height: 1.6rem; text-align: center; }
.matrix thead th span { writing-mode: vertical-rl; rotate: 180deg; padding: .3rem 0; }
.matrix thead th { text-align: center; }
.failure { display: flex; flex-wrap: wrap; gap: .3rem 1.2rem; align-items: center;
  padding: .4rem 0; border-bottom: 1px solid var(--rule); }
.failure audio { height: 2.2rem; width: 15rem; }
.failure .source { width: 17rem; font-size: 13px; }
.source small { display: block; color: var(--faint); }
.alignment { display: flex; flex: 1 1 18rem; flex-wrap: wrap; gap: .3rem .15rem; }
.alignment small { color: var(--faint); }
.alignment span { display: grid; padding: 0 .35rem; border-radius: 4px; text-align: center; }
.alignment .legend { color: var(--faint); font-size: 13px; text-align: right; align-items: center; }
.substitution, .deletion, .insertion { color: var(--wrong); font-weight: 600;
  background: color-mix(in srgb, var(--wrong) 12%, transparent); }
"""


def as_html(experiment: Experiment) -> str:
    if not experiment.conditions:
        return pages.page("Evaluation", paragraph("No input could be used."))
    every, overall, noun = (
        experiment.with_pooled,
        list(experiment.overall.values()),
        experiment.metric.noun,
    )
    failed = overall[0].failed
    sets = [condition for condition in every if condition not in overall]
    transcribed = [condition for condition in overall if condition.runs[0].total.utterances]
    return pages.page(
        "Evaluation",
        *map(
            _answer,
            summaries(experiment),
            (_charts(experiment, condition) for condition in overall),
        ),
        paragraph("Measured with ", element("code", experiment.flags)) if experiment.flags else "",
        paragraph(f"Inputs that could not be used, and are in no figure: {failed}.")
        if failed
        else "",
        heading("Set by set") if sets else "",
        side_by_side(*(join([heading(x.title, 3), _chart_of_set(experiment, x)]) for x in sets)),
        _section(tables.spotting_table(every)) if experiment.metric.phrases else "",
        _section(tables.command_table(every)),
        _section(tables.accuracy_table(every, noun)),
        _section(tables.comparison_table(every)),
        _section(tables.cost_table(overall[0].runs)),
        *(_section(tables.slot_table(condition)) for condition in overall),
        *(_section(tables.mistake_table(condition, WORST_SHOWN)) for condition in overall),
        _confusions(transcribed, noun) if transcribed else "",
        heading("Worst utterances"),
        paragraph("A clip is the audio at 8 kHz, as our models hear it, with any added noise."),
        *(_worst(condition, run) for condition in overall for run in condition.runs),
        heading("By speaker and by length") if transcribed else "",
        *(_breakdown(condition, noun) for condition in every if condition.runs[0].total.utterances),
        style=_STYLE + charts.STYLE,
    )


def _answer(sentences: list[str], plots: Html) -> Html:
    headline, *grounds = sentences
    return element(
        "section", heading(headline), paragraph(" ".join(grounds)), plots, class_="answer"
    )


def _charts(experiment: Experiment, condition: Condition) -> Html:
    error_name = experiment.error_name(condition.runs[0])
    plots = [charts.ranking_chart(condition, error_name)]
    if experiment.metric.phrases and condition.runs[0].spotting.phrases:
        key = paragraph("A dot is the result as tested. A line is what a threshold can trade.")
        plots.insert(
            0, join([charts.spotting_chart(condition), charts.legend(condition.runs), key])
        )
    elif condition.runs[0].system.bytes:
        plots.append(
            join([charts.size_chart(condition, error_name), charts.legend(condition.runs)])
        )
    return side_by_side(*plots)


def _chart_of_set(experiment: Experiment, condition: Condition) -> Html:
    chart = charts.size_chart if condition.runs[0].system.bytes else charts.ranking_chart
    return chart(condition, experiment.error_name(condition.runs[0]))


def _section(table: tables.Table, level: int = 2) -> Html:
    if not table.rows:
        return Html()
    return join([heading(table.title, level), pages.table(table.header, table.rows, table.labels)])


def _breakdown(condition: Condition, noun: str) -> Html:
    both = (tables.length_table(condition, noun), tables.speaker_table(condition, noun))
    content = side_by_side(*(_section(table, level=3) for table in both))
    return element("details", element("summary", condition.title), content)


def _confusions(conditions: list[Condition], noun: str) -> Html:
    key = f"A row is the {noun} that was said, and a column is the {noun} that was heard."
    matrices = (
        _confusion_matrix(condition, run) for condition in conditions for run in condition.runs
    )
    return join([heading("Confusion matrix"), paragraph(key), side_by_side(*matrices)])


def _confusion_matrix(condition: Condition, run: Run) -> Html:
    words = _matrix_words(run)

    def place(word: str | None) -> str:
        return tables.NOTHING if word is None else word if word in words else _OTHER

    right, wrong = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    for pair, count in run.pairs.items():
        if pair.kind == "correct":  # on the diagonal, even if an oh passed for a zero
            right[place(pair.reference), place(pair.reference)] += count
        else:
            wrong[place(pair.reference), place(pair.hypothesis)] += count
    names = [*words, *[_OTHER] * any(_OTHER in cell for cell in right + wrong), tables.NOTHING]
    most = max(wrong.values(), default=1)

    def cell(said: str, heard: str) -> Html:
        hits, errors = right[said, heard], wrong[said, heard]
        if not hits and not errors:
            return element("td")
        colour, share = ("wrong", 12 + 48 * errors / most) if errors else ("accent", 15)
        shade = f"background:color-mix(in srgb,var(--{colour}) {share:.0f}%,transparent)"
        return element("td", hits + errors, style=shade, title=f"said {said}, heard {heard}")

    top = element("tr", element("th"), *(element("th", element("span", name)) for name in names))
    rows = (element("tr", element("th", x), *(cell(x, y) for y in names)) for x in names)
    matrix = element("table", element("thead", top), element("tbody", *rows), class_="matrix")
    title = heading(f"{run.system.label} ({condition.title})", 3)
    return join([title, element("div", matrix, class_="scrolls")])


def _matrix_words(run: Run) -> list[str]:
    """The words most often in an error, with the digits first and in order."""
    errors = Counter[str]()
    for pair, count in run.pairs.items():
        is_error = pair.kind != "correct"
        for word in filter(None, (pair.reference, pair.hypothesis if is_error else None)):
            errors[word] += count * is_error
    kept = {word for word, _ in errors.most_common(MAX_MATRIX_WORDS)}
    digits = [word for word in ("oh", *DIGIT_NAMES) if word in kept]
    return digits + sorted(kept.difference(digits))


def _worst(condition: Condition, run: Run) -> Html:
    def badness(result: Result) -> tuple[int, float]:
        errors = result.command.mistakes if result.command else result.score.errors
        return errors, result.score.word_error

    wrong = [result for result in run.results if badness(result)[0]]
    worst = heapq.nlargest(WORST_SHOWN, wrong, badness)
    counts = f"{len(wrong)} of {len(run.results)} wrong"
    title = heading(f"{run.system.label} ({condition.title}): {counts}", 3)
    return join([title, *(_failure(result, condition.snr_db) for result in worst)])


def _failure(result: Result, snr_db: float | None) -> Html:
    utterance = result.utterance
    facts = [utterance.audio.name, utterance.speaker]
    if result.heard.words and result.heard.words != result.hypothesis:
        facts.append(f'heard as "{textwrap.shorten(written(result.heard.words), 200)}"')
    if result.heard.words and result.confidence is not None:
        facts.append(f"confidence {result.confidence:.2f}")
    details = element("small", ", ".join(filter(None, facts)))
    source = element("div", utterance.id, details, class_="source", title=utterance.origin)
    return element("div", _player(result, snr_db), source, _alignment(result), class_="failure")


def _alignment(result: Result) -> Html:
    def column(said: str | None, heard: str | None, kind: str) -> Html:
        words = ("0" if isinstance(x, NumeralZero) else x or "\N{EN DASH}" for x in (said, heard))
        return element("span", *(element("bdi", word) for word in words), class_=kind, title=kind)

    def named(name: str, content: Html) -> Html:
        return element("span", element("small", name), content)

    if result.command:
        fields = [
            named(name, column(said, heard, "correct" if is_right else "substitution"))
            for name, said, heard, is_right in result.command.labelled
        ]
        legend = named("\N{NO-BREAK SPACE}", column("said", "heard", "legend"))
        return element("div", legend, *fields, class_="alignment")
    alignment = result.alignment or ()
    shown = alignment[:MAX_ALIGNED_WORDS]
    columns = [column(pair.reference, pair.hypothesis, pair.kind) for pair in shown]
    rest = f"and {len(alignment) - len(shown)} more" * (len(shown) < len(alignment))
    return element("div", column("said", "heard", "legend"), *columns, rest, class_="alignment")


def _player(result: Result, snr_db: float | None) -> Html:
    utterance = result.utterance
    if utterance.audio == NO_AUDIO:
        return Html()
    if snr_db is None:  # noise depends on all of it
        utterance = replace(
            utterance, end=min(utterance.end or math.inf, utterance.start + MAX_CLIP_SECONDS)
        )
    try:
        samples = read_clip(utterance, SAMPLE_RATE)
    except AsrOracleError as error:  # `score` never needed it, or it has gone since
        return element("small", error)
    if snr_db is not None:
        samples = add_noise(samples, snr_db)
    samples = samples[: MAX_CLIP_SECONDS * SAMPLE_RATE]
    wav = io.BytesIO()
    # One peak level for all, or a quiet clip could not be heard and a noisy one would clip.
    peak = max(float(np.abs(samples).max(initial=0)), 1e-3)
    soundfile.write(wav, samples * (0.7 / peak), SAMPLE_RATE, "PCM_16", format="WAV")
    return pages.audio_player(wav.getvalue(), f"Play {result.utterance.id}")

"""An evaluation as one self-contained HTML page: what report.html is filled with."""

import heapq
import io
import math
import textwrap
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import soundfile

from asr_oracle.corpus import read_clip
from asr_oracle.corpus.digit_words import DIGIT_NAMES, written
from asr_oracle.corpus.utterance import Utterance
from asr_oracle.display.pages import render_page
from asr_oracle.errors import AsrOracleError
from asr_oracle.evaluation.noise import add_noise
from asr_oracle.evaluation.reports import charts, tables
from asr_oracle.evaluation.reports.summary import summaries
from asr_oracle.evaluation.results import NO_AUDIO, Condition, Experiment, Result, Run
from asr_oracle.evaluation.wer import WordPair
from asr_oracle.features import SAMPLE_RATE

WORST_SHOWN = 10
MAX_CLIP_SECONDS = 30
MAX_ALIGNED_WORDS = 200
MAX_MATRIX_WORDS = 30
_OTHER = "(other)"


class Page(NamedTuple):
    html: str
    clips: int  # how many recordings it holds


class _Matrix(NamedTuple):
    title: str
    names: list[str]
    right: Counter[tuple[str, str]]  # by what was said and what was heard
    wrong: Counter[tuple[str, str]]


class _Failure(NamedTuple):
    result: Result
    facts: list[str]
    pairs: list[WordPair]
    wav: bytes


class _Worst(NamedTuple):
    title: str
    wrong: int
    total: int
    failures: list[_Failure]


def as_html(experiment: Experiment) -> Page:
    every, overall = experiment.with_pooled, list(experiment.overall.values())
    noun, transcribed = experiment.metric.noun, [x for x in every if x.runs[0].total.utterances]
    worst = [_worst(each, run) for each in overall for run in each.runs]
    clips = len({x.result.utterance for each in worst for x in each.failures if x.wav})
    html = render_page(
        "evaluation/reports/report.html",
        answers=zip(summaries(experiment), (_charts(experiment, x) for x in overall), strict=True),
        flags=experiment.flags,
        failed=overall[0].failed if overall else 0,
        sets=[(x.title, _charts(experiment, x)[-1]) for x in every if x not in overall],
        tables=tables.main_tables(experiment, WORST_SHOWN),
        worst=worst,
        clips=clips,
        noun=noun,
        matrices=[_matrix(x, run, noun) for x in transcribed if x in overall for run in x.runs],
        breakdowns=[
            (x.title, (tables.length_table(x, noun), tables.speaker_table(x, noun)))
            for x in transcribed
        ],
    )
    return Page(html, clips)


def _charts(experiment: Experiment, condition: Condition) -> list[charts.Chart]:
    first = condition.runs[0]
    ranking = charts.ranking_chart(condition, experiment.error_name(first))
    if experiment.metric.phrases and first.spotting.phrases:
        return [charts.det_chart(condition), ranking]
    if first.system.bytes:
        return [ranking, charts.size_chart(condition, experiment.error_name(first))]
    return [ranking]


def _matrix(condition: Condition, run: Run, noun: str) -> _Matrix:
    words = _matrix_words(run)

    def place(word: str | None) -> str:
        return tables.NOTHING if word is None else word if word in words else _OTHER

    right, wrong = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    for pair, count in run.pairs.items():
        if pair.kind == "correct":  # on the diagonal, even if an oh passed for a zero
            right[place(pair.reference), place(pair.reference)] += count
        else:
            wrong[place(pair.reference), place(pair.hypothesis)] += count
    is_cut = any(_OTHER in cell for cell in right + wrong)
    shown = f": the {len(words)} {noun}s with most errors" * is_cut
    title = f"{run.system.label} ({condition.title}){shown}"
    return _Matrix(title, [*words, *[_OTHER] * is_cut, tables.NOTHING], right, wrong)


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


def _worst(condition: Condition, run: Run) -> _Worst:
    def badness(result: Result) -> tuple[int, float]:
        errors = result.command.mistakes if result.command else result.score.errors
        return errors, result.score.word_error

    wrong = [result for result in run.results if badness(result)[0]]
    failures = [_failure(x, condition.snr_db) for x in heapq.nlargest(WORST_SHOWN, wrong, badness)]
    return _Worst(f"{run.system.label} ({condition.title})", len(wrong), len(run.results), failures)


def _failure(result: Result, snr_db: float | None) -> _Failure:
    utterance, wav = result.utterance, b""
    facts = [utterance.audio.name, utterance.speaker]
    if result.heard.words and result.heard.words != result.hypothesis:
        facts.append(f'heard as "{textwrap.shorten(result.heard.text, 200)}"')
    if result.heard.words and result.confidence is not None:
        facts.append(f"confidence {result.confidence:.2f}")
    if utterance.audio != NO_AUDIO:
        try:
            wav, is_cut = _playable(utterance, snr_db)
            facts += [f"its first {MAX_CLIP_SECONDS} seconds"] * is_cut
        except AsrOracleError as error:  # `score` never needed it, or it has gone since
            facts.append(str(error))
    pairs = [
        WordPair(kind, *(word and written((word,)) for word in words))
        for kind, *words in (result.alignment or ())[:MAX_ALIGNED_WORDS]
    ]
    return _Failure(result, list(filter(None, facts)), pairs, wav)


def _playable(utterance: Utterance, snr_db: float | None) -> tuple[bytes, bool]:
    """A WAV file, and whether it was cut short."""
    if snr_db is None:  # noise depends on all of it
        end = min(utterance.end or math.inf, utterance.start + MAX_CLIP_SECONDS + 1)
        whole = read_clip(replace(utterance, end=end), SAMPLE_RATE)
    else:
        whole = add_noise(read_clip(utterance, SAMPLE_RATE), snr_db)
    samples, wav = whole[: MAX_CLIP_SECONDS * SAMPLE_RATE], io.BytesIO()
    # One peak level for all, or a quiet clip could not be heard and a noisy one would clip.
    peak = max(float(np.abs(samples).max(initial=0)), 1e-3)
    soundfile.write(wav, samples * (0.7 / peak), SAMPLE_RATE, "PCM_16", format="WAV")
    return wav.getvalue(), len(samples) < len(whole)

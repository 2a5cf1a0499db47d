"""`evaluate` and `score`: from the names of files to an Evaluation."""

import os
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from asr_oracle.audio import Channel, check_channel
from asr_oracle.corpus.rows import refuse
from asr_oracle.corpus.utterance import Utterance
from asr_oracle.corpus.utterance_ids import ids_from_paths
from asr_oracle.errors import AsrOracleError, AsrOracleWarning, UsageError
from asr_oracle.evaluation.measurements import Evaluation, evaluation_of
from asr_oracle.evaluation.metric import Metric, Normalizer, Unit, metric_caveat
from asr_oracle.evaluation.recognizers import ModelRecognizer, grammar_of, load_recognizer
from asr_oracle.evaluation.results import Condition, Experiment, Run
from asr_oracle.evaluation.runner import TestSet, run_recognizers
from asr_oracle.evaluation.scorer import Scorer
from asr_oracle.evaluation.transcripts.pairing import Output, read_outputs, read_references
from asr_oracle.grammar import GrammarSource
from asr_oracle.model.file import DEFAULT_MODEL, read_model
from asr_oracle.pretrained.loading import is_pretrained

Name = str | os.PathLike[str]
OnError = Callable[[AsrOracleError], None]


def evaluate(
    sets: Name | Iterable[Name],
    models: Name | Iterable[Name] = (),
    *,
    hypotheses: Name | Iterable[Name] = (),
    dictation: bool = False,
    numbers: bool = False,
    unit: Unit = "word",
    merge_oh_zero: bool = False,
    normalize: Normalizer = "basic",
    snr: float | Iterable[float | None] | None = None,
    on_error: OnError = refuse,
    language: str = "en",
    channel: Channel | None = None,
    **options: Any,
) -> Evaluation:
    """Run each model on each set of labelled audio, and compare them.

    `hypotheses` are other recognizers' output on the same audio. `snr` adds noise at each level,
    in decibels, where None is the audio as it is. `options` are those of `Recognizer.transcribe`.
    With `dictation`, every word is heard and scored. An input that cannot be used raises, or is
    left out and given to `on_error`.
    """
    check_channel(channel)
    options |= {"dictation": True} if dictation else {}
    sources, others = _paths(sets), _paths(hypotheses)
    has_grammar = options.get("grammar") or options.get("phrases")
    names = _names(models) or [DEFAULT_MODEL]
    levels = list(dict.fromkeys(snr if isinstance(snr, Iterable) else [snr])) or [None]
    if others and None not in levels:
        raise UsageError("a hypothesis is of the audio with no added noise; add --snr clean")
    # The end of "whisper-small.en" is no suffix to drop.
    files = [Path(f"{Path(name)}.model" if is_pretrained(name) else name) for name in names]
    labels = _labels([*files, *others])
    named = zip(names, labels, strict=False)
    recognizers = [load_recognizer(name, label, options, language) for name, label in named]
    grammar = next(
        filter(None, (x.grammar for x in recognizers if isinstance(x, ModelRecognizer))), None
    )
    if has_grammar and not grammar:
        grammar = grammar_of(read_model(DEFAULT_MODEL), options)
    spots = bool(grammar and options.get("find"))
    scorer = Scorer(Metric(numbers, unit, merge_oh_zero, normalize, spots), grammar)
    tests = [TestSet(*each, on_error) for each in zip(sources, _labels(sources), strict=True)]
    references = [utterance for test in tests for utterance in test.utterances]
    where = " or ".join(map(str, sources))
    outputs = list(
        read_outputs(others, labels[len(names) :], references, where, on_error)
        if references
        else ()
    )
    conditions = [
        condition if condition.snr_db is not None else _with_outputs(condition, outputs, scorer)
        for test in tests
        for condition in run_recognizers(recognizers, test, levels, scorer, channel)
    ]
    flags = _describe(scorer.metric, {**options, "channel": channel})
    return evaluation_of(Experiment(conditions, scorer.metric, flags))


def score(
    reference: Name,
    hypotheses: Name | Iterable[Name],
    *,
    numbers: bool = False,
    unit: Unit = "word",
    merge_oh_zero: bool = False,
    normalize: Normalizer = "basic",
    on_error: OnError = refuse,
) -> Evaluation:
    """Score what any recognizers wrote, each in a file or in a folder with a file for each clip.

    A row that cannot be used or paired raises, or is given to `on_error`. A missing hypothesis is
    then scored as empty.
    """
    scorer = Scorer(Metric(numbers, unit, merge_oh_zero, normalize))
    source, sources = Path(reference), _paths(hypotheses)
    references, repeated = read_references(source, on_error)
    runs, (label,), labels = [], _labels([source]), _labels(sources)
    if label in labels:  # as with ref/text and hyp/text
        label, *labels = _labels([source, *sources])
    for output in read_outputs(sources, labels, references, str(source), on_error):
        output.system.unpaired["repeated_ids"][:0] = repeated
        runs.append(_run_of(output, references, scorer))
    conditions = [Condition(str(source), label, runs)] if runs else []
    return evaluation_of(Experiment(conditions, scorer.metric, _describe(scorer.metric, {})))


def _with_outputs(condition: Condition, outputs: Sequence[Output], scorer: Scorer) -> Condition:
    """Audio that the models could not read is left out for the other recognizers too."""
    decoded = condition.runs[0].results
    runs = [_run_of(output, [each.utterance for each in decoded], scorer) for output in outputs]
    for run in runs:
        for result, same_audio in zip(run.results, decoded, strict=True):
            result.audio_seconds = same_audio.audio_seconds
    return replace(condition, runs=[*condition.runs, *runs])


def _run_of(output: Output, references: Sequence[Utterance], scorer: Scorer) -> Run:
    heard, caveat = [output.of(each) for each in references], ""
    if not (scorer.metric.numbers or scorer.grammar):
        said = [each.words or () for each in references]
        if caveat := metric_caveat(said, [each.words for each in heard], scorer.metric.unit):
            warnings.warn(f"{output.system.name}: {caveat}", AsrOracleWarning, stacklevel=1)
    if missing := sum(not output.has(each) for each in references):
        lack = f"{missing:,} of the {len(references):,} utterances had no hypothesis with their id"
        caveat = "; and ".join(filter(None, [f"{lack}, and count as empty", caveat]))
    return Run(output.system, list(map(scorer.result, references, heard)), caveat)


def _names(given: Name | Iterable[Name]) -> list[str]:
    return [
        os.fspath(each) for each in ([given] if isinstance(given, str | os.PathLike) else given)
    ]


def _paths(given: Name | Iterable[Name]) -> list[Path]:
    return list(map(Path, _names(given)))


def _labels(paths: Sequence[Path]) -> list[str]:
    """Short names for tables. A folder given as "." has one too."""
    return ids_from_paths(
        [path if path.name not in ("", "..") else path.resolve() for path in paths]
    )


def _describe(metric: Metric, options: Mapping[str, Any]) -> str:
    given = {**vars(metric), "phrases": None, "unit": metric.unit != "word" and metric.unit}
    given |= {"normalize": metric.normalize != "basic" and metric.normalize, **options}
    flags = []
    for name, value in given.items():
        flag = "--" + name.replace("_", "-")
        if name == "phrases":
            flags += [f'--phrase "{phrase}"' for phrase in value or ()]
        elif isinstance(value, GrammarSource):
            flags += [f"{flag} {value.name}"] * bool(value.text)
            flags += [f'--phrase "{phrase}"' for phrase in value.phrases]
        elif name == "min_confidence" and not value:
            continue
        elif value is True:
            flags.append(flag)
        elif name == "length" and isinstance(value, tuple):
            flags.append(f"{flag} {value[0]}-{value[1]}")
        elif value is not False and isinstance(value, str | int | float | os.PathLike):
            flags.append(f"{flag} {value}")
    return " ".join(flags)

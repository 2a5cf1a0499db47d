"""Running models over labelled audio."""

import time
import warnings
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence, Set
from pathlib import Path
from typing import Any

import numpy as np

from asr_oracle.corpus import iter_clips, read_utterances
from asr_oracle.corpus.digit_words import NumeralZero
from asr_oracle.corpus.rows import Reject
from asr_oracle.corpus.utterance import Utterance
from asr_oracle.display.progress import progress
from asr_oracle.errors import AsrOracleError, AsrOracleWarning
from asr_oracle.evaluation.metric import Hypothesis
from asr_oracle.evaluation.noise import add_noise
from asr_oracle.evaluation.numbers import is_number_word
from asr_oracle.evaluation.results import Condition, Result, Run, System
from asr_oracle.evaluation.scorer import Scorer, is_labelled
from asr_oracle.features import SAMPLE_RATE
from asr_oracle.grammar import grammar_for
from asr_oracle.model.file import locate_model, read_model
from asr_oracle.recognizer import Recognizer

_ZEROS = frozenset({"zero", "oh"})


class ModelRecognizer:
    """A model, and how it is to be called."""

    def __init__(self, name: str, label: str, options: Mapping[str, Any]) -> None:
        model = read_model(name)
        size = locate_model(name).stat().st_size
        self.system = System(name, label, size, model.network.parameters)
        given = {name: options.get(name) for name in ("grammar", "phrases", "lexicon")}
        self.grammar = grammar_for(model, **given, find=bool(options.get("find")))
        self.vocabulary = frozenset(self.grammar.words if self.grammar else model.lexicon.words)
        self._recognizer, self._options = Recognizer(model), options
        # A wrong option is refused before any audio is read, and the graph is not timed.
        self._recognizer.transcribe(np.zeros(SAMPLE_RATE // 10, np.float32), SAMPLE_RATE, **options)

    def result(self, utterance: Utterance, samples: np.ndarray, scorer: Scorer) -> Result:
        started = time.process_time()
        transcript = self._recognizer.transcribe(samples, SAMPLE_RATE, **self._options)
        cpu_seconds = time.process_time() - started
        words, matches = tuple(transcript.text.split()), tuple(x.text for x in transcript.matches)
        heard = Hypothesis(words, transcript.digits, transcript.intent, transcript.slots, matches)
        result = scorer.result(utterance, heard)
        if scorer.metric.phrases:
            loosest = {**self._options, "sensitivity": 1.0, "min_confidence": 0.0}
            found = self._recognizer.transcribe(samples, SAMPLE_RATE, **loosest).matches
            result.candidates = scorer.candidates(
                utterance, ((x.confidence, x.text) for x in found)
            )
        result.confidence, result.cpu_seconds = transcript.confidence, cpu_seconds
        result.audio_seconds = len(samples) / SAMPLE_RATE
        return result


class TestSet:
    """The labelled utterances of a manifest or a folder. It counts the errors that it passes on."""

    def __init__(self, source: Path, label: str, on_error: Reject) -> None:
        self.source, self.label, self.failed = source, label, 0
        self._on_error = on_error
        self.utterances = self._read()

    def reject(self, error: AsrOracleError) -> None:
        self.failed += 1
        self._on_error(error)

    def _read(self) -> list[Utterance]:
        problems: list[AsrOracleError] = []
        try:
            found = read_utterances(self.source, words_from_folders=True, on_error=problems.append)
            if not any(map(is_labelled, found)):
                raise AsrOracleError(
                    f"{self.source}: has no transcripts; give a manifest with a text column, or a "
                    "folder with one folder for each word"
                )
        except AsrOracleError as error:
            found = []
            problems.append(error)
        problems += (
            AsrOracleError(f"{each.origin or each.audio}: has no transcript to score by")
            for each in found
            if not is_labelled(each)
        )
        for problem in problems:
            self.reject(problem)
        return [each for each in found if is_labelled(each)]


def as_heard(samples: np.ndarray, snr_db: float | None) -> np.ndarray:
    return samples if snr_db is None else add_noise(samples, snr_db)


def run_models(
    recognizers: Sequence[ModelRecognizer],
    test: TestSet,
    levels: Sequence[float | None],
    scorer: Scorer,
) -> list[Condition]:
    """Every model on one set, at every noise level."""
    vocabularies = defaultdict(list)
    for each in recognizers:
        vocabularies[each.vocabulary].append(each.system.name)
    for vocabulary, names in vocabularies.items():
        if not (scorer.metric.numbers or scorer.metric.phrases):
            _warn_of_unknown_words(test.utterances, vocabulary, names, scorer.metric.merge_oh_zero)

    runs: dict[float | None, list[list[Result]]] = {x: [[] for _ in recognizers] for x in levels}
    bar = progress(test.utterances, description=test.label, unit="utterance")
    for utterance, samples in iter_clips(bar, SAMPLE_RATE, lambda _, error: test.reject(error)):
        for level, results in runs.items():
            heard = as_heard(samples, level)
            for recognizer, own in zip(recognizers, results, strict=True):
                own.append(recognizer.result(utterance, heard, scorer))
    systems = [each.system for each in recognizers]
    return [
        Condition(
            str(test.source), test.label, list(map(Run, systems, results)), level, test.failed
        )
        for level, results in runs.items()
        if results[0]
    ]


def _warn_of_unknown_words(
    utterances: Sequence[Utterance], vocabulary: Set[str], models: list[str], merge_oh_zero: bool
) -> None:
    def is_known(word: str) -> bool:
        is_any_zero = isinstance(word, NumeralZero) or (merge_oh_zero and word in _ZEROS)
        return not _ZEROS.isdisjoint(vocabulary) if is_any_zero else word in vocabulary

    unknown = [(x.origin, word) for x in utterances for word in x.words or () if not is_known(word)]
    if unknown:
        (origin, first), counts = unknown[0], Counter(word for _, word in unknown)
        others = [f'"{word}"' for word, _ in counts.most_common(4) if word != first][:3]
        nor = f" (nor {', '.join(others)}{'...' * (len(counts) > 4)})" if others else ""
        hears_numbers = all(map(is_number_word, vocabulary))
        warnings.warn(
            f'{origin}: "{first}" is not in the vocabulary of {" or ".join(models)}{nor}; such '
            f"words count as errors, and this set has {len(unknown)}"
            + "; --numbers scores just the numbers"
            * hears_numbers,
            AsrOracleWarning,
            stacklevel=2,
        )

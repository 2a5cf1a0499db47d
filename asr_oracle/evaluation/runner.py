"""Labelled audio, and running recognizers over it."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Sequence, Set
from pathlib import Path

import numpy as np

from asr_oracle.audio import Channel, resample
from asr_oracle.corpus import read_utterances
from asr_oracle.corpus.clips import read_sides
from asr_oracle.corpus.digit_words import NumeralZero
from asr_oracle.corpus.rows import Reject
from asr_oracle.corpus.utterance import Utterance
from asr_oracle.display.progress import progress
from asr_oracle.errors import AsrOracleError, AsrOracleWarning
from asr_oracle.evaluation.noise import add_noise
from asr_oracle.evaluation.numbers import is_number_word
from asr_oracle.evaluation.recognizers import SystemUnderTest
from asr_oracle.evaluation.results import Condition, Result, Run
from asr_oracle.evaluation.scorer import Scorer, as_references, is_labelled
from asr_oracle.features import SAMPLE_RATE

_ZEROS = frozenset({"zero", "oh"})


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
        return as_references([each for each in found if is_labelled(each)])


def run_recognizers(
    recognizers: Sequence[SystemUnderTest],
    test: TestSet,
    levels: Sequence[float | None],
    scorer: Scorer,
    channel: Channel | None = None,
) -> list[Condition]:
    """Every recognizer on one set, at every noise level."""
    vocabularies = defaultdict(list)
    for each in recognizers:
        vocabularies[each.vocabulary].append(each.system.name)
    for vocabulary, names in vocabularies.items():
        if vocabulary is not None and not (scorer.metric.numbers or scorer.metric.phrases):
            _warn_of_unknown_words(test.utterances, vocabulary, names, scorer.metric.merge_oh_zero)

    rates = {SAMPLE_RATE, *(each.sample_rate for each in recognizers)}
    runs: dict[float | None, list[list[Result]]] = {x: [[] for _ in recognizers] for x in levels}
    for utterance in progress(test.utterances, description=test.label, unit="utterance"):
        try:
            clean = {rate: read_sides(utterance, rate, channel) for rate in rates}
        except AsrOracleError as error:
            test.reject(error)
            continue
        for level, results in runs.items():
            audio = clean if level is None else _in_noise(clean[SAMPLE_RATE], level, rates)
            for recognizer, own in zip(recognizers, results, strict=True):
                own.append(recognizer.result(utterance, audio[recognizer.sample_rate], scorer))
                own[-1].audio_seconds = len(clean[SAMPLE_RATE]) / SAMPLE_RATE
    systems = [each.system for each in recognizers]
    return [
        Condition(str(test.source), test.label, list(map(Run, systems, own)), level, test.failed)
        for level, own in runs.items()
        if own[0]
    ]


def _in_noise(samples: np.ndarray, snr_db: float, rates: Set[int]) -> dict[int, np.ndarray]:
    """All hear one noise: added at a higher rate, less of it would fall among the speech."""
    noisy = [add_noise(each, snr_db) for each in samples.T]
    return {
        rate: np.column_stack([resample(each, SAMPLE_RATE, rate) for each in noisy])
        for rate in rates
    }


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
            + "; --numbers scores just the numbers, and --dictation hears every word"
            * hears_numbers,
            AsrOracleWarning,
            stacklevel=2,
        )

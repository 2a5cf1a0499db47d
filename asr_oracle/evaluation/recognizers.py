"""The recognizers that `eval` runs: our models, and any other that turns samples into text."""

import time
from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np

from asr_oracle.corpus.utterance import Utterance
from asr_oracle.evaluation.metric import Hypothesis, words_to_score
from asr_oracle.evaluation.results import Result, System
from asr_oracle.evaluation.scorer import Scorer
from asr_oracle.features import SAMPLE_RATE
from asr_oracle.grammar import Grammar, grammar_for
from asr_oracle.model.file import locate_model, read_model
from asr_oracle.model.model import Model
from asr_oracle.pretrained.loading import is_pretrained, load_pretrained
from asr_oracle.pretrained.transcription import text_of
from asr_oracle.recognizer import Recognizer


class SystemUnderTest(Protocol):
    system: System
    sample_rate: int  # of the (samples, sides) that `result` takes
    vocabulary: Set[str] | None  # None if it is open

    def result(self, utterance: Utterance, samples: np.ndarray, scorer: Scorer) -> Result: ...


def load_recognizer(
    name: str, label: str, options: Mapping[str, Any], language: str = "en"
) -> SystemUnderTest:
    """What a `--model` names. `options` are those of `Recognizer.transcribe`."""
    if not is_pretrained(name):
        return ModelRecognizer(name, label, options)
    recognizer = load_pretrained(name, language, exact=True)
    transcribe = partial(text_of, recognizer)
    transcribe(np.zeros(1600, np.float32))  # the first call is slow, and is not timed
    size, parameters = recognizer.identity.size, recognizer.identity.parameters
    return TextRecognizer(System(name, label, size, parameters), transcribe)


def grammar_of(model: Model, options: Mapping[str, Any]) -> Grammar | None:
    given = {name: options.get(name) for name in ("grammar", "phrases", "lexicon")}
    return grammar_for(model, **given, find=bool(options.get("find")))


class ModelRecognizer:
    """One of our models, and how it is to be called."""

    sample_rate = SAMPLE_RATE

    def __init__(self, name: str, label: str, options: Mapping[str, Any]) -> None:
        model = read_model(name)
        size = locate_model(name).stat().st_size
        self.system = System(name, label, size, model.network.parameters)
        self.grammar = grammar_of(model, options)
        words = self.grammar.words if self.grammar else model.lexicon.words
        self._dictates = bool(options.get("dictation"))
        self.vocabulary: Set[str] | None = None if self._dictates else frozenset(words)
        self._recognizer, self._options = Recognizer(model), options
        # A wrong option is refused before any audio is read, and the graph is not timed.
        self._recognizer.transcribe(np.zeros(SAMPLE_RATE // 10, np.float32), SAMPLE_RATE, **options)

    def result(self, utterance: Utterance, samples: np.ndarray, scorer: Scorer) -> Result:
        audio = samples[:, 0] if samples.shape[1] == 1 else samples
        options: dict[str, Any] = {**self._options, "channel": None if audio.ndim == 1 else "each"}
        started = time.process_time()
        transcript = self._recognizer.transcribe(audio, SAMPLE_RATE, **options)
        cpu_seconds = time.process_time() - started
        text, matches = transcript.text, tuple(x.text for x in transcript.matches)
        # A dictionary has words such as "a.m." and "x-ray", which a reference has as two.
        words = words_to_score(text, True) if self._dictates else tuple(text.split())
        heard = Hypothesis(
            text, words, transcript.digits, transcript.intent, transcript.slots, matches
        )
        result = scorer.result(utterance, heard)
        if scorer.metric.phrases:
            loosest = {**options, "sensitivity": 1.0, "min_confidence": 0.0}
            found = self._recognizer.transcribe(audio, SAMPLE_RATE, **loosest).matches
            result.candidates = scorer.candidates(
                utterance, ((x.confidence, x.text) for x in found)
            )
        result.confidence, result.cpu_seconds = transcript.confidence, cpu_seconds
        return result


@dataclass
class TextRecognizer:
    """Any other recognizer. Its text is scored as a file of its hypotheses would be."""

    system: System
    transcribe: Callable[[np.ndarray], str]  # from mono float32 samples
    sample_rate: int = 16000
    vocabulary: Set[str] | None = None

    def result(self, utterance: Utterance, samples: np.ndarray, scorer: Scorer) -> Result:
        mix = samples.mean(axis=1)  # it gives no times, by which to put two sides' words in order
        started = time.process_time()
        text = self.transcribe(mix)
        cpu_seconds = time.process_time() - started
        result = scorer.result(utterance, Hypothesis(text, words_to_score(text)))
        result.cpu_seconds = cpu_seconds
        return result

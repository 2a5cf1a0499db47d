"""What became of each utterance, and the sums that say where a recognizer fails."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import Any, Literal, NamedTuple

from asr_oracle.corpus.utterance import Utterance
from asr_oracle.evaluation.intents import Field, Understanding
from asr_oracle.evaluation.keyword_spotting import Candidate, KeywordSpotting
from asr_oracle.evaluation.metric import Hypothesis, Metric
from asr_oracle.evaluation.significance import (
    CONFIDENCE,
    PairedTest,
    accuracy_interval,
    paired_test,
)
from asr_oracle.evaluation.wer import Score, WordPair

POOLED = "pooled"
SLOT_FATES = ("right", "wrong", "missed", "extra")
NO_AUDIO = Path()  # of a reference that is only text


@dataclass
class Result:
    utterance: Utterance
    heard: Hypothesis
    alignment: tuple[WordPair, ...] | None  # None if the reference has no transcript
    command: Understanding | None = None  # None if it has neither an intent nor slots
    confidence: float | None = None  # None for another recognizer's output
    audio_seconds: float = 0.0
    cpu_seconds: float = 0.0
    candidates: Sequence[Candidate] = ()  # when spotting: the matches at the highest sensitivity

    @cached_property
    def score(self) -> Score:
        return Score() if self.alignment is None else Score.of_alignment(self.alignment)

    @property
    def hypothesis(self) -> tuple[str, ...]:
        """The words that were scored."""
        return tuple(x.hypothesis for x in self.alignment or () if x.hypothesis is not None)


@dataclass(frozen=True)
class System:
    """A model, or a file of hypotheses."""

    name: str  # as the user gave it
    label: str  # short, for tables
    bytes: int | None = None
    parameters: int | None = None
    unpaired: dict[str, list[str]] = field(default_factory=dict)  # a file's ids, by JSON key


class _Sample(NamedTuple):
    scores: list[Score]
    speakers: list[str | None]


@dataclass(frozen=True, eq=False)
class Run:
    """One system's results on one set."""

    system: System
    results: Sequence[Result]
    caveat: str = ""  # why its figure may mislead

    @cached_property
    def total(self) -> Score:
        return sum(self._words.scores, Score())

    @cached_property
    def commands(self) -> list[Understanding]:
        return [result.command for result in self.results if result.command]

    @property
    def measure(self) -> Literal["command", "word", "sentence"]:
        """What the run is judged by. A set of noise has no words to be accurate about."""
        return "command" if self.commands else "word" if self.total.reference_words else "sentence"

    @property
    def accuracy(self) -> float:
        if self.commands:
            return 100 * sum(not each.mistakes for each in self.commands) / len(self.commands)
        return self.total.word_accuracy if self.measure == "word" else self.total.sentence_accuracy

    @property
    def error(self) -> float:
        return 100 - self.accuracy

    @property
    def error_interval(self) -> tuple[float, float]:
        intervals = self.command_interval, self.word_interval, self.sentence_interval
        low, high = next(filter(None, intervals))
        return 100 - high, 100 - low

    @cached_property
    def command_interval(self) -> tuple[float, float] | None:
        return accuracy_interval(*self._commands, "sentence") if self.commands else None

    @cached_property
    def word_interval(self) -> tuple[float, float] | None:
        return accuracy_interval(*self._words) if self.total.reference_words else None

    @cached_property
    def sentence_interval(self) -> tuple[float, float] | None:
        return accuracy_interval(*self._words, "sentence") if self.total.utterances else None

    def test_against(self, other: "Run") -> PairedTest:
        ours, theirs = (x._commands if self.commands else x._words for x in (self, other))
        return paired_test(ours.scores, *theirs, "word" if self.measure == "word" else "sentence")

    @cached_property
    def _words(self) -> _Sample:
        transcribed = [result for result in self.results if result.alignment is not None]
        return _Sample([x.score for x in transcribed], [x.utterance.speaker for x in transcribed])

    @cached_property
    def _commands(self) -> _Sample:
        """A command is right or wrong as a whole, as a sentence is."""
        scores = [Score(1, wrong_utterances=int(each.mistakes > 0)) for each in self.commands]
        return _Sample(scores, [x.utterance.speaker for x in self.results if x.command])

    @cached_property
    def by_slot(self) -> dict[str, Counter[str]]:
        """For each slot, how often it was right, wrong, missed, or heard with no label."""
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        for command in self.commands:
            for slot in command.slots:
                fate = "right" if slot.is_right else "missed" if slot.heard is None else "wrong"
                counts[slot.name][fate] += 1
            for slot in command.extra_slots:
                counts[slot.name]["extra"] += 1
        return dict(sorted(counts.items()))

    @property
    def intent_accuracy(self) -> float | None:
        intents = [each.intent.is_right for each in self.commands if each.intent]
        return 100 * sum(intents) / len(intents) if intents else None

    @cached_property
    def mistakes(self) -> Counter[Field]:
        return Counter(x for each in self.commands for x in each.labelled if not x.is_right)

    @cached_property
    def spotting(self) -> KeywordSpotting:
        """The wrong phrase is both a miss and a false alarm."""
        total, results = self.total, [x for x in self.results if x.alignment is not None]
        return KeywordSpotting(
            total.reference_words,
            total.deletions + total.substitutions,
            total.insertions + total.substitutions,
            sum(result.audio_seconds for result in results) / 3600,
            [each for result in results for each in result.candidates],
        )

    @property
    def audio_seconds(self) -> float:
        return sum(result.audio_seconds for result in self.results)

    @property
    def times_real_time(self) -> float | None:
        cpu_seconds = sum(result.cpu_seconds for result in self.results)
        return self.audio_seconds / cpu_seconds if cpu_seconds else None

    @cached_property
    def by_speaker(self) -> dict[str, Score]:
        return self._totals_by(lambda result: result.utterance.speaker)

    @cached_property
    def by_length(self) -> dict[int, Score]:
        return self._totals_by(lambda result: result.score.reference_words)

    @cached_property
    def pairs(self) -> Counter[WordPair]:
        return Counter(pair for result in self.results for pair in result.alignment or ())

    @property
    def confusions(self) -> list[tuple[WordPair, int]]:
        """Each kind of error with its count, the most frequent first."""
        return [(pair, count) for pair, count in self.pairs.most_common() if pair.kind != "correct"]

    def _totals_by(self, key: Callable[[Result], Hashable | None]) -> dict[Any, Score]:
        totals: dict[Any, Score] = defaultdict(Score)
        for result in self.results:
            if result.alignment is not None and (group := key(result)) is not None:
                totals[group] += result.score
        return dict(sorted(totals.items()))


@dataclass(frozen=True)
class Comparison:
    a: Run
    b: Run
    test: PairedTest

    @property
    def winner(self) -> Run | None:
        """None if chance could explain the difference."""
        if self.test.p_value >= 1 - CONFIDENCE:
            return None
        return self.a if self.test.difference > 0 else self.b


@dataclass(frozen=True, eq=False)
class Condition:
    """Every system on one set at one noise level: the same utterances, in the same order."""

    name: str
    label: str
    runs: Sequence[Run]
    snr_db: float | None = None
    failed: int = 0  # utterances that could not be scored, and are in no run

    @property
    def title(self) -> str:
        return self.label if self.snr_db is None else f"{self.label} at {self.snr_db:g} dB"

    @cached_property
    def comparisons(self) -> list[Comparison]:
        return [Comparison(a, b, a.test_against(b)) for a, b in combinations(self.runs, 2)]

    def comparison(self, a: Run, b: Run) -> Comparison:
        return next(each for each in self.comparisons if {each.a, each.b} == {a, b})

    @property
    def ranked(self) -> list[Run]:
        return sorted(self.runs, key=lambda run: run.error)


@dataclass(frozen=True)
class Experiment:
    """Every set at every noise level."""

    conditions: Sequence[Condition]
    metric: Metric
    flags: str = ""  # how they were made, for the report

    @cached_property
    def overall(self) -> dict[float | None, Condition]:
        """For each noise level, its one set, or all of its sets pooled."""
        levels = dict.fromkeys(condition.snr_db for condition in self.conditions)
        return {level: _pool(x for x in self.conditions if x.snr_db == level) for level in levels}

    @property
    def with_pooled(self) -> list[Condition]:
        pooled = self.overall.values() if len(self.overall) < len(self.conditions) else []
        return [*self.conditions, *pooled]

    def measure_name(self, run: Run) -> str:
        return self.metric.noun if run.measure == "word" else run.measure

    def error_name(self, run: Run) -> str:
        return self.metric.error_name if run.measure == "word" else f"{run.measure} error rate"


def _pool(conditions: Iterable[Condition]) -> Condition:
    first, *others = every = list(conditions)
    if not others:
        return first
    runs = [
        Run(run.system, [result for condition in every for result in condition.runs[at].results])
        for at, run in enumerate(first.runs)
    ]
    return Condition(
        POOLED, POOLED, runs, first.snr_db, sum(condition.failed for condition in every)
    )

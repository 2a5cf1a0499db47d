"""An evaluation as tables, for the terminal and the report alike."""

from collections import Counter
from collections.abc import Sequence, Sized
from dataclasses import dataclass

from asr_oracle.evaluation.metric import Metric
from asr_oracle.evaluation.results import SLOT_FATES, Condition, Experiment, Run
from asr_oracle.evaluation.wer import Score

NOTHING = "(none)"


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    labels: int = 1  # how many columns, from the left, hold text and not figures


def main_tables(experiment: Experiment, most_mistakes: int) -> list[Table]:
    """The figures of every set. Those that do not apply have no rows."""
    every, overall = experiment.with_pooled, list(experiment.overall.values())
    tables = [spotting_table(every)] if experiment.metric.phrases else []
    tables += [command_table(every), accuracy_table(every, experiment.metric)]
    tables += [comparison_table(every), *(cost_table(each.runs) for each in overall[:1])]
    for each in overall:
        tables += [slot_table(each), mistake_table(each, most_mistakes)]
    return tables


def accuracy_table(conditions: Sequence[Condition], metric: Metric) -> Table:
    header = ["set", "model", "utts", f"{metric.noun}s", "sub", "del", "ins"]
    header += [metric.error_name.removesuffix(" rate"), f"{metric.noun} accuracy"]
    rows = [
        [
            condition.title,
            run.system.label,
            *map(str, _counts(run.total)),
            f"{run.total.word_error:.2f}" if run.total.reference_words else "-",
            _with_interval(run.total.word_accuracy, run.word_interval),
            _with_interval(run.total.sentence_accuracy, run.sentence_interval),
        ]
        for condition in conditions
        for run in condition.runs
        if run.total.utterances
    ]
    title = "Accuracy in per cent, with 95% intervals"
    return Table(title, [*header, "sentence accuracy"], rows, labels=2)


def command_table(conditions: Sequence[Condition]) -> Table:
    rows = [
        [
            condition.title,
            run.system.label,
            str(len(run.commands)),
            "-" if run.intent_accuracy is None else f"{run.intent_accuracy:.2f}",
            _with_interval(run.accuracy, run.command_interval),
        ]
        for condition in conditions
        for run in condition.runs
        if run.commands
    ]
    header = ["set", "model", "commands", "intent accuracy", "command accuracy"]
    return Table("Commands understood, in per cent, with 95% intervals", header, rows, labels=2)


def spotting_table(conditions: Sequence[Condition]) -> Table:
    rows = [
        [
            condition.title,
            run.system.label,
            str(spotting.phrases),
            str(spotting.misses),
            "-" if spotting.miss_rate is None else f"{spotting.miss_rate:.1f}",
            f"{spotting.hours:.2f}",
            str(spotting.false_alarms),
            f"{spotting.false_alarms_an_hour:.1f}",
        ]
        for condition in conditions
        for run in condition.runs
        for spotting in [run.spotting]
    ]
    header = ["set", "model", "phrases", "misses", "per cent", "hours", "false alarms", "an hour"]
    return Table("Keyword spotting: misses and false alarms", header, rows, labels=2)


def slot_table(condition: Condition) -> Table:
    rows = [
        [name, run.system.label, *(str(run.by_slot[name][fate]) for fate in SLOT_FATES)]
        for name in sorted({name for run in condition.runs for name in run.by_slot})
        for run in condition.runs
        if name in run.by_slot
    ]
    return Table(f"Slots ({condition.title})", ["slot", "model", *SLOT_FATES], rows, labels=2)


def mistake_table(condition: Condition, most: int) -> Table:
    together = Counter(each for run in condition.runs for each in run.mistakes.elements())
    rows = [
        [
            each.name,
            each.expected or NOTHING,
            each.heard or NOTHING,
            *(str(run.mistakes[each]) for run in condition.runs),
        ]
        for each, _ in together.most_common(most)
    ]
    header = ["field", "labelled", "heard", *(run.system.label for run in condition.runs)]
    title = f"Most frequent mistakes in commands{_share(rows, together)} ({condition.title})"
    return Table(title, header, rows, labels=3)


def comparison_table(conditions: Sequence[Condition]) -> Table:
    rows = [
        [
            condition.title,
            each.a.system.label,
            each.b.system.label,
            each.winner.system.label if each.winner else "cannot tell",
            _with_interval(each.test.difference, each.test.interval, sign="+"),
            f"{each.test.p_value:.3f}" if each.test.p_value >= 0.001 else "<0.001",
            each.test.unit,
        ]
        for condition in conditions
        for each in condition.comparisons
    ]
    header = ["set", "a", "b", "better", "a - b", "p", "paired by"]
    return Table("Is the difference real?", header, rows, labels=4)


def cost_table(runs: Sequence[Run]) -> Table:
    rows = [
        [
            run.system.label,
            f"{run.system.bytes:,}",
            f"{run.system.parameters:,}" if run.system.parameters else "-",
            f"{run.times_real_time:,.0f}" if run.times_real_time else "-",
        ]
        for run in runs
        if run.system.bytes is not None
    ]
    return Table("Size and speed", ["model", "bytes", "parameters", "times real time"], rows)


def speaker_table(condition: Condition, noun: str, most: int | None = None) -> Table:
    """The hardest speakers come first."""
    scores = {
        name: [run.by_speaker[name] for run in condition.runs]
        for name in condition.runs[0].by_speaker
    }
    names = sorted(scores, key=lambda name: -sum(scores[name], Score()).word_error)[:most]
    rows = [
        [name, str(scores[name][0].reference_words), *map(_word_accuracy, scores[name])]
        for name in names
    ]
    shown = f", the hardest {len(names)} of {len(scores)}" * (len(names) < len(scores))
    header = ["speaker", f"{noun}s", *(run.system.label for run in condition.runs)]
    return Table(f"{noun.title()} accuracy by speaker{shown} ({condition.title})", header, rows)


def length_table(condition: Condition, noun: str) -> Table:
    """Lengths up to 16, that of a card number, have a row each, and longer ones share one."""
    scores: dict[str, list[Score]] = {}
    for length in condition.runs[0].by_length:
        row = scores.setdefault(
            str(length) if length <= 16 else "17+", [Score()] * len(condition.runs)
        )
        row[:] = [
            so_far + run.by_length[length] for so_far, run in zip(row, condition.runs, strict=True)
        ]
    rows = [
        [length, str(row[0].utterances), *(f"{score.sentence_accuracy:.1f}" for score in row)]
        for length, row in scores.items()
    ]
    header = [f"{noun}s", "utts", *(run.system.label for run in condition.runs)]
    return Table(f"Sentence accuracy by length ({condition.title})", header, rows)


def confusion_table(condition: Condition, most: int) -> Table:
    pairs = dict.fromkeys(pair for run in condition.runs for pair, _ in run.confusions)
    counts = {pair: [run.pairs[pair] for run in condition.runs] for pair in pairs}
    rows = [
        [pair.reference or NOTHING, pair.hypothesis or NOTHING, *map(str, counts[pair])]
        for pair in sorted(counts, key=lambda pair: -sum(counts[pair]))[:most]
    ]
    header = ["said", "heard", *(run.system.label for run in condition.runs)]
    title = f"Most frequent confusions{_share(rows, counts)} ({condition.title})"
    return Table(title, header, rows, labels=2)


def _share(shown: Sized, every: Sized) -> str:
    return f", {len(shown)} of {len(every):,}" * (len(shown) < len(every))


def _counts(score: Score) -> tuple[int, ...]:
    errors = score.substitutions, score.deletions, score.insertions
    return score.utterances, score.reference_words, *errors


def _word_accuracy(score: Score) -> str:
    return f"{score.word_accuracy:.1f}" if score.reference_words else "-"


def _with_interval(value: float, interval: tuple[float, float] | None, sign: str = "") -> str:
    if interval is None:
        return "-"
    return f"{value:{sign}.2f} [{interval[0]:{sign}.1f}, {interval[1]:{sign}.1f}]"

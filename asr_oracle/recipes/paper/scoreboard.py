"""What each model heard on the test sets, for each seed, and the figures that follow from it."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from asr_oracle.evaluation.significance import accuracy_interval, paired_test
from asr_oracle.evaluation.wer import Score, score_words
from asr_oracle.recipes.corpus import Sets
from asr_oracle.recipes.figures import markdown_table, with_interval

POOLED = "pooled"
_SIZES = ("parameters", "training_frames")
_ACCURACIES = ("word_accuracy", "sentence_accuracy", "frame_accuracy")
_TESTED = ("difference", "interval", "p_value")
_COUNTS = ("utterances", "reference_words", "substitutions", "deletions", "insertions")


class Scoreboard:
    """Word accuracy keeps oh and zero apart, as TIDIGITS does; digit error counts them as one."""

    def __init__(self, test: Sets) -> None:
        self.utterances = [each for members in test.values() for each in members]
        homes = [name for name, members in test.items() for _ in members]
        self._rows = {name: [at for at, home in enumerate(homes) if home == name] for name in test}
        self._rows[POOLED] = list(range(len(homes)))
        self.sets = list(test)
        self.seeds: dict[str, list[int]] = {}  # of each model
        self._scores: dict[tuple[str, int, bool], list[Score]] = {}
        self._facts: dict[tuple[str, int], Mapping[str, float]] = {}

    def add(self, name: str, seed: int, heard: Mapping[str, str], facts: Any = None) -> None:
        """`heard` is by utterance id. `facts` are other figures, to list and to average."""
        self.seeds.setdefault(name, []).append(seed)
        self._facts[name, seed] = facts or {}
        for merge in (False, True):
            self._scores[name, seed, merge] = [
                score_words(each.words or (), heard[each.id].split(), merge)
                for each in self.utterances
            ]

    def summary(self, name: str) -> dict[str, Any]:
        """Means over the seeds, with the sets pooled; then each set, and each seed."""
        seeds = self.seeds[name]
        facts = {
            key: fmean(self._facts[name, seed][key] for seed in seeds)
            for key in self._facts[name, seeds[0]]
        }
        return {
            **self._with_sets(name, seeds),
            **facts,
            "seeds": [
                {"seed": seed, **self._with_sets(name, [seed]), **self._facts[name, seed]}
                for seed in seeds
            ],
        }

    def compare(self, a: str, b: str, where: str = POOLED) -> dict[str, Any]:
        """A paired test over speakers, of each speaker's errors summed over the seeds."""
        seeds, speakers = self.seeds[a], self._speakers(where)
        words, digits = (
            [self._summed(name, seeds, where, merge) for name in (a, b)] for merge in (False, True)
        )
        by_words = paired_test(words[0], words[1], speakers)
        by_digits = paired_test(digits[0], digits[1], speakers)
        errors_a, errors_b = (sum(scores, Score()).errors for scores in digits)
        return {
            **{"a": a, "b": b, "set": where, "unit": by_words.unit},
            **{key: getattr(by_words, key) for key in _TESTED},
            **{f"digit_{key}": getattr(by_digits, key) for key in _TESTED},
            "digit_error_ratio": errors_a / errors_b if errors_b else None,
        }

    def _with_sets(self, name: str, seeds: list[int]) -> dict[str, Any]:
        sets = {where: self._figures(name, seeds, where) for where in self.sets}
        return {**self._figures(name, seeds, POOLED), "sets": sets}

    def _figures(self, name: str, seeds: list[int], where: str) -> dict[str, Any]:
        speakers = self._speakers(where)
        words, digits = (self._summed(name, seeds, where, merge) for merge in (False, True))
        figures: dict[str, Any] = sum(words, Score()).as_dict()
        for key in _COUNTS:  # of one pass over the set, however many seeds there are
            whole, rest = divmod(figures[key], len(seeds))
            figures[key] = figures[key] / len(seeds) if rest else whole
        low, high = accuracy_interval(digits, speakers)
        return {
            **figures,
            "word_accuracy_interval": accuracy_interval(words, speakers),
            "digit_error": sum(digits, Score()).word_error,
            "digit_error_interval": (100 - high, 100 - low),
        }

    def _summed(self, name: str, seeds: list[int], where: str, merge: bool) -> list[Score]:
        return [
            sum((self._scores[name, seed, merge][at] for seed in seeds), Score())
            for at in self._rows[where]
        ]

    def _speakers(self, where: str) -> list[str | None]:
        return [self.utterances[at].speaker for at in self._rows[where]]


def results_markdown(
    title: str,
    data: str,
    models: Mapping[str, Any],
    comparisons: Sequence[Mapping[str, Any]],
    token: str = "digit",
) -> str:
    headline, spread, tests, first = [], [], [], next(iter(models.values()))
    for name, own in models.items():
        sizes = (f"{own[key]:,.0f}" if key in own else "" for key in _SIZES)
        accuracies = (f"{own[key]:.2f}" if key in own else "" for key in _ACCURACIES)
        error = with_interval(own["digit_error"], own["digit_error_interval"])
        headline.append((name, *sizes, error, *accuracies))
        errors = [f"{x['digit_error']:.2f}" for x in (*own["sets"].values(), *own["seeds"])]
        spread.append((name, *errors, *[""] * (len(first["seeds"]) - len(own["seeds"]))))
    for test in sorted(comparisons, key=lambda each: each["set"] != POOLED):
        lead = with_interval(test["digit_difference"], test["digit_interval"], "+")
        more = "" if (ratio := test["digit_error_ratio"]) is None else f"{ratio - 1:+.1%}"
        tests.append(
            (test["a"], test["b"], test["set"], lead, more, f"{test['digit_p_value']:.2g}")
        )
    seeds = [f"seed {each['seed']}" for each in first["seeds"]]
    runs = f"mean of {len(seeds)} seeds" if len(seeds) > 1 else "one seed"
    rate = "digit error rate" if token == "digit" else "WER"
    measures = [each.replace("_", " ") for each in (*_SIZES, rate, *_ACCURACIES)]
    header = ("a", "b", "set", "a's lead in points", "a's errors against b's", "p")
    parts = [
        f"# {title}",
        f"Data: {data}.\nTested on {first['utterances']:,} utterances with "
        f"{first['reference_words']:,} words; {runs}.\nFigures are per cent, with 95% intervals "
        "over speakers." + " Oh and zero count as one digit." * (token == "digit"),
        markdown_table(("model", *measures), headline),
        f"## The {rate} by set and by seed",
        markdown_table(("model", *first["sets"], *seeds), spread),
        "## Paired tests",
        markdown_table(header, tests),
    ]
    return "\n\n".join(parts)

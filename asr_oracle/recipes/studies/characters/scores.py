"""Accuracy and paired tests, from which characters each network read right."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from scipy import stats

from asr_oracle.evaluation.significance import mcnemar
from asr_oracle.evaluation.wer import Score
from asr_oracle.recipes.figures import with_interval
from asr_oracle.recipes.studies.characters.networks import Classifier
from asr_oracle.recipes.studies.characters.rendering import Characters

MIXED = "mixed"
TEST_HEADER = ("a", "b", "test set", "a's lead in points (95% interval)", "p")
_Z_95 = 1.959964

Hits = dict[str, np.ndarray]  # test set -> (characters,) bool
Figures = dict[str, Any]


def hits_on(classifier: Classifier, tests: Mapping[str, Characters]) -> Hits:
    """On each domain's test set, and last on all of them together if there are several."""
    hits = {name: classifier.hits(characters) for name, characters in tests.items()}
    return hits | {MIXED: np.concatenate(list(hits.values()))} if len(hits) > 1 else hits


def scores_of(*seeds: Hits) -> Figures:
    """The keys that `eval` gives, and `sets`. A character counts as an utterance of one word."""
    sets = {}
    for test in seeds[0]:
        hits = np.concatenate([own[test] for own in seeds])
        count, wrong = len(hits), int((~hits).sum())
        sets[test] = Score(count, count, substitutions=wrong, wrong_utterances=wrong).as_dict()
    return {**sets[test], "sets": sets}


def mcnemar_test(a: np.ndarray, b: np.ndarray) -> Figures:
    """The difference is a's accuracy minus b's, in points, with its 95% interval."""
    only_a, only_b = int((a & ~b).sum()), int((b & ~a).sum())
    lead, p_value = 100 * (only_a - only_b) / len(a), mcnemar(only_a, only_b)
    margin = _Z_95 * 100 * math.sqrt(only_a + only_b - (only_a - only_b) ** 2 / len(a)) / len(a)
    test = {"difference": lead, "p_value": p_value, "interval": [lead - margin, lead + margin]}
    return test | {"only_a": only_a, "only_b": only_b}


def over_seeds(tests: Sequence[Figures]) -> Figures:
    """Student's test of the seeds' differences. Where they show no spread, McNemar's of one."""
    leads = [each["difference"] for each in tests]
    p_value, interval = tests[0]["p_value"], tests[0]["interval"]
    if len(set(leads)) > 1:
        test = stats.ttest_1samp(leads, 0)
        p_value, interval = float(test.pvalue), [float(end) for end in test.confidence_interval()]
    lead = float(np.mean(leads))
    return {"difference": lead, "p_value": p_value, "interval": interval, "seeds": tests}


def lead_cells(test: Figures) -> tuple[str, str]:
    """The lead, and the p-value as the paper prints it."""
    p_text = "< 0.0001" if test["p_value"] < 0.0001 else f"{test['p_value']:.4f}"
    return with_interval(test["difference"], test["interval"], "+"), p_text


def claims(models: Mapping[str, Figures], comparisons: Sequence[Figures]) -> Iterator[Any]:
    """For `finding`: those on the test set of the first."""
    for test in (each for each in comparisons if each["set"] == comparisons[0]["set"]):
        errors = (100 - models[test[side]]["sets"][test["set"]]["word_accuracy"] for side in "ab")
        yield test["a"], test["b"], *errors, test["p_value"]


def accuracy_rows(models: Mapping[str, Figures]) -> list[tuple[str, ...]]:
    """With their header first."""
    rows = [
        (
            name,
            f"{model['parameters']:,}",
            *(f"{score['word_accuracy']:.2f}" for score in model["sets"].values()),
        )
        for name, model in models.items()
    ]
    return [("accuracy, %", "parameters", *next(iter(models.values()))["sets"]), *rows]

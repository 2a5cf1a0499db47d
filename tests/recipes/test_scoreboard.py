from pathlib import Path

import pytest

from asr_oracle.corpus.utterance import Utterance
from asr_oracle.recipes.figures import finding
from asr_oracle.recipes.paper.scoreboard import Scoreboard, results_markdown

RIGHT = [("zero", "one")] * 8


def heard(*texts):
    return {str(at): " ".join(words) for at, words in enumerate(texts)}


@pytest.fixture
def board():
    said = [Utterance(str(at), Path(), RIGHT[at], f"speaker {at}") for at in range(8)]
    board = Scoreboard({"calls": said[:6], "forms": said[6:]})
    board.add("good", 1, heard(("oh", "one"), *RIGHT[1:]), {"frame_accuracy": 60})
    board.add("good", 2, heard(*RIGHT), {"frame_accuracy": 70})
    board.add("bad", 1, heard(*[("zero",)] * 8))
    board.add("bad", 2, heard(*RIGHT[:7], ("zero", "one", "one")))
    return board


def test_the_pooled_figures_are_means_over_the_seeds(board):
    bad = board.summary("bad")
    assert (bad["utterances"], bad["reference_words"]) == (8, 16)
    assert (bad["substitutions"], bad["deletions"], bad["insertions"]) == (0, 4, 0.5)
    assert bad["word_accuracy"] == 100 - 100 * 4.5 / 16
    assert [seed["digit_error"] for seed in bad["seeds"]] == [50, 6.25]
    assert [each["digit_error"] for each in bad["sets"].values()] == [25, 37.5]
    assert board.summary("good")["frame_accuracy"] == 65


def test_oh_for_zero_is_a_word_error_but_no_digit_error(board):
    good = board.summary("good")
    assert (good["word_accuracy"], good["digit_error"]) == (100 - 100 / 32, 0)


def test_a_comparison_is_the_first_models_lead_and_counts_each_speaker_once(board):
    lead = board.compare("good", "bad")
    accuracies = [board.summary(name)["word_accuracy"] for name in ("good", "bad")]
    assert lead["difference"] == accuracies[0] - accuracies[1]
    assert lead["digit_p_value"] == 2 / 2**8  # all eight speakers are on one side


def test_the_table_has_a_column_for_each_set_and_seed(board):
    models = {name: board.summary(name) for name in ("good", "bad")}
    table = results_markdown("Table I", "toy speech", models, [board.compare("good", "bad")])
    rows = [line.replace("|", " ").split() for line in table.splitlines()]
    assert ["model", "calls", "forms", "seed", "1", "seed", "2"] in rows
    assert ["bad", "25.00", "37.50", "50.00", "6.25"] in rows


@pytest.mark.parametrize(
    ("ours", "p_value", "words"),
    [
        (7.5, 0.0002, "25% fewer errors than the baseline (7.5% against 10.0%), which is unlikely"),
        (11, 0.4, "10% more errors than the baseline (11.0% against 10.0%), which could be chance"),
        (10, 1, "as many errors as the baseline"),
    ],
)
def test_a_finding_says_who_leads_and_whether_that_could_be_chance(ours, p_value, words):
    assert finding([("otn", "baseline", ours, 10, p_value)], "errors").startswith(
        f"The OTN made {words}"
    )

import json
from itertools import permutations
from pathlib import Path

import pytest

import asr_oracle
from asr_oracle.evaluation.intents import is_same_value


@pytest.mark.parametrize(
    "values",
    [
        ("twelve ounce", " Twelve  Ounce.", "12 ounce", "12-ounce"),
        ("-2500.5", "-2,500.50", "minus two thousand five hundred point five"),
        ("21", "21st", "twenty-first", "21.0"),
        ("0415", "oh four one five", "04 15", "04-15"),
        ("$12.50", "twelve dollars fifty"),
        (
            "07:30",
            "7:30",
        ),
        ("B7X", "b seven x"),
        ("i'd like", "I\u2019d like"),
    ],
)
def test_a_slots_value_may_be_spelled_in_any_usual_way(values):
    assert all(is_same_value(*pair) for pair in permutations(values, 2))


@pytest.mark.parametrize(
    "pair",
    [
        ("2.5", "25"),
        ("-5", "5"),
        ("0415", "415"),
        ("10", "1"),
        ("milk", "soy milk"),
        ("$5", "€5"),
        ("5%", "5"),
        ("1/2", "12"),
        ("1:15", "11:5"),
        ("B7", "C7"),
    ],
)
def test_other_values_stay_different(pair):
    assert not is_same_value(*pair)


def write_commands(path, rows):
    lines = (json.dumps({"id": at, "intent": x, "slots": y}) for at, (x, y) in enumerate(rows))
    Path(path).write_text("\n".join(lines))
    return path


def test_a_command_is_right_if_its_intent_and_labelled_slots_are(tmp_path):
    pairs = [
        (("setTimer", {"Minutes": 20}), ("settimer", {"minutes": "twenty", "name": "eggs"})),
        ((None, {}), (None, {})),
        (("setTimer", {"Minutes": 20}), ("setTimer", {"minutes": "30"})),
        (("setTimer", {"Minutes": 20}), ("setTimer", {})),
        ((None, {}), ("stop", {})),
    ]
    reference, hypothesis = zip(*pairs, strict=True)
    evaluation = asr_oracle.score(
        write_commands(tmp_path / "ref", reference), write_commands(tmp_path / "hyp", hypothesis)
    )
    [record] = evaluation.as_dicts()
    assert (record["command_accuracy"], record["intent_accuracy"]) == (40, 80)
    assert (record["utterances"], record["word_accuracy"]) == (5, None)
    assert record["by_slot"] == {
        "Minutes": {"right": 1, "wrong": 1, "missed": 1, "extra": 0},
        "name": {"right": 0, "wrong": 0, "missed": 0, "extra": 1},
    }
    assert evaluation.summary.startswith("hyp has 60.00% command error rate on ref.")
    assert "Minutes 20 30 1" in " ".join(str(evaluation).split())
    evaluation.write_report(tmp_path / "r.html")
    assert "3 of 5 wrong" in (tmp_path / "r.html").read_text()

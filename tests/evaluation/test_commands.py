import json
from pathlib import Path

import pytest

import asr_oracle
from asr_oracle.evaluation.intents import plain_value


@pytest.mark.parametrize(
    "values",
    [
        ("twelve ounce", " Twelve  Ounce.", "12 ounce", "12-ounce"),
        ("-2500.5", "-2,500.50", "minus two thousand five hundred point five"),
        ("21", "21st", "twenty-first", "21.0"),
        ("0415", "oh four one five", "04 15", "04-15"),
        ("i'd like", "I\u2019d like"),
    ],
)
def test_a_slots_value_may_be_spelled_in_any_usual_way(values):
    assert len(set(map(plain_value, values))) == 1


@pytest.mark.parametrize(
    "pair", [("2.5", "25"), ("-5", "5"), ("0415", "415"), ("10", "1"), ("milk", "soy milk")]
)
def test_other_values_stay_different(pair):
    assert plain_value(pair[0]) != plain_value(pair[1])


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
    assert evaluation.summary.startswith("hyp has 60.00% command error on ref.")
    assert "Minutes 20 30 1" in " ".join(str(evaluation).split())
    evaluation.write_report(tmp_path / "r.html")
    assert "3 of 5 wrong" in (tmp_path / "r.html").read_text()

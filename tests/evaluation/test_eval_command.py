from pathlib import Path
from unittest.mock import Mock

import pytest

from asr_oracle import Recognizer, evaluate
from asr_oracle.cli import main

KEYS = ("utterances", "reference_words", "substitutions", "deletions", "insertions")
ROWS = [
    ("one two four", "One, two, four.", "ann"),
    ("one one", "11", "ann"),
    ("one four", "one two", "bob"),
    ("two", "two one", "bob"),
    ("four", "", "bob"),
]


def counts(record):
    return [record[key] for key in KEYS]


def test_errors_are_counted_and_broken_down(write_set, run_eval):
    status, [record], err = run_eval(write_set("a", *ROWS))
    assert (status, err, counts(record)) == (0, "", [5, 9, 1, 1, 1])
    assert (record["model"], record["set"], record["snr"]) == ("good", "a.jsonl", None)
    assert (record["word_accuracy"], record["sentence_accuracy"]) == (pytest.approx(200 / 3), 40)
    assert record["word_accuracy_interval"] == [25, 100]  # bob twice, or ann twice
    assert counts(record["by_speaker"]["bob"]) == [3, 4, 1, 1, 1]
    assert counts(record["by_length"]["2"]) == [3, 6, 1, 1, 0]
    assert [list(each.values()) for each in record["confusions"]] == [
        ["two", "four", 1],
        ["one", None, 1],
        [None, "four", 1],
    ]
    assert record["bytes"] == Path("good").stat().st_size
    assert record["audio_seconds"] == 5.5


def test_each_model_meets_each_set_and_the_sets_are_pooled(write_set, run_eval):
    sets = [write_set(name, *(("two", "2", f"{name}{at}") for at in range(4))) for name in "ab"]
    _, records, _ = run_eval(*sets, "--model", "good", "--model", "poor")
    assert [(x["set"], x["model"], x["sentence_accuracy"]) for x in records] == [
        ("a.jsonl", "good", 100),
        ("a.jsonl", "poor", 0),
        ("b.jsonl", "good", 100),
        ("b.jsonl", "poor", 0),
    ]
    [comparison] = records[0]["pooled"]["comparisons"]
    assert (comparison["a"], comparison["b"], comparison["set"]) == ("good", "poor", "pooled")
    assert (comparison["difference"], comparison["p_value"]) == (100, 2 / 2**8)


@pytest.mark.parametrize(
    ("spoken", "text", "errors", "merged_errors"),
    [
        ("oh zero", "00", 0, 0),
        ("oh zero", "zero zero", 1, 0),
        ("forty two", "42", 0, 0),
        ("forty two", "four two", 0, 0),
        ("forty two", "forty two", 0, 0),
        ("four two", "forty two", 1, 1),
        ("forty", "four oh", 0, 0),
        ("oh forty", "zero four zero", 1, 0),
        ("forty", "", 2, 2),
    ],
)
def test_zeros_and_number_words_are_scored_as_the_reference_spells_them(
    write_set, run_eval, spoken, text, errors, merged_errors
):
    manifest = write_set("a", (spoken, text, None))
    assert sum(counts(run_eval(manifest)[1][0])[2:]) == errors
    assert sum(counts(run_eval(manifest, "--merge-oh-zero")[1][0])[2:]) == merged_errors


def test_a_word_outside_the_vocabulary_is_named_and_counts_as_an_error(write_set, run_eval):
    status, [record], err = run_eval(write_set("a", ROWS[0], ("forty one", "fourty one", "ann")))
    assert (status, counts(record)) == (0, [2, 5, 1, 0, 0])
    assert err.count("\n") == 1
    assert 'a.jsonl line 2: "fourty" is not in the vocabulary of good' in err


def test_expectations_reach_the_search(write_set, run_eval):
    _, [record], _ = run_eval(write_set("a", ("one two four", "124", None)), "--length", "2")
    assert record["deletions"] == 3  # no number of two digits was said


def test_noise_lowers_accuracy_by_the_same_on_every_run(write_set, run_eval):
    call = (write_set("a", *ROWS[:2]), "--snr", "clean", "--snr", "40 dB", "--snr", "-25")
    first, second = run_eval(*call)[1], run_eval(*call)[1]
    assert [(x["snr"], x["sentence_accuracy"]) for x in first] == [(None, 100), (40, 100), (-25, 0)]
    assert list(map(counts, first)) == list(map(counts, second))


@pytest.mark.parametrize(("least", "status"), [("66.6", 0), ("66,7%", 1)])
def test_fail_under_sets_the_exit_status(write_set, run_eval, least, status):
    found, records, err = run_eval(write_set("a", *ROWS), "--fail-under", least)
    assert (found, len(records)) == (status, 1)
    assert ("good has 66.67% word accuracy on a, which is under 66.7%" in err) == bool(status)


def test_a_set_with_no_words_is_judged_by_sentences(write_set, run_eval):
    manifest = write_set("a", ("", "", None), ("one", "", None))
    status, [record], _ = run_eval(manifest, "--fail-under", "50")
    assert (status, record["word_accuracy"], record["sentence_accuracy"]) == (0, None, 50)
    assert run_eval(manifest, "--fail-under", "51")[0] == 1


def test_bad_inputs_are_each_reported_and_the_rest_is_scored(write_set, run_eval):
    manifest = write_set("a", *ROWS[:3], ("one", None, None))
    Path("a-2.wav").write_bytes(b"")
    Path("pool.csv").write_text("path\na-0.wav\n")
    status, [record], err = run_eval("gone.csv", "pool.csv", manifest)
    assert (status, counts(record), record["failed"]) == (1, [2, 5, 0, 0, 0], 2)
    causes = ["gone.csv: cannot read", "pool.csv: has no", "line 4: has no", "line 3: a-2.wav"]
    assert all(cause in line for cause, line in zip(causes, err.splitlines(), strict=True))


@pytest.mark.parametrize(
    "options",
    [("--snr", "nan"), ("--fail-under", "high"), ("--pattern", "("), ("--report", "a.jsonl")],
)
def test_a_wrong_call_is_refused_before_any_work(write_set, run_eval, options):
    status, records, err = run_eval(write_set("a", ROWS[0]), *options)
    assert (status, records, err.count("\n")) == (2, [], 1)


def test_one_folder_for_each_word_is_a_set(write_set, run_eval):
    write_set("a", ("one", "", None), ("one", "", None))
    for at, word in enumerate(["One", "2"]):
        Path("clips", word).mkdir(parents=True)
        Path(f"a-{at}.wav").rename(Path("clips", word, "a.wav"))
    assert counts(run_eval("clips")[1][0]) == [2, 2, 1, 0, 0]


def test_the_text_table_has_the_counts_and_the_interval(write_set, capsys):
    assert main(["eval", write_set("a", *ROWS), "--model", "good"]) == 0
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert lines[2] == "a good 5 9 1 1 1 33.33 66.67 [25.0, 100.0] 40.00 [0.0, 100.0]"
    assert {"bob 4 25.0", "two four 1"} <= set(lines)


@pytest.mark.parametrize(
    ("written", "spoken", "wer"),
    [
        ("Room 212 costs $4.50!", "room two hundred and twelve costs four dollars fifty", 0),
        ("An X-ray at 10:30 a.m.", "an x-ray at ten thirty a.m.", 0),
        (
            "On May 21st, 1966, it fell 2.5%.",
            "on may twenty first nineteen sixty six it fell two and a half percent",
            0,
        ),
        ("It's Ann's room, isn't it?", "it's ann's broom isn't it", 20),
    ],
)
def test_dictation_scores_spoken_words_against_written_references(
    write_set, run_eval, monkeypatch, written, spoken, wer
):
    def transcribe(*_, dictation=False, **__):
        text = spoken if dictation else ""
        return Mock(text=text, digits="", intent=None, slots={}, matches=(), confidence=1.0)

    monkeypatch.setattr(Recognizer, "transcribe", transcribe)
    manifest = write_set("a", ("one", written, None))
    status, [record], err = run_eval(manifest, "--dictation")
    assert (status, err, record["wer"]) == (0, "", wer)
    assert evaluate(manifest, "good", dictation=True).measurements[0].wer == wer
    _, [record], err = run_eval(manifest)
    assert (record["wer"], "--dictation" in err) == (100, True)

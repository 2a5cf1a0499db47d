"""Whisper's and Vosk's output, in the forms that their own writers give it."""

import dataclasses
import json
from pathlib import Path

import pytest

import asr_oracle
from asr_oracle.cli import main
from asr_oracle.evaluation.recognizers import TextRecognizer
from asr_oracle.evaluation.results import System

WORDS = [{"conf": 1.0, "start": 0, "end": 1, "word": word} for word in ("room", "four")]
CLIP_FILES = [
    ("a-0.txt", "Room 4,\n2.\n"),
    ("a-0.wav.txt", " Room 4, 2. [BLANK_AUDIO]\n"),
    ("A-0.TXT", "[00:00.000 --> 00:02.000]  Room 4,\n[00:02.000 --> 00:03.000]  2.\n"),
    ("a-0.json", json.dumps({"text": " Room 4, 2.", "segments": [{"id": 0, "text": "x"}]})),
    ("a-0.wav.json", json.dumps({"result": {}, "transcription": [{"text": " Room 42"}]}, indent=1)),
    ("a-0.tsv", 'start\tend\ttext\n0\t2000\t"Room 4,\n2000\t3000\t2.\n'),
    ("a-0.wav.csv", 'start,end,text\n0,2000," Room 4, 2."\n'),
    ("a-0.srt", "1\n00:00:00,000 --> 00:00:02,000\nRoom\n4\n\n2\n00:00:02,0 --> 00:00:03,0\n2\n"),
    ("a-0.vtt", "WEBVTT\n\n00:00.000 --> 00:02.000\nRoom 4\n\n00:02.000 --> 00:03.000\n2\n\n"),
    (
        "a-0.vtt",
        "WEBVTT\n\n00:00.0 --> 00:01.0\n<u>Room</u> 42\n\n00:01.0 --> 00:01.5\nRoom 42\n\n"
        "00:01.5 --> 00:02.0\nRoom <u>42</u>\n",
    ),
    (
        "a-0.txt",
        '{\n  "partial" : "room"\n}\n'
        + json.dumps({"result": WORDS, "text": "room four"}, indent=2)
        + '\n{\n  "text" : "two"\n}\n',
    ),
    ("a-0.json", json.dumps([{"alternatives": [{"text": "room four two"}, {"text": "no"}]}])),
    ("a-0.json", json.dumps({"text": [], "monologues": [{"terms": [{"text": "room 42"}]}]})),
]
KEYS = ("reference_words", "substitutions", "deletions", "insertions")


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(exist_ok=True, parents=True)
        Path(name).write_text(text)


def counts(record):
    return [record[key] for key in KEYS]


@pytest.fixture
def run_score(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        status = main(["score", *arguments, "--format", "json"])
        out, err = capsys.readouterr()
        return status, [json.loads(line) for line in out.splitlines()], err

    return run


@pytest.mark.parametrize(("name", "text"), CLIP_FILES)
def test_a_folder_of_one_file_for_each_clip_is_read(run_score, name, text):
    write({"m.csv": "id,path,text\nu1,a-0.wav,room four two\nu2,a-1.wav,\n"})
    write({f"out/{name}": text, "out/a-1.txt": "", "out/._a-1.txt": "\0", "out/a-1.wav": "RIFF"})
    status, [record], err = run_score("m.csv", "out")
    assert (status, err, counts(record)) == (0, "", [3, 0, 0, 0])


def test_a_clip_that_whisper_wrote_in_every_format_is_read_once(run_score):
    write({"ref": "a-0 room four two"} | {f"out/{name}": text for name, text in CLIP_FILES[3:9]})
    status, [record], err = run_score("ref", "out")
    assert (status, err, counts(record)) == (0, "", [3, 0, 0, 0])


def test_clips_of_one_name_are_told_apart_by_their_folders(run_score):
    write({"m.csv": "path,text\nclips/x/a.wav,1\nclips/y/a.wav,2\n"})
    write({"out/x/a.txt": "1", "out/y/a.txt": "2", "flat/a.txt": "1"})
    status, [nested, flat], _ = run_score("m.csv", "out", "flat")
    assert (status, nested["word_accuracy"], flat["unknown_ids"]) == (1, 100, ["a"])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        CLIP_FILES[3],
        CLIP_FILES[7],
        ("all.json", '{\n "a-0.wav": "Room 4-2"\n}'),
        ("h", "a-0 room 42"),
    ],
)
def test_one_clips_file_or_a_map_of_ids_is_a_hypothesis(run_score, name, text):
    write({"ref": "a-0 room four two", name: text})
    assert counts(run_score("ref", name)[1][0]) == [3, 0, 0, 0]


def test_a_broken_file_is_named_and_the_other_clips_are_scored(run_score):
    write({"ref": "a 1\nb 2\nc 3", "out/a.json": "{", "out/b.json": '{"x": 1}', "out/c.txt": "3"})
    status, [record], err = run_score("ref", "out")
    assert (status, counts(record)) == (1, [3, 0, 2, 0])
    assert "a.json line 1: not valid JSON" in err
    assert "b.json: its JSON has no transcript" in err


@pytest.mark.parametrize("options", [(), ("--numbers",)])
def test_numerals_equal_the_words_for_them(run_score, options):
    write({"ref": "u1 room thirty six\nu2 nineteen sixty six\n", "hyp": "u1 Room 36.\nu2 1966\n"})
    _, [record], err = run_score("ref", "hyp", *options)
    assert (record["word_accuracy"], record["reference_words"], err) == (100, 6, "")


def test_chinese_is_scored_by_character(run_score):
    write({"ref": "u1 一三八零零\n", "hyp": "u1 一三八零一\n"})
    _, [record], _ = run_score("ref", "hyp", "--unit", "char")
    assert (record["word_accuracy"], counts(record)) == (80, [5, 1, 0, 0])


def test_a_general_recognizer_is_not_punished_for_the_other_words(run_score):
    write({"ref": "a 402\nb 17", "general": "a My room is 402.\nb Gate 17", "poor": "a 412\nb 17"})
    _, records, err = run_score("ref", "general", "poor")
    assert [each["word_accuracy"] for each in records] == [20, 80]
    assert (err.count("\n"), "general: 4 words" in err, "--numbers" in err) == (1, True, True)
    _, records, err = run_score("ref", "general", "poor", "--numbers")
    assert ([each["word_accuracy"] for each in records], err) == ([100, 80], "")


@pytest.mark.parametrize(
    ("options", "expected"),
    [((), [7, 2, 0, 0]), (("--numbers",), [7, 1, 0, 0]), (("--unit", "char"), [20, 3, 3, 1])],
)
@pytest.mark.parametrize("output_format", ["json", "trn", "kaldi"])
def test_eval_agrees_with_decode_and_then_score(
    write_set, run_eval, run_score, options, expected, output_format
):
    rows = [("forty two", "42"), ("forty", "four oh"), ("forty one", "forty two"), ("oh", "zero")]
    manifest = write_set("a", *((*row, None) for row in rows))
    assert (
        main(["decode", manifest, "--model", "good", "--format", output_format, "--out", "h"]) == 0
    )
    [direct], [scored] = run_eval(manifest, *options)[1], run_score(manifest, "h", *options)[1]
    assert counts(direct) == counts(scored) == expected


def test_a_pause_that_ends_a_number_ends_it_for_score_too(write_set, run_eval, run_score):
    manifest = write_set("a", ("forty . . . two", "402", None))
    assert main(["decode", manifest, "--model", "good", "--format", "json", "--out", "h"]) == 0
    assert (
        counts(run_eval(manifest)[1][0]) == counts(run_score(manifest, "h")[1][0]) == [3, 0, 0, 0]
    )


def test_a_hypothesis_is_a_row_beside_the_models_on_every_set(write_set, run_eval):
    sets = write_set("a", ("one two", "12", "ann")), write_set("b", ("four", "4", "bob"))
    write({"whisper/a-0.txt": "1, 3.", "whisper/b-0.txt": "Four."})
    call = (*sets, "--hypothesis", "whisper", "--snr", "clean", "--snr", "40", "--fail-under", "90")
    status, records, err = run_eval(*call)
    assert (status, err) == (0, "")
    assert [(x["set"], x["model"], x["snr"], x["word_accuracy"]) for x in records] == [
        ("a.jsonl", "good", None, 100),
        ("a.jsonl", "whisper", None, 50),
        ("a.jsonl", "good", 40, 100),
        ("b.jsonl", "good", None, 100),
        ("b.jsonl", "whisper", None, 100),
        ("b.jsonl", "good", 40, 100),
    ]
    assert records[1]["pooled"]["comparisons"][0]["difference"] == pytest.approx(100 / 3)
    assert run_eval(*sets, "--hypothesis", "whisper", "--snr", "40")[0] == 2


def test_python_gets_the_same_figures_as_frozen_dataclasses(write_set, run_eval):
    manifest = write_set("a", ("one two", "14", "ann"))
    write({"h": "a-0 14"})
    evaluation = asr_oracle.evaluate(manifest, Path("good"), hypotheses="h")
    assert [(x.model, x.word_accuracy) for x in evaluation.measurements] == [
        ("good", 50),
        ("h", 100),
    ]
    assert evaluation.summary.startswith("h leads on a, but that may be chance.")
    assert counts(evaluation.as_dicts()[0]) == counts(run_eval(manifest)[1][0])
    assert asr_oracle.score(manifest, ["h"]).measurements[0] == evaluation.measurements[1]
    with pytest.raises(dataclasses.FrozenInstanceError):
        evaluation.measurements[0].deletions = 0


def test_python_raises_at_a_bad_input_unless_told_what_to_do(run_score):
    write({"ref": "a 1\nb 2", "h": "a 1"})
    with pytest.raises(asr_oracle.AsrOracleError, match="1 id is missing"):
        asr_oracle.score("ref", "h")
    errors = []
    assert asr_oracle.score("ref", "h", on_error=errors.append).measurements[0].deletions == 1
    assert len(errors) == 1
    with pytest.raises(asr_oracle.UsageError, match="unit"):
        asr_oracle.score("ref", "ref", unit="letter")


@pytest.mark.parametrize(
    ("said", "heard", "flag", "remedy"),
    [
        ("four two", "Well, it is 42.", "--numbers", {"numbers": True}),
        ("今天天气很好", "今天天汽很好", "--unit char", {"unit": "char"}),
    ],
)
def test_the_answer_says_when_the_count_may_mislead(tmp_path, said, heard, flag, remedy):
    (reference := tmp_path / "calls.ref").write_text(f"u1 {said}\n", "utf-8")
    (hypothesis := tmp_path / "calls.hyp").write_text(f"u1 {heard}\n", "utf-8")
    with pytest.warns(UserWarning, match=flag):
        result = asr_oracle.score(reference, hypothesis)
    result.write_report(tmp_path / "report.html")
    assert flag in (tmp_path / "report.html").read_text("utf-8").partition("</section>")[0]
    assert result.summary.startswith("calls.hyp has")
    assert "mislead" in result.summary
    assert "mislead" not in asr_oracle.score(reference, hypothesis, **remedy).summary


def test_the_answer_says_how_many_hypotheses_were_missing(tmp_path):
    texts = {"ref": "a one\nb two\nc six\n", "whole": "a one\nb ten\nc six\n", "begun": "a one\n"}
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    hypotheses = [tmp_path / "whole", tmp_path / "begun"]
    summary = asr_oracle.score(tmp_path / "ref", hypotheses, on_error=lambda _: None).summary
    assert "For begun, 2 of the 3 utterances had no hypothesis" in summary
    assert "For whole" not in summary


def test_any_function_from_samples_to_text_can_be_a_row(write_set, run_eval, monkeypatch):
    lengths = []

    def transcribe(samples):
        lengths.append(len(samples))
        return "Room 12."

    def load(name, label, *_):
        return TextRecognizer(System(name, label, 2**31, 10**9), transcribe)

    monkeypatch.setattr("asr_oracle.evaluation.api.load_recognizer", load)
    manifest = write_set("a", ("one two", "room twelve", None))
    status, records, _ = run_eval(manifest, "--snr", "clean", "--snr", "10")
    assert (status, lengths) == (0, [1.2 * 16000] * 2)
    assert [(x["word_accuracy"], x["bytes"], x["audio_seconds"]) for x in records] == [
        (100, 2**31, 1.2)
    ] * 2

"""Each format is read back by a program that others use for it."""

import csv
import io
import json
import re
import shutil
import subprocess
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import av
import pytest
from hypothesis import given
from hypothesis import strategies as st

from asr_oracle import Number, Transcript, Word
from asr_oracle.batch.decoding import Result
from asr_oracle.batch.formats import Style, format_results
from asr_oracle.batch.inputs import Input
from asr_oracle.transcript import Match

CALL = Transcript(
    "oh oh seven forty two",
    "00742",
    0.5,
    (
        Word("oh", 0.5, 0.75, 0.9),
        Word("oh", 0.75, 1.0, 0.9),
        Word("seven", 1.0, 1.5, 0.8),
        Word("forty", 3725.25, 3725.5, 0.7),
        Word("two", 3725.5, 3726.0, 0.6),
    ),
    (Number("007", 0.5, 1.5, 0.75), Number("42", 3725.25, 3726.0, 0.25)),
)
RESULTS = [
    Result(Input("my call.wav", "ann-my call (1)"), CALL),
    Result(Input("bad.wav", "ann-bad"), error="bad.wav: is empty"),
    Result(Input("quiet.wav", "ann-quiet"), Transcript("", "", 1.0)),
]
names = st.text(st.characters(exclude_characters="\0"), min_size=1) | st.sampled_from(
    ["=1+1.wav", "+x", "-2+3.wav", "@SUM(A1)", "\t=1", 'a,"b".wav', "a\rb", "caf\udce9.wav"]
)


def written(output_format, results=RESULTS, **style):
    return "".join(format_results(results, Style(output_format, **style)))


def sclite(tmp_path, reference, kind, output_format, *options, **style):
    """The counts of correct words, substitutions, deletions and insertions."""
    if not shutil.which("sctk"):
        pytest.skip("needs sclite (Debian's sctk)")
    (tmp_path / "ref").write_text(reference)
    (tmp_path / "hyp").write_text(written(output_format, **style))
    command = ["sctk", "sclite", "-r", "ref", kind, "-h", "hyp", output_format, *options]
    report = subprocess.check_output([*command, "-o", "pra", "stdout"], cwd=tmp_path, text=True)
    counts = re.findall(r"Scores: \(#C #S #D #I\) (\d+) (\d+) (\d+) (\d+)", report)
    return [sum(map(int, column)) for column in zip(*counts, strict=True)]


def cues(text, output_format):
    """Start, end and text of each cue, as FFmpeg reads them. Styles would show as {\\...}."""
    kind = {"srt": "srt", "vtt": "webvtt"}[output_format]
    with av.open(io.BytesIO(text.encode()), format=kind) as container:
        return [
            (
                packet.pts / 1000,
                (packet.pts + packet.duration) / 1000,
                cue.ass.decode().split(",", 8)[8],
            )
            for packet in container.demux()
            if packet.size
            for cue in packet.decode()
        ]


def test_json_has_an_object_for_each_input_and_digits_are_strings():
    call, bad, quiet = map(json.loads, written("json").splitlines())
    assert call["digits"] == "00742"
    assert call["numbers"][0] == {
        "digits": "007", "start": 0.5, "end": 1.5, "confidence": 0.75, "channel": 0,
    }  # fmt: skip
    assert bad == {"audio": "bad.wav", "error": "bad.wav: is empty"}
    assert (quiet["digits"], quiet["words"], quiet["numbers"]) == ("", [], [])


def test_csv_has_a_row_for_each_number_with_its_digits_quoted_as_text():
    header, *rows = written("csv").splitlines()
    assert header == "audio,digits,start,end,confidence,channel"
    assert list(csv.reader(rows, quoting=csv.QUOTE_NONNUMERIC)) == [
        ["my call.wav", "007", 0.5, 1.5, 0.75, 0],
        ["my call.wav", "42", 3725.25, 3726.0, 0.25, 0],
    ]


def test_sclite_reads_trn(tmp_path):
    reference = "oh seven forty three (ann-my_call__1_)\nnine (ann-quiet)\n"
    assert sclite(tmp_path, reference, "trn", "trn", "-i", "rm") == [3, 1, 1, 1]


def test_sclite_reads_ctm_and_finds_each_word_at_its_time(tmp_path):
    name = "ann-my_call__1_"
    reference = f"{name} 1 ann 0.4 1.0 oh oh\n{name} 1 ann 1.0 3725.5 seven forty\n"
    reference += f"{name} 1 ann 3725.5 3727 three\n"
    assert sclite(tmp_path, reference, "stm", "ctm") == [4, 1, 0, 0]


def test_sclite_matches_ctm_with_letters_to_an_stm_with_letters(tmp_path):
    words = (Word("one", 0.5, 1, 0.9, 0), Word("two", 0.5, 1, 0.9, 1))
    results = [Result(Input("call.wav", "call"), Transcript("one two", "12", 0.9, words))]
    reference = "call A ann 0 3 one\ncall B bob 0 3 two\n"
    counts = sclite(tmp_path, reference, "stm", "ctm", results=results, channel_letters=True)
    assert counts == [2, 0, 0, 0]


def test_kaldi_reads_its_text_format(tmp_path):
    kaldi = pytest.importorskip("kaldi_native_io")
    (tmp_path / "text").write_text(written("kaldi"))
    with kaldi.SequentialTokenVectorReader(f"ark,t:{tmp_path / 'text'}") as reader:
        assert dict(iter(reader)) == {"ann-my_call__1_": CALL.text.split(), "ann-quiet": []}


@pytest.mark.parametrize("output_format", ["srt", "vtt"])
def test_ffmpeg_reads_a_subtitle_for_each_number(output_format):
    digits = cues(written(output_format, RESULTS[:1]), output_format)
    assert digits == [(0.5, 1.5, "007"), (3725.25, 3726.0, "42")]
    words = cues(written(output_format, RESULTS[:1], words=True), output_format)
    assert [text for _, _, text in words] == ["oh oh seven", "forty two"]


@pytest.mark.parametrize("output_format", ["srt", "vtt"])
def test_markup_in_a_word_stays_text_in_subtitles(output_format):
    words = (Word("<b>a&b</b>", 0, 1, 1), Word("-->", 1, 2, 1), Word("نعم", 5, 6, 1))
    results = [Result(Input("a.wav"), Transcript("", "", 1, words))]
    first, second = cues(written(output_format, results, words=True), output_format)
    assert re.fullmatch(r".b.a&b./b. --.", first[2])
    assert second == (5, 6, "نعم")


def test_times_in_a_segment_count_from_the_files_start_except_in_ctm():
    results = [Result(Input("a.wav", "part", start=100.0), CALL)]
    assert json.loads(written("json", results))["words"][0]["start"] == 100.5
    assert cues(written("srt", results), "srt")[0] == (100.5, 101.5, "007")
    assert written("ctm", results).startswith("part 1 0.500 0.250 oh 0.9000\n")


@given(names)
def test_any_file_name_stays_one_field_and_never_a_formula(name):
    results = [Result(Input(name, name), CALL)]
    (line,) = written("json", results).encode().decode().splitlines()
    assert json.loads(line)["audio"] == json.loads(json.dumps(name))
    row = next(csv.DictReader(io.StringIO(written("csv", results), newline="")))
    assert Path(row["audio"]) == Path(name)
    assert row["audio"] == "-" or row["audio"][0] not in "=+-@\t\r"
    (line,) = written("text", results, name_files=True).splitlines()
    assert line.split("\t")[1:] == ["00742"]
    (line,) = written("kaldi", results).splitlines()
    assert line.split()[1:] == CALL.text.split()


def test_a_match_is_a_line_a_row_and_a_cue_and_its_slots_stay_text():
    slots = {"pin": "007", "note": '=HYPERLINK("x")'}
    matches = (Match("oh oh seven", "@pin", slots, 0.5, 1.5, 0.75), Match("go", "go", {}, 4, 5, 1))
    results = [Result(Input("a.wav"), replace(CALL, matches=matches)), RESULTS[2]]
    assert written("text", results, hears="matches") == (
        'oh oh seven\t@pin\tpin=007\tnote==HYPERLINK("x")\ngo\n\n'
    )
    assert written("text", results[:1], hears="matches", words=True) == "oh oh seven\ngo\n"
    first, second = csv.DictReader(io.StringIO(written("csv", results, hears="matches")))
    assert (first["digits"], first["intent"], json.loads(first["slots"])) == ("007", "'@pin", slots)
    assert (second["digits"], second["text"], second["slots"]) == ("", "go", "{}")
    assert cues(written("srt", results, hears="matches"), "srt")[1] == (4, 5, "go")
    heard, quiet = map(json.loads, written("json", results).splitlines())
    assert (heard["intent"], heard["slots"], heard["matches"][1]["start"]) == ("@pin", slots, 4)
    assert (quiet["intent"], quiet["slots"], quiet["matches"]) == (None, {}, [])


def test_digits_among_other_words_are_still_written_as_digits():
    words = (Word("yes", 0.1, 0.4, 1), *CALL.words[:3], Word("no", 1.5, 2, 1), *CALL.words[3:])
    results = [Result(Input("a.wav"), replace(CALL, words=words))]
    assert written("text", results, hears="words") == "yes 007 no 42\n"
    assert written("text", RESULTS[:1], hears="words") == "00742\n"
    rows = csv.DictReader(io.StringIO(written("csv", results, hears="words")))
    assert [row["digits"] or row["text"] for row in rows] == ["yes", "007", "no", "42"]


def test_a_space_sets_apart_two_numbers_that_other_words_part():
    numbers = Number("42", 0, 1, 1, 0, True), Number("3", 3, 4, 1, 0, True), Number("7", 6, 7, 1)
    results = [Result(Input("a.wav"), Transcript("", "4237", 1, numbers=numbers))]
    assert written("text", results) == "42 37\n"
    assert written("text", results, one_number=True) == "4237\n"


def test_a_name_cannot_reorder_its_line():
    results = [Result(Input("a\u202evaw.exe"), CALL)]
    assert written("text", results, name_files=True) == "a\\u202evaw.exe\t00742\n"


def dictated(*words):
    """From each word's spoken form, written form, and the pause before it."""
    made, now = [], 0
    for spoken, own, pause in words:
        made.append(Word(spoken, now + pause, now := now + pause + 0.25, 0.9, 0, own))
    text, shown = (" ".join(filter(None, column)) for column in list(zip(*words, strict=True))[:2])
    return Transcript(text, "", 0.5, tuple(made), written=shown)


ROOM = replace(
    dictated(("room", "room", 0), ("two", "212", 0), ("twelve", "", 0), ("thanks", "thanks", 2)),
    digits="212",
    numbers=(Number("212", 0.25, 0.75, 0.9),),
)


def test_dictation_is_shown_as_it_is_written_and_scored_as_it_is_spoken():
    def shown(output_format, **style):
        results = [Result(Input("a.wav", "a"), ROOM)]
        return written(output_format, results, hears="dictation", **style)

    assert shown("text") == "room 212 thanks\n"
    assert shown("text", words=True) == "room two twelve thanks\n"
    assert shown("text", line_per_number=True) == "room 212\nthanks\n"
    assert shown("trn") == "room two twelve thanks (a)\n"
    record = json.loads(shown("json"))
    assert (record["text"], record["written"]) == ("room two twelve thanks", "room 212 thanks")
    rows = csv.DictReader(io.StringIO(shown("csv")))
    assert [(row["digits"], row["text"], row["written"]) for row in rows] == [
        ("212", "room two twelve", "room 212"),
        ("", "thanks", "thanks"),
    ]
    assert cues(shown("srt"), "srt") == [(0, 1, "room 212"), (2.75, 3.75, "thanks")]
    assert "written" not in json.loads(written("json", RESULTS[:1]))


@given(
    st.lists(
        st.tuples(
            st.just("word"),
            st.text("ab", min_size=1, max_size=15),
            st.sampled_from([0, 0, 0, 0.25, 0.75, 2]),
        ),
        min_size=1,
        max_size=120,
    )
)
def test_dictated_cues_are_short_and_in_order_and_lose_no_word(words):
    transcript = dictated(*words)
    shown = cues(written("srt", [Result(Input("a"), transcript)], hears="dictation"), "srt")
    lines = [text.split("\\N") for _, _, text in shown]
    assert " ".join(line for own in lines for line in own) == transcript.written
    assert all(len(own) <= 2 and max(map(len, own)) <= 42 for own in lines)
    assert all(0 < end - start <= 7 for start, end, _ in shown)
    assert all(first[1] <= second[0] for first, second in pairwise(shown))

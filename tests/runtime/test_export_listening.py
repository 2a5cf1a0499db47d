"""Exported C with a grammar or expectations, built by CMake, beside Python."""

import re
from pathlib import Path

import numpy as np
import pytest

import asr_oracle
from asr_oracle.audio import read_audio
from asr_oracle.cli import main
from asr_oracle.exporting.c_model import CModel, Listening
from asr_oracle.exporting.hints import things_to_say, what_it_hears
from asr_oracle.grammar import grammar_for
from asr_oracle.grammar.source import EXAMPLES_FOLDER

SANITIZED = "-fsanitize=address,undefined -fno-sanitize-recover=all -Wall -Wextra -Werror"


@pytest.fixture(scope="module")
def model():
    return asr_oracle.load_model("default")


@pytest.fixture(scope="module")
def built(run, tmp_path_factory):
    """Exports and builds, and returns a function that gives the program's lines."""

    def build(*options, model="default"):
        folder = tmp_path_factory.mktemp("c")
        assert main(["export", model, "--to", "c", "--out", str(folder), *options]) == 0
        flags = f"-DCMAKE_C_FLAGS=-DASR_PORTABLE_ONLY {SANITIZED}"
        run("cmake", "-S", folder, "-B", folder / "build", "-DCMAKE_BUILD_TYPE=Debug", flags)
        run("cmake", "--build", folder / "build")
        program = [folder / "build" / "decode", "--raw-rate", 16000, "-"]
        return lambda audio, *flags: run(*program, *flags, stdin=audio.tobytes()).splitlines()

    return build


@pytest.fixture(scope="module")
def dialler(built, dialling):
    return built("--grammar", str(dialling))


def line_of(match):
    slots = (f"{name}={value}" for name, value in match.slots.items())
    return "\t".join([match.text, match.intent, *slots])


def test_each_match_has_a_line_with_its_intent_and_slots(dialler, model, dialling, two_numbers):
    matches = model.transcribe(two_numbers, 16000, grammar=dialling, find=True).matches
    assert dialler(two_numbers) == [line_of(each) for each in matches]
    slots = {"lead": '<b>é"??/%s*/asr_x', "area": "four one", "rest": "5592"}
    assert [each.slots for each in matches] == [slots, slots]


def test_the_audio_may_be_taken_as_one_match(dialler, model, dialling, two_numbers):
    audio = two_numbers[: len(two_numbers) // 2]
    [match] = model.transcribe(audio, 16000, grammar=dialling).matches
    assert dialler(audio, "--whole") == [line_of(match)]


def test_the_sensitivity_is_set_at_run_time(dialler, model, dialling, two_numbers):
    said = two_numbers[: len(two_numbers) // 2]
    cuts = np.linspace(0, len(said), 20, dtype=int)
    scraps = [np.pad(said[at : at + size], 6000) for at in cuts[:12] for size in (4000, 9000)]
    doubtful = [said[::-1], *scraps, *(said.repeat(4)[::hurry] for hurry in (6, 8))]
    audio, counts = np.concatenate(doubtful), []
    for sensitivity in (0, 1):
        options = {"grammar": dialling, "find": True, "sensitivity": sensitivity}
        matches = model.transcribe(audio, 16000, **options).matches
        lines = dialler(audio, "--sensitivity", sensitivity)
        assert lines == [line_of(each) for each in matches]
        counts.append(len(lines))
    assert counts[0] < counts[1]


def test_the_events_are_pythons(dialler, model, dialling, two_numbers):
    stream = model.stream(16000, grammar=dialling, events=True, no_input_timeout=1.5)
    stream.feed(two_numbers)
    stream.finish()
    events = stream.take_events()
    lines = dialler(two_numbers, "--events", "--no-input-timeout", 1.5)
    printed = [[*line.split("\t"), ""] for line in lines]
    assert [each[1:3] for each in printed] == [[each.kind, each.text] for each in events]
    times = [each.time for each in events]
    assert [float(each[0]) for each in printed] == pytest.approx(times, abs=0.006)
    assert {each.kind for each in events} >= {"speech_start", "partial", "result", "no_input"}


def test_a_wake_phrase_a_typed_slot_and_dictation_work_as_in_python(built, tmp_path):
    rules = "public <note> = <dictation> {what} for <duration> {seconds};"
    (tmp_path / "a.jsgf").write_text(rules)
    said = read_audio(EXAMPLES_FOLDER / "timer.flac", sample_rate=16000)
    asleep = said[len(said) // 3 :]
    audio = (np.concatenate([np.pad(x, 24000) for x in (asleep, said)]) * 32767).astype("<i2")
    english = asr_oracle.load_model("english")
    [note] = english.transcribe(audio, 16000, grammar=rules, wake="set a", sensitivity=1).matches
    assert note.slots["what"].startswith("time") and note.slots["seconds"] == "1500"
    decode = built("--grammar", str(tmp_path / "a.jsgf"), "--wake", "set a", model="english")
    assert decode(audio, "--sensitivity", 1) == [line_of(note)]


def test_other_words_put_a_space_between_two_numbers(built, two_numbers):
    sentence = read_audio(EXAMPLES_FOLDER / "menu.flac", sample_rate=16000) * 32767
    audio = np.concatenate([two_numbers, np.pad(sentence, 24000).astype("<i2"), two_numbers])
    assert built()(audio) == ["04155920415592 04155920415592"]


def test_expectations_steer_the_whole_and_sift_what_is_found(built, model, two_numbers, tmp_path):
    (tmp_path / "accounts.txt").write_text("0415593\n777\n04155920415592\n")
    decode = built("--choices", str(tmp_path / "accounts.txt"))
    steered = model.transcribe(two_numbers, 16000, choices=tmp_path / "accounts.txt").digits
    assert decode(two_numbers) == [steered] == ["04155920415592"]
    assert decode(two_numbers, "--find") == []


@pytest.mark.parametrize("options", [{"length": 4}, {"phrases": ["one"]}, {"sensitivity": 0}])
def test_a_form_without_a_search_refuses_what_it_would_ignore(model, tmp_path, options):
    with pytest.raises(asr_oracle.UsageError, match="c and web take them"):
        asr_oracle.export(model, "int8", tmp_path / "small", **options)


@pytest.mark.parametrize(
    "options",
    [
        {"length": (40, 60)},
        {"pattern": r"\d{4}|\d{49}"},
        {"choices": ["12", "7" * 49]},
        {"phrases": ["stop", "go on " * 25]},
    ],
)
def test_what_the_c_has_no_room_to_hear_is_refused(tmp_path, options):
    with pytest.raises(asr_oracle.AsrOracleError, match="it holds 48 words"):
        asr_oracle.export("default", "c", tmp_path / "c", **options)
    assert not (tmp_path / "c").exists()


@pytest.mark.parametrize("options", [{"length": 48}, {"check": "luhn"}, {"phrases": ["go " * 48]}])
def test_what_just_fits_or_has_no_bound_is_exported(tmp_path, options):
    asr_oracle.export("default", "c", tmp_path, **options)
    assert (tmp_path / "asr_model.c").exists()


def test_the_docs_device_example_fits_an_esp32_and_is_an_arduino_library(tmp_path, capsys):
    page = (Path(__file__).parents[2] / "docs" / "export.md").read_text("utf-8")
    arguments = re.search(r"asr-oracle (export .*--to c .*)--out .* ESP32", page)[1].split()
    assert main([*arguments, "--out", str(tmp_path)]) == 0
    ram = re.search(r"KB of flash and (\d+) KB of RAM", capsys.readouterr().err)[1]
    needed = re.search(r"SMALLEST_BYTES (\d+)", (tmp_path / "asr_recognizer.h").read_text())[1]
    assert int(needed) < 1024 * int(ram) <= 1024 * 160
    lines = (tmp_path / "library.properties").read_text().splitlines()
    fields = dict(line.split("=", 1) for line in lines if not line.startswith("#"))
    assert all(fields.values())
    assert fields["url"].startswith("https://")


@pytest.mark.parametrize(
    ("expected", "hears", "example"),
    [
        ({}, "only numbers.", ["four zero seven three one"]),
        ({"length": "2-3"}, "that have 2 to 3 digits", ["four zero seven"]),
        ({"length": 16, "check": "luhn"}, "have 16 digits and end in a valid check digit", []),
    ],
)
def test_a_page_suggests_only_numbers_that_it_would_take(model, expected, hears, example):
    listening = Listening(expected=expected)
    c_model = CModel(model.model, listening, 48)
    assert hears in what_it_hears(c_model, listening)
    assert things_to_say(c_model, listening) == example


def test_a_grammar_without_examples_gets_plain_ones_for_each_intent(model):
    text = "#JSGF V1.0; grammar g; public <a> = wait <number> seconds; public <b> = stop;"
    listening = Listening(grammar_for(model.model, text))
    waiting, stopping = things_to_say(CModel(model.model, listening, 48), listening)
    assert re.fullmatch("wait (two|three|four|five|six|seven|eight|nine) seconds", waiting)
    assert stopping == "stop"


@pytest.mark.parametrize("grammar", ["amount", "date"])
def test_a_grammar_with_free_numbers_fits_an_esp32(tmp_path, grammar):
    assert asr_oracle.export("default", "c", tmp_path, grammar=grammar).ram_bytes < 160 * 1024

"""What the bundled models promise. benchmarks/models.py measures them on real speech."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile

import asr_oracle
from asr_oracle.cli import main
from asr_oracle.corpus import iter_clips, read_utterances
from asr_oracle.description import describe_model
from asr_oracle.evaluation.numbers import read_number
from asr_oracle.evaluation.wer import Score, score_words
from asr_oracle.grammar.source import EXAMPLES_FOLDER
from asr_oracle.training.augment.sounds import make_sounds

KNOWN_FAILURE = pytest.mark.xfail(reason="docs/models.md, 'Where they fail'", strict=True)


@pytest.fixture(scope="module", params=["default", "english", "english-large"])
def model(request):
    return asr_oracle.load_model(request.param)


@pytest.fixture
def say(tmp_path):
    if not shutil.which("flite"):
        pytest.skip("needs flite")

    def spoken(text):
        path = tmp_path / "speech.wav"
        subprocess.run(["flite", "-voice", "rms", "-t", text, "-o", path], check=True)
        return path

    return spoken


@pytest.mark.parametrize(
    ("name", "most", "latency_ms"),
    [("default", 65_536, 200), ("english", 1.25 * 2**20, 200), ("english-large", 10 * 2**20, 400)],
)
def test_size_look_ahead_and_credits(name, most, latency_ms):
    about = describe_model(name)
    assert about["bytes"] <= most
    assert about["weights"] == "int8"
    assert about["latency_ms"] <= latency_ms
    assert any("Speech Commands" in credit for credit in about["card"]["credits"])


@pytest.mark.parametrize(
    ("text", "digits"),
    [
        ("forty two", "42"),
        ("fifteen", "15"),
        ("double five", "55"),
        ("triple oh", "000"),
        ("one hundred and five", "105"),
        ("two thousand", "2000"),
        ("nine nine four four", "9944"),
        ("my number is seven three one", "731"),
        ("please leave a message", ""),
    ],
)
def test_numbers_as_people_say_them(model, say, text, digits):
    assert model.transcribe(say(text)).digits == digits


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("my number is oh seven nine two", ["0792"]),
        pytest.param("the code is oh four one", ["041"], marks=KNOWN_FAILURE),
        ("it ends in double five", ["55"]),
        ("it costs three hundred and five dollars", ["305"]),
        ("it was built in nineteen oh five", ["1905"]),
        pytest.param("in nineteen oh five he left", ["1905"], marks=KNOWN_FAILURE),
        ("we have two sisters", ["2"]),
        ("I want to go for a walk", []),
        pytest.param("they did not succeed", [], marks=KNOWN_FAILURE),
    ],
)
def test_english_tells_the_numbers_in_a_sentence_from_its_other_words(say, text, numbers):
    heard = asr_oracle.load_model("english").transcribe(say(text))
    assert [each.digits for each in heard.numbers] == numbers


@pytest.mark.parametrize("digit", ["two", "four"])
def test_a_digit_that_sounds_like_a_common_word_still_ends_its_turn_at_once(say, digit):
    samples, rate = soundfile.read(say(digit), dtype="float32")
    stream = asr_oracle.load_model("english").stream(rate, length=1, events=True)
    stream.feed(np.pad(samples, (0, 3 * rate)))
    [event] = [each for each in stream.take_events() if each.kind == "result"]
    assert event.text == digit
    assert event.time - event.result.words[-1].end < 0.5


def test_length_counts_digits_and_not_words(model, say):
    assert model.transcribe(say("twenty six, double seven"), length=4).digits == "2677"


def test_hiss_gives_no_digits(model):
    hiss = np.random.default_rng(0).normal(0, 0.1, 80_000).astype(np.float32)
    assert model.transcribe(hiss, 8000).digits == ""


def test_at_most_three_in_a_hundred_tunes_give_a_digit(model):
    heard = [model.transcribe(tune, 8000).digits for tune in make_sounds(100, seed=99)["music"]]
    assert sum(map(bool, heard)) <= 3


def test_the_readmes_first_command(capsys):
    assert main(["decode", "--example", "--grammar", "timer"]) == 0
    assert (
        capsys.readouterr().out
        == "set a timer for twenty five minutes\tsetTimer\tduration=1500\tminutes=25\n"
    )


def test_any_phrase_is_heard_and_other_speech_is_not(model, say):
    phrases = ["open the garage", "close the garage", "water the garden"]
    assert model.transcribe(say("close the garage"), phrases=phrases).intent == phrases[1]
    assert model.transcribe(say("what a lovely morning"), phrases=phrases).intent is None


def test_the_default_model_of_format_1_hears_what_it_heard():
    released = asr_oracle.load_model(Path(__file__).parent / "formats" / "default-v1.safetensors")
    example = Path(asr_oracle.__file__).parent / "example.wav"
    assert released.transcribe(example).digits == "0415592"


def test_dictation_gives_every_word_with_numbers_as_digits(say):
    said = "please call me at work on four one seven"
    heard = asr_oracle.load_model().transcribe(say(said), dictation=True)
    assert (heard.text, heard.written) == (said, "please call me at work on 417")


@pytest.mark.parametrize(("file", "digits"), [("clipped.wav", "1"), ("tone_then_digit.wav", "0")])
def test_clipping_and_a_key_tone(shared, model, file, digits):
    assert model.transcribe(shared / "faults" / file).digits == digits


@KNOWN_FAILURE
def test_the_word_for_after_a_digit_is_no_four(shared):
    prompt = shared / "speech/corpora/prompts/vm-onefor.flac"
    assert asr_oracle.load_model().transcribe(prompt).digits == "1"


CARD = {"find": True, "check": "luhn", "length": 16}
AN4 = "../../speech/corpora/an4/wav/an4test_clstk"


@pytest.mark.parametrize(
    ("file", "options", "numbers"),
    [
        ("room_two_hundred_and_twelve.flac", {}, ["212"]),
        ("forty_two_years_three_kids.flac", {}, ["42", "3"]),
        ("example_8kbps.mp3", {}, ["0415592"]),
        ("no_number.flac", {}, []),
        *((f"card_{x}.flac", CARD, ["4539148803436467"]) for x in ("pauses", "okay", "expiry")),
        ("paused.flac", {"find": True, "length": 7}, ["0415592"]),
        (f"{AN4}/mjgm/cen7-mjgm-b.flac", {"check": "luhn"}, []),
        (f"{AN4}/menk/cen7-menk-b.flac", {"length": 6}, []),
        (f"{AN4}/menk/cen7-menk-b.flac", {"choices": ["4218861", "4318860", "5551234"]}, []),
    ],
)
def test_numbers_in_talk_and_under_expectations(shared, file, options, numbers):
    heard = asr_oracle.load_model().transcribe(shared / "faults" / "numbers" / file, **options)
    assert ([each.digits for each in heard.numbers], heard.has_speech) == (numbers, True)


@pytest.mark.parametrize("grammar", ["timer", "date", "amount"])
def test_a_finished_command_is_reported_after_one_pause(grammar):
    samples, rate = soundfile.read(EXAMPLES_FOLDER / f"{grammar}.flac", dtype="float32")
    stream = asr_oracle.load_model().stream(rate, grammar=grammar, events=True)
    stream.feed(np.pad(samples, (0, 6 * rate)))
    [event] = [each for each in stream.take_events() if each.kind == "result"]
    assert event.time - event.result.words[-1].end < 1.5


def errors_on(shared, name, sets, **options):
    """Per cent: of the digits, or in dictation of the words."""
    transcribe, total = asr_oracle.load_model(name).transcribe, Score()
    manifests = [shared / "speech" / "sets" / f"{each}-dev.jsonl" for each in sets]
    for said, samples in iter_clips([x for each in manifests for x in read_utterances(each)]):
        heard = transcribe(samples, 8000, **options)
        pair = (
            (said.words, heard.text.split()) if options else (read_number(said.words), heard.digits)
        )
        total += score_words(*map(list, pair))
    return total.word_error


@pytest.mark.parametrize(("name", "most"), [("default", 6), ("english", 3), ("english-large", 3)])
def test_the_digit_error_rate_on_dev_holds(shared, name, most):
    assert errors_on(shared, name, ["an4-digits", "commands-digits", "ocean-digits"]) <= most


@pytest.mark.parametrize(("name", "most"), [("english", 30), ("english-large", 30)])
def test_the_wer_on_dev_holds(shared, name, most):
    assert errors_on(shared, name, ["an4-mixed"], dictation=True) <= most

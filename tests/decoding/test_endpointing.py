"""Events, and the rule by which a turn ends."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from asr_oracle import UsageError
from asr_oracle.decoding.decoder import PHRASE, decode
from asr_oracle.decoding.request import request_for
from asr_oracle.grammar import GrammarSource

pytestmark = pytest.mark.filterwarnings("ignore::asr_oracle.AsrOracleWarning")
SECOND = "_ _ _ _ _"
PIN = GrammarSource("#JSGF V1.0; grammar g; public <pin> = code (one | two)+ | call the agent;")
SWITCH = ["turn on", "turn on the light", "turn off"]


def events_of(tones, said, cuts=(), **options):
    stream = tones.recognizer.stream(8000, events=True, **options)
    for chunk in np.split(tones.audio(said), cuts):
        stream.feed(chunk)
    stream.finish()
    return stream.take_events()


def outline(events):
    return [each.text or each.kind for each in events if each.kind != "partial"]


def results(events):
    return [(each.result.digits or each.text, each.time) for each in events if each.result]


def test_a_turn_has_a_start_partial_results_and_a_result(tones):
    start, *partials, result = events_of(tones, f"_ _ four two one {SECOND} {SECOND}")
    assert (start.kind, start.time) == ("speech_start", pytest.approx(0.5, abs=0.05))
    assert [each.text for each in partials] == ["four", "four two", "four two one"]
    assert (result.kind, result.result.digits) == ("result", "421")
    assert result.time == pytest.approx(2.3, abs=0.1)


def test_other_speech_is_no_match_and_silence_is_no_input(tones):
    events = events_of(tones, f"{SECOND} _ * * {SECOND} {SECOND} _ _", no_input_timeout=1)
    assert outline(events) == ["no_input", "speech_start", "no_match", "no_input"]
    assert [each.time for each in events] == pytest.approx([1, 1.3, 2.85, 3.85], abs=0.06)
    assert outline(events_of(tones, "_ *")) == ["speech_start", "no_match"]


def test_a_number_that_cannot_go_on_is_final_at_the_first_breath(tones):
    events = events_of(tones, f"_ one two three four {SECOND} _ _", length=4)
    assert results(events) == [("1234", pytest.approx(1.3, abs=0.1))]


def test_a_longer_number_is_not_cut_to_the_length(tones):
    events = events_of(tones, f"_ one two three four five six seven {SECOND} _ _", length=4)
    assert outline(events) == ["speech_start", "no_match"]


def test_an_expectation_steers_a_turn_as_it_does_a_whole_recording(tones):
    scores = tones.scores(f"_ one two nine|three four {SECOND} {SECOND} " * 2)
    request = request_for(tones.model, choices=["1234", "77"], events=True)
    events = decode(request.task, scores)
    assert "".join(each.digits for each in events) == "12341234"
    assert all(each.confidence < 0.95 for each in events if each.kind == PHRASE)


def test_a_turn_ends_even_if_the_talk_does_not(house):
    events = events_of(house, "code " + "one two " * 100, grammar=PIN)
    assert outline(events)[:2] == ["speech_start", "no_match"]
    assert next(x.time for x in events if x.kind == "no_match") == pytest.approx(30, abs=0.5)


def test_a_number_that_could_go_on_waits_for_the_pause(tones):
    events = events_of(tones, f"_ one two three {SECOND} {SECOND}", length=(3, 4))
    assert results(events) == [("123", pytest.approx(1.85, abs=0.1))]


def test_a_caller_may_pause_or_hesitate_within_a_number(tones):
    said = f"one two {SECOND} {SECOND} three * forty {SECOND} {SECOND}"
    assert [digits for digits, _ in results(events_of(tones, said, length=5))] == ["12340"]
    assert tones.recognizer.transcribe(tones.audio(said), 8000, length=5, find=True).digits == ""


def test_a_number_that_stays_short_is_no_match(tones):
    events = events_of(tones, "one two" + f" {SECOND}" * 5, length=4)
    assert outline(events) == ["speech_start", "no_match"]
    assert events[-1].time == pytest.approx(3.95, abs=0.15)


@pytest.mark.parametrize(
    ("said", "options", "wait"),
    [
        ("turn off", {"phrases": SWITCH}, 0.22),
        ("turn on", {"phrases": SWITCH}, 1.05),
        (f"turn on the {SECOND} {SECOND} light", {"phrases": SWITCH}, 0.22),
        ("code one two", {"grammar": PIN}, 1.05),
        (f"code one {SECOND} {SECOND} two", {"grammar": PIN, "length": 2}, 0.22),
        ("call the agent", {"grammar": PIN, "length": 2}, 0.22),
    ],
)
def test_the_grammar_ends_the_turn(house, said, options, wait):
    events = events_of(house, f"{said} {SECOND} {SECOND}", **options)
    assert outline(events) == ["speech_start", said.replace("_ ", "")]
    assert events[-1].time == pytest.approx(len(house.audio(said)) / 8000 + wait, abs=0.07)


@settings(max_examples=15)
@given(st.lists(st.integers(0, 40_000), max_size=12).map(sorted))
def test_events_do_not_depend_on_how_the_audio_is_cut(house, cuts):
    said = f"_ * {SECOND} {SECOND} _ turn on the light _ _ _ turn off"
    options = {"phrases": SWITCH, "no_input_timeout": 1}
    assert events_of(house, said, cuts, **options) == events_of(house, said, **options)


@pytest.mark.parametrize("chunk", [80, 4000, 10_400])
def test_the_grammar_changes_between_turns_and_no_audio_is_lost(house, chunk):
    audio = house.audio(f"_ turn off code one two one {SECOND}")
    stream = house.recognizer.stream(8000, events=True, phrases=SWITCH)
    second = pickle.loads(pickle.dumps(house.recognizer.prepare(grammar=PIN, events=True)))
    events = []
    for at in range(0, len(audio), chunk):
        stream.feed(audio[at : at + chunk])
        events += (new := stream.take_events())
        if any(each.text == "turn off" and each.result for each in new):
            stream.expect(prepared=second)
    assert stream.finish().text == "turn off code one two one"
    events += stream.take_events()
    assert outline(events) == ["speech_start", "turn off", "speech_start", "code one two one"]
    assert [each.time for each in events] == sorted(each.time for each in events)
    assert events[-1].result.words[0].start == pytest.approx(0.6, abs=0.041)


def test_events_must_be_asked_for(tones):
    with pytest.raises(UsageError, match="events=True"):
        tones.recognizer.stream(8000).take_events()
    with pytest.raises(UsageError, match="events=True"):
        tones.recognizer.stream(8000, no_input_timeout=3)
    with pytest.raises(UsageError, match="events=True"):
        tones.recognizer.stream(8000, events=True).expect(prepared=tones.recognizer.prepare())


@pytest.mark.parametrize("options", [{"length": (3, 5)}, {"choices": ["345", "12345"]}])
@pytest.mark.parametrize("after", ["_", f"{SECOND} {SECOND}"])
def test_a_turn_keeps_its_first_group_though_the_last_would_fit_alone(tones, options, after):
    events = events_of(tones, f"one two {SECOND} _ _ three four five {after}", **options)
    assert [digits for digits, _ in results(events)] == ["12345"]


def test_a_turn_passes_over_a_false_start(tones):
    events = events_of(tones, f"one two {SECOND} _ _ six two nine four {SECOND} _", length=4)
    assert [digits for digits, _ in results(events)] == ["6294"]


def test_a_check_digit_is_not_tried_on_a_part_of_a_turn(tones):
    events = events_of(tones, f"one one {SECOND} _ _ one eight {SECOND}" + " _" * 20, check="luhn")
    assert outline(events) == ["speech_start", "no_match"]  # 18 alone is valid


@pytest.mark.parametrize(("said", "digits"), [("six two double", "62"), ("two hundred and", "200")])
def test_a_number_that_is_broken_off_ends_and_gains_no_digit(tones, said, digits):
    events = events_of(tones, said + f" {SECOND}" * 6 + " * * _")
    assert results(events) == [(digits, pytest.approx(4.2, abs=0.5))]
    assert tones.recognizer.transcribe(tones.audio(f"_ {said} _"), 8000).digits == digits


def test_all_of_a_long_turn_is_heard_again_under_a_new_expectation(tones):
    stream = tones.recognizer.stream(8000, events=True)
    stream.feed(tones.audio("one _ _ two _ _ " * 12))
    stream.expect(length=24)
    assert stream.finish().digits == "12" * 12

"""Decoding with a grammar: one match or none, and matches spotted amid other speech."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from asr_oracle import UsageError
from asr_oracle._native import lib
from asr_oracle.decoding.decoder import decode
from asr_oracle.decoding.match_graph import match_graph, resists_other_speech
from asr_oracle.decoding.plain_search import PlainSearch
from asr_oracle.decoding.request import request_for
from asr_oracle.decoding.transcriber import Transcriber, transcript_of
from asr_oracle.grammar import GrammarSource

pytestmark = pytest.mark.filterwarnings("ignore::asr_oracle.AsrOracleWarning")
LONG_PAUSE = "_ _ _ _ _ _ _"
HOUSE = GrammarSource("""#JSGF V1.0; grammar house;
    public <switch> = turn (on | off) {state} [the (light | fan) {device}];
    public <pin> = code (one | two | three)+ {pin};
    public <help> = call the agent;""")


def hear(house, said, sensitivity=0.5, **options):
    request = request_for(house.model, **{"grammar": HOUSE} | options)
    scores = house.scores(said) if isinstance(said, str) else said
    return transcript_of(request, [Transcriber(request, sensitivity).finish(scores, np.inf)])


def texts(transcript):
    return [match.text for match in transcript.matches]


def test_a_match_has_its_intent_slots_and_times(house):
    heard = house.recognizer.transcribe(house.audio("_ turn off the fan _"), 8000, grammar=HOUSE)
    assert (heard.intent, heard.slots) == ("switch", {"state": "off", "device": "fan"})
    [match] = heard.matches
    assert (match.start, match.end) == pytest.approx((0.2, 1.0), abs=0.041)
    assert match.confidence == heard.confidence > 0.8
    assert hash(heard) == hash(pickle.loads(pickle.dumps(heard)))


def test_phrases_are_their_own_intents(house):
    heard = hear(house, "_ light on _", grammar=None, phrases=["Light on", "fan on"])
    assert (heard.intent, heard.slots) == ("light on", {})


@pytest.mark.parametrize(
    "said",
    [
        "* turn on the light *",
        "turn on * the light",
        "turn _ * _ on the light",
        f"turn on the {LONG_PAUSE} {LONG_PAUSE} light",
    ],
)
def test_hesitations_and_pauses_leave_a_match_whole(house, said):
    assert texts(hear(house, said)) == ["turn on the light"]


@pytest.mark.parametrize("find", [False, True])
@pytest.mark.parametrize("said", ["", "_ _", "* * * *", "_ call the _", "fan light agent"])
def test_speech_outside_the_grammar_gives_nothing(house, said, find):
    heard = hear(house, said, find=find)
    assert (heard.text, heard.intent, heard.slots, heard.matches) == ("", None, {}, ())


def test_a_phrase_deep_in_other_speech_is_only_found_by_spotting(house):
    said = "* " * 9 + "turn on" + " *" * 9
    assert (texts(hear(house, said)), texts(hear(house, said, find=True))) == ([], ["turn on"])


def test_each_match_is_spotted_and_false_starts_are_not(house):
    said = f"call the {LONG_PAUSE} agent * turn turn on call the agent code two one _ turn off"
    heard = hear(house, said, find=True)
    assert texts(heard) == ["turn on", "call the agent", "code two one", "turn off"]
    assert (heard.intent, heard.digits, len(heard.numbers)) == ("switch", "21", 1)


def test_a_run_of_words_is_one_match(house):
    loop = GrammarSource("#JSGF V1.0; grammar g; public <a> = (one | two | three)+;")
    assert texts(hear(house, "_ one two one _", grammar=loop, find=True)) == ["one two one"]


def test_a_long_pause_ends_a_spotted_match(house):
    assert texts(hear(house, "turn on _ _ _ the fan", find=True)) == ["turn on the fan"]
    assert texts(hear(house, f"turn on {LONG_PAUSE} the fan", find=True)) == ["turn on"]


def test_sensitivity_admits_a_doubtful_match(house):
    clear = house.scores("_ call the agent _", noise=0)
    doubtful = np.maximum(0.9 * clear, np.pad(house.scores("* *", noise=0), [(10, 10), (0, 0)]))
    found = [bool(hear(house, doubtful, level).matches) for level in (0, 0.25, 0.5, 0.75, 1)]
    assert found == sorted(found)
    assert (found[0], found[-1]) == (False, True)
    assert hear(house, doubtful, 1).confidence < hear(house, clear).confidence


def test_a_close_rival_lowers_confidence_and_is_the_next_alternative(house):
    heard = hear(house, "_ turn on|off the fan _", nbest=2)
    assert [each.text for each in heard.alternatives] == ["turn on the fan", "turn off the fan"]
    assert heard.confidence < 0.85 < hear(house, "_ turn on the fan _").confidence
    assert hear(house, "_ turn on|off the fan _", min_confidence=0.85).matches == ()


def test_expectations_apply_to_the_digits_of_a_match(house):
    assert hear(house, "code one two|three", pattern=".3").slots == {"pin": "one three"}
    assert hear(house, "call the agent", length=2).intent == "help"
    said = "code one two three * code two two * turn on"
    assert texts(hear(house, said, length=2, find=True)) == ["code two two", "turn on"]
    with pytest.raises(UsageError, match="no number words"):
        hear(house, "_", grammar=None, phrases=["turn on"], length=2)


def test_the_right_one_of_thousands_of_phrases_is_found(house):
    rng = np.random.default_rng(0)
    phrases = [" ".join(each) for each in rng.choice(list(house.lexicon.words), (3000, 5))]
    scores = house.scores(f"_ {phrases[77]} _", noise=2)
    assert hear(house, scores, grammar=None, phrases=phrases).intent == phrases[77]


@settings(max_examples=30)
@given(st.integers(0, 10**6))
def test_the_match_is_the_best_path_of_the_plain_search(house, seed):
    rng = np.random.default_rng(seed)
    said = " ".join(rng.choice([*house.lexicon.words, "turn on", "_", "*"], 4))
    scores = np.rint(house.scores(said, seed, noise=3))
    request = request_for(house.model, grammar=HOUSE)
    graph = match_graph(request.grammar, house.model, spots=False)
    plain = PlainSearch(graph, request.settings.match_garbage_penalty)
    plain.feed(scores)
    task = request.task.changed(search={"beam": lib.ASR_MAX_BEAM}, scoring={"silence_bonus": 0})
    assert -decode(task, scores)[-1].fit == pytest.approx(plain.finish().score, abs=0.2)


def test_spotting_goes_on_for_ever_in_its_fixed_memory(house):
    scores = np.tile(house.scores("* call the * turn on the fan _ code", noise=2), (400, 1))
    assert texts(hear(house, scores, find=True)).count("turn on the fan") == 400


@pytest.mark.parametrize(
    ("rule", "resists"),
    [
        ("call the agent [on the fan]", True),
        ("call the agent | turn on", False),
        ("call code (one | two)+", False),
    ],
)
def test_only_long_sentences_that_take_no_stray_digit_resist_other_speech(house, rule, resists):
    source = GrammarSource(f"#JSGF V1.0; grammar g; public <a> = {rule};")
    assert resists_other_speech(request_for(house.model, grammar=source).grammar) == resists

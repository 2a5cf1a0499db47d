"""What a grammar refuses, what it passes over, and wake phrases, in the bundled models' units."""

import shutil
import subprocess
from functools import cache

import numpy as np
import pytest

from asr_oracle import UsageError, load_model
from asr_oracle.corpus import read_clip, read_utterances
from asr_oracle.decoding.decoder import decode
from asr_oracle.decoding.endpointing import TurnTaker
from asr_oracle.decoding.request import request_for
from asr_oracle.decoding.transcriber import Transcriber, transcript_of
from asr_oracle.grammar.pronunciations import look_up

pytestmark = pytest.mark.filterwarnings("ignore::asr_oracle.AsrOracleWarning")
HOUSE = """
    public <unlock> = unlock the (front | back) {door} door;
    public <light> = turn on the (kitchen | bedroom) {room} light;
    public <check> = the door is locked;
    public <timer> = set a timer for (1..12) {hours} hours;
    public <volume> = set the volume to (10 | 20) {level};
    public <wait> = (5 | 6) {minutes} minutes please;
    public <quiet> = do not disturb;
    public <agent> = agent;
    public <answer> = <yes_no> {answer};"""
recognizer = cache(load_model)


def scores_of(model, text):
    """Each word's units lead all others for two steps each. _ is 0.2 s of silence."""
    lexicon, units = model.lexicon, []
    for word in f"_ {text} _".split():
        own = lexicon.units_of(("sil",) if word == "_" else look_up(word)[0])
        units += np.repeat(own, {"_": 10, "um": 4, "uh": 6}.get(word, 2)).tolist()
    shape = (len(units), model.network.units + model.network.cues)
    scores = np.random.default_rng(0).uniform(-9, -5, shape).astype(np.float32)
    scores[np.arange(len(units)), units] = 0
    return scores


def hear(said, name="english", grammar=HOUSE, **options):
    model = recognizer(name).model
    request = request_for(model, grammar=grammar, **options)
    return transcript_of(request, [Transcriber(request).finish(scores_of(model, said), np.inf)])


def intents(said, *arguments, **options):
    return [each.intent for each in hear(said, *arguments, **options).matches]


@pytest.mark.parametrize("name", ["english", "default"])
@pytest.mark.parametrize("find", [False, True])
class TestAMatch:
    @pytest.mark.parametrize(
        ("said", "intent"),
        [
            ("um could you unlock the uh front door please", "unlock"),
            ("please turn on the _ um _ kitchen light thank you", "light"),
            ("no _ an agent please", "agent"),
            ("not billing _ i mean the agent", "agent"),
            ("do not disturb", "quiet"),
            ("could you un lock the front door", "unlock"),
            ("i don't like it _ _ _ _ _ _ _ _ unlock the back door", "unlock"),
            ("set a timer for two hours", "timer"),
            ("no", "answer"),
        ],
    )
    def test_outlasts_hesitations_politeness_and_corrections(self, said, intent, name, find):
        assert intents(said, name, find=find)[-1:] == [intent]

    @pytest.mark.parametrize(
        "said",
        [
            "do not unlock the front door",
            "don't _ _ unlock the front door",
            "please never ever unlock the back door",
            "i don't want you to unlock the back door",
            "i haven't set a timer for two hours",
            "the door is not locked",
            "the door is unlocked",
            "lock the front door",
            "turn off the kitchen light",
            "turn on the garage light",
            "unlock the",
            "set a timer for two hours and a half",
            "set a timer for two hours and ten minutes",
            "set a timer for thirteen hours",
            "set the volume to twenty five",
            "twenty five minutes please",
        ],
    )
    def test_is_none_if_a_word_that_matters_differs(self, said, name, find):
        assert intents(said, name, find=find) == []

    def test_is_no_impossible_date(self, name, find):
        assert intents("february thirty first", name, "date", find=find) == []
        assert hear("february twenty first", name, "date", find=find).slots["date"] == "--02-21"


@pytest.mark.parametrize(
    ("said", "has_rival"), [("poster", True), ("right", False), ("write", False)]
)
def test_another_word_is_a_rival_unless_it_sounds_the_same(said, has_rival):
    model = recognizer("english").model
    request = request_for(model, phrases=["okay toaster", "okay write"])
    # The word is out of the verifier's reach by the time that the match is judged.
    scores = scores_of(model, f"okay {said} {'_ ' * 20}")
    _, word, *_ = decode(request.task.changed(least_log_odds=-99), scores)
    assert (word.rival_lead > 10, word.excess > 5) == (has_rival, has_rival)


def test_dictation_fills_a_slot_between_the_grammar_s_words():
    grammar = "public <remind> = remind me to <dictation> {what} [at <time> {when}];"
    for find in (False, True):
        heard = hear("remind me to not call the bank at noon", grammar=grammar, find=find)
        assert heard.slots == {"what": "not call the bank", "when": "12:00"}
        assert heard.text == "remind me to not call the bank at noon"
    with pytest.raises(UsageError, match="<dictation> needs a language model"):
        hear("_", "default", grammar)


def test_a_command_within_dictation_is_not_obeyed():
    grammar = """public <remind> = remind me to <dictation> {what};
        public <light> = turn on the kitchen light;"""
    said = "remind me to go and turn on the kitchen light _ _ _ _ _ _ turn on the kitchen light"
    remind, light = hear(said, grammar=grammar, find=True).matches
    assert (remind.slots, light.intent) == ({"what": "go and turn on the kitchen light"}, "light")


@pytest.mark.parametrize("name", ["english", "default"])
@pytest.mark.parametrize(
    ("said", "heard"),
    [
        ("unlock the front door never mind", []),
        ("unlock the front door _ _ cancel that _ set a timer for two hours", ["timer"]),
        ("do not disturb _ _ _ unlock the back door _ forget it _ never mind", ["quiet"]),
        (f"unlock the front door {'_ ' * 15} never mind", ["unlock"]),
        ("never mind _ unlock the front door", ["unlock"]),
    ],
)
def test_a_match_that_is_taken_back_is_left_out_of_a_recording(said, heard, name):
    found = hear(said, name, find=True)
    assert [each.intent for each in found.matches] == heard
    assert found.confidence == pytest.approx(found.matches[0].confidence if heard else 0)


def test_a_stream_keeps_the_match_that_it_has_handed_out():
    model = recognizer("english").model
    live = Transcriber(request_for(model, grammar=HOUSE, find=True), is_live=True)
    (outcome,) = live.finish(scores_of(model, "unlock the front door _ never mind"), np.inf)
    assert [each.intent for each in outcome.phrases] == ["unlock"]


def test_an_abbreviation_casts_no_doubt_on_what_it_stands_for():
    heard = hear("call doctor smith", grammar=None, phrases=["call Dr. Smith"])
    assert (heard.text, heard.confidence > 0.9) == ("call doctor smith", True)


def test_a_timeout_may_be_too_large_for_a_float():
    said = "hey jarvis do not disturb"
    assert intents(said, wake="hey jarvis", wake_timeout=10**400) == ["quiet"]


def test_a_code_with_letters_is_a_number():
    heard = hear("bravo x forty two", grammar=None, pattern=r"[A-Z]{2}\d\d")
    assert (heard.digits, heard.numbers[0].digits, heard.matches) == ("BX42", "BX42", ())
    assert hear("bravo x forty two", grammar=None, choices=["DP9T", "K4L2"]).digits == ""


@pytest.mark.parametrize("name", ["english", "default"])
@pytest.mark.parametrize(
    ("said", "heard"),
    [
        ("do not disturb", []),
        ("hey jarvis", []),
        ("hey jarvis do not disturb", ["quiet"]),
        ("hey jarvis _ _ _ _ _ _ _ _ please do not disturb", ["quiet"]),
        (f"hey jarvis {'_ ' * 17} do not disturb", []),
        ("hey jar _ do not disturb", []),
        ("hey jarvis do not disturb _ _ _ _ _ _ the door is locked", ["quiet"]),
        ("do not disturb hey jarvis the door is locked", ["check"]),
    ],
)
def test_a_wake_phrase_admits_one_match_until_the_timeout(said, heard, name):
    assert intents(said, name, wake="hey jarvis", wake_timeout=3) == heard


def test_with_a_wake_phrase_only_that_starts_a_turn():
    model, quiet = recognizer("english").model, "_ " * 20
    request = request_for(model, grammar=HOUSE, wake="hey jarvis", wake_timeout=3, events=True)
    turns = TurnTaker(request, 0.5, 0, True, None)
    said = f"do not disturb {quiet} hey jarvis {quiet} hey jarvis {'_ ' * 8} do not disturb {quiet}"
    turns.feed(scores_of(model, said))
    kinds = [each.kind for each in turns.take_events() if each.kind != "partial"]
    assert kinds == ["speech_start", "no_match", "speech_start", "result"]


@pytest.mark.parametrize(
    ("recording", "grammar", "values"),
    [
        ("opposite", "opposite.txt", None),
        ("turn_off_the_oven", "home.jsgf", None),
        ("add_bananas", "home.jsgf", None),
        ("do_not_unlock_the_front_door", "home.jsgf", None),
        ("wake-part", "wake-part.txt", None),
        pytest.param(
            "wake-rhyme",
            "wake-rhyme.txt",
            None,
            marks=pytest.mark.xfail(
                reason='"okay poster" is one phone from "okay toaster", and is accepted',
                raises=AssertionError,
                strict=True,
            ),
        ),
        ("february_thirty_first", "date", None),
        ("half", "amount", "2.50"),
        ("ninety_nine_cents", "amount", "0.99"),
        ("a_dollar_fifty", "amount", "1.50"),
        ("twelve_dollars_fifty", "amount", "12.50"),
        ("forty_five_pounds_twenty", "amount", "45.20"),
        ("quarter_of_an_hour", "timer", "900"),
        ("price", "price.txt", "pay $4.50"),
        ("units", "units.txt", "add 5 oz"),
        ("initials", "initials.txt", "led on"),
        ("roman", "roman.txt", "open chapter ix"),
        ("range", "range.jsgf", "20"),
        ("case", "case.jsgf", "New York"),
        ("nato_DP9TM3", "public <a> = <letters> {code};", "DP9TM3"),
    ],
)
def test_recordings_that_were_once_misheard(shared, recording, grammar, values):
    folder = shared / "faults" / "grammars"
    given = folder / grammar if "." in grammar else grammar
    for find in (False, True):
        heard = recognizer("english").transcribe(
            folder / f"{recording}.flac", grammar=given, find=find
        )
        assert next(iter(heard.slots.values()), heard.intent) == values


@pytest.fixture
def synthetic(tmp_path):
    """What each of flite's voices is heard to say. A model may mishear one of the four."""
    if not shutil.which("flite"):
        pytest.skip("needs flite")

    def heard(text, voices=("kal16", "awb", "rms", "slt"), **options):
        for voice in voices:
            path = tmp_path / "said.wav"
            subprocess.run(["flite", "-voice", voice, "-t", text, "-o", path], check=True)
            yield recognizer("english").transcribe(path, **options)

    return heard


@pytest.mark.parametrize(
    ("voice", "said", "intent"),
    [
        ("awb", "I wouldn't turn off the fan", None),
        ("awb", "would you turn off the fan", "turn off the fan"),
        ("slt", "I couldn't pause the music", None),
        ("slt", "could you pause the music", "pause the music"),
    ],
)
def test_a_contracted_negation_is_told_from_a_request(synthetic, voice, said, intent):
    (heard,) = synthetic(said, [voice], phrases=["turn off the fan", "pause the music"])
    assert heard.intent == intent


@pytest.mark.parametrize(
    ("said", "phrases", "intent"),
    [
        ("could you unlock the door", ["lock the door", "unlock the door"], "unlock the door"),
        ("would you unlock the door", ["lock the door", "unlock the door"], "unlock the door"),
        ("can you lock the door", ["lock the door", "unlock the door"], "lock the door"),
        ("could you unlock the door", ["lock the door"], None),
        ("and lock the front door", ["unlock the front door"], None),
        ("unmute", ["mute"], None),
        ("restart the timer", ["start the timer"], None),
    ],
)
def test_a_prefix_is_neither_lost_nor_made_up(synthetic, said, phrases, intent):
    assert [each.intent for each in synthetic(said, phrases=phrases)].count(intent) >= 3


@pytest.mark.parametrize(
    ("said", "grammar", "value"),
    [
        ("wait thirty minutes", "public <a> = wait (1..20) {x} minutes;", None),
        ("wait forty minutes", "public <a> = wait (1..20) {x} minutes;", None),
        ("wait fifteen minutes", "public <a> = wait (1..99) {x} minutes;", "15"),
        ("set it to forty degrees", "public <a> = set it to (1..20) {x} degrees;", None),
        ("march the first nineteen ninety", "date", "1990-03-01"),
        ("seventy five, thanks", "amount", "75.00"),
        ("note leave in five minutes", "public <a> = note <dictation> [in <duration> {x}];", "300"),
    ],
)
def test_a_number_keeps_its_value_beside_the_next_word(synthetic, said, grammar, value):
    heard = synthetic(said, grammar=grammar)
    assert [next(iter(each.slots.values()), None) for each in heard].count(value) >= 3


def test_cents_are_not_taken_for_thanks(synthetic):
    totals = [each.slots.get("total") for each in synthetic("seventy five cents", grammar="amount")]
    assert {"0.75"} <= set(totals) <= {"0.75", None}


@pytest.mark.parametrize("name", ["english", "default"])
def test_clipped_speech_gives_nothing(shared, name):
    utterances = read_utterances(shared / "speech" / "sets" / "an4-other-dev.jsonl")
    clipped = np.clip(100 * np.concatenate([read_clip(each, 8000) for each in utterances]), -1, 1)
    assert not recognizer(name).transcribe(clipped, 8000, grammar="timer", find=True).matches


def test_kitchen_noise_gives_nothing(shared):
    if not (path := shared / "speech" / "sets" / "kitchen-noise-test.jsonl").exists():
        pytest.skip("needs the larger sets")
    noise = read_clip(read_utterances(path)[0], 8000)
    assert not recognizer("english").transcribe(noise, 8000, grammar="menu", find=True).matches


def test_a_word_may_be_said_as_fluent_speech_has_it():
    assert hear("smart mir", grammar=None, phrases=["smart mirror"]).confidence > 0.9

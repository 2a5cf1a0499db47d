"""From frame scores to transcripts: spoken numbers, rejection, expectations and alternatives."""

from copy import copy
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from asr_oracle.decoding.request import request_for
from asr_oracle.decoding.transcriber import Transcriber, transcript_of
from asr_oracle.errors import UsageError

SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen"""
TENS = "- - twenty thirty forty fifty sixty seventy eighty ninety"
LONG_PAUSE = "_ _ _ _ _ _ _"


def hear(tones, said, **options):
    request = request_for(tones.model, **options)
    scores = tones.scores(said) if isinstance(said, str) else said
    return transcript_of(request, [Transcriber(request).finish(scores, np.inf)])


def numbers(transcript):
    return [number.digits for number in transcript.numbers]


@pytest.mark.parametrize(
    ("said", "digits"),
    [
        ("four oh two", "402"),
        ("zero zero seven seven", "0077"),
        ("forty two", "42"),
        ("forty", "40"),
        ("fifteen", "15"),
        ("forty fifty", "4050"),
        ("double five", "55"),
        ("triple oh", "000"),
        ("twenty double _ two", "2022"),
        ("one hundred and five", "105"),
        ("one hundred", "100"),
        ("hundred and twelve", "112"),
        ("two thousand", "2000"),
        ("two thousand and one hundred", "2100"),
        ("two thousand and one two thousand and six", "20012006"),
        ("forty nine hundred", "4900"),
        ("twenty hundred", "2000"),
        ("nineteen sixty six", "1966"),
        ("twenty oh five", "2005"),
        ("oh eight hundred", "0800"),
        ("one eight hundred five five five", "1800555"),
        ("one hundred two hundred", "100200"),
        ("forty _ two", "42"),
        ("forty _ _ _ two", "402"),
    ],
)
def test_numbers_are_read_as_people_say_them(tones, said, digits):
    heard = hear(tones, f"_ {said} _")
    assert (heard.text, numbers(heard)) == (said.replace("_ ", ""), [digits])


def in_words(number, joiner):
    for size, name in ((1000, "thousand"), (100, "hundred")):
        if number >= size:
            many, rest = divmod(number, size)
            tail = f"{joiner if rest < 100 else ''} {in_words(rest, joiner)}" if rest else ""
            return f"{in_words(many, joiner)} {name} {tail}"
    if number < 20:
        return SMALL.split()[number]
    return f"{TENS.split()[number // 10]} {SMALL.split()[number % 10] if number % 10 else ''}"


@given(st.lists(st.sampled_from("0001259"), min_size=1, max_size=6), st.sampled_from(["", "and"]))
def test_any_number_below_a_million_is_read_back(tones, digits, joiner):
    number = int("".join(digits))
    said = in_words(number, joiner)
    assert hear(tones, said).digits == str(number)
    assert hear(tones, said, choices=[str(number), "7" * 9]).digits == str(number)


@pytest.mark.parametrize(
    "said", ["* and *", "* double _", "triple * *", "_ * _ * _", LONG_PAUSE, ""]
)
def test_other_speech_and_stray_joining_words_give_nothing(tones, said):
    assert hear(tones, said).words == ()


def test_a_number_ends_at_other_speech_or_a_pause(tones):
    said = f"* forty * two one _ _ three {LONG_PAUSE} four *"
    heard = hear(tones, said)
    assert numbers(heard) == ["40", "213", "4"]
    assert [(each.start, each.end) for each in heard.numbers] == [
        (0.3, 0.5),
        (0.8, 1.8),
        (3.2, 3.4),
    ]
    assert numbers(hear(tones, said, pause=0.3)) == ["40", "21", "3", "4"]
    assert numbers(hear(tones, said, pause=2)) == ["40", "2134"]


def test_the_switch_penalty_holds_across_a_pause(tones):
    faint = tones.scores("_ one _", noise=0) * 0.2  # worth 20 to a word that costs 12
    speech = tones.scores("*", noise=0)
    assert hear(tones, faint).digits == "1"
    assert hear(tones, np.concatenate([speech, faint, speech])).digits == ""


def test_the_opening_penalty_gives_a_lone_word_the_benefit_of_the_doubt(tones):
    doubtful = np.maximum(tones.scores("one", noise=0) * 0.5, tones.scores("*")[:10])
    eager = copy(tones)
    settings = replace(tones.model.decoder, opening_penalty=100, switch_penalty=100)
    eager.model = replace(tones.model, decoder=settings)
    assert hear(tones, doubtful).digits == ""
    assert hear(eager, doubtful).digits == "1"


def test_a_word_that_is_slow_to_win_still_continues_its_number(tones):
    hundred, speech = tones.scores("hundred", noise=0), tones.scores("*", noise=0)
    like_speech = np.maximum(0.8 * hundred[0], np.repeat(speech[[0, 5]], 18, axis=0))
    patient = copy(tones)
    settings = replace(tones.model.decoder, word_penalty=2, switch_penalty=30, opening_penalty=99)
    patient.model = replace(tones.model, decoder=settings)
    scores = np.concatenate([tones.scores("two"), like_speech, hundred[5:], tones.scores("five")])
    assert hear(patient, scores).digits == "205"


@pytest.mark.parametrize("pause", ["_", "_ _ _"])
@pytest.mark.parametrize("find", [False, True])
def test_expectations_decide_what_a_pause_after_forty_means(tones, pause, find):
    said = f"forty {pause} two"
    assert hear(tones, said, length=2, find=find).digits == "42"
    assert hear(tones, said, length=3, find=find).digits == "402"


@pytest.mark.parametrize(
    "expected",
    [
        {"pattern": "1.3"},
        {"choices": ["183", "124", "12"]},
        {"check": "luhn"},
        {"length": 3, "check": "luhn"},
    ],
)
def test_expectations_pick_the_runner_up_that_fits(tones, expected):
    said = "one eight four|three" if "check" not in expected else "one _ eight _ four|two"
    assert hear(tones, said).digits == "184"
    assert hear(tones, said, **expected).digits == ("182" if "check" in expected else "183")


def test_the_right_one_of_ten_thousand_choices_is_found(tones):
    choices = [f"{each:08}" for each in np.random.default_rng(0).integers(10**8, size=10_000)]
    said = " ".join(SMALL.split()[int(digit)] for digit in choices[77])
    assert hear(tones, tones.scores(said, noise=4), choices=choices).digits == choices[77]


@pytest.mark.parametrize("said", ["", "_", LONG_PAUSE, "* * _ * * *"])
def test_silence_and_other_speech_are_not_forced_into_digits(tones, said):
    heard = hear(tones, said, length=4, nbest=3)
    assert (heard.digits, heard.confidence, len(heard.alternatives)) == ("", 0, 1)


def test_a_forced_result_has_little_confidence(tones):
    said = "_ one two three|four _ _"
    forced = hear(tones, said, pattern="..4")
    assert forced.digits == "124"
    assert forced.confidence + 0.05 < hear(tones, "_ one two four _ _", pattern="..4").confidence


def test_find_leaves_out_what_does_not_fit(tones):
    heard = hear(
        tones, f"one two three * forty two {LONG_PAUSE} four oh two * nine", length=3, find=True
    )
    assert numbers(heard) == ["123", "402"]
    assert heard.text == "one two three four oh two"


def test_alternatives_are_distinct_and_best_first(tones):
    heard = hear(tones, "_ oh|zero _ five|nine|seven _", nbest=6)
    digits = [each.digits for each in heard.alternatives]
    assert digits[:3] == ["05", "09", "07"]
    assert len(set(digits)) == 6
    confidences = [each.confidence for each in heard.alternatives]
    assert confidences == sorted(confidences, reverse=True)
    assert confidences[0] == heard.confidence
    assert sum(confidences) <= 1 + 1e-9
    fitting = hear(tones, "_ oh _ five|nine|seven _", nbest=5, pattern="0[1-5]").alternatives
    assert sorted(each.digits for each in fitting) == ["01", "02", "03", "04", "05"]


def test_a_close_rival_lowers_confidence_unless_it_means_the_same(tones):
    clear, same, close = (
        word.confidence for word in hear(tones, "six _ oh|zero _ five|nine").words
    )
    assert close < 0.75 < 0.8 < min(clear, same)


def test_a_least_confidence_drops_only_the_doubtful_number(tones):
    heard = hear(tones, f"six {LONG_PAUSE} five|nine _", min_confidence=0.75)
    assert (heard.text, numbers(heard)) == ("six", ["6"])
    assert heard.confidence >= 0.75


def test_a_model_without_fillers_or_number_words_works(tones_of):
    plain = tones_of("zero one two and", fillers=False)
    heard = hear(plain, "_ one one and zero _")
    assert (heard.text, numbers(heard)) == ("one one and zero", ["11", "0"])
    assert hear(plain, "_ one one zero|two _", pattern="..2").digits == "112"


def test_words_in_another_script_are_words_and_not_digits(tones_of):
    arabic = tones_of("واحد اثنان نعم")
    heard = hear(arabic, "_ نعم _ واحد|اثنان _", nbest=2)
    assert (heard.digits, heard.numbers, arabic.recognizer.has_digits) == ("", (), False)
    assert [each.text for each in heard.alternatives] == ["نعم واحد", "نعم اثنان"]
    assert [len(hear(arabic, "_ نعم _ واحد _", length=x).words) for x in (1, 2)] == [0, 2]
    assert hear(arabic, "نعم نعم * واحد", length=1, find=True).text == "واحد"
    with pytest.raises(UsageError, match="not digits"):
        hear(arabic, "_", check="luhn")


def test_numerals_as_a_vocabulary_are_digits(tones_of):
    assert hear(tones_of("0 1 ٢"), "1 ٢ 0").digits == "120"


def test_a_doubtful_word_counts_as_other_speech_unless_it_is_part_of_a_number(tones):
    wary = copy(tones)
    settings = replace(tones.model.decoder, least_word_confidence=0.8)
    wary.model = replace(tones.model, decoder=settings)
    said = f"two|one {LONG_PAUSE} nine _"
    assert (numbers(hear(tones, said)), numbers(hear(wary, said))) == (["2", "9"], ["9"])
    assert numbers(hear(wary, "two|one nine two|one _")) == ["292"]


CARD = "four five three nine, one four eight eight, zero three four three, six four six seven"


@pytest.mark.parametrize(
    "said",
    [
        CARD.replace(",", " _" * 6),
        CARD.replace(",", " _" * 14),
        CARD.replace(",", " _ * _"),
        CARD.replace(",", "") + " zero nine two seven",
        "two * * * * " + CARD.replace(",", " _" * 6) + " _ oh nine twenty seven",
    ],
)
def test_a_card_is_found_in_groups_and_before_its_expiry_date(tones, said):
    heard = hear(tones, f"_ {said} _", find=True, length=16, check="luhn")
    assert numbers(heard) == ["4539148803436467"]


@pytest.mark.parametrize(
    ("said", "options", "found"),
    [
        ("oh four one _ _ _ _ _ _ five five nine two", {"length": 7}, ["0415592"]),
        ("oh four one" + " _" * 17 + " five five nine two", {"length": 7}, []),
        ("oh four one _ * _ five five nine two", {"length": 7}, []),
        ("oh four one _ * _ five five nine two", {"choices": ["0415592", "12"]}, ["0415592"]),
        ("oh four one five five nine two", {"length": 4}, []),
        ("oh four one five five nine two", {"choices": ["0415"]}, []),
        ("one two _ _ _ _ _ _ three four five six", {"length": 4}, ["3456"]),
        ("one _ _ _ _ _ _ eight", {"check": "luhn"}, []),
    ],
)
def test_short_groups_may_join_but_a_length_cuts_no_number(tones, said, options, found):
    assert numbers(hear(tones, f"_ {said} _", find=True, **options)) == found


@pytest.mark.parametrize(
    "options", [{"length": 6}, {"length": 8}, {"check": "luhn"}, {"choices": ["6833076"]}]
)
def test_an_expectation_that_the_audio_does_not_meet_gives_nothing(tones, options):
    heard = hear(tones, "_ six eight three three zero seven five _", **options)
    assert (heard.digits, heard.confidence) == ("", 0)


def test_a_higher_sensitivity_lets_an_expectation_force_more(tones):
    audio = tones.audio("_ six eight three _")
    heard = [tones.recognizer.transcribe(audio, 8000, length=2, sensitivity=x) for x in (0.5, 1)]
    assert [len(each.digits) for each in heard] == [0, 2]

from itertools import permutations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from whisper_normalizer.english import EnglishTextNormalizer

from asr_oracle.evaluation.english_normalizer import normalize_english
from asr_oracle.evaluation.metric import Hypothesis, Metric, digits_in, words_to_score
from asr_oracle.evaluation.wer import Score


def align(reference, hypothesis, **metric):
    heard = Hypothesis(hypothesis, words_to_score(hypothesis))
    return Metric(**metric).align(words_to_score(reference), reference, heard)


def errors(reference, hypothesis, **metric):
    return Score.of_alignment(align(reference, hypothesis, **metric)).errors


@pytest.mark.parametrize(
    ("digits", "texts"),
    [
        ("36", ["Room 36.", "room thirty six", "room thirty-six", "three six", "gate B36"]),
        ("1966", ["1966", "nineteen sixty six", "one thousand nine hundred and sixty six"]),
        ("402", ["four oh two", "it is 4-0-2", "room four o two", "Oh, well: 402", "at first 402"]),
        ("8005551", ["(800) 555-1", "eight hundred five five five one", "800 triple five one"]),
        ("205", ["twenty men and five horses", "20 men and 5 horses", "twenty and five"]),
        ("1990", ["the 1990s", "the nineteen nineties"]),
        ("80", ["the '80s", "the eighties"]),
        ("5100", ["five a hundred", "5, 100"]),
        ("21", ["May 21st", "the twenty first of May"]),
        ("3", ["the third", "the 3rd", "wait a second, 3"]),
        ("20000000", ["$20 million", "20,000,000", "twenty million"]),
        ("2500006", ["2,500,006", "two million five hundred thousand and six"]),
        ("2105", ["2,105", "two thousand and one hundred and five"]),
        ("3.14", ["3.14", "three point one four"]),
        ("3000000005", ["three billion and five"]),
        ("1000000", ["a million", "the millionth"]),
        ("100", ["a hundred", "100%"]),
        ("0", ["oh", "zero", "0"]),
        ("", ["oh dear", "a double room and a triple", "north and west", ""]),
    ],
)
def test_numerals_and_words_give_the_same_digits(digits, texts):
    assert [digits_in(words_to_score(text)) for text in texts] == [digits] * len(texts)


@pytest.mark.parametrize(
    ("reference", "hypothesis", "count"),
    [
        ("room thirty six", "Room 36.", 0),
        ("Room 36.", "room thirty six", 0),
        ("the twenty first of may", "the 21st of May", 0),
        ("room thirty six", "broom 36", 1),
        ("Room 36", "room thirty seven", 1),
        ("room thirty six", "room three six", 1),
        ("four two", "it is forty two", 2),
        ("three five", "3-6", 1),
        ("five and six", "56", 1),
        ("a hundred and ten men", "110 men", 0),
        ("110 men", "a hundred and ten men", 0),
        ("one zero zero", "a hundred", 0),
        ("a hundred year storm", "a 100-year storm", 0),
        ("a 100-year storm", "a hundred year storm", 0),
        ("a fifteen year lease", "a 15-year lease", 0),
        ("in the nineteen nineties", "in the 1990s", 0),
    ],
)
def test_a_numeral_matches_any_words_for_its_digits(reference, hypothesis, count):
    assert errors(reference, hypothesis) == count


@pytest.mark.parametrize(
    ("reference", "hypothesis", "count"),
    [
        ("一三八零零", "一三 八零 一", 1),
        ("kitten", "Sitting.", 3),
        ("13800", "13801", 1),
        ("13800", "one three eight oh one", 1),
        ("room thirty six", "Room 36", 0),
        ("one two", "13", 4),
    ],
)
def test_characters_are_counted_without_spaces(reference, hypothesis, count):
    assert errors(reference, hypothesis, unit="char") == count


METRICS = [{}, {"numbers": True}, {"unit": "char"}, {"normalize": "english"}]
DIFFERENT = [
    ["15", "1.5", "-15", "-1.5", "0.15", "1/5", "1:5", "150", "1.05"],
    ["1,5", "15", "1,500", "1.501", "\N{MINUS SIGN}15", "1\N{SUPERSCRIPT FIVE}"],
    ["$4.50", "$450", "€4.50", "£4.50", "¥4.50", "-$4.50", "$4.05", "4.50%", "$4"],
    ["5 €", "$5", "5¢", "₹5", "$-5", "5°", "$5k", "$5m", "$0.05k"],
    ["$0.50", "€0.50", "$50", "$0.05", "$.55"],
    ["2½", "21/2", "212", "½", "12"],
    ["0415", "415", "(412) 415", "(555) 415"],
    ["1.5 million", "15 million", "1.5 billion", "1.5"],
    ["10:30", "10.30", "10/30", "103"],
    ["192.168.1.11", "192.168.11.1"],
    ["minus five dollars", "$5", "five euros", "-5 €"],
    ["3-5", "35", "3.5", "3/5", "-35", "3-50"],
    ["10\N{EN DASH}20", "1020", "102"],
    ["100-200", "100200"],
    ["1.5 - 2.5", "1.52.5"],
    ["1st", "2nd", "3rd"],
    ["one third", "13", "2/3", "one point three"],
]


@pytest.mark.parametrize("metric", METRICS, ids=str)
@pytest.mark.parametrize("numbers", DIFFERENT, ids=lambda numbers: numbers[0])
def test_two_different_numbers_are_never_the_same(numbers, metric):
    pairs = permutations((f"it is {number} now" for number in numbers), 2)
    assert [pair for pair in pairs if not errors(*pair, **metric)] == []


@pytest.mark.parametrize(
    "pair",
    [
        ("3rd", "3"),
        ("the third", "the 3"),
        ("the 1990s", "the 1990"),
        ("nineteen nineties", "1990"),
        ("5mg", "5kg"),
        ("gate B36", "gate C36"),
        ("5%", "5"),
        ("<5", ">5"),
        ("3*5", "35"),
        ("3-5", "thirty five"),
        ("$5", "five"),
        ("10:30", "1030"),
        ("1/2", "twelve"),
        ("1:15", "eleven five"),
    ],
)
def test_an_ending_or_a_unit_counts_among_words(pair):
    assert errors(*pair) > 0
    assert errors(*reversed(pair)) > 0


SAME = [
    ["-5", "minus five", "negative 5", "\N{MINUS SIGN}5", "\N{EN DASH}5"],
    ["1.5", "one point five", "1,5", "one and a half", "1½", "1 1/2"],
    ["0.5", "zero point five", ".5", "point five", "oh point five"],
    ["$4.50", "four dollars and fifty cents", "four dollars fifty", "4.5 dollars", "4,50 $"],
    ["$1.05", "a dollar and five cents", "one dollar five cents"],
    ["$4", "four dollars", "$4.00"],
    ["$0.99", "ninety nine cents", "99¢"],
    ["-£20", "minus twenty pounds", "£-20"],
    ["$1.5 million", "one point five million dollars", "$1,500,000", "$1.5M"],
    ["1,234.5", "one thousand two hundred and thirty four point five", "1.234,5"],
    ["25%", "twenty five percent", "25 %", "twenty-five per cent"],
    ["10:30", "ten thirty"],
    ["07:05", "seven oh five", "7:05"],
    ["10:00", "ten o'clock"],
    ["2/3", "two thirds", "⅔"],
    ["May 21", "may twenty first", "May 21st"],
    ["412.268.3000", "four one two two six eight three thousand", "(412)-268-3000"],
    ["B36", "b thirty six", "B-36"],
    ["3-5", "three to five", "3 to 5", "three five", "3 \N{EN DASH} 5"],
    ["10-20%", "ten to twenty percent"],
    ["12-34", "one two three four", "twelve thirty four"],
    ["412-268", "412268", "41 22 68"],
    ["4-0-2", "402"],
    ["1st", "first"],
    ["5pm", "five pm", "5 PM"],
    ["5%-10%", "five percent ten percent"],
]


@pytest.mark.parametrize("numbers", [False, True])
@pytest.mark.parametrize("spellings", SAME, ids=lambda spellings: spellings[0])
def test_a_written_number_matches_each_way_to_say_or_write_it(spellings, numbers):
    written, *others = (f"It is {each} now." for each in spellings)
    pairs = [pair for other in others for pair in ((written, other), (other, written))]
    assert [pair for pair in pairs if errors(*pair, numbers=numbers)] == []


@pytest.mark.parametrize(
    ("reference", "hypothesis", "in_words", "in_digits"),
    [
        ("give 1.5 units", "give 15 units", 1, 1),
        ("it is -5 outside", "it is 5 outside", 1, 1),
        ("pay $4.50", "pay $450", 1, 1),
        ("pay twenty five dollars", "pay €25", 1, 1),
        ("pay twenty five dollars", "25", 2, 0),
        ("a quarter of a dollar", "", 5, 0),
    ],
)
def test_a_lost_symbol_is_one_error(reference, hypothesis, in_words, in_digits):
    assert errors(reference, hypothesis) == in_words
    assert errors(reference, hypothesis, numbers=True) == in_digits


@pytest.mark.parametrize(
    ("spoken", "written"),
    [
        ("okay mister smith turn on the t v", "OK, Mr. Smith, turn on the TV."),
        ("um i do not like the colour", "I don\u2019t like the color [laughs]"),
        ("the c e o of the u s a said o k", "The CEO of the U.S.A. said O.K."),
        ("minus four dollars and fifty cents", "-$4.50"),
        ("oh four one five at nine a m", "0415 at 9am"),
        ("one and a half percent in nineteen sixty six", "1.5% in 1966"),
        ("fifty cents", "$0.50"),
    ],
)
def test_the_english_normalizer_unifies_spelling_titles_and_numbers(spoken, written):
    assert errors(spoken, written, normalize="english") == 0


def test_ordinary_sentences_are_normalized_just_as_whisper_does():
    text = "Dr. Grey won't pay $1,200.50 (or so) for 25% of twenty-one kilometres, minus tax."
    assert normalize_english(text) == tuple(EnglishTextNormalizer()(text).split())


amounts = st.tuples(st.sampled_from(["", "$", "€"]), st.decimals(-9999, 9999, places=2))


@given(amounts, amounts, st.sampled_from(METRICS))
def test_amounts_match_only_if_their_values_are_equal(first, second, metric):
    texts = [f"pay {'-' * (x < 0)}{unit}{abs(x):,} now" for unit, x in (first, second)]
    assert first[1] == second[1] or errors(*texts, **metric) > 0


WORDS = "oh o one 0 17 forty hundred thousand million and double first 3rd fifth room b2 ٤"
WORDS += (
    " a half thirds point minus dollars cents o'clock slash 1.5 -2 $3.50 4% 1/2 9:00 3-5 to ½ ( )"
)
sentences = st.lists(st.sampled_from(WORDS.split()), max_size=8).map(" ".join)


@settings(max_examples=300)
@given(sentences, sentences, st.sampled_from([*METRICS, {"numbers": True, "unit": "char"}]))
def test_a_reference_is_the_same_for_every_hypothesis_and_matches_itself(said, heard, metric):
    def references(text):
        return [pair.reference for pair in align(said, text, **metric) if pair.reference]

    assert references(heard) == references("")
    assert errors(said, said, **metric) == 0

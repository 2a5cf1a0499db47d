import pytest
from hypothesis import given
from hypothesis import strategies as st

from asr_oracle.corpus import normalize_transcript
from asr_oracle.evaluation.metric import Hypothesis, Metric
from asr_oracle.evaluation.numbers import digits_in
from asr_oracle.evaluation.wer import Score


def errors(reference, hypothesis, **metric):
    heard = Hypothesis(normalize_transcript(hypothesis))
    alignment = Metric(**metric).align(normalize_transcript(reference), heard)
    return Score.of_alignment(alignment).errors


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
        ("314", ["3.14", "three point one four"]),
        ("100", ["a hundred", "100%"]),
        ("0", ["oh", "zero", "0"]),
        ("", ["oh dear", "a double room and a triple", "north and west", ""]),
    ],
)
def test_numerals_and_words_give_the_same_digits(digits, texts):
    assert [digits_in(normalize_transcript(text)) for text in texts] == [digits] * len(texts)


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


WORDS = "oh o one 0 17 forty hundred thousand million and double first 3rd fifth room b2 ٤"
sentences = st.lists(st.sampled_from(WORDS.split()), max_size=8).map(" ".join)


@given(sentences, sentences, st.booleans(), st.sampled_from(["word", "char"]))
def test_a_reference_is_the_same_for_every_hypothesis_and_matches_itself(
    said, heard, numbers, unit
):
    def references(text):
        hypothesis = Hypothesis(normalize_transcript(text))
        pairs = Metric(numbers, unit).align(normalize_transcript(said), hypothesis)
        return [pair.reference for pair in pairs if pair.reference]

    assert references(heard) == references("")
    assert errors(said, said, numbers=numbers, unit=unit) == 0

"""The built-in rules for numbers, and numerals."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from asr_oracle.errors import AsrOracleError
from asr_oracle.grammar import GrammarSource, read_source
from asr_oracle.model.lexicon import Lexicon

GROUPS = st.sampled_from([0, 0, 1, 10, 100]) | st.integers(0, 999)
QUANTITIES = st.builds(lambda a, b, c: (a * 1000 + b) * 1000 + c, GROUPS, GROUPS, GROUPS)


@pytest.fixture(scope="module")
def rules(compiled):
    names = ("digits", "number", "ordinal", "yes_no")
    return {name: compiled(f"public <a> = <{name}> {{x}};") for name in names}


@given(QUANTITIES, st.sampled_from(["", "and"]), st.booleans())
def test_any_quantity_is_written_as_its_numeral(rules, compiled, in_words, value, joint, with_a):
    said = in_words(value, joint)
    assert compiled(f"room {value:,}")(f"room {said}").digits == str(value)
    if with_a and value >= 100 and said.startswith("one "):
        said = "a" + said[3:]
    assert rules["number"](said) == ("a", {"x": str(value)}, str(value))


@pytest.mark.parametrize(
    ("rule", "said", "written"),
    [
        ("digits", "zero four one five", "0415"),
        ("digits", "oh double seven forty two twelve", "0774212"),
        ("digits", "eight hundred five five five", "800555"),
        ("digits", "twenty oh five", "2005"),
        ("digits", "double", None),
        ("number", "minus two thousand five hundred point five", "-2500.5"),
        ("number", "twenty point oh five", "20.05"),
        ("number", "point five", "0.5"),
        ("number", "three point fourteen", "3.14"),
        ("number", "twenty point twenty five", "20.25"),
        ("number", "two thousand point fifty", "2000.50"),
        ("number", "point seventy five", "0.75"),
        ("number", "twenty five hundred and one", "2501"),
        ("number", "one million a hundred thousand", "1100000"),
        ("number", "one two", None),
        ("number", "one thousand one million", None),
        ("ordinal", "twenty first", "21"),
        ("ordinal", "twelfth", "12"),
        ("ordinal", "thirtieth", "30"),
        ("ordinal", "hundredth", "100"),
        ("ordinal", "two hundred and third", "203"),
        ("ordinal", "twenty", None),
        ("yes_no", "right", None),
        ("yes_no", "yeah", "yes"),
        ("yes_no", "no thank you", "no"),
    ],
)
def test_a_built_in_rule_gives_the_written_form(rules, rule, said, written):
    meant = rules[rule](said)
    assert (meant and meant.slots["x"]) == written


@pytest.mark.parametrize(
    ("typed", "ways"),
    [
        ("12", "twelve, one two"),
        ("007", "oh oh seven, zero zero seven"),
        ("105", "one oh five, one hundred and five"),
        ("1984", "nineteen eighty four, one nine eight four"),
        ("1200", "twelve hundred, one thousand two hundred"),
        ("22nd", "twenty second"),
        ("-3.5", "minus three point five"),
        ("2.25", "two point two five, two point twenty five"),
        ("7:05", "seven oh five"),
        ("7:00", "seven, seven o'clock"),
        ("$20", "twenty dollars"),
        ("50%", "fifty percent"),
        ("b12", "b twelve"),
        ("555-01", "five five five oh one"),
    ],
)
def test_a_numeral_is_said_in_the_usual_ways_and_written_as_typed(compiled, typed, ways):
    heard = compiled(f"public <a> = {typed} {{x}};")
    for said in ways.split(","):
        assert heard(said).slots == {"x": typed}


def test_the_bundled_menu_means_what_it_says(compiled):
    heard = compiled(read_source("menu"))
    assert heard("dial extension four oh two")[:2] == ("extension", {"extension": "402"})
    assert not heard.warnings


def whole_words(*words):
    return Lexicon({"sil": 1, **dict.fromkeys(words, 3)}, {word: ((word,),) for word in words})


def test_digits_and_numerals_are_those_of_the_model_in_any_language(compiled):
    lexicon = whole_words("صفر", "واحد", "نعم").with_writes({"صفر": "0", "واحد": "1"})
    heard = compiled(GrammarSource("public <a> = نعم <digits> {n};", phrases=("10",)), lexicon)
    assert heard("نعم صفر واحد") == ("a", {"n": "01"}, "01")
    assert heard("واحد صفر") == ("10", {}, "10")
    assert not heard.warnings and not heard.grammar.spotting_warnings


def test_a_whole_word_model_takes_its_own_words_and_names_one_that_it_lacks(compiled):
    lexicon = whole_words("yes", "no", "One")
    heard = compiled("public <a> = <yes_no> | <digits>;", lexicon)
    assert dict(zip(heard.grammar.words, heard.grammar.pronunciations, strict=True)) == {
        "yes": (("yes",),),
        "no": (("no",),),
        "one": (("One",),),
    }
    with pytest.raises(AsrOracleError, match=r'line 2: this model cannot spell "agent".* yes, no'):
        compiled("yes\nagent please", lexicon)
    assert 'no sentence can give "2"' in compiled("1\n2", lexicon).warnings

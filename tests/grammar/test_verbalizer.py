"""Typed phrases are said as people say them, and other tools' marks are never read aloud."""

import pytest

from asr_oracle.errors import AsrOracleError
from asr_oracle.grammar import GrammarSource


@pytest.mark.parametrize(
    ("typed", "ways"),
    [
        ("$4.50", "four dollars and fifty cents, four dollars fifty, four fifty"),
        ("$1.05", "a dollar oh five, one dollar and five cents"),
        ("$0.99", "ninety nine cents"),
        ("$4.00", "four dollars"),
        ("£2.20", "two pounds twenty, two pounds twenty p"),
        ("5 €", "five euros"),
        ("$2.5 million", "two point five million dollars, two and a half million"),
        ("5 oz", "five ounces"),
        ("1kg", "one kilo, one kilogram, one kg"),
        ("100 m", "a hundred meters"),
        ("50 km/h", "fifty kilometers an hour"),
        ("21°C", "twenty one degrees celsius"),
        ("7 in the morning", "seven in the morning"),
        ("1 1/2 cups", "one and a half cups"),
        ("5-10", "five to ten"),
        ("1980s", "nineteen eighties"),
        ("chapter IX", "chapter nine"),
        ("chapter ix", "chapter nine"),
        ("Henry VIII", "henry the eighth"),
        ("Henry V", "henry the fifth"),
        ("Part I", "part one"),
        ("Dr Who", "doctor who"),
        ("Baker St", "baker street"),
        ("Twenty-One", "twenty one"),
        ("McAllen", "mcallen"),
        ("B12", "b twelve"),
    ],
)
def test_a_slot_keeps_what_was_typed_however_it_is_said(compiled, typed, ways):
    heard = compiled(f'public <a> = take "{typed}" {{x}} now;')
    for said in ways.split(","):
        assert heard(f"take {said} now").slots == {"x": typed}
    assert "guess" not in heard.warnings


def test_words_in_a_row_of_a_rule_are_read_together(compiled):
    heard = compiled("public <a> = run (5 m) {far} | may I have <number> (lb | kg) {unit};")
    assert heard("run five meters").slots == {"far": "5 m"}
    assert heard("may i have two kilos").slots == {"unit": "kg"}
    assert not heard("may one have two kilos")


def test_capitals_do_not_part_a_number(compiled):
    assert compiled("public <a> = (Forty Two) {n};")("forty two") == ("a", {"n": "Forty Two"}, "42")


@pytest.mark.parametrize(
    ("typed", "phones"),
    [
        ("LED", "EH L IY D IY"),
        ("LEDs", "EH L IY D IY Z"),
        ("U.S.A.", "Y UW EH S EY"),
        ("LED", "L EH D"),
    ],
)
def test_initials_may_be_spelt_out(compiled, typed, phones):
    grammar = compiled(f"{typed} on").grammar
    word = grammar.words.index(typed.lower().strip("."))
    assert tuple(phones.split()) in grammar.pronunciations[word]


@pytest.mark.parametrize(
    "line",
    [
        "LIGHTS OUT :1.5 #0.25",
        "lights out #0.25",
        "lights out:2",
        "lights out^3",
        "lights out /1e-20/",
        "lights out boost=5",
        "lights out\t2.0",
        "lights out,0.5",
        "\u2581LIGHT S \u2581OUT",
        "lights out @LIGHTS_OUT",
        "light the $room",
        "play *",
        "lights out => OFF",
    ],
)
def test_another_tool_s_marks_are_an_error(compiled, line):
    with pytest.raises(AsrOracleError, match=r"line 1: .*(the marks|boost)"):
        compiled(line)


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("Note: lights (all) out!", "note lights all out"),
        ("**lights** out...", "lights out"),
        ("on/off", "on off"),
        ("gate #3", "gate number three"),
        ("press *", "press star"),
        ("at 7:30", "at seven thirty"),
        ("volume 0.5", "volume point five"),
        ("add \u00bd cup", "add half a cup"),
    ],
)
def test_ordinary_punctuation_is_harmless(compiled, line, said):
    assert compiled(line)(said)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("#JSGF V1.0 UTF-8 de;\npublic <an> = licht an;", 'its language is "de"'),
        ("#JSGF V1.0 UTF-8 fr-FR;\npublic <a> = stop;", 'its language is "fr"'),
        ("schalte das licht ein\nschalte das licht aus\nmach die heizung an", "in German"),
        ("enciende la luz\napaga la luz del dormitorio", "in Spanish"),
    ],
)
def test_an_english_model_refuses_another_language_and_says_how_to_make_one(compiled, text, cause):
    with pytest.raises(AsrOracleError, match=f"{cause}, and this model is English; .*distill"):
        compiled(text)


def test_foreign_names_and_words_with_phones_are_taken(compiled):
    assert compiled("el paso\nlos angeles\nlas vegas\ndes moines")("el paso")
    source = GrammarSource("#JSGF V1.0 UTF-8 de;\npublic <a> = nein;", lexicon="nein N AY N")
    assert compiled(source)("nein")

"""Ranges, money, dates, times, durations and letters: what is said, and the value that it gives."""

import calendar
import datetime
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from asr_oracle.decoding.expectations import acceptor_of, expectations_of
from asr_oracle.errors import AsrOracleError
from asr_oracle.grammar import GrammarSource, compile_grammar, read_source
from asr_oracle.grammar.compiled import CODE
from asr_oracle.grammar.network import Ending

ORDINALS = """first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth
    thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth""".split()  # noqa: SIM905
ORDINALS += [f"twenty {each}" for each in ORDINALS[:9]] + ["thirtieth", "thirty first"]


@pytest.fixture(scope="module")
def slot(compiled):
    rule = cache(lambda item: compiled(f"public <a> = {item} {{x}};"))

    def slot(item, said):
        meant = rule(item)(said)
        return meant and meant.slots["x"]

    slot.rule = rule
    return slot


def rows(table):
    return [(said.strip(), value.strip() or None) for said, value in (
        line.split("=") for line in table.strip().splitlines()
    )]  # fmt: skip


@pytest.mark.parametrize(
    ("said", "value"),
    rows("""
    a dollar fifty = 1.50
    ninety nine cents = 0.99
    a cent = 0.01
    two and a half euros = 2.50
    a dollar and a half = 1.50
    half a dollar = 0.50
    twelve dollars and fifty cents = 12.50
    twelve dollars five = 12.05
    forty five pounds twenty = 45.20
    forty five pounds twenty p = 45.20
    four ninety nine = 4.99
    twenty oh five = 20.05
    twenty five = 25.00
    a hundred and twenty bucks = 120.00
    two fifty dollars = 250.00
    fifteen hundred dollars = 1500.00
    two thousand and five dollars and one cent = 2005.01
    three point five dollars = 3.50
    minus five dollars ten = -5.10
    five grand = 5000.00
    two and a half million dollars = 2500000.00
    one point two five million euros = 1250000.00
    half a million = 500000.00
    zero dollars = 0.00
    five dollars a hundred cents =
    """),
)
def test_money(slot, said, value):
    assert slot("<money>", said) == value


@pytest.mark.parametrize(
    ("said", "value"),
    rows("""
    june the ninth nineteen eighty two = 1982-06-09
    the third of may = --05-03
    friday the twenty first of march twenty twenty five = 2025-03-21
    eighteen february nineteen seventy = 1970-02-18
    july four two thousand and one = 2001-07-04
    may ninth sixty two = 1962-05-09
    may ninth oh five = 2005-05-09
    june nineteen = --06-19
    june twenty twenty twenty = 2020-06-20
    january first nineteen hundred = 1900-01-01
    three twenty seven sixty eight = 1968-03-27
    twelve twenty one fifty eight = 1958-12-21
    oh four slash oh seven slash twenty ten = 2010-04-07
    ten thirty one one nine five eight = 1958-10-31
    february twenty ninth = --02-29
    two twenty nine two thousand = 2000-02-29
    february twenty ninth nineteen hundred =
    february thirty first =
    four thirty one sixty =
    june nineteen eighty two =
    may first seven one nine six seven =
    """),
)
def test_dates(slot, said, value):
    assert slot("<date>", said) == value


@given(st.integers(1901, 2099), st.integers(1, 12), st.integers(27, 31) | st.integers(1, 31))
def test_a_date_is_one_that_the_calendar_has(slot, in_words, year, month, day):
    century, rest = divmod(year, 100)
    said = f"{in_words(century)} {'oh ' * (rest < 10)}{in_words(rest)}" if rest else "two thousand"
    name, is_real = calendar.month_name[month].lower(), day <= calendar.monthrange(year, month)[1]
    expected = datetime.date(year, month, day).isoformat() if is_real else None
    assert slot("<date>", f"{name} {ORDINALS[day - 1]} {said}") == expected
    assert slot("<date>", f"the {ORDINALS[day - 1]} of {name} {said}") == expected


@pytest.mark.parametrize(
    ("said", "value"),
    rows("""
    quarter to eight p m = 19:45
    seven thirty = 07:30
    seven = 07:00
    seven oh five in the evening = 19:05
    six o'clock in the morning = 06:00
    half past twelve a m = 00:30
    twelve p m = 12:00
    twelve fifteen at night = 00:15
    ten to twelve at night = 23:50
    quarter to one = 12:45
    quarter to one a m = 00:45
    twenty to ten = 09:40
    twenty five past nine tonight = 21:25
    two at night = 02:00
    seventeen minutes after three this afternoon = 15:17
    noon = 12:00
    midnight = 00:00
    five to midnight = 23:55
    twenty one fifteen = 21:15
    oh six hundred hours = 06:00
    seven sixty =
    twenty five thirty =
    """),
)
def test_times(slot, said, value):
    assert slot("<time>", said) == value


@given(st.integers(1, 12), st.sampled_from([-25, -10, -1, 5, 20, 29]), st.sampled_from("ap"))
def test_a_time_is_the_clock_s(slot, in_words, hour, offset, half):
    said = f"{in_words(abs(offset))} {'past' if offset > 0 else 'to'} {in_words(hour)} {half} m"
    clock = datetime.datetime(2000, 1, 2, hour % 12 + 12 * (half == "p"))
    assert slot("<time>", said) == f"{clock + datetime.timedelta(minutes=offset):%H:%M}"


@pytest.mark.parametrize(
    ("said", "value"),
    rows("""
    an hour and a half = 5400
    one and a half hours = 5400
    a quarter of an hour = 900
    three quarters of an hour = 2700
    half an hour = 1800
    a half hour = 1800
    an hour twenty = 4800
    two hours ten minutes and five seconds = 7805
    one point five hours = 5400
    ninety minutes = 5400
    two and a half minutes = 150
    a minute and a half = 90
    a couple of minutes = 120
    half a minute = 30
    a hundred and twenty seconds = 120
    half a second = 0.5
    two point two five seconds = 2.25
    zero seconds = 0
    a day and a half = 129600
    two weeks and one day = 1296000
    ten seconds two hours =
    """),
)
def test_durations(slot, said, value):
    assert slot("<duration>", said) == value


@pytest.mark.parametrize(
    ("said", "value"),
    rows("""
    b seven x = B7X
    kilo four = K4
    b as in bravo = B
    d for david p nine = DP9
    delta papa nine tango mike three = DP9TM3
    a double l zed = ALLZ
    k forty two forty x = K4240X
    one oh double seven o =
    j o e one oh five = JOE105
    k four bravo = K4B
    b as in delta =
    """),
)
def test_letters(slot, said, value):
    assert slot("<letters>", said) == value


def test_expected_codes_are_the_only_ones_spelt_and_are_the_digits():
    code = acceptor_of(expectations_of(None, r"[A-C]O?\d{2}", None, None))
    grammar = compile_grammar(CODE, code=code)

    def digits(said):
        return [meant.digits for *_, meant in grammar.find(said.split())]

    assert digits("bravo forty two") == digits("b four two") == ["B42"]
    assert digits("a o double five") == ["AO55"] and digits("d four two") == []
    with pytest.raises(AsrOracleError, match="it has no <letters>"):
        compile_grammar(GrammarSource("go"), code=code)


EDGES = st.sampled_from([0, 10, 20, 100, 1000, 2500, 10**5, 10**6, 2_001_000])
NEAR_EDGES = st.builds(lambda edge, off: edge + off, EDGES, st.integers(-25, 125))


@settings(max_examples=25)
@given(NEAR_EDGES, NEAR_EDGES, st.lists(NEAR_EDGES, min_size=10, max_size=10))
def test_a_range_has_its_numbers_and_no_others(compiled, in_words, one, other, tried):
    least, most = sorted([one, other])
    heard = compiled(f"public <a> = ({least}..{most}) {{x}};")
    for value in [least - 1, least, most, most + 1, *tried]:
        meant = heard("minus " * (value < 0) + in_words(abs(value), "and"))
        assert (meant and meant.slots["x"]) == (str(value) if least <= value <= most else None)
    for seed in range(10):
        sentence = heard.grammar.sample(np.random.default_rng(seed))
        assert least <= int(heard.grammar.interpret(sentence).slots["x"]) <= most


@pytest.mark.parametrize(
    ("item", "said", "value"),
    [
        ("(0..100)", "a hundred", "100"),
        ("( 0 .. 100 , 5 )", "thirty five", "35"),
        ("(0..100,5)", "thirty six", None),
        ("(100..399)", "two fifteen", "215"),
        ("(1900..2099)", "nineteen oh five", "1905"),
    ],
)
def test_a_range_is_said_in_the_usual_ways(slot, item, said, value):
    assert slot(item, said) == value


@pytest.mark.parametrize(
    ("item", "said", "ending"),
    [
        ("<date>", "february thirty first nineteen ninety", Ending.DECOY),
        ("<date>", "february twenty ninth nineteen ninety", Ending.DECOY),
        ("<date>", "february twenty ninth nineteen ninety two", Ending.MATCH),
        ("(1..12)", "thirteen", Ending.DECOY),
        ("(1..12)", "twelve", Ending.MATCH),
    ],
)
def test_the_search_hears_an_impossible_value_as_a_decoy(slot, item, said, ending):
    grammar, states = slot.rule(item).grammar, {0}
    graph = grammar.heard
    for word in said.split():
        arcs = (arc for state in states for arc in graph.arcs_from(state))
        states = {graph.targets[arc] for arc in arcs if grammar.words[graph.labels[arc]] == word}
    assert {graph.endings[at] for at in states if graph.final_costs[at] < np.inf} == {ending}


@pytest.mark.parametrize(
    ("name", "said", "slots"),
    [
        ("amount", "two and a half dollars", "total=2.50 amount=2 cents=50 currency=USD"),
        ("amount", "ninety nine cents", "total=0.99 amount=0 cents=99"),
        ("amount", "send a dollar fifty", "total=1.50 amount=1 cents=50 currency=USD"),
        ("amount", "forty pounds oh five", "total=40.05 amount=40 cents=5 currency=GBP"),
        ("amount", "two point five million", "total=2500000.00 amount=2500000"),
        ("timer", "set a timer for a quarter of an hour", "duration=900 minutes=15"),
        ("timer", "set a timer for an hour and a half", "duration=5400 hours=1 minutes=30"),
        ("timer", "set a thirty second timer", "duration=30 seconds=30"),
        ("date", "on monday may twentieth", "date=--05-20 weekday=monday month=5 day=20"),
        ("date", "oh five oh two ninety", "date=1990-05-02 month=5 day=2 year=1990"),
    ],
)
def test_the_bundled_examples_give_the_whole_value_and_its_parts(compiled, name, said, slots):
    heard = compiled(read_source(name))
    assert heard(said).slots == dict(each.split("=") for each in slots.split())
    assert not heard.warnings


def test_parts_may_have_a_prefix_and_a_rule_of_the_user_s_comes_first(compiled):
    heard = compiled("public <a> = <duration> {a_*} at <time> {t}; <time> = teatime;")
    assert heard("two days at teatime").slots == {"a_days": "2", "t": "teatime"}

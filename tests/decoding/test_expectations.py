"""Lengths, patterns, choices and check digits, as acceptors."""

import re
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from asr_oracle.decoding.expectations import acceptor_of, expectations_of
from asr_oracle.decoding.patterns import of_pattern
from asr_oracle.errors import UsageError

SHORT_STRINGS = ["".join(each) for size in range(5) for each in product("0129", repeat=size)]


def acceptor(length=None, pattern=None, choices=None, check=None):
    return acceptor_of(expectations_of(length, pattern, choices, check))


def passes_luhn(digits):
    doubled = "".join(str(2 * int(digit)) for digit in digits[-2::-2])
    return len(digits) > 1 and sum(map(int, digits[::-2] + doubled)) % 10 == 0


patterns = st.recursive(
    st.sampled_from(["0", "1", "9", r"\d", ".", "[0-1]", "[^1]", "[^0-2]", r"[2\s]", r"\w", ""]),
    lambda inner: st.one_of(
        st.builds("{}{}".format, inner, inner),
        st.builds("({}|{})".format, inner, inner),
        st.builds(
            "(?:{}){}".format, inner, st.sampled_from(["*", "+", "?", "{2}", "{1,3}", "{2,}?"])
        ),
    ),
    max_leaves=5,
)


@given(patterns)
def test_a_pattern_accepts_what_python_matches_in_full(pattern):
    accepts = of_pattern(f"^{pattern}$").accepts
    assert [*filter(accepts, SHORT_STRINGS)] == [
        *filter(re.compile(pattern).fullmatch, SHORT_STRINGS)
    ]


@given(st.text(r"01\d[]^-(){},2*+?|.$ a<=!:P", max_size=10))
@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_any_text_is_a_pattern_or_is_refused_in_one_line(text):
    try:
        assert of_pattern(text).moves.shape[1] == 10
    except UsageError as error:
        assert str(error).startswith("the pattern")


@pytest.mark.parametrize(
    "pattern", [r"\(\d{3}\) \d{3}-\d{4}", r"\+?412[-. ]?\d{3}\s*\d{4}", r"\d{3}\D\d+"]
)
def test_separators_in_a_pattern_are_not_spoken(pattern):
    assert acceptor(pattern=pattern).accepts("4122683000")


@pytest.mark.parametrize(
    ("expected", "taken", "refused"),
    [
        ({"pattern": r"[A-Z]{1,2}\d[a-z\d]? \d[A-Z]{2}"}, "SW1A1AA", "SW1A1A1"),
        ({"pattern": r"(?i)^x\w{,2}$"}, "XA1", "XA12"),
        ({"pattern": r"\w{2}"}, "12", None),
        ({"pattern": "B.*", "length": 3}, "B7X", "B7"),
        ({"choices": ["b7-x4", "12", "K9"], "length": 4, "pattern": r"B\w+"}, "B7X4", "12"),
    ],
)
def test_a_pattern_or_choices_that_name_a_letter_take_letters(expected, taken, refused):
    made = acceptor(**expected)
    assert made.accepts(taken)
    assert not made.accepts(refused) if refused else made.symbols == "0123456789"


def test_a_refused_pattern_is_shown_as_it_was_typed():
    with pytest.raises(UsageError, match=re.escape(r"the pattern '\d{4'(' is not")):
        of_pattern(r"\d{4'(")


@given(st.text("0123456789", min_size=1, max_size=18))
def test_luhn_allows_exactly_the_right_check_digit(body):
    numbers = [body + digit for digit in "0123456789"]
    [valid] = filter(passes_luhn, numbers)
    assert [*filter(acceptor(check="luhn").accepts, numbers)] == [valid]


def test_luhn_knows_the_usual_test_card():
    card = acceptor(length=16, check="LUHN")
    assert card.accepts("4111111111111111")
    assert not card.accepts("4111111111111112")
    assert len(card.moves) <= 10 * 16


@pytest.mark.parametrize("choices", [None, SHORT_STRINGS[1::3]])
def test_expectations_combine(choices):
    both = acceptor(length=(2, 4), pattern="[^0].*", check="luhn", choices=choices)
    expected = [each for each in choices or SHORT_STRINGS if passes_luhn(each) and each[0] != "0"]
    assert [*filter(both.accepts, SHORT_STRINGS)] == expected
    assert len(expected) > 3


@pytest.mark.parametrize("length", [(2, 3), [2, 3], "2-3", " 2 - 3 ", range(2, 4)])
def test_a_length_may_be_written_in_several_ways(length):
    assert {len(each) for each in filter(acceptor(length).accepts, SHORT_STRINGS)} == {2, 3}


@pytest.mark.parametrize(
    ("expected", "cause"),
    [
        ({"length": 0}, "count from 1 to 1,000"),
        ({"length": (5, 3)}, "rising range"),
        ({"length": 10**9}, "count from 1"),
        ({"length": 2.5}, "count from 1"),
        ({"length": "four"}, "count from 1"),
        ({"check": "isbn"}, "only check is luhn"),
        ({"pattern": "(12"}, "not a regular expression"),
        ({"pattern": ""}, "no number can satisfy"),
        ({"pattern": "#1"}, "no digit"),
        ({"pattern": "[A-Z]1", "check": "luhn"}, "luhn is for digits"),
        ({"pattern": r"(\d)\1"}, "back-reference"),
        ({"pattern": r"(?!000)\d{3}"}, "look-around"),
        ({"pattern": r"\d{999999999}"}, "too long"),
        ({"pattern": r"\d{99999999999999}"}, "not a regular expression"),
        ({"pattern": "(((){999}){999}){999}"}, "too long"),
        ({"pattern": "(" * 2000 + "1" + ")" * 2000}, "nested too deeply"),
        ({"pattern": r"\d*1\d{40}"}, "more than 20,000 states"),
        ({"length": 1000, "check": "luhn"}, "more than 20,000 states"),
        ({"length": 3, "pattern": r"\d{4}"}, "no number can satisfy the length and pattern"),
        ({"length": 3, "choices": ["12"]}, "no number can satisfy the length and choices"),
        ({"choices": []}, "no number to choose from"),
        ({"choices": ["12", "1x"]}, "choice 2: '1x' is not a number"),
        ({"choices": ["1" * 65]}, "the most is 64"),
        ({"choices": range(10**12)}, "100,000 choices"),
        ({"choices": 12}, "a file or a list"),
    ],
)
def test_bad_expectations_are_refused_with_the_cause(expected, cause):
    with pytest.raises(UsageError, match=re.escape(cause)):
        acceptor(**expected)


def test_a_changed_choices_file_is_read_again(tmp_path):
    path = tmp_path / "choices"
    path.write_text("12\n")
    assert acceptor(choices=path) is acceptor(choices=str(path))
    path.write_text("345\n")
    assert acceptor(choices=path).accepts("345")

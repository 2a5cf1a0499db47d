import pytest
from hypothesis import given
from hypothesis import strategies as st

from asr_oracle.language.spoken_numbers import START, closing_digits, meanings_of, read_word
from asr_oracle.pretrained.readings import word_lattice


def has_path(text, said):
    arcs, nodes = word_lattice(text), {0}
    for word in said.split():
        nodes = {target for source, target, own in arcs if source in nodes and own == word}
    return max(target for _, target, _ in arcs) in nodes


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("1205", "twelve oh five"),
        ("1205", "one two zero five"),
        ("1,205", "one thousand two hundred and five"),
        ("1900", "nineteen hundred"),
        ("1-800-555-0199.", "one eight hundred triple five oh one double nine"),
        ("Room 112!", "room a hundred and twelve"),
        ("the 6th, 21st or 40th", "the sixth twenty first or fortieth"),
        ("June 11, 1967.", "june eleventh nineteen sixty seven"),
        ("June 11 or May 22", "june eleven or may twenty second"),
        ("$4.50", "four dollars and fifty cents"),
        ("$4.05", "four dollars five cents"),
        ("$0.99", "ninety nine cents"),
        ("£20.00", "twenty pounds"),
        ("2,500,000", "two million five hundred thousand"),
        ("3.14%", "three point one four percent"),
        ("-5°", "minus five degrees"),
        ("-5", "five"),
        ("at 7:00 or 7:05 p.m.", "at seven o'clock or seven oh five p m"),
        ("the 1980s", "the nineteen eighties"),
        ("MGE402", "m g e four oh two"),
        ("Mr. Smith\u2019s OK", "mister smith's okay"),
        ("IT IS FORTY-TWO", "it is forty two"),
    ],
)
def test_the_lattice_has_what_was_said(text, said):
    assert has_path(text, said)


@given(st.text("0123456789", min_size=1, max_size=14), st.randoms(use_true_random=False))
def test_every_path_through_digits_keeps_their_order(digits, random):
    arcs, node, words = word_lattice(digits), 0, []
    while onward := [arc for arc in arcs if arc[0] == node]:
        _, node, word = random.choice(onward)
        words.append("one" if word == "a" else word)
    state, written = START, ""
    for meaning in meanings_of([*words, "one", "hundred"])[:-2]:
        state, settled = read_word(state, meaning)
        written += settled
    assert (written + closing_digits(state)).replace("0", "") == digits.replace("0", "")


@given(st.text("0129 $£.,:-%'stAbé٣", max_size=20) | st.text(max_size=20))
def test_any_text_gives_arcs_that_lead_forward_to_the_last_node(text):
    arcs, reached = sorted(word_lattice(text)), {0}
    for source, target, word in arcs:
        assert source < target and word and " " not in word
        reached |= {target} if source in reached else set()
    assert max((target for _, target, _ in arcs), default=0) in reached

"""Texts to align, with a model that has the phones of English."""

import numpy as np
import pytest

from asr_oracle import AsrOracleError
from asr_oracle.decoding.forced import align_text
from asr_oracle.grammar.pronunciations import look_up
from asr_oracle.model.file import read_model


@pytest.fixture(scope="module", params=["default", "english"])
def model(request):
    return read_model(request.param)


def aligned(model, said, text):
    """Against scores that hold each state of the dictionary's pronunciations for two steps."""
    lexicon = model.lexicon
    ways = [("sil",), *(look_up(word)[0] for word in said.split()), ("sil",)]
    units = np.repeat([unit for way in ways for unit in lexicon.units_of(way)], 2)
    scores = 10 * np.eye(len(lexicon.units) + model.network.cues, dtype="f")[units]
    return align_text(model, text, [scores], lambda: 100, 0)


@pytest.mark.parametrize(
    ("text", "said", "digits"),
    [
        ("Cats, and DOGS!", "cats and dogs", ""),
        ("Oh dear: a double room.", "oh dear a double room", ""),
        ('"Room 212" [cough]\r\nplease', "room two hundred and twelve please", "212"),
        ("room 212", "room two twelve", "212"),
        ("402", "four oh two", "402"),
        ("\ufeffIt\u2019s $5 (each)", "it's five dollars each", "5"),
    ],
)
def test_any_english_text_is_aligned_as_it_was_said(model, text, said, digits):
    found = aligned(model, said, text)
    assert (found.text, found.digits) == (said, digits)


def test_a_word_that_was_not_said_is_kept_with_little_confidence(model):
    words = aligned(model, "open the window", "open the six").words
    assert [each.word for each in words] == ["open", "the", "six"]
    assert words[2].confidence < 0.2 < words[0].confidence


def test_a_word_in_another_script_is_refused(model):
    with pytest.raises(AsrOracleError, match="not spelt as English"):
        aligned(model, "hello", "\u043c\u0438\u0440")

import contextlib
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from asr_oracle.errors import AsrOracleError
from asr_oracle.grammar import GrammarSource
from asr_oracle.grammar.pronunciations import PHONES, look_up, pronounce
from asr_oracle.grammar.pronunciations.dictionary import entries
from asr_oracle.grammar.pronunciations.letter_to_sound import NETWORK_FILE, load_guesser
from asr_oracle.grammar.pronunciations.lexicon_file import parse_lexicon, read_lexicon

EXPECTED = {"zero": (("Z", "IH", "R", "OW"), ("Z", "IY", "R", "OW")), "oh": (("OW",),)}


def read(text, wanted=None):
    return parse_lexicon(text, "words.dict", wanted)


def test_the_dictionary_gives_every_way_of_a_word_and_no_other_words():
    assert set(look_up("zero")) == set(EXPECTED["zero"])
    assert look_up("a") == (("AH",), ("EY",)) and look_up("zer") == look_up("") == ()


def test_no_pronunciation_is_lost_between_two_pages():
    listed = {}
    for word, *phones in map(str.split, entries()):
        listed.setdefault(word.partition("(")[0], set()).add(tuple(phones))
    assert all(set(look_up(word)) == ways for word, ways in listed.items())


def test_the_packed_dictionary_is_that_of_pocketsphinx():
    path = pytest.importorskip("pocketsphinx").get_model_path("en-us/cmudict-en-us.dict")
    with open(path, encoding="ascii") as file:  # noqa: PTH123
        assert entries() == sorted(file.read().splitlines())


@pytest.mark.parametrize(
    ("word", "phones", "is_guess"),
    [
        ("café", "K AH F EY", False),
        ("p.m", "P IY EH M", False),
        ("smart-mirror", "S M AA R T M IH R ER", False),
        ("americanos'", "AH M EH R IH K AA N OW Z", True),
        ("doormat's", "D AO R M AE T S", True),
        ("qxz", "K Y UW EH K S Z IY", True),
        ("blorpington", "B L AO R P IH NG T AH N", True),
    ],
)
def test_a_word_is_looked_up_put_together_or_guessed(word, phones, is_guess):
    found, guessed = pronounce([word])
    assert " ".join(found[word][0]) == phones and guessed == [word] * is_guess


def test_the_network_gets_most_words_that_it_never_saw_exactly_right():
    words = [line.split()[0] for line in entries()[::10]]
    unseen = [w for w in words if w.isalpha() and zlib.crc32(w.encode()) % 20 == 0]
    guesses = load_guesser(NETWORK_FILE).guess(unseen)
    assert sum(guesses[word][0] in look_up(word) for word in unseen) > 0.66 * len(unseen) > 300


@given(st.lists(st.from_regex(r"'?[a-z][a-z']{0,30}", fullmatch=True), min_size=1, max_size=4))
def test_any_spelling_gets_phones_whatever_else_is_asked(words):
    found, _ = pronounce(words)
    assert all(
        ways and all(way and set(way) <= set(PHONES) for way in ways) for ways in found.values()
    )
    assert pronounce(words[:1])[0][words[0]] == found[words[0]]


def test_a_guess_is_reported_and_a_lexicon_overrides_it(compiled):
    assert "is a guess: zyrtex (Z " in compiled("buy Zyrtex").warnings
    lexicon = "ZYRTEX z er1 t eh2 k s\nbuy B IY\nunused X\nnought N AO T = 0"
    heard = compiled(GrammarSource("buy Zyrtex 0", lexicon=lexicon))
    ways = dict(zip(heard.grammar.words, heard.grammar.pronunciations, strict=True))
    assert ways["zyrtex"] == (("Z", "ER", "T", "EH", "K", "S"),) and ways["buy"] == (("B", "IY"),)
    assert heard("buy zyrtex nought").digits == "0" and not heard.warnings
    stored = heard.grammar.source_to_store()
    assert "unused" not in stored.lexicon
    assert compiled(stored).grammar.pronunciations == heard.grammar.pronunciations
    with pytest.raises(AsrOracleError, match='the lexicon line 3: the model has no phone "X"'):
        compiled(GrammarSource("unused", lexicon=lexicon))


@pytest.mark.parametrize(
    "text",
    [
        ";;; CMUdict 0.7\nZERO  Z IH1 R OW0\nZERO(1)  Z IY1 R OW0\nOH  OW1\n'OH  HH OW1\n",
        "zero Z IH1 R OW0 # a comment\r\nzero(2) Z IY1 R OW0\r\n\r\noh OW1\r\noh(2) OW0",
        "!SIL SIL\n<unk> SPN\n[noise] NSN\nzero\tZ IH R OW\nzero\tZ IY R OW\noh\tOW\n",
        "zero 1.0 Z IH R OW\nzero 0.25 Z IY R OW\noh 1 OW\n",
        "zero\t0.9\t0.1\t1.0\t1.0\tZ IH R OW\nzero\t1e-3\t0.1\t1.0\t1.0\tZ IY R OW\noh OW\n",
        'word,phones\n"Zero","Z IH R OW"\nZero;Z IY R OW;\n,\nOh,OW\n',
        "sep=;\nMy words\nPhones;Note;Word\nZ IH R OW;US;zero\nZ IY R OW;;zero\nOW;sure;oh\n",
        "word,pronunciation,alternative\nzero,Z IH R OW,Z IY R OW\noh,OW,\n",
        "zero,Z,IH,R,OW\nzero, Z, IY, R, OW\noh,OW,,,\n",
        "zero: Z IH R OW | Z IY R OW\noh = /OW/\n",
    ],
)
def test_a_lexicon_reads_the_same_however_it_was_typed(text):
    assert read(text, {"zero", "oh"}).pronunciations == EXPECTED


def test_the_letter_z_is_zero_in_transcripts_but_not_in_a_grammar(compiled, tmp_path):
    (tmp_path / "a.dict").write_text("z Z IH R OW\n0 Z IY R OW\no OW\n")
    assert read_lexicon(tmp_path / "a.dict", {"zero", "oh"}).pronunciations == EXPECTED
    grammar = compiled(GrammarSource("z zero A.M.", lexicon="z Z EH D\na.m. AE M")).grammar
    assert dict(zip(grammar.words, grammar.pronunciations, strict=True)) == {
        "z": (("Z", "EH", "D"),),
        "zero": look_up("zero"),
        "a.m": (("AE", "M"),),
    }


def test_a_word_is_found_in_any_unicode_form_and_tones_are_not_stress():
    assert read("CAFE\u0301 k a f e\nma m a1\n").pronunciations == {
        "caf\u00e9": (("k", "a", "f", "e"),),
        "ma": (("m", "a1"),),
    }


def test_a_line_may_say_what_its_word_writes():
    given = read("Sifr = 0\nwahid=\u0661\nvierzig f i r = 40\ndoppel,=,x2\nbutton b V t n=")
    assert given.writes == {"sifr": "0", "wahid": "1", "vierzig": "40", "doppel": "x2"}
    assert given.pronunciations == {
        "vierzig": (("f", "i", "r"),),
        "button": (("b", "V", "t", "n="),),
    }


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("two", '"two" has no phones'),
        ("x = 21", "a word may write 0 to 19"),
        ("one = 2", "writes 1"),
    ],
)
def test_a_bad_entry_is_refused_by_line(line, cause):
    with pytest.raises(AsrOracleError, match=f"words.dict line 2: .*{cause}"):
        read(f"one W AH N = 1\n{line}\n")


SOUNDS = st.lists(st.sampled_from(["AH", "k", "ʃ", "a:", "t_h", "@"]), min_size=1).map(tuple)


@given(st.dictionaries(st.text("abcдёж", min_size=2), SOUNDS, min_size=1), st.sampled_from(" \t"))
def test_what_is_written_is_read(spelled, gap):
    text = "".join(f"{word.upper()}{gap}{' '.join(way)}\n" for word, way in spelled.items())
    assert read(text).pronunciations == {word: (way,) for word, way in spelled.items()}


@given(st.text(st.sampled_from(' \n\t#;,(1).":=/|aé0')))
def test_any_text_gives_pronunciations_or_a_message(text):
    with contextlib.suppress(AsrOracleError):
        assert all(ways and all(ways) for ways in read(text).pronunciations.values())

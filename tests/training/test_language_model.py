"""Reading, counting, mixing and pruning n-grams."""

import gzip
from math import log

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from asr_oracle.errors import AsrOracleError
from asr_oracle.model.file import read_model
from asr_oracle.model.ngrams import keys_of
from asr_oracle.training.language import build_language_model
from asr_oracle.training.language.estimation import counted, mixed, pruned
from asr_oracle.training.language.reading import read_arpa, read_pocketsphinx

ARPA = """A note before the data

\\data\\
ngram 1=5
ngram 2=2
ngram 3=1

\\1-grams:
-1\t</s>
-inf\t<s>\t-0.5
-1 ROOM -0.25
-2 two
-0.5 succeed

\\2-grams:
-0.5 <s> ROOM -0.125
-0.25 ROOM two

\\3-grams:
-0.1 <s> ROOM two

\\end\\
"""
texts = st.lists(st.lists(st.sampled_from("abcd"), min_size=1, max_size=7), min_size=2, max_size=9)


def log_prob(model, text):
    words = [np.array([model.words.index(word)]) for word in text.split()]
    return float(model.log_probs(keys_of(words), len(words))[0])


@pytest.mark.parametrize("name", ["a.arpa", "a.arpa.gz"])
def test_an_arpa_file_backs_off_as_its_format_says(tmp_path, name):
    data = ARPA.replace("\n", "\r\n").encode("utf-8-sig")
    (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith("gz") else data)
    model = read_arpa(tmp_path / name)
    expected = {"<s> room two": -0.1, "two room two": -0.25, "<s> room </s>": -0.125 - 0.25 - 1}
    assert {x: log_prob(model, x) / log(10) for x in expected} == pytest.approx(expected)


@given(st.integers(0, len(ARPA) - 3), st.integers(0, 400), st.text("-1 x\n\\\0", max_size=3))
def test_a_damaged_arpa_file_is_read_or_refused(tmp_path_factory, at, lost, put):
    path = tmp_path_factory.getbasetemp() / "damaged.arpa"
    path.write_text(ARPA[:at] + put + ARPA[at + lost :])
    try:
        assert all(np.isfinite(order.log_probs).all() for order in read_arpa(path).orders)
    except AsrOracleError as error:
        assert str(error).startswith(str(path))


def test_the_model_of_pocketsphinx_is_read_as_pocketsphinx_reads_it():
    pocketsphinx = pytest.importorskip("pocketsphinx")
    theirs = pocketsphinx.NGramModel.readfile(pocketsphinx.get_model_path("en-us/en-us.lm.bin"))
    ours = read_pocketsphinx()
    for text in ("one of the", "the cat sat", "purple to elephant", "<s> we have", "zoo keeper"):
        expected = theirs.prob(text.split()[::-1]) * log(1.0001)
        assert log_prob(ours, text) == pytest.approx(expected, abs=1e-3)


@given(texts, texts, st.integers(0, 12), st.integers(0, 8))
def test_after_mixing_and_pruning_what_may_follow_any_two_words_sums_alike(
    one, other, pairs, triples
):
    words = ["<s>", "</s>", *"abcd"]
    models = [counted([*each, [*"abcdabcd"]]).with_words(words) for each in (one, other)]
    full = mixed(*models, 0.3)
    for model in (full, pruned(full, pairs, triples, np.ones(len(words)))):
        first, second, last = np.meshgrid([0, 2, 3, 4, 5], [2, 3, 4, 5], np.arange(1, 6))
        keys = keys_of([first.ravel(), second.ravel(), last.ravel()])
        sums = np.exp(model.log_probs(keys, 3)).reshape(-1, 5).sum(1)
        assert sums == pytest.approx(1, abs=1e-4)
    assert len(model.orders[1].keys) <= pairs
    assert len(model.orders[2].keys) <= triples


def test_the_transcripts_add_words_and_every_number_word_stays(tmp_path):
    (tmp_path / "a.arpa").write_text(ARPA)
    lexicon, said = read_model("default").lexicon, [["we", "saw", "a", "purple", "qqzx"]] * 2
    model = build_language_model(lexicon, said, 100, 10, 10, tmp_path / "a.arpa")
    others = {"<s>", "</s>", "room", "succeed", "we", "saw", "a", "purple"}
    assert set(model.words) == others | set(lexicon.words)

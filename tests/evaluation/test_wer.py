import random
import re
import shutil
import subprocess
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from asr_oracle.corpus import normalize_transcript
from asr_oracle.evaluation.wer import Score, align_words, score_words

sentences = st.lists(st.sampled_from("abc"), max_size=12)


def counts(score):
    return score.substitutions, score.deletions, score.insertions


def plain_counts(reference, hypothesis):
    """The whole table, with sclite's weights. A tie goes to the diagonal, then to an insertion."""
    row = [(3 * at, 0, 0, at) for at in range(len(hypothesis) + 1)]
    for said in reference:
        above, row = row, [(row[0][0] + 3, 0, row[0][2] + 1, 0)]
        for at, heard in enumerate(hypothesis):
            moves = (
                (above[at], (0, 0, 0, 0) if said == heard else (4, 1, 0, 0)),
                (row[at], (3, 0, 0, 1)),
                (above[at + 1], (3, 0, 1, 0)),
            )
            cell, move = min(moves, key=lambda pair: pair[0][0] + pair[1][0])
            row.append(tuple(a + b for a, b in zip(cell, move, strict=True)))
    return row[-1][1:]


@pytest.mark.skipif(not shutil.which("sctk"), reason="needs sclite, from the package sctk")
def test_counts_equal_sclites(tmp_path):
    draw = random.Random(0)
    cases = [
        [draw.choices("abcde"[:words], k=draw.randint(0, longest)) for _ in range(2)]
        for words in (2, 3, 5)
        for longest, repeats in ((3, 50), (10, 400), (25, 100), (400, 4))
        for _ in range(repeats)
    ]
    for side, name in enumerate(("ref", "hyp")):
        lines = (f"{' '.join(case[side])} (s_{at})\n" for at, case in enumerate(cases))
        (tmp_path / name).write_text("".join(lines))
    call = "sctk sclite -r ref trn -h hyp trn -i spu_id -o pralign stdout"
    output = subprocess.check_output(call.split(), cwd=tmp_path, text=True)
    rows = re.findall(r"id: \(s_(\d+)\)\nScores: \(#C #S #D #I\) \d+ (\d+) (\d+) (\d+)", output)
    assert {int(at): tuple(map(int, row)) for at, *row in rows} == {
        at: counts(score_words(*case)) for at, case in enumerate(cases)
    }


@given(sentences, sentences)
def test_counts_equal_those_of_the_whole_table(reference, hypothesis):
    assert counts(score_words(reference, hypothesis)) == plain_counts(reference, hypothesis)


@given(sentences, sentences)
def test_an_alignment_holds_both_sentences_in_order(reference, hypothesis):
    pairs = align_words(reference, hypothesis)
    assert [pair.reference for pair in pairs if pair.kind != "insertion"] == reference
    assert [pair.hypothesis for pair in pairs if pair.kind != "deletion"] == hypothesis
    assert all((pair.kind == "correct") == (pair.reference == pair.hypothesis) for pair in pairs)


@pytest.mark.parametrize("shift", [48, 49, 50, 90])
def test_a_path_far_from_the_diagonal_is_found(shift):
    words = random.Random(shift).choices("abcdefgh", k=260)
    reference, hypothesis = ["x"] * shift + words, words + ["y"] * shift
    assert counts(score_words(reference, hypothesis)) == (0, shift, shift)
    assert counts(score_words(hypothesis, reference)) == (0, shift, shift)


def test_hours_of_words_need_little_memory():
    reference = random.Random(0).choices("0123456789", k=4000)
    hypothesis = ["x" if at % 20 == 0 else word for at, word in enumerate(reference)]
    tracemalloc.start()
    score = score_words(reference, hypothesis[:-3])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert counts(score) == (200, 3, 0)
    assert peak < 3_000_000  # the whole table has 16 million cells


@pytest.mark.parametrize(
    ("reference", "hypothesis", "errors"),
    [
        ("zero oh", "oh zero", 2),
        ("0 0", "oh zero", 0),
        ("oh zero", "00", 0),
        ("zero 0", "oh oh", 1),
        ("0", "one", 1),
    ],
)
def test_a_numeral_zero_matches_zero_and_oh(reference, hypothesis, errors):
    words = normalize_transcript(reference), normalize_transcript(hypothesis)
    assert score_words(*words).errors == errors
    assert score_words(*words, merge_oh_zero=True).errors == (hypothesis == "one")


def test_scores_add_up_and_insertions_count_against_accuracy():
    cases = [("abcd", "abcd"), ("abcd", "xbc"), ("ab", ""), ("", "a"), ("", "")]
    assert sum((score_words(*case) for case in cases), Score()).as_dict() == {
        "utterances": 5,
        "reference_words": 10,
        "substitutions": 1,
        "deletions": 3,
        "insertions": 1,
        "word_accuracy": 50.0,
        "sentence_accuracy": 40.0,
    }
    assert score_words("", "a").as_dict()["word_accuracy"] is None

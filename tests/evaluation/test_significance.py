import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from asr_oracle.evaluation.significance import accuracy_interval, mcnemar, paired_test
from asr_oracle.evaluation.wer import Score


def scores(errors, words=10):
    return [Score(1, words, int(count), wrong_utterances=int(count > 0)) for count in errors]


@given(st.integers(0, 3000), st.integers(1, 3000))
def test_mcnemar_agrees_with_scipy(only_a, only_b):
    expected = stats.binomtest(only_a, only_a + only_b).pvalue
    assert mcnemar(only_a, only_b) == pytest.approx(expected, rel=1e-8, abs=1e-250)


def test_mcnemar_finds_nothing_where_the_two_never_differ():
    assert mcnemar(0, 0) == 1


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)), min_size=2, max_size=8))
def test_the_paired_test_agrees_with_scipys_exact_permutation_test(errors):
    a, b = np.array(errors).T
    expected = stats.permutation_test([a - b], np.sum, permutation_type="samples")
    test = paired_test(scores(a), scores(b))
    assert test.p_value == pytest.approx(expected.pvalue)
    assert test.difference == pytest.approx(10 * (b - a).mean())


def test_a_very_large_set_gets_nearly_the_exact_p_value():
    a, b = scores([0] * 10_150 + [1] * 9850), scores([1] * 10_150 + [0] * 9850)
    assert paired_test(a, b).p_value == pytest.approx(mcnemar(10_150, 9850), rel=0.03)


def test_one_speakers_many_errors_are_not_a_real_difference():
    a, b = scores([0] * 200), scores([1] * 20 + [0] * 180)
    by_speaker = paired_test(a, b, [at // 20 for at in range(200)])
    assert (by_speaker.p_value, by_speaker.unit, by_speaker.interval[0]) == (1, "speaker", 0)
    too_few_speakers = paired_test(a, b, [at // 100 for at in range(200)])
    assert (too_few_speakers.p_value, too_few_speakers.unit) == (2 / 2**20, "utterance")


def test_the_interval_agrees_with_scipys_bootstrap_of_speakers():
    errors = np.random.default_rng(0).integers(0, 8, 40)
    expected = stats.bootstrap([100 - 10 * errors], np.mean, method="percentile", rng=0)
    interval = accuracy_interval(scores(errors.repeat(5)), list(np.arange(40).repeat(5)))
    assert interval == pytest.approx(tuple(expected.confidence_interval), abs=0.6)


def test_the_interval_covers_the_truth_when_speakers_differ():
    generator, speakers, hits = np.random.default_rng(0), list(np.arange(30).repeat(4)), 0
    for _ in range(100):
        errors = generator.binomial(10, generator.beta(1, 4, 30).repeat(4))
        low, high = accuracy_interval(scores(errors), speakers)
        hits += low <= 80 <= high
    assert 88 <= hits < 100


@pytest.mark.parametrize(("measure", "trials"), [("word", 200), ("sentence", 20)])
def test_no_errors_do_not_mean_certainty(measure, trials):
    wilson = stats.binomtest(trials, trials).proportion_ci(method="wilson")
    interval = accuracy_interval(scores([0] * 20), measure=measure)
    assert interval == pytest.approx((100 * wilson.low, 100))


def test_insertions_can_take_the_interval_below_zero():
    low, high = accuracy_interval([Score(1, 1, insertions=count) for count in (1, 2, 3)])
    assert low < -100 < high <= 0

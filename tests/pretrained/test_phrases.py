import numpy as np
import pytest

from asr_oracle.pretrained.hypothesis import Hypothesis
from asr_oracle.pretrained.phrases import NONE, choose_phrases

PHRASES = ["links", "rechts", "halt", "weiter"]
BASELINES = np.array([-11.0, -24, -15, -18])  # the first is likeliest even when the second is said


def scored(said, rng):
    scores = BASELINES + rng.normal(0, 1.2, 4) + rng.normal(0, 1)
    if said != NONE:
        scores[said] = BASELINES[said] * rng.uniform(0.3, 0.55)
    return Hypothesis("", 0.5, -4.0, scores.tolist())


@pytest.mark.parametrize(
    "counts",
    [(50, 50, 50, 50, 0), (300, 8, 8, 8, 0), (8, 300, 8, 8, 40), (20, 20, 20, 0, 400)],
    ids=["even", "a likely phrase is common", "an unlikely one is", "other speech"],
)
def test_each_clip_gets_its_phrase_however_common_that_is(counts):
    rng, said = np.random.default_rng(0), np.repeat([0, 1, 2, 3, NONE], counts)
    chosen = choose_phrases([scored(each, rng) for each in said], PHRASES)
    assert (chosen == said)[chosen >= 0].mean() > 0.95
    for phrase in np.flatnonzero(counts[:4]):
        assert (chosen[said == phrase] == phrase).mean() > 0.8
    assert (said[chosen == NONE] == NONE).all()


def test_a_phrase_far_behind_the_free_transcript_is_not_chosen():
    """A CTC model scores any phrase higher in a short clip than in a long one."""
    heard = [Hypothesis("", 0.9, -1.0, [score]) for score in [-0.5] * 20 + [-40] * 20 + [-150] * 60]
    assert choose_phrases(heard, ["halt"]).tolist() == [0] * 20 + [NONE] * 80

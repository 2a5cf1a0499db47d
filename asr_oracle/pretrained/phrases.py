"""Which of a list of phrases each clip says, if any, from a recognizer's score for each.

The likeliest phrase is often wrong, as a recognizer favours some texts whatever it hears. So each
phrase is measured against its own baseline: its usual score in the clips that do not say it. A
Gaussian mixture, fitted to the pool, learns the baselines, each phrase's gain where it is said, and
how often that is. It has one more class, for other speech, whose scores are all at their baselines.
"""

from collections.abc import Sequence

import numpy as np

from asr_oracle.pretrained.hypothesis import Hypothesis

NONE, UNSURE = -1, -2
_HIGHEST_BASELINE = -10.0  # nats: no text is likelier in a clip that does not say it
_SPARE_NATS, _NATS_A_LETTER = 6, 1.5  # by which a phrase may trail the free transcript
# The priors, in the square roots of nats, whose spread is about the same for short and long texts.
_GAIN = 0.9  # of a phrase over its baseline, where it is said
_GAIN_SPREAD = 0.3
_OWN_SPREAD, _SHARED_SPREAD = 0.25, 0.2
_PRIOR_CLIPS = 5  # what those priors are worth
_ROUNDS = 20
_SURE, _SURELY_NONE = 0.9, 0.97


def choose_phrases(heard: Sequence[Hypothesis], phrases: Sequence[str]) -> np.ndarray:
    """(clips,): an index into `phrases`, or NONE, or UNSURE."""
    scores = np.array([each.phrase_scores for each in heard])
    free = np.array([each.log_likelihood for each in heard])
    allowed = _SPARE_NATS + _NATS_A_LETTER * np.array([len(each) for each in phrases])
    posteriors = _mixture(-np.sqrt(np.maximum(-scores, 0)), free[:, None] - scores <= allowed)
    best = posteriors.argmax(1)
    chosen = np.where(posteriors[:, :-1].max(1) >= _SURE, best, UNSURE)
    return np.where(posteriors[:, -1] >= _SURELY_NONE, NONE, chosen)


def _mixture(scores: np.ndarray, is_possible: np.ndarray) -> np.ndarray:
    """(clips, phrases) -> (clips, phrases + 1) posteriors, by EM from the priors."""
    count, highest = scores.shape[1], -np.sqrt(-_HIGHEST_BASELINE)
    prior = covariance = _OWN_SPREAD**2 * np.eye(count) + _SHARED_SPREAD**2
    # A low quantile is among the clips that do not say a phrase, even if most do.
    baselines = np.minimum(np.quantile(scores, 0.15, axis=0) + _OWN_SPREAD, highest)
    usual, shares = np.full(count, _GAIN), np.ones(count + 1)
    for _ in range(_ROUNDS):
        # Each score's gain over what the clip's other scores predict, and its variance by chance.
        precision = np.linalg.inv(covariance)
        gains, chance = (
            (scores - baselines) @ precision / np.diag(precision),
            1 / np.diag(precision),
        )
        spread, above = chance + _GAIN_SPREAD**2, gains.clip(0)
        evidence = (above**2 / chance - (above - usual) ** 2 / spread - np.log(spread / chance)) / 2
        logits = np.c_[np.where(is_possible, evidence, -np.inf), np.zeros(len(scores))]
        odds = shares * np.exp(logits - logits.max(1, keepdims=True))
        posteriors = odds / odds.sum(1, keepdims=True)

        said, shares = posteriors[:, :count], posteriors.sum(0) + _PRIOR_CLIPS
        usual = ((said * gains).sum(0) + _PRIOR_CLIPS * _GAIN) / shares[:count]
        unsaid = scores - said * gains
        baselines = np.minimum(unsaid.mean(0), highest)
        rest = unsaid - unsaid.mean(0)
        scatter = rest.T @ rest + np.diag(said.sum(0) * chance)
        covariance = (scatter + 2 * count * prior) / (len(scores) + 2 * count)
    return posteriors

"""Logistic regression with a prior, and with limits on its weights."""

from collections.abc import Sequence

import numpy as np

Limit = tuple[float | None, float | None]
FREE: Limit = (None, None)
FOR: Limit = (0.0, None)
AGAINST: Limit = (None, 0.0)
_SPREAD = 1.5  # how far few examples may move a weight from its prior


def logistic_regression(
    inputs: np.ndarray,
    truths: np.ndarray,
    weights: np.ndarray,
    prior: Sequence[float],
    limits: Sequence[Limit],
) -> np.ndarray:
    """`inputs` is (examples, features), and `weights` says how much each example counts."""
    from scipy.optimize import minimize
    from scipy.special import expit

    def loss(fitted: np.ndarray) -> tuple[float, np.ndarray]:
        log_odds, away = inputs @ fitted, (fitted - prior) / _SPREAD
        lost = weights @ (np.logaddexp(0, log_odds) - truths * log_odds) + away @ away / 2
        return lost, inputs.T @ (weights * (expit(log_odds) - truths)) + away / _SPREAD

    return minimize(loss, prior, jac=True, bounds=limits, method="L-BFGS-B").x.round(2)

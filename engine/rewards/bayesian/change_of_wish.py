"""Notices when the newest keys contradict the older ones.

A linear model scores every moment of change at the price of two factorisations. Only at the few
that look promising are the keys on each side fitted properly.
"""

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from engine.data.transitions import Array
from engine.rewards.bayesian.probit import Posterior, Regression

FEWEST, MOST = 16, 300  # answers: on each side of a change, and in the search for one
NOISE = 0.5  # the variance of an answer about the linear model
MOMENTS, SWEEPS = 3, 12
# Nats by which two wishes must beat one: in the search, and when fitted properly. The margin is
# small, since one model can often explain both wishes, each on the play of its own time.
PROMISING, CONVINCING = 0.0, 4.0
# Nats by which each side must predict its own keys better than chance, and the other's worse. A
# trainer with one wish attends to new things as the agent improves, but older keys do not mislead.
CLEARLY = 3.0


def change_of_wish(regression: Regression, rows: Array, joint: Posterior, places: Array) -> int:
    """The place of the first label after a change, or 0.

    `joint` is the fit to all the answers, and `places` has the place of each one's label.
    """
    best, needed = 0, np.log(2 * joint.held_out).sum() + CONVINCING
    for moment in _promising(regression, rows, places):
        sides = places < moment, places >= moment
        fits = [regression.ignoring(~side).refine(rows, SWEEPS) for side in sides]
        beyond_chance = [regression.log_chances(fit) + np.log(2) for fit in fits]
        # Screening saw both sides, so it flatters each by as much as it does any of these fits.
        flattery = max(fit.screening_cost for fit in (joint, *fits))
        own = [each[side].sum() - flattery for each, side in zip(beyond_chance, sides, strict=True)]
        other = [each[~side].sum() for each, side in zip(beyond_chance, sides, strict=True)]
        if sum(own) > needed and min(own) > CLEARLY and max(other) < -CLEARLY:
            best, needed = moment, sum(own)
    return best


def _promising(regression: Regression, rows: Array, places: Array) -> list[int]:
    if len(rows) < 2 * FEWEST:
        return []
    spaced = np.linspace(0, len(rows) - 1, min(MOST, len(rows))).round().astype(int)
    sample = np.argsort(places, kind="stable")[spaced]
    scaled, answers = rows[sample] * np.sqrt(regression.prior_inclusion), regression.answers[sample]
    kernel = scaled @ scaled.T
    kernel = kernel / (np.median(kernel.diagonal()) + 1e-12) + NOISE * np.eye(len(sample))
    older = _evidence_so_far(kernel, answers)
    newer = _evidence_so_far(kernel[::-1, ::-1], answers[::-1])[::-1]
    gains = (older + newer - older[-1])[FEWEST : len(sample) + 1 - FEWEST]
    moments: list[int] = []
    while len(moments) < MOMENTS and gains.max() > PROMISING:
        peak = int(gains.argmax())
        moments.append(int(places[sample[FEWEST + peak]]))
        gains[max(0, peak - FEWEST) : peak + FEWEST] = -np.inf
    return moments


def _evidence_so_far(kernel: Array, answers: Array) -> Array:
    """The log marginal likelihood of the first 0, 1, 2, ... answers under a Gaussian process."""
    root = cholesky(kernel, lower=True)
    surprises = solve_triangular(root, answers, lower=True)
    return np.append(0, np.cumsum(-0.5 * surprises**2 - np.log(root.diagonal())))

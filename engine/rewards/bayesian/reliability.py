"""How often each of several trainers slips, and how far they agree."""

import numpy as np
from scipy.special import softmax

from engine.data.transitions import Array
from engine.rewards.bayesian.probit import LAPSE, Posterior, Regression, answer_chance

SLIPS = np.array([0.05, 0.1, 0.2, 0.3, 0.4, 0.5])
SLIPS_PRIOR = np.array([0.15, 0.5, 0.12, 0.05, 0.03, 0.15])  # Most take care, and some take none.
SWEEPS = 8


def slips(givers: Array, posterior: Posterior) -> dict[str, float]:
    """Each trainer's expected chance of a slip, from how the other answers predict theirs."""
    likelihoods = np.log(answer_chance(posterior.margins[:, None], SLIPS))
    return {
        name: float(softmax(np.log(SLIPS_PRIOR) + likelihoods[givers == name].sum(axis=0)) @ SLIPS)
        for name in dict.fromkeys(givers.tolist())
    }


def first_slips(givers: Array, regression: Regression, rows: Array) -> dict[str, float]:
    """Heed only the trainer whose answers best predict each other, to judge the rest by.

    In a first fit to all of them, many random answers would drown out a few careful ones.
    """

    def evidence(name: str) -> float:
        alone = regression.ignoring(givers != name).refine(rows, 2 * SWEEPS)
        return float(np.log(2 * alone.held_out).sum()) - alone.screening_cost

    names = list(dict.fromkeys(givers.tolist()))
    return dict.fromkeys(names, 0.5) | {max(names, key=evidence): LAPSE}


def concord(givers: Array, regression: Regression, rows: Array) -> dict[str, float]:
    """For each trainer, the share of their answers that a fit to the others' alone predicts."""
    found = {}
    for name in dict.fromkeys(givers.tolist()):
        own = givers == name
        margins = regression.ignoring(own).refine(rows, SWEEPS).margins
        found[name] = float((margins[own] > 0).mean())
    return found

"""Ratings and choices as a regression: each is an answer about a difference of mean features."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from engine.data.transitions import Array
from engine.feedback.labels import Label
from engine.rewards.bayesian.features import StepFeatures
from engine.rewards.bayesian.probit import Posterior, Regression
from engine.rewards.bayesian.reliability import first_slips, slips
from engine.rewards.bayesian.standards import Standard, leniency, remembered, typical

ROUNDS, SWEEPS = 4, 6  # The median moves with the weights, so it is found anew each round.
SAME = 0.99  # the correlation at which two features are one
MOST_REASONS = 32  # features that the reward keeps: the rest are noise, and slow to score


@dataclass(frozen=True)
class Solution:
    regression: Regression
    rows: Array
    posterior: Posterior
    weights: Array
    slips: dict[str, float]


class RatingRegression:
    """`means` has a row for each label, and `plays` the segments of each time's usual play."""

    def __init__(
        self,
        labels: Sequence[Label],
        features: StepFeatures,
        means: Array,
        plays: Mapping[str, Array],
    ) -> None:
        self.labels, self.features, self.means, self.plays = labels, features, means, plays
        self.rated = np.array([len(label.clips) == 1 for label in labels])
        self.times = np.array([label.usual or "" for label in labels])
        self.deviations = np.vstack([play - play.mean(axis=0) for play in plays.values()])
        self.scale = _scale(self.deviations, means)
        columns, self._leniency_prior = leniency(len(labels))
        self.leniency, self.next_leniency = columns * self.rated[:, None], columns[-1]
        # "Equal" counts as one answer each way.
        self.verdicts = np.array([label.verdict for label in labels])
        equal = np.flatnonzero(self.verdicts == 0)
        self.asked = np.concatenate([np.arange(len(labels)), equal])
        self.answers = np.concatenate([np.where(self.verdicts < 0, -1, 1), -np.ones(len(equal))])
        self.givers = np.array([label.by for label in labels])[self.asked]
        self.several = len(set(self.givers)) > 1

    def solve(self, standard: Standard) -> Solution:
        features, scale, givers = self.features, self.scale, self.givers
        extra = len(self._leniency_prior)
        used = np.append(np.isfinite(scale), np.ones(extra, bool))
        prior = np.append(features.prior, self._leniency_prior)
        screened, told = np.pad(features.screened, (0, extra)), np.pad(features.told, (0, extra))
        regression = Regression(self.answers, prior[used], screened[used], told[used])
        reliability: dict[str, float] = {}
        weights, inclusion = np.zeros(len(scale)), np.zeros(len(used))
        against = remembered(standard, self.labels)[:-1]
        for turn in range(ROUNDS):
            differences = self.means - self._standards(against, weights)
            rows = as_rows(differences, scale, self.leniency)[self.asked]
            if self.several:
                reliability = reliability or first_slips(givers, regression, rows)
                regression.lapses = np.array([reliability[name] for name in givers])
            posterior = regression.refine(rows, SWEEPS)
            if self.several and turn:  # After one round the fit has not settled.
                reliability = slips(givers, posterior)
            weights, inclusion[used] = as_weights(posterior, scale), posterior.inclusion
            prior = features.prior_given(inclusion[: len(scale)])
            regression.prior_inclusion = np.append(prior, self._leniency_prior)[used]
        return Solution(regression, rows, posterior, weights, reliability)

    def _standards(self, against: list[list[int]], weights: Array) -> Array:
        """The features that each rated clip is compared with."""
        found = np.zeros_like(self.means)
        for name, play in self.plays.items():
            found[(self.times == name) & self.rated] = typical(play, weights)
        for place, shown in enumerate(against):
            if shown:
                found[place] = typical(self.means[shown], weights)
        return found


def as_rows(differences: Array, scale: Array, leniency: Array) -> Array:
    return np.column_stack([(differences / scale)[:, np.isfinite(scale)], leniency])


def as_weights(posterior: Posterior, scale: Array) -> Array:
    weights = np.zeros(len(scale))
    weights[np.isfinite(scale)] = posterior.mean[: np.isfinite(scale).sum()]
    weights[np.argsort(-abs(weights), kind="stable")[MOST_REASONS:]] = 0
    return weights / scale


def _scale(deviations: Array, means: Array) -> Array:
    """Each feature's deviation between segments; infinite for one that is left out."""
    scale = deviations.std(axis=0)
    scale[scale <= 1e-6 * (np.abs(means).max(axis=0) + 1e-6)] = np.inf
    scale[_redundant(deviations / scale)] = np.inf
    return scale


def _redundant(standardised: Array) -> Array:
    """The features that say the same as a plainer one, such as the size of what is positive."""
    sample = standardised[:: 1 + len(standardised) // 1000]
    sample = sample / (np.linalg.norm(sample, axis=0) + 1e-12)
    alike = np.triu(np.abs(sample.T @ sample) > SAME, 1)
    redundant = np.zeros(len(alike), bool)
    for feature in np.flatnonzero(alike.any(axis=1)):
        if not redundant[feature]:
            redundant |= alike[feature]
    return redundant

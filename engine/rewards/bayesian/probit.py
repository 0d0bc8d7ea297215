"""Sparse Bayesian regression on yes-or-no answers, of which some are slips.

    P(yes | x) = lapse + (1 - 2 lapse) Φ(x·w)

Each weight is about zero, small or large (a spike-and-slab prior with two slabs). The posterior
is a Gaussian, found by expectation propagation: every answer and every prior is replaced by the
Gaussian factor that has the same effect on the mean and variance, given all the others.
"""

import copy
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import lapack
from scipy.special import entr, ndtr, rel_entr, softmax

from engine.data.transitions import Array

LAPSE = 0.1
VARIANCES = np.array([0.005, 0.6, 15.0])  # of a weight that does not matter, a small and a large
# Many small weights on features that were chosen by the answers would fit even random ones.
SCREENED_SPIKE = 1e-4
LARGE = 0.2  # the share of large weights among those that matter
DAMPING = 0.5
# The mean and variance of a small and a large weight, of a sign that the trainer has given.
TOLD_MEANS, TOLD_VARIANCES = np.array([[1.0], [3.0]]), np.array([[0.25], [2.5]])

_NODES, _NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(31)


@dataclass(frozen=True)
class Posterior:
    mean: Array  # [features]
    root: Array  # [features, features]: the covariance is root.T @ root
    inclusion: Array  # [features], the probability that each matters
    held_out: Array  # [answers], the chance given to each answer by all the others
    # In nats, the prior's surprise at the screened features that it uses. Screening saw every
    # answer, so `held_out` flatters the model by about this much.
    screening_cost: float
    margins: Array  # [answers], in deviations: how far all the others lean towards each

    def predict(self, rows: Array) -> tuple[Array, Array]:
        """The mean and variance of x·w for each row."""
        return rows @ self.mean, np.square(rows @ self.root.T).sum(axis=1)


class Regression:
    """An expectation-propagation fit under way. Rows and priors may change between `refine`s."""

    def __init__(
        self,
        answers: Array,
        prior_inclusion: Array,
        screened: Array | None = None,
        told: Array | None = None,
    ) -> None:
        """`screened` marks the features that were chosen for how well they go with the answers.

        `told` is the chance that each weight is as the trainer said, with the sign that they gave.
        """
        self.told = np.zeros(len(prior_inclusion)) if told is None else told
        self.lapses = np.full(len(answers), LAPSE)
        self.answers = answers  # +1 or -1
        self.prior_inclusion = prior_inclusion
        self.variances = np.tile(VARIANCES[:, None], len(prior_inclusion))  # [sizes, features]
        self.screened = np.zeros(len(prior_inclusion), bool) if screened is None else screened
        self.variances[0, self.screened] = SCREENED_SPIKE
        # Each factor is held as a precision, and a precision times a mean.
        self.of_answers = np.zeros((2, len(answers)))
        variance = (self.variances * prior_sizes(prior_inclusion)).sum(axis=0)
        self.of_priors = self._first_priors = np.stack([1 / variance, np.zeros_like(variance)])

    def ignoring(self, answers: Array) -> Self:
        """A copy that learns nothing from these answers, and still predicts them."""
        other = copy.copy(self)
        other.lapses = np.where(answers, 0.5, self.lapses)
        other.of_answers = np.zeros_like(self.of_answers)
        other.of_priors = self._first_priors
        return other

    def log_chances(self, posterior: Posterior) -> Array:
        return np.log(answer_chance(posterior.margins, self.lapses))

    def refine(self, rows: Array, sweeps: int) -> Posterior:
        mean, root = self._combine(rows)
        for _ in range(sweeps):
            variance = np.square(rows @ root.T).sum(axis=1) + 1e-12
            matched, margins = self._match_answers(*_cavity(rows @ mean, variance, self.of_answers))
            self.of_answers += DAMPING * (matched - self.of_answers)
            variance = np.square(root).sum(axis=0)
            matched, inclusion = self._match_priors(*_cavity(mean, variance, self.of_priors))
            # Damped as variances: as precisions, a weight would take many sweeps to come loose.
            old, new = 1 / self.of_priors[0], 1 / matched[0]
            variance = old + DAMPING * (new - old)
            centre = (1 - DAMPING) * old * self.of_priors[1] + DAMPING * new * matched[1]
            self.of_priors = np.stack([1 / variance, centre / variance])
            mean, root = self._combine(rows)
        surprise = rel_entr(inclusion, self.prior_inclusion).clip(0)
        held_out, cost = answer_chance(margins, self.lapses), float(surprise[self.screened].sum())
        return Posterior(mean, root, inclusion, held_out, cost, margins)

    def _combine(self, rows: Array) -> tuple[Array, Array]:
        scaled = rows * np.sqrt(self.of_answers[0])[:, None]
        precision = scaled.T @ scaled + np.diag(self.of_priors[0])
        root = lapack.dtrtri(lapack.dpotrf(precision, lower=1)[0], lower=1)[0]
        return root.T @ (root @ (rows.T @ self.of_answers[1] + self.of_priors[1])), root

    def _match_answers(self, precision: Array, shift: Array) -> tuple[Array, Array]:
        variance = 1 / precision
        mean, spread = shift * variance, np.sqrt(1 + variance)
        margin = self.answers * mean / spread
        chance = answer_chance(margin, self.lapses)
        density = np.exp(-0.5 * margin**2) / np.sqrt(2 * np.pi)
        slope = self.answers * (1 - 2 * self.lapses) * density / (chance * spread)
        # A likely slip would widen the posterior. It is given no weight instead.
        curvature = np.maximum(slope * (slope + mean / spread**2), 0)
        return np.stack([curvature, slope + curvature * mean]) / (1 - curvature * variance), margin

    def _match_priors(self, precision: Array, shift: Array) -> tuple[Array, Array]:
        variances = 1 / (precision + 1 / self.variances)  # [sizes, features], given the size
        evidence = (np.log(variances / self.variances) + shift**2 * variances) / 2
        sizes = softmax(np.log(prior_sizes(self.prior_inclusion)) + evidence, axis=0)
        blend = (sizes * variances).sum(axis=0)
        variance = blend + shift**2 * (sizes * (variances - blend) ** 2).sum(axis=0)
        matched = np.maximum(1 / variance - precision, 1 / VARIANCES[-1])
        mean, inclusion = shift * blend, 1 - sizes[0]
        if (told := self.told != 0).any():
            mean[told], variance, inclusion[told] = self._told_moments(precision[told], shift[told])
            matched[told] = np.maximum(1 / variance - precision[told], 1 / VARIANCES[-1])
        return np.stack([matched, mean * (matched + precision) - shift]), inclusion

    def _told_moments(self, precision: Array, shift: Array) -> tuple[Array, Array, Array]:
        """Mean, variance and inclusion, where two slabs of the given sign join the usual prior."""
        which = self.told != 0
        chance, sign = abs(self.told[which]), np.sign(self.told[which])
        usual = (1 - chance) * prior_sizes(self.prior_inclusion[which])
        priors = np.vstack([usual, chance * prior_sizes(np.ones_like(chance))[1:]])
        centres = np.vstack([np.zeros_like(usual), TOLD_MEANS * sign])
        widths = np.vstack([self.variances[:, which], np.tile(TOLD_VARIANCES, len(sign))])
        variances = 1 / (precision + 1 / widths)
        means = variances * (shift + centres / widths)
        evidence = (np.log(variances / widths) + means**2 / variances - centres**2 / widths) / 2
        sizes = softmax(np.log(priors) + evidence, axis=0)
        mean = (sizes * means).sum(axis=0)
        return mean, (sizes * (variances + (means - mean) ** 2)).sum(axis=0), 1 - sizes[0]


def prior_sizes(inclusion: Array) -> Array:
    """[sizes, features]: the chance that a weight has each of the `VARIANCES`."""
    return np.stack([1 - inclusion, inclusion * (1 - LARGE), inclusion * LARGE])


def _cavity(mean: Array, variance: Array, factors: Array) -> tuple[Array, Array]:
    """The cavity distributions: each marginal with its own factor divided out."""
    return np.maximum(1 / variance - factors[0], 1e-9), mean / variance - factors[1]


def answer_chance(margin: Array, lapse: Array | float = LAPSE) -> Array:
    return lapse + (1 - 2 * lapse) * ndtr(margin)


def information(mean: Array, variance: Array) -> Array:
    """What an answer is expected to reveal about the weights, in nats."""

    def entropy(chance: Array) -> Array:
        return entr(chance) + entr(1 - chance)

    margins = mean[:, None] + np.sqrt(variance)[:, None] * _NODES
    if_known = entropy(answer_chance(margins)) @ _NODE_WEIGHTS / _NODE_WEIGHTS.sum()
    return entropy(answer_chance(mean / np.sqrt(1 + variance))) - if_known

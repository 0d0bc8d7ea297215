"""Whether a termination is a goal or a failure, from the keys pressed on earlier ones."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from engine.data.spaces import ObservationNormaliser
from engine.data.transitions import Array
from engine.rewards.bayesian.probit import LAPSE, Posterior, Regression, answer_chance

RESOLUTION = 1e-6  # of an observation in single precision, in its usual deviations


@dataclass(frozen=True)
class OutcomeModel:
    units: Array  # each observation's usual deviation
    normaliser: ObservationNormaliser  # of the features, over the labelled endings
    posterior: Posterior

    @classmethod
    def fit(cls, endings: Array, verdicts: Array, units: Array) -> Self:
        features = _features(endings, units)
        # A few like endings must not make their small differences look large.
        normaliser = ObservationNormaliser(
            features.mean(axis=0), np.maximum(features.std(axis=0), 0.5)
        )
        prior = np.append(np.full(features.shape[1], min(0.2, 1.5 / features.shape[1])), 0.9)
        posterior = Regression(verdicts, prior).refine(_rows(features, normaliser), sweeps=15)
        return cls(units, normaliser, posterior)

    def questions(self, endings: Array) -> Array:
        return _rows(_features(endings, self.units), self.normaliser)

    def verdicts(self, endings: Array) -> Array:
        """From -1, surely a failure, to +1, surely the goal."""
        mean, variance = self.posterior.predict(self.questions(endings))
        return (2 * answer_chance(mean / np.sqrt(1 + variance)) - 1) / (1 - 2 * LAPSE)


def _features(endings: Array, units: Array) -> Array:
    """Each observation, its size, and its order of magnitude, which tells at rest from slow."""
    scaled = (endings / units).astype(np.float64)
    return np.hstack([scaled, np.abs(scaled), np.log(np.abs(scaled) + RESOLUTION)])


def _rows(features: Array, normaliser: ObservationNormaliser) -> Array:
    return np.column_stack([normaliser(features), np.ones(len(features))])

"""The default method's model of the labels, as the query pool and the console see it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from engine.config.settings import Settings
from engine.data.transitions import Array, Transitions
from engine.interfaces.reward_model import SEPARATION, VALUE, Effect, RewardSnapshot
from engine.rewards.bayesian.features import OF_A_RELATION, OF_THE_VALUE
from engine.rewards.bayesian.fit import BayesianFit
from engine.rewards.bayesian.queries import best_clips, best_pairs

# The families that add up to one curve, and that curve.
_CURVES = {**dict.fromkeys(OF_THE_VALUE, VALUE), "nearness": SEPARATION}
# A reason is supported once the keys beat chance by so many nats, and it is so many posterior
# deviations from nothing.
PATTERN, SUPPORT = 3.0, 1.5


@dataclass(frozen=True)
class BayesianSnapshot(RewardSnapshot):
    fit: BayesianFit
    settings: Settings

    def rewards(self, steps: Transitions) -> Array:
        """On a termination, also what that end is worth for each step after it."""
        ends = self.fit.end_values(steps, self.settings)
        return (self.fit.step_rewards(steps) + ends).astype(np.float32)

    def rank_clips(self, segments: list[Transitions], rng: np.random.Generator) -> Iterator[int]:
        return best_clips(self.fit, segments, rng)

    def rank_pairs(
        self, segments: list[Transitions], rng: np.random.Generator
    ) -> Iterator[tuple[int, int]]:
        return best_pairs(self.fit, segments, rng)

    @property
    def confidence(self) -> float:
        return self.fit.confidence

    @property
    def agreement(self) -> Mapping[int, float]:
        return self.fit.ratings.agreement if self.fit.ratings else {}

    @property
    def reliability(self) -> Mapping[str, float]:
        return self.fit.slips

    @property
    def concord(self) -> Mapping[str, float]:
        return self.fit.concord

    @property
    def outdated(self) -> frozenset[int]:
        return self.fit.outdated

    def endings(self, steps: Transitions) -> Array:
        if self.fit.outcomes is None:
            return super().endings(steps)
        return self.fit.endings(steps)[steps.terminations]

    def effects(self, steps: Transitions) -> list[Effect]:
        """The model is a sum, so each group of its terms is an effect."""
        if (model := self.fit.ratings) is None:
            return []
        features, weights = model.reasons
        columns, groups = features(steps), defaultdict(list)
        for index, feature in enumerate(features.features):
            groups[_CURVES.get(feature.family, feature.family), feature.inputs].append(index)
        effects = []
        for (family, inputs), own in groups.items():
            along = steps.next_observations[:, inputs[0]] if family == VALUE else columns[:, own[0]]
            if family in OF_A_RELATION:
                relation = features.relations[np.array(inputs)]
                inputs = tuple(relation.runs[0].tolist())
                if family == SEPARATION:
                    along = (relation.distances(steps.next_observations) * relation.usual)[:, 0]
            supported = model.evidence > PATTERN and model.support(own) > SUPPORT
            effects.append(Effect(family, inputs, along, columns[:, own] @ weights[own], supported))
        return effects

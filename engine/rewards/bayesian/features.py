"""The candidate reasons for a verdict, the same for every task.

A reward is a sparse sum of these. Each family has a prior chance that a member matters, so a
plain reason needs less evidence than an elaborate one.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, groupby
from typing import Literal, Self

import numpy as np

from engine.data.relations import Relations
from engine.data.spaces import Spaces
from engine.data.transitions import Array, Transitions
from engine.rewards.bayesian.candidates import Candidates

Family = Literal[
    "level", "size", "square", "change", "growth", "distance", "product", "action", "effort",
    "separation", "nearness", "parting",
]  # fmt: skip
ELABORATE_BUDGET = 100  # features each for distances and products, however many observations
OF_THE_VALUE = ("level", "size", "square", "distance")  # These add up to one curve.
OF_A_RELATION = ("separation", "nearness", "parting")
# A relation's features: the family, its share of the relation's prior, and for nearness the reach.
RELATION_FEATURES: list[tuple[Family, float, float]] = [
    ("separation", 1.0, 0.0),
    ("nearness", 0.7, 0.6),
    ("nearness", 0.7, 0.2),
    ("parting", 0.3, 0.0),
]
FAVOURED = {"level": 0.4, "distance": 0.1}  # added to the prior once an observation's value matters


@dataclass(frozen=True)
class Feature:
    family: Family
    inputs: tuple[int, ...]  # which observations, which action, or which relation
    prior: float  # the chance that it matters
    screened: bool = False  # whether the keys chose it, from among many
    landmark: float = 0.0  # what a distance is measured from, or where nearness has halved


@dataclass(frozen=True)
class StepFeatures:
    """For each observation: its level, size and square, how the first two changed, its distance
    from landmarks, and its products with others. For the action: which it was, or its effort.
    For each relation: its distance, how that changed, and its nearness at two scales.
    """

    spaces: Spaces
    centre: Array  # of the observations
    relations: Relations
    features: Sequence[Feature]

    @classmethod
    def over(cls, spaces: Spaces, observations: Array, candidates: Candidates) -> Self:
        """The landmarks are spaced evenly over `observations`."""
        columns, wide = candidates.columns.tolist(), candidates.screened_columns
        count = min(7, ELABORATE_BUDGET // max(1, len(columns)))
        low, high = np.quantile(observations[:, columns], [0.01, 0.99], axis=0).reshape(2, -1)
        landmarks = np.linspace(low, high, 2 * count + 1)[1::2].tolist()
        pairs = list(combinations(columns, 2))

        def share(expected: float, among: int = candidates.among) -> float:
            """Of a family in which so many members are expected to matter."""
            return min(0.25, expected / among)

        plain: dict[Family, float]
        plain = {"level": 0.7, "size": 0.7, "square": 0.4, "change": 0.4, "growth": 0.7}
        features = [
            Feature(name, (n,), share(plain[name]), wide) for name in plain for n in columns
        ]
        features += [
            Feature(name, (n,), weight * prior, screened, reach)
            for name, weight, reach in RELATION_FEATURES
            for n, (prior, screened) in enumerate(
                zip(candidates.relation_prior, candidates.screened_relations, strict=True)
            )
        ]
        features += [
            Feature("distance", (n,), share(0.4, count * candidates.among), wide, landmark)
            for row in landmarks
            for n, landmark in zip(columns, row, strict=True)
        ]
        if len(pairs) <= ELABORATE_BUDGET:
            features += [Feature("product", pair, share(0.15, len(pairs))) for pair in pairs]
        if spaces.discrete:
            actions = range(spaces.action_size)
            features += [Feature("action", (n,), share(0.2, len(actions))) for n in actions]
        else:
            features.append(Feature("effort", (), 0.2))
        return cls(spaces, observations.mean(axis=0), candidates.relations, features)

    def only(self, indices: Array) -> Self:
        return replace(self, features=[self.features[index] for index in indices])

    @property
    def prior(self) -> Array:
        return np.array([feature.prior for feature in self.features])

    @property
    def screened(self) -> Array:
        return np.array([feature.screened for feature in self.features])

    def prior_given(self, inclusion: Array) -> Array:
        """Where an observation's value matters, less evidence is needed to bend its curve."""
        matters = np.zeros(self.spaces.observation_size)
        for feature, chance in zip(self.features, inclusion, strict=True):
            if feature.family in OF_THE_VALUE:
                matters[feature.inputs] += chance
        return self.prior + [
            FAVOURED[x.family] * min(1.0, matters[x.inputs]) if x.family in FAVOURED else 0.0
            for x in self.features
        ]

    def __call__(self, steps: Transitions) -> Array:
        """[steps, features]"""
        return np.vstack([self._family(steps, *each) for each in self._families]).T

    @cached_property
    def _families(self) -> list[tuple[Family, Array, Array]]:
        """Each family's name, its members' inputs and their landmarks."""
        groups = ((name, list(own)) for name, own in groupby(self.features, lambda x: x.family))
        return [
            (
                name,
                np.array([x.inputs for x in own], int).T,
                np.array([[x.landmark] for x in own], "f"),
            )
            for name, own in groups
        ]

    def _family(self, steps: Transitions, family: Family, inputs: Array, landmarks: Array) -> Array:
        """[members, steps]"""
        if family in ("action", "effort"):
            actions = self.spaces.encode(steps.actions).T
            return actions[inputs[0]] if family == "action" else np.square(actions).mean(0)[None]

        def read(observations: Array) -> Array:
            if family in OF_A_RELATION:
                return self.relations[inputs[0]].distances(observations).T
            return observations.T[inputs[0]]

        after = read(steps.next_observations)
        match family:
            case "size" | "distance":
                return abs(after - landmarks)
            case "square":
                return np.square(after)
            case "change" | "parting":
                return after - read(steps.observations)
            case "growth":
                return abs(after) - abs(read(steps.observations))
            case "nearness":
                return 1 / (1 + np.square(after / landmarks))
            case "product":
                return (steps.next_observations.T[inputs] - self.centre[inputs, None]).prod(axis=0)
        return after

    def of_segments(self, segments: list[Transitions]) -> Array:
        """[segments, features]: each segment's mean."""
        lengths = np.array([len(segment) for segment in segments])
        sums = np.add.reduceat(self(Transitions.join(segments)), np.cumsum(lengths) - lengths)
        return sums.astype(np.float64) / lengths[:, None]

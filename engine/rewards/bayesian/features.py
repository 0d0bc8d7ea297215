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
from engine.feedback.quantities import Measure, Quantity
from engine.rewards.bayesian.candidates import Candidates
from engine.rewards.bayesian.told import Told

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
# A trainer who names a quantity may mean its value or its progress. The families that it stands
# for, with the chance of each, its sign, and for nearness the reach. Any other stands for itself.
MEANT: dict[Measure, list[tuple[Family, float, float]]] = {
    "level": [("level", 0.55, 0.0), ("change", 0.45, 0.0)],
    "size": [("size", 0.55, 0.0), ("growth", 0.45, 0.0)],
    "separation": [
        ("separation", 0.55, 0.0),
        ("nearness", -0.15, 0.6),
        ("nearness", -0.15, 0.2),
        ("parting", 0.45, 0.0),
    ],
}
CONFIRMED = 0.85  # the chance of a family that stands for itself
OTHERWISE = 0.2  # the prior of a named feature, if it is not as the trainer said
REJECTED = 0.002  # the factor on the prior of what is said not to matter


@dataclass(frozen=True)
class Feature:
    family: Family
    inputs: tuple[int, ...]  # which observations, which action, or which relation
    prior: float  # the chance that it matters
    screened: bool = False  # whether the keys chose it, from among many
    landmark: float = 0.0  # what a distance is measured from, or where nearness has halved
    told: float = 0.0  # the chance that it is as the trainer said, with the sign that they gave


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
    def over(cls, spaces: Spaces, observations: Array, candidates: Candidates, told: Told) -> Self:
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
        features = _as_told(features, candidates, told)
        return cls(spaces, observations.mean(axis=0), candidates.relations, features)

    def only(self, indices: Array) -> Self:
        return replace(self, features=[self.features[index] for index in indices])

    @property
    def prior(self) -> Array:
        return np.array([feature.prior for feature in self.features])

    @property
    def screened(self) -> Array:
        return np.array([feature.screened for feature in self.features])

    @property
    def told(self) -> Array:
        return np.array([feature.told for feature in self.features])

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


def _as_told(features: list[Feature], candidates: Candidates, told: Told) -> list[Feature]:
    """What was named comes first, so that it is kept where two features say the same."""

    def inputs(quantity: Quantity) -> tuple[int, ...]:
        if not quantity.is_relation:
            return quantity.inputs
        return () if (place := candidates.place_of(quantity.inputs)) is None else (place,)

    named: list[Feature] = []
    rejected: set[tuple[Family, tuple[int, ...]]] = set()
    for quantity, way in told.items():
        meant = MEANT.get(quantity.measure, [(quantity.measure, CONFIRMED, quantity.landmark)])
        if way:
            named += [
                Feature(family, inputs(quantity), OTHERWISE, False, landmark, way * chance)
                for family, chance, landmark in meant
            ]
        else:
            curve = OF_THE_VALUE if quantity.measure in OF_THE_VALUE else ()
            rejected |= {(x, inputs(quantity)) for x in (*curve, *(each[0] for each in meant))}
    unsaid = 1 / (1 + sum(map(abs, told.values())))  # The more is named, the less is left to find.
    return named + [
        replace(x, prior=REJECTED * x.prior, screened=True)
        if (x.family, x.inputs) in rejected
        else replace(x, prior=unsaid * x.prior)
        for x in features
    ]

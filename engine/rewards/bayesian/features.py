"""The candidate reasons for a verdict, the same for every task.

A reward is a sparse sum of these. Each family has a prior chance that a member matters, so a
plain reason needs less evidence than an elaborate one.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from engine.data.spaces import Spaces
from engine.data.transitions import Array, Transitions

Family = Literal[
    "level", "size", "square", "change", "growth", "distance", "product", "action", "effort"
]
ELABORATE_BUDGET = 100  # features each for distances and products, however many observations
OF_THE_VALUE = ("level", "size", "square", "distance")  # These add up to one curve.
FAVOURED = {"level": 0.4, "distance": 0.1}  # added to the prior once an observation's value matters


@dataclass(frozen=True)
class Feature:
    family: Family
    inputs: tuple[int, ...]  # which observations, or which action


class StepFeatures:
    """For each observation: its level, size and square, how the first two changed, its distance
    from landmarks, and its products with others. For the action: which it was, or its effort.
    """

    def __init__(self, spaces: Spaces, observations: Array) -> None:
        """The landmarks are spaced evenly over `observations`."""
        self.spaces, size = spaces, spaces.observation_size
        count = min(7, ELABORATE_BUDGET // size)
        low, high = np.quantile(observations, [0.01, 0.99], axis=0)
        self.landmarks = np.linspace(low, high, 2 * count + 1, dtype=np.float32)[1::2]
        self.centre = observations.mean(axis=0)
        pairs = np.array(np.triu_indices(size, 1))
        self.pairs = pairs if pairs.shape[1] <= ELABORATE_BUDGET else pairs[:, :0]

        each = [(index,) for index in range(size)]
        actions = [(index,) for index in range(spaces.action_size)]
        # With each family, how many of its members are expected to matter.
        families: list[tuple[Family, list, float]] = [
            ("level", each, 0.7),
            ("size", each, 0.7),
            ("square", each, 0.4),
            ("change", each, 0.4),
            ("growth", each, 0.7),
            ("distance", each * count, 0.4),
            ("product", [tuple(pair) for pair in self.pairs.T.tolist()], 0.15),
            ("action", actions, 0.2) if spaces.discrete else ("effort", [()], 0.2),
        ]
        self.features = [Feature(name, inputs) for name, group, _ in families for inputs in group]
        self.prior = np.array(
            [min(0.25, expected / len(group)) for _, group, expected in families for _ in group]
        )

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
        before, after = steps.observations, steps.next_observations
        size, centred = np.abs(after), after - self.centre
        actions = self.spaces.encode(steps.actions)
        return np.hstack(
            [
                after,
                size,
                after**2,
                after - before,
                size - np.abs(before),
                np.abs(after[:, None] - self.landmarks).reshape(len(steps), -1),
                centred[:, self.pairs[0]] * centred[:, self.pairs[1]],
                actions if self.spaces.discrete else np.square(actions).mean(axis=1, keepdims=True),
            ]
        )

    def of_segments(self, segments: list[Transitions], credit: Array | None = None) -> Array:
        """[stretches, features]: each stretch's mean, or its sum weighted by `credit`."""
        lengths = np.array([len(segment) for segment in segments])
        if credit is None:
            credit = np.repeat(1 / lengths, lengths).astype(np.float32)
        weighted = self(Transitions.join(segments)) * credit[:, None]
        return np.add.reduceat(weighted, np.cumsum(lengths) - lengths).astype(np.float64)

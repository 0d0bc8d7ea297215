"""What a task observes and does, as plain numbers, and the scalings that networks see them in."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from engine.transitions import Array


@dataclass(frozen=True)
class Spaces:
    """A policy's `samples` are indices from 0, or vectors with the bounds at -1 and +1."""

    observation_names: list[str]
    step_seconds: float
    discrete: bool
    low: Array  # the least action: one number where discrete, else one for each dimension
    high: Array  # the greatest
    time_limit: int | None = None  # of an episode, in steps, where the environment declares one

    @property
    def observation_size(self) -> int:
        return len(self.observation_names)

    @property
    def action_size(self) -> int:
        """How many actions there are, or how many dimensions an action has."""
        return int(self.high[0] - self.low[0]) + 1 if self.discrete else len(self.low)

    @cached_property
    def action_scaling(self) -> tuple[Array, Array]:
        """The centre and half-width of each dimension; 0 and 1 where it is unbounded."""
        bounded = np.isfinite(self.low) & np.isfinite(self.high) & (self.high > self.low)
        low, high = np.where(bounded, self.low, -1), np.where(bounded, self.high, 1)
        return ((high + low) / 2).astype(np.float32), ((high - low) / 2).astype(np.float32)

    def actions(self, samples: Array) -> Array:
        if self.discrete:
            return samples + int(self.low[0])
        centre, half_width = self.action_scaling
        return np.minimum(np.maximum(centre + half_width * samples, self.low), self.high)

    def samples(self, actions: Array) -> Array:
        if self.discrete:
            return actions - int(self.low[0])
        centre, half_width = self.action_scaling
        return (actions - centre) / half_width

    def encode(self, actions: Array) -> Array:
        """Actions as a network's input, [steps, action_size]: one-hot, or scaled."""
        samples = self.samples(actions)
        return np.eye(self.action_size, dtype=np.float32)[samples] if self.discrete else samples


@dataclass(frozen=True)
class Scaler:
    """Standardises observations. It is fixed for a run, so nothing learned drifts under it."""

    mean: Array
    std: Array

    LIMIT = 10.0

    @classmethod
    def fit(cls, observations: Array) -> Self:
        std = observations.std(axis=0, dtype=np.float64)
        mean = observations.mean(axis=0, dtype=np.float64)
        # Rounding noise in a constant observation must not be blown up into a signal.
        return cls(mean.astype(np.float32), np.where(std < 1e-5, 1, std).astype(np.float32))

    def __call__(self, observations: Array) -> Array:
        scaled = (observations - self.mean) / self.std
        return np.minimum(np.maximum(scaled, -self.LIMIT), self.LIMIT)

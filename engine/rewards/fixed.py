"""Rewards that learn nothing."""

import numpy as np

from engine.data.rollout import Rollout
from engine.data.serialisation import State
from engine.data.transitions import Array, Transitions
from engine.interfaces.reward import Metrics


class _Fixed:
    confidence = 1.0

    def update(self, rollout: Rollout) -> Metrics:
        return {}

    def state(self) -> State:
        return {}

    def restore(self, state: State) -> None:
        pass


class EnvironmentReward(_Fixed):
    """The true reward, which the loop leaves in the steps only for methods that declare it."""

    def score(self, steps: Transitions) -> Array:
        assert steps.rewards is not None
        return steps.rewards.astype(np.float32)


class ConstantReward(_Fixed):
    """The constant-reward control, which shows how much is learned from episode ends alone."""

    def __init__(self, value: float) -> None:
        self.value = value

    def score(self, steps: Transitions) -> Array:
        return np.full(len(steps), self.value, np.float32)

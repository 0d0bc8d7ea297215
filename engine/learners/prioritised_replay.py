"""Prioritised replay (Schaul et al., 2016) of demonstrations and play."""

import numpy as np
import torch

from engine.data.serialisation import State
from engine.data.transitions import Array, Transitions
from engine.learners.n_step_replay import NStepReplayBuffer

EXPONENT = 0.4
DEMONSTRATION_BONUS, PLAY_BONUS = 1.0, 0.001  # added to a step's error, to make its priority


class PrioritisedReplayBuffer(NStepReplayBuffer):
    """A new step gets the highest priority seen so far, so that it is soon drawn."""

    def __init__(self, capacity: int, demos: Transitions | None) -> None:
        self._highest = 1.0
        self._weights = np.zeros(capacity + len(demos or ()), np.float32)  # priority ** EXPONENT
        super().__init__(capacity, demos)

    def _link(self, steps: Transitions, stops: Array) -> Array:
        places = super()._link(steps, stops)
        self._weights[places] = self._highest
        return places

    def draw(self, count: int) -> tuple[Array, Array]:
        """Places, and how many times likelier each was than in an even draw."""
        totals = self._weights[: len(self)].cumsum(dtype=np.float64)
        places = totals.searchsorted(torch.rand(count, dtype=torch.float64).numpy() * totals[-1])
        return places, self._weights[places] * np.float32(len(self) / totals[-1])

    def reprioritise(self, places: Array, errors: Array) -> None:
        bonuses = np.where(places < self.kept, DEMONSTRATION_BONUS, PLAY_BONUS)
        self._weights[places] = weights = (np.abs(errors) + bonuses) ** EXPONENT
        self._highest = max(self._highest, float(weights.max()))

    @property
    def up_sampling(self) -> float:
        """How many times more often demonstrations are drawn than their number would have it."""
        return float(self._weights[: self.kept].mean() / self._weights[: len(self)].mean())

    def state(self) -> State:
        return super().state() | {"weights": self._weights[: len(self)], "highest": self._highest}

    def restore(self, state: State) -> None:
        super().restore(state)
        self._weights[: len(self)], self._highest = state["weights"], state["highest"]

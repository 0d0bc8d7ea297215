"""Prioritised replay (Schaul et al., 2016) of demonstrations and play, with n-step returns."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch

from engine.data.rollout import Rollout
from engine.data.serialisation import State
from engine.data.transitions import Array, Transitions
from engine.learners.replay import ReplayBuffer

EXPONENT = 0.4
DEMONSTRATION_BONUS, PLAY_BONUS = 1.0, 0.001  # added to a step's error, to make its priority
_NONE = -1


class Ahead(NamedTuple):
    """What follows steps, for as far as is known within their episodes."""

    rewards: Array  # their discounted sum
    discounts: Array  # of the value of what is reached: 0 after a termination
    reached: Array  # observations


class PrioritisedReplayBuffer(ReplayBuffer):
    """The demonstrations come first and stay. Each step knows the place of the one after it."""

    def __init__(self, capacity: int, demos: Transitions | None) -> None:
        """`capacity` is for play. Demonstrated steps that lead nowhere known are left out.

        A termination needs no next observation, and its reward may be the one that matters.
        """
        usable = np.arange(0 if demos is None else len(demos))
        if demos is not None and demos.followed is not None:
            usable = usable[demos.followed | demos.terminations]
        super().__init__(len(usable) + capacity, kept=len(usable))
        self._weights = np.zeros(self.capacity, np.float32)  # priority ** EXPONENT
        self._after = np.full(self.capacity, _NONE)
        self._open = np.zeros(
            0, int
        )  # for each environment, its newest step, if its episode goes on
        self._highest = 1.0
        if demos is not None:
            steps = replace(demos[usable], followed=None)
            gaps = np.diff(usable, append=_NONE) != 1
            gaps[:-1] |= (steps.next_observations[:-1] != steps.observations[1:]).any(axis=1)
            self._link(steps, steps.ends | gaps)

    def add_play(self, rollout: Rollout) -> None:
        steps, length = rollout.steps, rollout.length
        lasts = np.arange(length - 1, len(steps), length)
        for before, first in zip(self._open, self.places(lasts + 1 - length), strict=False):
            if before != _NONE:
                self._after[before] = first
        stops = steps.ends.copy()
        stops[lasts] = True
        self._open = np.where(steps.ends[lasts], _NONE, self._link(steps, stops)[lasts])

    def _link(self, steps: Transitions, stops: Array) -> Array:
        places = self.places(np.arange(len(steps)))
        self._after[places] = np.where(stops, _NONE, np.roll(places, -1))
        self._weights[places] = self._highest
        self.add(steps)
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

    def ahead(self, places: Array, steps: int, discount: float) -> Ahead:
        rewards = self._columns["rewards"]
        totals, discounts = rewards[places].astype(np.float32), np.full(len(places), discount, "f")
        for _ in range(steps - 1):
            going = (after := self._after[places]) != _NONE
            places = np.where(going, after, places)
            totals += going * discounts * rewards[places]
            discounts[going] *= discount
        discounts *= ~self._columns["terminations"][places]
        return Ahead(totals, discounts, self._columns["next_observations"][places])

    def state(self) -> State:
        links = {"weights": self._weights[: len(self)], "after": self._after[: len(self)]}
        return super().state() | links | {"open": self._open, "highest": self._highest}

    def restore(self, state: State) -> None:
        super().restore(state)
        self._weights[: len(self)], self._after[: len(self)] = state["weights"], state["after"]
        self._open, self._highest = state["open"], state["highest"]

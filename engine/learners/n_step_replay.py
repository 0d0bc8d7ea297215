"""A replay buffer of demonstrations and play that can follow episodes, for n-step returns."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from engine.data.rollout import Rollout
from engine.data.serialisation import State
from engine.data.transitions import Array, Transitions
from engine.learners.replay import ReplayBuffer

_NONE = -1


class Ahead(NamedTuple):
    """What follows steps, for as far as is known within their episodes."""

    rewards: Array  # their discounted sum
    discounts: Array  # of the value of what is reached: 0 after a termination
    reached: Array  # observations


class NStepReplayBuffer(ReplayBuffer):
    """The demonstrations come first and stay. Each step knows the place of the one after it."""

    def __init__(self, capacity: int, demos: Transitions | None) -> None:
        """`capacity` is for play. Demonstrated steps that lead nowhere known are left out.

        A termination needs no next observation, and its reward may be the one that matters.
        """
        usable = np.arange(0 if demos is None else len(demos))
        if demos is not None and demos.followed is not None:
            usable = usable[demos.followed | demos.terminations]
        super().__init__(len(usable) + capacity, kept=len(usable))
        self._after = np.full(self.capacity, _NONE)
        self._open = np.zeros(0, int)  # each environment's newest step, if its episode goes on
        if demos is not None:
            steps = replace(demos[usable], followed=None)
            gaps = np.diff(usable, append=_NONE) != 1
            self._link(steps, _breaks(steps) | gaps)

    def add(self, steps: Transitions) -> None:
        """Steps that no later play continues."""
        self._link(steps, _breaks(steps))

    def add_play(self, rollout: Rollout) -> None:
        """Each environment's steps continue its last ones."""
        steps, length = rollout.steps, rollout.length
        lasts = np.arange(length - 1, len(steps), length)
        firsts = lasts + 1 - length
        for before, row, place in zip(self._open, firsts, self.places(firsts), strict=False):
            # A rig that was stopped in mid-episode goes on from a reset.
            if before != _NONE and np.array_equal(
                self._columns["next_observations"][before], steps.observations[row]
            ):
                self._after[before] = place
        stops = steps.ends.copy()
        stops[lasts] = True
        self._open = np.where(steps.ends[lasts], _NONE, self._link(steps, stops)[lasts])

    def _link(self, steps: Transitions, stops: Array) -> Array:
        places = self.places(np.arange(len(steps)))
        self._after[places] = np.where(stops, _NONE, np.roll(places, -1))
        super().add(steps)
        return places

    def ahead(
        self,
        places: Array,
        steps: int,
        discount: float,
        score: Callable[[Transitions], Array] | None = None,
    ) -> Ahead:
        """Up to `steps` steps from each place, paid by `score` or else by their stored rewards."""

        def paid(places: Array) -> Array:
            return score(self[places]) if score else self._columns["rewards"][places]

        totals, discounts = paid(places).astype(np.float32), np.full(len(places), discount, "f")
        for _ in range(steps - 1):
            going = (after := self._after[places]) != _NONE
            places = np.where(going, after, places)
            totals += going * discounts * paid(places)
            discounts[going] *= discount
        discounts *= ~self._columns["terminations"][places]
        return Ahead(totals, discounts, self._columns["next_observations"].take(places, axis=0))

    def state(self) -> State:
        return super().state() | {"after": self._after[: len(self)], "open": self._open}

    def restore(self, state: State) -> None:
        super().restore(state)
        self._after[: len(self)], self._open = state["after"], state["open"]


def _breaks(steps: Transitions) -> Array:
    """Which steps the next row does not continue."""
    breaks = np.ones(len(steps), bool)
    breaks[:-1] = (steps.next_observations[:-1] != steps.observations[1:]).any(axis=1)
    return breaks | steps.ends

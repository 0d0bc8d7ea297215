"""The true returns of training episodes, for display alone."""

import numpy as np

from engine.data.rollout import Rollout
from engine.data.serialisation import State

REMEMBERED = 20  # episodes


class Scoreboard:
    def __init__(self, lanes: int) -> None:
        self.running = np.zeros(lanes)
        self.returns: list[float] = []
        self.paid = False

    def add(self, rollout: Rollout) -> None:
        assert rollout.steps.rewards is not None
        self.paid |= bool(rollout.steps.rewards.any())
        totals = rollout.steps.rewards.reshape(rollout.lanes, -1).cumsum(axis=1)
        finished = []
        for moment, lane in np.argwhere(rollout.steps.ends.reshape(rollout.lanes, -1).T):
            finished.append(float(self.running[lane] + totals[lane, moment]))
            self.running[lane] = -totals[lane, moment]
        self.running += totals[:, -1]
        self.returns = (self.returns + finished)[-max(REMEMBERED, len(finished)) :]

    @property
    def recent(self) -> float | None:
        mean = np.mean(self.returns) if self.returns else np.nan
        # A task that has never paid anything may have no reward: its return is unknown, not 0.
        return float(mean) if self.paid and np.isfinite(mean) else None

    def state(self) -> State:
        return dict(vars(self))

    def restore(self, state: State) -> None:
        self.running, self.returns = state["running"].copy(), state["returns"]
        self.paid = state.get("paid", True)

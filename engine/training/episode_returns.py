"""Tracks the true returns of training episodes, for display only."""

import numpy as np
from scipy.special import stdtrit

from engine.data.rollout import Rollout
from engine.data.serialisation import State
from engine.runs.progress import Estimate

REMEMBERED = 20  # episodes


class EpisodeReturns:
    def __init__(self, num_envs: int) -> None:
        self.running = np.zeros(num_envs)
        self.returns: list[float] = []
        self.paid = False

    def add(self, rollout: Rollout) -> None:
        assert rollout.steps.rewards is not None
        self.paid |= bool(rollout.steps.rewards.any())
        totals = rollout.steps.rewards.reshape(rollout.num_envs, -1).cumsum(axis=1)
        finished = []
        for moment, env in np.argwhere(rollout.steps.ends.reshape(rollout.num_envs, -1).T):
            finished.append(float(self.running[env] + totals[env, moment]))
            self.running[env] = -totals[env, moment]
        self.running += totals[:, -1]
        self.returns = (self.returns + finished)[-max(REMEMBERED, len(finished)) :]

    @property
    def recent(self) -> float | None:
        """The mean return of the latest episodes, or None if it is unknown."""
        mean = np.mean(self.returns) if self.returns else np.nan
        # A task that has never paid anything may have no reward: its return is unknown, not 0.
        return float(mean) if self.paid and np.isfinite(mean) else None

    @property
    def estimate(self) -> Estimate | None:
        """`recent`, with how sure it is."""
        if self.recent is None:
            return None
        count = len(returns := np.array(self.returns))
        if count == 1:
            return Estimate(float(returns[0]), None, 1)
        margin = stdtrit(count - 1, 0.975) * returns.std(ddof=1) / np.sqrt(count)
        return Estimate(float(returns.mean()), float(margin), count)

    def state(self) -> State:
        return dict(vars(self))

    def restore(self, state: State) -> None:
        self.running, self.returns = state["running"].copy(), state["returns"]
        self.paid = state.get("paid", True)

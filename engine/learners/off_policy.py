"""What the off-policy learners share: a replay buffer, and drawing batches from it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from engine.data.rollout import Rollout
from engine.data.serialisation import State
from engine.data.transitions import Array, Transitions
from engine.interfaces.reward import Metrics, Reward
from engine.interfaces.setup import Setup
from engine.learners.n_step_replay import Ahead
from engine.learners.replay import ReplayBuffer
from engine.nn.inputs import Inputs
from engine.nn.networks import INPUTS_AT_ONCE, restore_torch_state, torch_state
from engine.nn.optimiser import Adam
from engine.policy.frozen import Policy

# Drawn, scaled and scored together, as those calls cost more than their rows. With many more, a
# reward network's layers no longer fit the cache, and scoring takes three times as long.
ROWS_AT_ONCE = 4096


class Batch(NamedTuple):
    inputs: Tensor  # scaled observations
    samples: Tensor  # the actions taken, as the policy gives them
    rewards: Tensor
    next_inputs: Tensor
    discounts: Tensor  # of the next step's value: 0 after a termination, but not after a time-out


class OffPolicy(ABC):
    """Given a policy to start from, it takes that policy over at once. It fits values to it
    before its first update: on the earlier phases' play if there is any, or else on its own.
    """

    def __init__(self, setup: Setup, start: Policy | None) -> None:
        self.setup, self.start = setup, start
        self.settings, self.spaces, self.normaliser = setup.settings, setup.spaces, setup.normaliser
        self.inputs = Inputs(setup.spaces, setup.normaliser, setup.settings.device)
        self.replay = ReplayBuffer(self.settings.replay_size)
        self.updates = 0
        self.progress = 0.0
        self._owed = 0.0  # the fraction of an update that the last rollout left over
        self.values_due = start is not None

    @abstractmethod
    def take_over(self, start: Policy, play: Transitions | None) -> Metrics:
        """Make the networks act as `start` does."""

    @abstractmethod
    def fit_values(self, reward: Reward) -> None:
        """Estimate the policy's values from the replay, without changing how it acts."""

    @abstractmethod
    def update(self, batch: Batch) -> dict[str, Tensor]:
        """One gradient step, and the figures to report of it."""

    @abstractmethod
    def modules(self) -> dict[str, nn.Module | Adam]:
        """Every network and optimiser, by a name for the checkpoint."""

    @property
    def started(self) -> bool:
        return self.replay.added >= self.settings.learning_starts

    def prepare(self, play: Transitions | None, reward: Reward) -> Metrics:
        if self.start is None:
            return {}
        metrics = self.take_over(self.start, play)
        if play is not None:
            self.replay.add(play)
            self._fit_values_once(reward)
        return metrics

    def _fit_values_once(self, reward: Reward) -> None:
        if self.values_due:
            self.fit_values(reward)
            self.values_due = False

    def learn(self, rollout: Rollout, reward: Reward, progress: float) -> Metrics:
        self.remember(rollout)
        self.progress = progress
        if not self.started:
            return {}
        self._fit_values_once(reward)
        count, self._owed = divmod(self._owed + len(rollout) * self.settings.updates_per_step, 1)
        return self.train(int(count), reward)

    def remember(self, rollout: Rollout) -> None:
        self.replay.add(rollout.steps)

    def train(self, count: int, reward: Reward) -> Metrics:
        figures: dict[str, Tensor] = {}
        for batch in self.batches(count, reward):
            self.updates += 1
            figures = self.update(batch)
        return {name: figure.mean().item() for name, figure in figures.items()}

    def batches(self, count: int, reward: Reward) -> Iterator[Batch]:
        size = self.settings.batch_size
        at_once = max(1, min(ROWS_AT_ONCE, INPUTS_AT_ONCE // self.spaces.input_size) // size)
        for done in range(0, count, at_once):
            places = self.draw(min(at_once, count - done))
            steps = self.replay[places]
            ahead = self.ahead(places, steps, reward)
            columns = (
                self.inputs(steps.observations),
                torch.from_numpy(self.spaces.samples(steps.actions)),
                torch.from_numpy(ahead.rewards),
                self.inputs(ahead.reached),
                torch.from_numpy(ahead.discounts),
            )
            yield from map(Batch, *(column.split(size) for column in columns))

    def draw(self, batches: int) -> Array:
        """The places in the replay of so many batches' steps, one batch after another."""
        return torch.randint(len(self.replay), [batches * self.settings.batch_size]).numpy()

    def ahead(self, places: Array, steps: Transitions, reward: Reward) -> Ahead:
        """What the values of the `steps` in those places are learned from: by default, one step."""
        discounts = ~steps.terminations * np.float32(self.settings.discount)
        return Ahead(self.paid(places, steps, reward), discounts, steps.next_observations)

    def paid(self, places: Array, steps: Transitions, reward: Reward) -> Array:
        """The reward of each of the `steps` in those places."""
        return reward.score(steps)

    def state(self) -> State:
        return {
            **torch_state(**self.modules()),
            "replay": self.replay.state(),
            "schedule": [self.updates, self.progress, self._owed],
            "values_due": self.values_due,
        }

    def restore(self, state: State) -> None:
        restore_torch_state(state, **self.modules())
        self.replay.restore(state["replay"])
        self.updates, self.progress, self._owed = state["schedule"]
        self.values_due = state.get("values_due", False)

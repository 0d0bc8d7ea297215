"""DQN and TD3 as the GAIRL paper's second part uses them: taking over a policy that TRPO trained.

With the defaults in `Settings`, they are the plain learners. docs/how-it-works/paper.md says what
each addition is for.
"""

import copy

import numpy as np
import torch
from torch import nn

from engine.data.transitions import Array, Transitions
from engine.interfaces.reward import Metrics, Reward
from engine.interfaces.setup import Setup
from engine.learners.dqn import DQN
from engine.learners.off_policy import ROWS_AT_ONCE, Batch, OffPolicy
from engine.learners.td3 import TD3
from engine.learners.value_start import logits_to_values
from engine.nn.gradients import actor_gradients, predict, regression_gradients
from engine.nn.networks import network_of, polyak_update
from engine.nn.optimiser import Adam
from engine.policy.frozen import Policy

AVERAGE_RATE = 0.005  # at which DQN's average follows its network: the paper's soft update
LSTD_STEPS = 20_000  # enough for a linear fit


class _SecondPart(OffPolicy):
    """Scales the rewards, and scores the replay only once while the first values are fitted."""

    _scored: Array | None = None  # each place's reward, for as long as that cannot change

    def paid(self, places: Array, steps: Transitions, reward: Reward) -> Array:
        return self.score(steps, reward) if self._scored is None else self._scored[places]

    def score(self, steps: Transitions, reward: Reward) -> Array:
        return reward.score(steps) * np.float32(self.settings.reward_scale)

    def _fit_values_once(self, reward: Reward) -> None:
        if self.values_due:
            chunks = np.array_split(
                np.arange(len(self.replay)), 1 + len(self.replay) // ROWS_AT_ONCE
            )
            self._scored = np.concatenate([self.score(self.replay[x], reward) for x in chunks])
            super()._fit_values_once(reward)
            self._scored = None


class SecondPartDQN(_SecondPart, DQN):
    """`rl_leash` charges an action by how much less likely part 1 finds it than its favourite."""

    def __init__(self, setup: Setup, start: Policy | None) -> None:
        super().__init__(setup, start)
        assert start is not None
        self.anchor = network_of(start)
        self.average = copy.deepcopy(self.target) if self.settings.play_average else None

    def score(self, steps: Transitions, reward: Reward) -> Array:
        rewards, settings = super().score(steps, reward), self.settings
        if not settings.rl_leash:
            return rewards
        logits = predict(self.anchor, torch.from_numpy(self.normaliser(steps.observations))).numpy()
        taken = logits[np.arange(len(steps)), self.spaces.samples(steps.actions)]
        return rewards - settings.rl_leash * settings.reward_scale * (logits.max(axis=1) - taken)

    def fit_values(self, reward: Reward) -> None:
        """Start from the policy's logits, then learn from the first part's play alone."""
        play = self.replay[np.arange(0, len(self.replay), 1 + len(self.replay) // LSTD_STEPS)]
        logits_to_values(self.network, self.setup, play, super().score(play, reward))
        for follower in filter(None, (self.target, self.average)):
            polyak_update(follower, self.network, rate=1.0)
        self.train(self.settings.offline_updates, reward)

    def update_targets(self) -> None:
        if self.settings.soft_target:
            polyak_update(self.target, self.network, 1 / self.settings.target_interval)
        else:
            super().update_targets()
        if self.average:
            polyak_update(self.average, self.network, AVERAGE_RATE)

    @property
    def acting(self) -> nn.Module:
        return self.average or self.network

    def modules(self) -> dict[str, nn.Module | Adam]:
        return super().modules() | ({"average": self.average} if self.average else {})


class SecondPartTD3(_SecondPart, TD3):
    """`rl_leash` charges the actor for its KL divergence from part 1's Gaussian policy."""

    def __init__(self, setup: Setup, start: Policy | None) -> None:
        super().__init__(setup, start)
        assert start is not None and start.log_std is not None
        settings = self.settings
        self.anchor = copy.deepcopy(self.target_actor) if settings.rl_leash else None
        # Between Gaussians of one deviation, the divergence is this times the mean squared error.
        divergence = float(np.exp(-2 * start.log_std).sum() / 2)
        self._pull = settings.rl_leash * settings.reward_scale * divergence

    def take_over(self, start: Policy, play: Transitions | None) -> Metrics:
        metrics = super().take_over(start, play)
        if self.anchor:
            polyak_update(self.anchor, self.actor, rate=1.0)
        return metrics

    def improve_actor(self, batch: Batch) -> None:
        if not self.anchor:
            return super().improve_actor(batch)
        pulls, _ = regression_gradients(
            self.actor, batch.inputs, predict(self.anchor, batch.inputs)
        )
        pulls = [self._pull * each for each in pulls]  # copies, as the next pass overwrites them
        climbs = actor_gradients(self.actor, self.critics[0], batch.inputs)
        self.actor_optimiser.step([a + b for a, b in zip(pulls, climbs, strict=True)])

    @property
    def acting(self) -> nn.Module:
        return self.target_actor if self.settings.play_average else self.actor

    def modules(self) -> dict[str, nn.Module | Adam]:
        return super().modules() | ({"anchor": self.anchor} if self.anchor else {})

"""DQN as the GAIRL paper's second part uses it."""

import copy

import numpy as np
import torch
from torch import Tensor, nn

from engine.data.transitions import Array, Transitions
from engine.interfaces.reward import Reward
from engine.interfaces.setup import Setup
from engine.learners.dqn import DQN
from engine.learners.off_policy import Batch
from engine.learners.second_part import SecondPart
from engine.learners.value_start import logits_to_values
from engine.nn.gradients import predict, regression_gradients
from engine.nn.layers import linear_layers
from engine.nn.mlp import Mlp
from engine.nn.networks import network_of, polyak_update
from engine.nn.optimiser import Adam
from engine.policy.frozen import Policy

AVERAGE_RATE = 0.005  # at which the average follows its network: the paper's soft update
LSTD_STEPS = 20_000  # enough for a linear fit
VALUE_UNIT = 10.0  # of a value network's output, as values are far larger than advantages


def build(setup: Setup, start: Policy | None) -> "SecondPartDQN":
    return (DuelingDQN if setup.settings.value_updates else SecondPartDQN)(setup, start)


class SecondPartDQN(SecondPart, DQN):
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
        self.start_values(reward)
        for follower in filter(None, (self.target, self.average)):
            polyak_update(follower, self.network, rate=1.0)
        self.train(self.settings.offline_updates, reward)

    def start_values(self, reward: Reward) -> None:
        play = self.replay[np.arange(0, len(self.replay), 1 + len(self.replay) // LSTD_STEPS)]
        logits_to_values(self.network, self.setup, play, super().score(play, reward))

    def update_targets(self) -> None:
        if self.settings.soft_target:
            self.follow(1 / self.settings.target_interval)
        else:
            super().update_targets()
        if self.average:
            polyak_update(self.average, self.network, AVERAGE_RATE)

    @property
    def acting(self) -> nn.Module:
        return self.average or self.network

    def modules(self) -> dict[str, nn.Module | Adam]:
        return super().modules() | ({"average": self.average} if self.average else {})


class DuelingDQN(SecondPartDQN):
    """Q(s, a) = V(s) + the policy network's output, with DQN's loss descended in both.

    An ending is worth hundreds of times the gap between two actions. A single network that holds
    both loses the gaps in its errors, and with them the policy.
    """

    def __init__(self, setup: Setup, start: Policy | None) -> None:
        super().__init__(setup, start)
        settings = self.settings
        activation = settings.critic_activation or settings.activation
        self.value = Mlp([self.spaces.input_size, *settings.hidden, 1], activation, 0.1)
        self.target_value = copy.deepcopy(self.value).requires_grad_(False)
        self.value_optimiser = Adam(self.value.parameters(), settings.learning_rate)

    def start_values(self, reward: Reward) -> None:
        """V learns the value of the play in the replay. A logit starts as one step's reward."""
        for weights in linear_layers(self.network)[-1]:
            weights.mul_(self.settings.reward_scale)
        for batch in self.batches(self.settings.value_updates, reward):
            ahead = batch.discounts * predict(self.value, batch.next_inputs)[:, 0]
            targets = (batch.rewards / VALUE_UNIT + ahead)[:, None]
            self.value_optimiser.step(regression_gradients(self.value, batch.inputs, targets)[0])
            self.updates += 1
        polyak_update(self.target_value, self.value, rate=1.0)

    def update(self, batch: Batch) -> dict[str, Tensor]:
        ahead = VALUE_UNIT * predict(self.target_value, batch.next_inputs)[:, 0]
        targets = self.targets(
            batch.rewards + batch.discounts * ahead, batch.discounts, batch.next_inputs
        )[:, None]
        activations, limit = self.value.activations(batch.inputs), self.settings.error_limit
        advantages = targets - VALUE_UNIT * activations[-1]
        gradients, errors = regression_gradients(
            self.network, batch.inputs, advantages, batch.samples[:, None], limit=limit
        )
        pulls = (errors.clamp(-limit, limit) if limit else errors) * (2 * VALUE_UNIT / len(errors))
        self.optimiser.step(gradients)
        self.value_optimiser.step([self.value.gradient(activations, pulls)])
        self.update_targets()
        return {"value_loss": errors.square(), "q_value": errors + targets}

    def follow(self, rate: float) -> None:
        super().follow(rate)
        polyak_update(self.target_value, self.value, rate)

    def modules(self) -> dict[str, nn.Module | Adam]:
        own = {"value": self.value, "target_value": self.target_value}
        return {**super().modules(), **own, "value_optimiser": self.value_optimiser}

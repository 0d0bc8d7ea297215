"""TD3 (Fujimoto et al., 2018): a deterministic actor that climbs the first of two critics."""

import copy

import numpy as np
import torch
from torch import Tensor, nn

from engine import losses
from engine.learners.off_policy import Batch, OffPolicy
from engine.lesson import Setup
from engine.networks import Critics, adam, descend, follow, freeze, mlp
from engine.policy import Policy

ACTOR_DELAY = 2  # critic updates for each of the actor's
TARGET_NOISE = 0.2
TARGET_NOISE_LIMIT = 0.5


class TD3(OffPolicy):
    def __init__(self, setup: Setup, start: Policy | None) -> None:
        super().__init__(setup)
        spaces, settings = self.spaces, self.settings
        sizes = [spaces.observation_size, *settings.hidden, spaces.action_size]
        self.actor = mlp(sizes, settings.activation, output_gain=0.01).append(nn.Tanh())
        self.critics = Critics(spaces, settings, count=2)
        self.target_actor = copy.deepcopy(self.actor).requires_grad_(False)
        self.target_critics = copy.deepcopy(self.critics).requires_grad_(False)
        self.actor_optimiser = adam(self.actor.parameters(), settings.learning_rate)
        self.critic_optimiser = adam(self.critics.parameters(), settings.learning_rate)

    def update(self, batch: Batch) -> dict[str, Tensor]:
        noise = TARGET_NOISE * torch.randn_like(batch.samples)
        following = losses.smoothed(self.target_actor(batch.next_inputs), noise, TARGET_NOISE_LIMIT)
        next_values = self.target_critics(batch.next_inputs, following)
        targets = losses.clipped_q_targets(batch.rewards, batch.discounts, next_values)
        values = self.critics(batch.inputs, batch.samples)
        loss = losses.critics_loss(values, targets)
        descend(self.critic_optimiser, loss)
        if self.updates % ACTOR_DELAY == 0:
            worth = self.critics(batch.inputs, self.actor(batch.inputs), count=1)
            descend(self.actor_optimiser, -worth.mean())
            follow(self.target_actor, self.actor, self.settings.target_rate)
            follow(self.target_critics, self.critics, self.settings.target_rate)
        return {"value_loss": loss, "q_value": values}

    def policy(self) -> Policy:
        # Until learning starts, play covers the whole range of actions.
        std = self.settings.initial_std if self.started else 1.0
        log_std = np.full(self.spaces.action_size, np.log(std), np.float32)
        activation = self.settings.activation
        return freeze(
            self.actor, self.spaces, self.scaler, activation, log_std=log_std, squash=True
        )

    def parts(self) -> dict[str, nn.Module | torch.optim.Optimizer]:
        return {
            "actor": self.actor,
            "critics": self.critics,
            "target_actor": self.target_actor,
            "target_critics": self.target_critics,
            "actor_optimiser": self.actor_optimiser,
            "critic_optimiser": self.critic_optimiser,
        }

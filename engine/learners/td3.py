"""TD3 (Fujimoto et al., 2018): a deterministic actor that climbs the first of two critics."""

import copy
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from engine import losses
from engine.learners.off_policy import Batch, OffPolicy
from engine.lesson import Setup
from engine.mlp import Mlp
from engine.networks import follow, freeze
from engine.optimiser import Adam
from engine.policy import Policy

ACTOR_DELAY = 2  # critic updates for each of the actor's
TARGET_NOISE = 0.2
TARGET_NOISE_LIMIT = 0.5


class TD3(OffPolicy):
    def __init__(self, setup: Setup, start: Policy | None) -> None:
        super().__init__(setup)
        spaces, settings = self.spaces, self.settings
        sizes = [spaces.observation_size, *settings.hidden, spaces.action_size]
        self.actor = Mlp(sizes, settings.activation, output_gain=0.01)
        sizes = [spaces.observation_size + spaces.action_size, *settings.hidden, 1]
        self.critics: Any = nn.ModuleList(Mlp(sizes, settings.activation, 0.1) for _ in range(2))
        self.target_actor = copy.deepcopy(self.actor).requires_grad_(False)
        self.target_critics = copy.deepcopy(self.critics).requires_grad_(False)
        self.actor_optimiser = Adam(self.actor.parameters(), settings.learning_rate)
        self.critic_optimiser = Adam(self.critics.parameters(), settings.learning_rate)

    def act(self, inputs: Tensor) -> Tensor:
        return self.actor(inputs).tanh()

    def update(self, batch: Batch) -> dict[str, Tensor]:
        figures = self.fit_critics(batch)
        if self.updates % ACTOR_DELAY == 0:
            self.improve_actor(batch)
            self.follow()
        return figures

    def follow(self) -> None:
        follow(self.target_actor, self.actor, self.settings.target_rate)
        follow(self.target_critics, self.critics, self.settings.target_rate)

    def fit_critics(self, batch: Batch) -> dict[str, Tensor]:
        noise = TARGET_NOISE * torch.randn_like(batch.samples)
        planned = self.target_actor(batch.next_inputs).tanh_()
        following = losses.smoothed(planned, noise, TARGET_NOISE_LIMIT)
        ahead = torch.cat([batch.next_inputs, following], dim=1)
        next_values = torch.stack([critic(ahead)[:, 0] for critic in self.target_critics])
        targets = losses.clipped_q_targets(batch.rewards, batch.discounts, next_values)[:, None]
        now = torch.cat([batch.inputs, batch.samples], dim=1)
        fits = [critic.regression(now, targets) for critic in self.critics]
        self.critic_optimiser.step([gradient for gradient, _ in fits])
        errors = fits[0][1]
        return {"value_loss": errors.square(), "q_value": errors + targets}

    def improve_actor(self, batch: Batch) -> None:
        self.actor_optimiser.step([actor_gradient(self.actor, self.critics[0], batch.inputs)])

    def policy(self) -> Policy:
        # Until learning starts, play covers the whole range of actions.
        std = self.settings.initial_std if self.started else 1.0
        log_std = np.full(self.spaces.action_size, np.log(std), np.float32)
        return freeze(self.actor, self.spaces, self.scaler, log_std=log_std, squash=True)

    def parts(self) -> dict[str, nn.Module | Adam]:
        return {
            "actor": self.actor,
            "critics": self.critics,
            "target_actor": self.target_actor,
            "target_critics": self.target_critics,
            "actor_optimiser": self.actor_optimiser,
            "critic_optimiser": self.critic_optimiser,
        }


def actor_gradient(actor: Mlp, critic: Mlp, inputs: Tensor) -> Tensor:
    """Of -mean Q(s, tanh(actor(s))). Autograd would also work out the critic's own gradient."""
    acted = actor.trace(inputs)
    samples = acted[-1].tanh()
    judged = critic.trace(torch.cat([inputs, samples], dim=1))
    slopes = critic.input_slopes(judged, torch.full_like(judged[-1], -1 / len(inputs)))
    return actor.gradient(acted, slopes[:, inputs.shape[1] :] * (1 - samples.square()))

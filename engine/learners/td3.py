"""TD3 (Fujimoto et al., 2018): a deterministic actor that climbs the first of two critics."""

import copy

import numpy as np
import torch
from torch import Tensor, nn

from engine.data.transitions import Transitions
from engine.interfaces.reward import Metrics, Reward
from engine.interfaces.setup import Setup
from engine.learners.off_policy import Batch, OffPolicy
from engine.learners.warm_start import Distillation, warm_start
from engine.nn import losses
from engine.nn.gradients import actor_gradients, predict, regression_gradients
from engine.nn.layers import load_policy
from engine.nn.networks import freeze, network_for, polyak_update
from engine.nn.optimiser import Adam
from engine.policy.frozen import Policy

ACTOR_DELAY = 2  # critic updates for each of the actor's
TARGET_NOISE = 0.2
TARGET_NOISE_LIMIT = 0.5
WARM_TARGET_RATE = 0.05  # Values travel one step back for each 1 / rate updates.


class TD3(OffPolicy):
    def __init__(self, setup: Setup, start: Policy | None) -> None:
        super().__init__(setup, start)
        spaces, settings = self.spaces, self.settings
        self.actor = network_for(spaces, settings, spaces.action_size, output_gain=0.01)
        self.critics = nn.ModuleList(
            network_for(
                spaces,
                settings,
                1,
                0.1,
                others=spaces.action_size,
                activation=settings.critic_activation,
            )
            for _ in range(2)
        )
        if start is not None:
            load_policy(self.actor, self.normaliser, start)
        self.target_actor = copy.deepcopy(self.actor).requires_grad_(False)
        self.target_critics = copy.deepcopy(self.critics).requires_grad_(False)
        self.actor_optimiser = Adam(self.actor.parameters(), settings.learning_rate)
        self.critic_optimiser = Adam(self.critics.parameters(), settings.learning_rate)

    def take_over(self, start: Policy, play: Transitions | None) -> Metrics:
        settings = self.settings
        plan = Distillation(settings.warm_up_updates, settings.batch_size, settings.learning_rate)
        metrics = warm_start(self.actor, start, self.setup, play, squash=True, distillation=plan)
        polyak_update(self.target_actor, self.actor, rate=1.0)
        if metrics:
            self.updates += plan.updates
        return metrics

    def fit_values(self, reward: Reward) -> None:
        """With the actor held still, so that its first advice is about the policy that it has."""
        for batch in self.batches(self.settings.warm_up_updates, reward):
            self.fit_critics(batch)
            polyak_update(self.target_critics, self.critics, WARM_TARGET_RATE)
            self.updates += 1

    def act(self, inputs: Tensor) -> Tensor:
        return self.actor(inputs).tanh()

    def update(self, batch: Batch) -> dict[str, Tensor]:
        figures = self.fit_critics(batch)
        if self.updates % ACTOR_DELAY == 0:
            self.improve_actor(batch)
            self.update_targets()
        return figures

    def update_targets(self) -> None:
        polyak_update(self.target_actor, self.actor, self.settings.target_rate)
        polyak_update(self.target_critics, self.critics, self.settings.target_rate)

    def target_actions(self, inputs: Tensor) -> Tensor:
        planned = predict(self.target_actor, inputs).tanh_()
        noise = TARGET_NOISE * torch.randn_like(planned)
        return losses.smoothed_target_actions(planned, noise, TARGET_NOISE_LIMIT)

    def fit_critics(self, batch: Batch) -> dict[str, Tensor]:
        ahead = torch.cat([batch.next_inputs, self.target_actions(batch.next_inputs)], dim=1)
        next_values = torch.stack([predict(critic, ahead)[:, 0] for critic in self.target_critics])
        targets = losses.clipped_q_targets(batch.rewards, batch.discounts, next_values)[:, None]
        now = torch.cat([batch.inputs, batch.samples], dim=1)
        fits = [regression_gradients(critic, now, targets) for critic in self.critics]
        self.critic_optimiser.step([each for gradients, _ in fits for each in gradients])
        errors = fits[0][1]
        return {"value_loss": errors.square(), "q_value": errors + targets}

    def improve_actor(self, batch: Batch) -> None:
        self.actor_optimiser.step(actor_gradients(self.actor, self.critics[0], batch.inputs))

    @property
    def acting(self) -> nn.Module:
        return self.actor

    def policy(self) -> Policy:
        # With no policy to start from, play covers all actions until learning starts.
        std = self.settings.initial_std if self.started or self.start else 1.0
        log_std = np.full(self.spaces.action_size, np.log(std), np.float32)
        return freeze(self.acting, self.spaces, self.normaliser, log_std=log_std, squash=True)

    def modules(self) -> dict[str, nn.Module | Adam]:
        return {
            "actor": self.actor,
            "critics": self.critics,
            "target_actor": self.target_actor,
            "target_critics": self.target_critics,
            "actor_optimiser": self.actor_optimiser,
            "critic_optimiser": self.critic_optimiser,
        }

"""TD3 as the GAIRL paper's second part uses it."""

import copy

import numpy as np
import torch
from torch import Tensor, nn

from engine.data.transitions import Transitions
from engine.interfaces.reward import Metrics
from engine.interfaces.setup import Setup
from engine.learners.off_policy import Batch
from engine.learners.second_part import SecondPart
from engine.learners.td3 import TARGET_NOISE_LIMIT, TD3
from engine.nn import losses
from engine.nn.gradients import actor_gradients, predict, regression_gradients
from engine.nn.mlp import Mlp
from engine.nn.networks import freeze, polyak_update
from engine.nn.optimiser import Adam
from engine.policy.frozen import Policy


def build(setup: Setup, start: Policy | None) -> "SecondPartTD3":
    return (CopiedTD3 if setup.settings.copy_actor else SecondPartTD3)(setup, start)


class SecondPartTD3(SecondPart, TD3):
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


class CopiedTD3(SecondPartTD3):
    """The actor is part 1's own network, so its actions are clipped and not squashed by tanh.

    It explores, and smooths its targets, by part 1's deviation, up to `initial_std`. TD3's usual
    noise can be five times what a balancing policy has learned that it can bear.
    """

    def __init__(self, setup: Setup, start: Policy | None) -> None:
        super().__init__(setup, start)
        assert start is not None and start.log_std is not None
        settings = self.settings
        self._log_std = np.minimum(start.log_std, np.log(settings.initial_std, dtype=np.float32))
        self._std = torch.tensor(np.exp(self._log_std))
        self._pulls = (
            settings.rl_leash * settings.reward_scale * torch.tensor(np.exp(-2 * start.log_std))
        )

    def take_over(self, start: Policy, play: Transitions | None) -> Metrics:
        return {}  # Its networks began as copies: a second part keeps the first's shape and scale.

    def target_actions(self, inputs: Tensor) -> Tensor:
        planned = predict(self.target_actor, inputs)
        noise = self._std * torch.randn_like(planned)
        return losses.smoothed_target_actions(planned, noise, TARGET_NOISE_LIMIT)

    def improve_actor(self, batch: Batch) -> None:
        actor, critic, inputs = self.actor, self.critics[0], batch.inputs
        assert isinstance(actor, Mlp) and isinstance(critic, Mlp)
        actor_pass = actor.activations(inputs)
        means = actor_pass[-1]
        critic_pass = critic.activations(torch.cat([inputs, means.clamp(-1, 1)], dim=1))
        ones = torch.ones_like(critic_pass[-1])
        climb = critic.input_gradient(critic_pass, ones, first=inputs.shape[1])
        climb *= (means.abs() <= 1) | (climb * means < 0)  # Beyond a bound, it may only come back.
        if self.anchor:
            climb -= self._pulls * (means - predict(self.anchor, inputs))
        self.actor_optimiser.step([actor.gradient(actor_pass, climb / -len(inputs))])

    def policy(self) -> Policy:
        return freeze(self.acting, self.spaces, self.normaliser, log_std=self._log_std)

"""What the on-policy learners share: a stochastic policy, its value function, and advantages."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from engine.data.rollout import Rollout
from engine.data.serialisation import State
from engine.data.transitions import Array, Transitions
from engine.interfaces.reward import Metrics, Reward
from engine.interfaces.setup import Setup
from engine.learners.warm_start import warm_start
from engine.nn import losses
from engine.nn.distributions import Distribution
from engine.nn.inputs import Inputs
from engine.nn.networks import StochasticPolicy, ValueFunction, restore_torch_state, torch_state
from engine.nn.optimiser import Adam
from engine.policy.frozen import Policy


@dataclass(frozen=True)
class Batch:
    """One rollout, prepared for a policy update. Each tensor has one row per step."""

    inputs: Tensor  # normalised observations, or the features that a critic shares with its actor
    samples: Tensor
    log_probs: Tensor  # under the policy as it stands before the update
    advantages: Tensor  # standardised, then multiplied by truncated importance weights
    returns: Tensor  # the critic's targets


class ActorCritic:
    """The base of the on-policy learners. A subclass supplies `learn`."""

    def __init__(self, setup: Setup, start: Policy | None) -> None:
        self.setup, self.start = setup, start
        self.settings, self.normaliser = setup.settings, setup.normaliser
        self.inputs = Inputs(setup.spaces, setup.normaliser, setup.settings.device)
        self.actor = StochasticPolicy(setup.spaces, setup.normaliser, setup.settings)
        self.build_critic()
        self.updates = 0
        if start is not None:
            self.actor.load_policy(start)

    def build_critic(self, network: nn.Module | None = None) -> None:
        """Unless it is given a `network`, the critic gets one that is shaped like the actor's."""
        self.critic = ValueFunction(self.setup.spaces, self.settings)
        self.critic.network = network or self.critic.network
        self.critic_optimiser = Adam(self.critic.parameters(), self.settings.learning_rate, 1e-5)

    def critic_inputs(self, observations: Array) -> Tensor:
        return self.inputs(observations)

    def prepare(self, play: Transitions | None, reward: Reward) -> Metrics:
        return warm_start(self.actor.network, self.start, self.setup, play) if self.start else {}

    def policy(self) -> Policy:
        return self.actor.freeze()

    def fit_critic(self, batch: Batch) -> Metrics:
        settings = self.settings
        loss = self.critic.fit(self.critic_optimiser, batch.inputs, batch.returns, settings)
        self.updates += settings.epochs * math.ceil(len(batch.inputs) / settings.batch_size)
        return {"value_loss": loss}

    def modules(self) -> dict[str, nn.Module | Adam]:
        """Every network and optimiser, by a name for the checkpoint."""
        return {
            "actor": self.actor,
            "critic": self.critic,
            "critic_optimiser": self.critic_optimiser,
        }

    def state(self) -> State:
        return torch_state(**self.modules())

    def restore(self, state: State) -> None:
        restore_torch_state(state, **self.modules())

    @torch.no_grad()
    def batch(self, rollout: Rollout, reward: Reward) -> Batch:
        """Score the rollout with `reward`, and estimate its advantages by GAE."""
        inputs = self.inputs(rollout.steps.observations)
        return self.batch_from(rollout, reward, self.actor(inputs), inputs)

    @torch.no_grad()
    def batch_from(
        self, rollout: Rollout, reward: Reward, policy: Distribution, inputs: Tensor
    ) -> Batch:
        """The same, given the actor's distribution and the critic's inputs at each step."""
        steps, samples = rollout.steps, torch.tensor(rollout.samples)
        values = self.critic(inputs)
        # Most next observations are the next row's, so only the others need a second pass.
        next_values = values.roll(-1)
        others = (steps.next_observations != np.roll(steps.observations, -1, axis=0)).any(axis=1)
        next_values[others] = self.critic(self.critic_inputs(steps.next_observations[others]))
        rewards, now, following, terminations, ends = (
            column.reshape(rollout.num_envs, -1)
            for column in (
                reward.score(steps),
                values.numpy(),
                next_values.numpy(),
                steps.terminations,
                steps.ends,
            )
        )
        discount, gae_lambda = self.settings.discount, self.settings.gae_lambda
        advantages = torch.from_numpy(
            losses.gae(rewards, now, following, terminations, ends, discount, gae_lambda)
        ).flatten()
        returns = advantages + values
        self.critic.rescale(returns)
        log_probs = policy.log_prob(samples)
        # The rollout may have been played by an older policy, while the last update ran.
        importance_weights = (log_probs - torch.tensor(rollout.log_probs)).exp().clamp(max=2.0)
        return Batch(
            inputs,
            samples,
            log_probs,
            self.critic.standardise(advantages) * importance_weights,
            returns,
        )

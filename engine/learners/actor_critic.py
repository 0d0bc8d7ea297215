"""What the on-policy learners share: a stochastic policy, its value function, and advantages."""

from dataclasses import dataclass

import torch
from torch import Tensor

from engine import losses
from engine.lesson import Metrics, Reward, Setup
from engine.networks import StochasticPolicy, ValueFunction
from engine.policy import Policy
from engine.rollout import Rollout


@dataclass(frozen=True)
class Batch:
    inputs: Tensor  # scaled observations
    samples: Tensor
    log_probs: Tensor  # under the policy as it stands before the update
    advantages: Tensor  # standardised, and corrected for the lag of the policy that played
    returns: Tensor


class ActorCritic:
    def __init__(self, setup: Setup, start: Policy | None) -> None:
        self.settings, self.scaler = setup.settings, setup.scaler
        self.actor = StochasticPolicy(setup.spaces, setup.scaler, setup.settings)
        self.critic = ValueFunction(setup.spaces, setup.settings)
        self.updates = 0
        if start is not None:
            self.actor.thaw(start)

    def prepare(self) -> Metrics:
        return {}

    def policy(self) -> Policy:
        return self.actor.freeze()

    @torch.no_grad()
    def batch(self, rollout: Rollout, reward: Reward) -> Batch:
        steps, samples = rollout.steps, torch.tensor(rollout.samples)
        inputs = torch.from_numpy(self.scaler(steps.observations))
        values = self.critic(inputs)
        next_values = self.critic(torch.from_numpy(self.scaler(steps.next_observations)))
        rewards, now, following, terminations, ends = (
            column.reshape(rollout.lanes, -1)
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
            losses.advantages(rewards, now, following, terminations, ends, discount, gae_lambda)
        ).flatten()
        returns = advantages + values
        self.critic.rescale(returns)
        log_probs = self.actor(inputs).log_prob(samples)
        lag = (log_probs - torch.tensor(rollout.log_probs)).exp().clamp(max=2.0)
        return Batch(inputs, samples, log_probs, self.critic.standardise(advantages) * lag, returns)

"""PPO, on a leash to the policy it starts from that slackens as the labels earn trust."""

import copy

import torch
from torch.distributions import kl_divergence

from engine import losses
from engine.learners.actor_critic import ActorCritic
from engine.lesson import Metrics, Reward, Setup
from engine.networks import adam, restore_torch_state, torch_state
from engine.policy import Policy
from engine.rollout import Rollout
from engine.storage import State

WARM_UP = 0.02  # of the run: a clone waits this long for the critic, whose first advice is noise


class PPO(ActorCritic):
    def __init__(self, setup: Setup, start: Policy | None) -> None:
        super().__init__(setup, start)
        self.cloned = start is not None and setup.demos is not None
        self.anchor = copy.deepcopy(self.actor).requires_grad_(False)
        self.optimiser = adam(self.actor.parameters(), self.settings.learning_rate, eps=1e-5)
        self.optimiser.add_param_group({"params": self.critic.parameters()})

    def learn(self, rollout: Rollout, reward: Reward, progress: float) -> Metrics:
        settings, batch = self.settings, self.batch(rollout, reward)
        leash = settings.leash * (1 - reward.trust) if self.cloned else 0.0
        warming = self.cloned and progress < WARM_UP
        self.optimiser.param_groups[0]["lr"] = (
            0.0 if warming else settings.learning_rate * min(1.0, 2 * (1 - progress))
        )
        for _ in range(settings.epochs):
            for rows in torch.randperm(len(rollout)).split(settings.batch_size):
                inputs = batch.inputs[rows]
                policy = self.actor(inputs)
                log_ratios = policy.log_prob(batch.samples[rows]) - batch.log_probs[rows]
                value_loss = self.critic.loss(inputs, batch.returns[rows])
                loss = value_loss + losses.clipped_surrogate(
                    log_ratios, batch.advantages[rows], settings.clip_range
                )
                if settings.entropy:
                    loss = loss - settings.entropy * policy.entropy().mean()
                if leash:
                    loss = loss + leash * kl_divergence(policy, self.anchor(inputs)).mean()
                self.optimiser.zero_grad()
                loss.backward()
                self.optimiser.step()
                self.updates += 1
        return {
            "value_loss": value_loss.item(),
            "entropy": policy.entropy().mean().item(),
            "kl": log_ratios.square().mean().item() / 2,
        }

    def state(self) -> State:
        return torch_state(actor=self.actor, critic=self.critic, optimiser=self.optimiser)

    def restore(self, state: State) -> None:
        restore_torch_state(state, actor=self.actor, critic=self.critic, optimiser=self.optimiser)

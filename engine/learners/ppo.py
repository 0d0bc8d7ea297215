"""PPO, on a leash to the policy it starts from that slackens as the labels earn trust."""

import copy

import torch
from torch import Tensor
from torch.distributions import Categorical, kl_divergence

from engine import losses
from engine.learners.actor_critic import ActorCritic, Batch
from engine.lesson import Metrics, Reward, Setup
from engine.networks import adam, annealed, descend, restore_torch_state, torch_state
from engine.policy import Policy
from engine.rollout import Rollout
from engine.storage import State

WARM_UP = 0.02  # of the run: a clone waits this long for the critic, whose first advice is noise
BARRIER = 0.05  # keeps every discrete action possible until near the end, so habits can change


class PPO(ActorCritic):
    """The actor's step size is steered so that each update moves the policy by about `max_kl`.

    At a fixed one, a policy whose noise has shrunk leaps, and a balanced pendulum is lost.
    """

    def __init__(self, setup: Setup, start: Policy | None) -> None:
        super().__init__(setup, start)
        self.cloned = start is not None and setup.demos is not None
        self.anchor = copy.deepcopy(self.actor).requires_grad_(False)
        self.optimiser = adam(self.actor.parameters(), self.settings.learning_rate, eps=1e-5)
        self.optimiser.add_param_group({"params": self.critic.parameters()})
        self.step_size = self.settings.learning_rate / 4

    def learn(self, rollout: Rollout, reward: Reward, progress: float) -> Metrics:
        settings, batch = self.settings, self.batch(rollout, reward)
        leash = settings.leash * (1 - reward.trust) if self.cloned else 0.0
        warming = self.cloned and progress < WARM_UP
        actor_group = self.optimiser.param_groups[0]
        actor_group["lr"] = 0.0 if warming else annealed(self.step_size, progress)
        for _ in range(settings.epochs):
            for rows in torch.randperm(len(rollout)).split(settings.batch_size):
                value_loss = self.critic.loss(batch.inputs[rows], batch.returns[rows])
                policy_loss, moved = self._policy_loss(batch, rows, leash, progress)
                if moved > 2.5 * settings.max_kl:
                    actor_group["lr"] = 0.0
                descend(self.optimiser, value_loss + policy_loss)
                self.updates += 1
        with torch.no_grad():
            policy = self.actor(batch.inputs)
            kl = _divergence(policy.log_prob(batch.samples) - batch.log_probs)
        if not warming:
            correction = min(1.2, max(0.5, (settings.max_kl / (kl + 1e-12)) ** 0.25))
            self.step_size = min(settings.learning_rate, self.step_size * correction)
        entropy = policy.entropy().mean().item()
        return {"value_loss": value_loss.item(), "entropy": entropy, "kl": kl}

    def _policy_loss(
        self, batch: Batch, rows: Tensor, leash: float, progress: float
    ) -> tuple[Tensor, float]:
        """The loss, and how far this update has moved the policy so far."""
        settings, inputs = self.settings, batch.inputs[rows]
        policy = self.actor(inputs)
        log_ratios = policy.log_prob(batch.samples[rows]) - batch.log_probs[rows]
        loss = losses.clipped_surrogate(log_ratios, batch.advantages[rows], settings.clip_range)
        if settings.entropy:
            loss = loss - settings.entropy * policy.entropy().mean()
        if isinstance(policy, Categorical):
            loss = loss - BARRIER * max(0.0, 1 - progress / 0.8) * policy.logits.mean()
        if leash:
            loss = loss + leash * kl_divergence(policy, self.anchor(inputs)).mean()
        return loss, _divergence(log_ratios.detach())

    def state(self) -> State:
        parts = torch_state(actor=self.actor, critic=self.critic, optimiser=self.optimiser)
        return parts | {"step_size": self.step_size}

    def restore(self, state: State) -> None:
        restore_torch_state(state, actor=self.actor, critic=self.critic, optimiser=self.optimiser)
        self.step_size = state["step_size"]


def _divergence(log_ratios: Tensor) -> float:
    """KL divergence to second order, from samples of the earlier policy."""
    return log_ratios.square().mean().item() / 2

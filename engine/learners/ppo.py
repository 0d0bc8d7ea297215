"""PPO (Schulman et al., 2017), with a KL penalty towards its start that fades with confidence."""

import copy

import torch
from torch import Tensor, nn

from engine.data.rollout import Rollout
from engine.data.serialisation import State
from engine.data.transitions import Array, Transitions
from engine.interfaces.reward import Metrics, Reward
from engine.interfaces.setup import Setup
from engine.learners.actor_critic import ActorCritic
from engine.learners.corrections import Corrections
from engine.nn import losses
from engine.nn.distributions import Categorical
from engine.nn.networks import minibatches, polyak_update, restore_torch_state, torch_state
from engine.nn.optimiser import Adam, annealed
from engine.policy.frozen import Policy

# The share of the run for which a cloned actor is frozen: a new critic's advantages are noise.
WARM_UP = 0.02
# The weights of two regularisers that preserve exploration. Both fade out before the run ends.
BARRIER = 0.05  # a log barrier on discrete actions' probabilities
PULL = 0.0075  # an L2 penalty that pulls mean actions off their bounds, where noise is clipped
CORRECTION_WEIGHT = 0.1  # of the loss on a trainer's corrections


class PPO(ActorCritic):
    """The actor's learning rate adapts so that each update moves the policy by about `max_kl`.

    At a fixed rate, a policy whose noise has shrunk changes too much in one update, and can lose a
    skill such as balancing a pendulum.
    """

    def __init__(self, setup: Setup, start: Policy | None) -> None:
        super().__init__(setup, start)
        self.cloned = start is not None and setup.refining
        self.anchor = copy.deepcopy(self.actor).requires_grad_(False)
        self.optimiser = Adam(self.actor.parameters(), self.settings.learning_rate, eps=1e-5)
        self.step_size = self.settings.learning_rate / 4
        self.corrections = Corrections(setup)

    def prepare(self, play: Transitions | None, reward: Reward) -> Metrics:
        metrics = super().prepare(play, reward)
        polyak_update(self.anchor, self.actor, rate=1.0)
        return metrics

    def correct(self, steps: Transitions, usual: Array) -> None:
        self.corrections.replace(steps, usual, self.actor.network, self.anchor.network)

    def learn(self, rollout: Rollout, reward: Reward, progress: float) -> Metrics:
        settings, batch = self.settings, self.batch(rollout, reward)
        kl_weight = settings.leash * (1 - reward.confidence) if self.cloned else 0.0
        openness = max(0.0, 1 - progress / 0.8)
        if self.actor.log_std is not None:
            openness *= reward.confidence
        warming = self.cloned and progress < WARM_UP
        self.optimiser.lr = 0.0 if warming else annealed(self.step_size, progress)
        anchors = self.anchor.network(batch.inputs) if kl_weight else batch.inputs[:, :0]
        columns = (batch.inputs, batch.samples, batch.log_probs, batch.advantages, anchors)
        for rows in minibatches(settings, *columns):
            loss, moved = self._policy_loss(kl_weight, openness, *rows)
            if moved > 2.5 * settings.max_kl:
                self.optimiser.lr = 0.0
            self.optimiser.minimise(loss)
        with torch.no_grad():
            policy = self.actor(batch.inputs)
            kl = _approximate_kl(policy.log_prob(batch.samples) - batch.log_probs)
        if not warming:
            correction = min(1.2, max(0.5, (settings.max_kl / (kl + 1e-12)) ** 0.25))
            self.step_size = min(settings.learning_rate, self.step_size * correction)
        entropy = policy.entropy().mean().item()
        return self.fit_critic(batch) | {"entropy": entropy, "kl": kl}

    def _policy_loss(
        self,
        kl_weight: float,
        openness: float,
        inputs: Tensor,
        samples: Tensor,
        log_probs: Tensor,
        advantages: Tensor,
        anchors: Tensor,
    ) -> tuple[Tensor, float]:
        """The minibatch's loss, and the approximate KL divergence of this update so far.

        `openness` scales the exploration regularisers. `anchors` holds the start policy's outputs,
        for the KL penalty.
        """
        settings, policy = self.settings, self.actor(inputs)
        log_ratios = policy.log_prob(samples) - log_probs
        loss = losses.clipped_surrogate(log_ratios, advantages, settings.clip_range)
        if settings.entropy:
            loss = loss - settings.entropy * policy.entropy().mean()
        if isinstance(policy, Categorical):
            loss = loss + BARRIER * openness * policy.log_barrier()
        elif openness:
            scaled_means = policy.means / self.anchor.distribution(policy.means).std
            loss = loss + PULL * openness * scaled_means.square().sum(dim=1).mean()
        if kl_weight:
            loss = loss + kl_weight * policy.kl(self.anchor.distribution(anchors)).mean()
        if self.corrections:
            loss = loss + CORRECTION_WEIGHT * self.corrections.loss(self.actor.network)
        return loss, _approximate_kl(log_ratios.detach())

    def modules(self) -> dict[str, nn.Module | Adam]:
        return super().modules() | {"optimiser": self.optimiser}

    def state(self) -> State:
        own = {"step_size": self.step_size, "corrections": self.corrections.taught}
        return super().state() | torch_state(anchor=self.anchor) | own

    def restore(self, state: State) -> None:
        super().restore(state)
        self.step_size = state["step_size"]
        self.corrections.taught = state.get("corrections", 0)
        if "anchor" in state:  # Otherwise the anchor keeps the start policy's weights.
            restore_torch_state(state, anchor=self.anchor)


def _approximate_kl(log_ratios: Tensor) -> float:
    """Estimate KL(old ‖ new) to second order, as mean(log_ratios²) / 2 over old's samples."""
    return log_ratios.square().mean().item() / 2

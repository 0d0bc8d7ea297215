"""Double DQN (van Hasselt et al., 2016), exploring by epsilon-greedy."""

import copy

import torch
from torch import Tensor, nn

from engine import losses
from engine.learners.off_policy import Batch, OffPolicy
from engine.lesson import Metrics, Reward, Setup
from engine.networks import adam, annealed, descend, follow, freeze, mlp
from engine.policy import Policy
from engine.rollout import Rollout


class DQN(OffPolicy):
    def __init__(self, setup: Setup, start: Policy | None) -> None:
        super().__init__(setup)
        sizes = [self.spaces.observation_size, *self.settings.hidden, self.spaces.action_size]
        self.network = mlp(sizes, self.settings.activation, output_gain=0.1)
        self.target = copy.deepcopy(self.network).requires_grad_(False)
        self.optimiser = adam(self.network.parameters(), self.settings.learning_rate)

    def learn(self, rollout: Rollout, reward: Reward, progress: float) -> Metrics:
        # At a constant rate the greedy policy keeps changing, and a run ends on any one of them.
        self.optimiser.param_groups[0]["lr"] = annealed(self.settings.learning_rate, progress)
        return super().learn(rollout, reward, progress) | {"epsilon": self.epsilon}

    def update(self, batch: Batch) -> dict[str, Tensor]:
        with torch.no_grad():
            targets = losses.double_q_targets(
                batch.rewards,
                batch.discounts,
                self.network(batch.next_inputs),
                self.target(batch.next_inputs),
            )
        values = self.network(batch.inputs)
        loss = losses.q_loss(values, batch.samples, targets)
        descend(self.optimiser, loss)
        if self.updates % self.settings.target_interval == 0:
            follow(self.target, self.network, rate=1.0)
        return {"value_loss": loss, "q_value": values}

    @property
    def epsilon(self) -> float:
        if not self.started:
            return 1.0
        fallen = min(1.0, self.progress / self.settings.epsilon_share)
        return 1 + fallen * (self.settings.final_epsilon - 1)

    def policy(self) -> Policy:
        activation = self.settings.activation
        return freeze(self.network, self.spaces, self.scaler, activation, epsilon=self.epsilon)

    def parts(self) -> dict[str, nn.Module | torch.optim.Optimizer]:
        return {"network": self.network, "target": self.target, "optimiser": self.optimiser}

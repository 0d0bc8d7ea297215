"""Double DQN (van Hasselt et al., 2016), exploring by epsilon-greedy."""

import copy

import numpy as np
from torch import Tensor, nn

from engine.data.rollout import Rollout
from engine.data.transitions import Transitions
from engine.interfaces.reward import Metrics, Reward
from engine.interfaces.setup import Setup
from engine.learners.off_policy import Batch, OffPolicy
from engine.learners.value_start import logits_to_values
from engine.learners.warm_start import warm_start
from engine.nn import losses
from engine.nn.gradients import predict, regression_gradients
from engine.nn.layers import load_policy
from engine.nn.networks import freeze, network_for, polyak_update
from engine.nn.optimiser import Adam, annealed
from engine.policy.frozen import Policy


class DQN(OffPolicy):
    def __init__(self, setup: Setup, start: Policy | None) -> None:
        super().__init__(setup, start)
        self.network = network_for(self.spaces, self.settings, self.spaces.action_size, 0.1)
        if (
            start
            and load_policy(self.network, self.normaliser, start)
            and start.epsilon is not None
        ):
            self.values_due = False  # Its outputs are Q-values already.
        self.target = copy.deepcopy(self.network).requires_grad_(False)
        self.optimiser = Adam(self.network.parameters(), self.settings.learning_rate)

    def take_over(self, start: Policy, play: Transitions | None) -> Metrics:
        """Warm-start from `start`, unless its Q-values were loaded, and sync the target network."""
        metrics = warm_start(self.network, start, self.setup, play) if self.values_due else {}
        polyak_update(self.target, self.network, rate=1.0)
        return metrics

    def fit_values(self, reward: Reward) -> None:
        """Turn the start policy's logits into Q-values for `reward`, using the replay buffer."""
        play = self.replay[np.arange(len(self.replay))]
        logits_to_values(self.network, self.setup, play, reward.score(play))
        polyak_update(self.target, self.network, rate=1.0)

    def learn(self, rollout: Rollout, reward: Reward, progress: float) -> Metrics:
        # At a constant learning rate the greedy policy never settles, so the last is arbitrary.
        if self.settings.anneal:
            self.optimiser.lr = annealed(self.settings.learning_rate, progress)
        return super().learn(rollout, reward, progress) | {"epsilon": self.epsilon}

    def update(self, batch: Batch) -> dict[str, Tensor]:
        targets = self.targets(batch.rewards, batch.discounts, batch.next_inputs)[:, None]
        taken, limit = batch.samples[:, None], self.settings.error_limit
        gradients, errors = regression_gradients(
            self.network, batch.inputs, targets, taken, limit=limit
        )
        self.optimiser.step(gradients)
        self.update_targets()
        return {"value_loss": errors.square(), "q_value": errors + targets}

    def targets(self, rewards: Tensor, discounts: Tensor, reached: Tensor) -> Tensor:
        """TD targets, [batch], given the network's inputs for the states that were `reached`."""
        values = predict(self.target, reached)
        picking = predict(self.network, reached) if self.settings.double_q else values
        return losses.double_q_targets(rewards, discounts, picking, values)

    def update_targets(self) -> None:
        if self.updates % self.settings.target_interval == 0:
            self.follow(1.0)

    def follow(self, rate: float) -> None:
        """Move the targets that share of the way to what is being learned."""
        polyak_update(self.target, self.network, rate)

    @property
    def epsilon(self) -> float:
        """The exploration rate, which falls linearly over the first `epsilon_share` of training."""
        first, last = self.settings.initial_epsilon, self.settings.final_epsilon
        fallen = min(1.0, self.progress / self.settings.epsilon_share) if self.started else 0.0
        return first + fallen * (last - first)

    @property
    def acting(self) -> nn.Module:
        return self.network

    def policy(self) -> Policy:
        return freeze(self.acting, self.spaces, self.normaliser, epsilon=self.epsilon)

    def modules(self) -> dict[str, nn.Module | Adam]:
        return {"network": self.network, "target": self.target, "optimiser": self.optimiser}

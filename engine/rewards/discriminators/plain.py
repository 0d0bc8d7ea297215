"""The GAIRL paper's discriminator: D(s, a) is the probability that a pair is the expert's.

There is no absorbing state, so the reward's sign decides whether ending an episode early pays.
"""

import torch
from torch import Tensor

from engine.data.rollout import Rollout
from engine.data.serialisation import State
from engine.data.transitions import Array, Transitions
from engine.interfaces.reward import Metrics
from engine.interfaces.setup import Setup
from engine.nn import losses
from engine.nn.gradients import predict
from engine.nn.mlp import Mlp
from engine.nn.networks import restore_torch_state, torch_state
from engine.nn.optimiser import Adam


class PlainDiscriminator:
    confidence = 0.0

    def __init__(self, setup: Setup) -> None:
        assert setup.demos is not None
        self.setup, settings = setup, setup.settings
        self.imitate(setup.demos)
        self.network = Mlp([self.expert.shape[1], *settings.hidden, 1], "tanh", output_gain=0.1)
        self.optimiser = Adam(self.network.parameters(), settings.learning_rate)

    def imitate(self, demos: Transitions) -> None:
        self.expert = torch.from_numpy(self.setup.pairs(demos))

    def update(self, rollout: Rollout) -> Metrics:
        """Take one Adam step, then measure accuracy (the paper's Algorithm 1, lines 11 and 13)."""
        agent = torch.from_numpy(self.setup.pairs(rollout.steps))
        expert = self.expert[torch.randint(len(self.expert), [len(agent)])]
        logits = self.network(torch.cat([expert, agent]))[:, 0]
        self.optimiser.minimise(losses.discriminator_loss(*logits.chunk(2)))
        return accuracies(self._logits(self.expert), self._logits(agent))

    def score(self, steps: Transitions) -> Array:
        logits = self._logits(torch.from_numpy(self.setup.pairs(steps)))
        return imitation_reward(logits, self.setup.settings.gail_reward).numpy()

    def _logits(self, pairs: Tensor) -> Tensor:
        return predict(self.network, pairs)[:, 0]

    def state(self) -> State:
        return torch_state(network=self.network, optimiser=self.optimiser)

    def restore(self, state: State) -> None:
        restore_torch_state(state, network=self.network, optimiser=self.optimiser)


def imitation_reward(logits: Tensor, kind: str) -> Tensor:
    """The paper's Equation 1: log D as a "penalty", or Ho and Ermon's -log(1 - D) as a "bonus"."""
    softplus = torch.nn.functional.softplus
    return -softplus(-logits) if kind == "penalty" else softplus(logits)


def accuracies(expert_logits: Tensor, agent_logits: Tensor) -> Metrics:
    """The shares of the expert's pairs with D above a half, and of the agent's with D below."""
    return {
        "expert_accuracy": (expert_logits > 0).double().mean().item(),
        "agent_accuracy": (agent_logits < 0).double().mean().item(),
    }

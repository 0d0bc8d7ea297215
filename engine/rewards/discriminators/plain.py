"""The GAIRL paper's discriminator: D(s, a) is the probability that a pair is the expert's.

With `absorbing`, the demonstrations decide whether ending an episode pays. Without it, the reward's
sign does.
"""

import numpy as np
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
from engine.rewards.absorbing_states import Population, paper_inputs, with_endings

ABSORBING_STEPS = 10  # In D's batches, an absorbing state counts as this many steps.


class PlainDiscriminator:
    confidence = 0.0

    def __init__(self, setup: Setup) -> None:
        assert setup.demos is not None
        self.setup, self.settings = setup, setup.settings
        self.imitate(setup.demos)
        sizes = [self.expert.inputs.shape[1], *self.settings.hidden, 1]
        self.network = Mlp(sizes, "tanh", output_gain=0.1)
        self.optimiser = Adam(self.network.parameters(), self.settings.learning_rate)

    def imitate(self, demos: Transitions) -> None:
        self.expert = Population(
            paper_inputs(self.setup, demos), len(demos), ABSORBING_STEPS * self.setup.kept_share
        )

    def update(self, rollout: Rollout) -> Metrics:
        """Take Adam steps, then measure accuracy (the paper's Algorithm 1, lines 11 and 13)."""
        agent = Population(paper_inputs(self.setup, rollout.steps), len(rollout), ABSORBING_STEPS)
        for batch in self._batches(agent):
            logits = self.network(batch)[:, 0]
            self.optimiser.minimise(losses.discriminator_loss(*logits.chunk(2)))
        return accuracies(self._logits(self.expert.pairs), self._logits(agent.pairs))

    def _batches(self, agent: Population) -> Tensor:
        """[updates, rows, size]. The first half of each batch's rows are the expert's."""
        updates = self.settings.discriminator_updates
        shape = updates, max(1, len(agent.pairs) // updates)
        if self.settings.absorbing:
            return torch.cat([self.expert.draw(*shape), agent.draw(*shape)], dim=1)
        expert = self.expert.pairs[torch.randint(len(self.expert.pairs), shape)]
        played = agent.pairs[torch.arange(updates * shape[1]) % len(agent.pairs)]
        return torch.cat([expert, played.view(shape[1], updates, -1).transpose(0, 1)], dim=1)

    def score(self, steps: Transitions) -> Array:
        paid = imitation_reward(
            self._logits(paper_inputs(self.setup, steps)), self.settings.gail_reward
        )
        rewards, absorbing = np.split(paid.numpy(), [len(steps)])
        return with_endings(rewards, absorbing, steps, self.settings.discount)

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

"""GAIL's reward: how much more a step looks like the demonstrations than like the agent.

A termination leads to an absorbing state, which is judged like any other. The demonstrations
thus decide whether ending is good, and the reward's sign does not.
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
from engine.nn.mlp import Mlp
from engine.nn.networks import restore_torch_state, torch_state
from engine.nn.optimiser import Adam
from engine.rewards.absorbing_states import Population, with_absorbing_states

BATCH = 256
STEPS_PER_UPDATE = 512
INPUT_NOISE = 0.2  # Ten episodes are soon learned by heart without it.
LOGIT_LIMIT = 4.0


class Discriminator:
    confidence = 0.0

    def __init__(self, setup: Setup) -> None:
        assert setup.demos is not None
        self.setup = setup
        self.horizon = 1 / (1 - setup.settings.discount)
        size = setup.spaces.input_size + setup.spaces.action_size + 1
        self.network = Mlp([size, 64, 64, 1], "relu", output_gain=0.1)
        self.optimiser = Adam(self.network.parameters(), 1e-3, weight_decay=1e-3)
        self.imitate(setup.demos)
        self.centre = 0.0

    def imitate(self, demos: Transitions) -> None:
        self.expert = self._population(demos)

    def update(self, rollout: Rollout) -> Metrics:
        agent = self._population(rollout.steps)
        updates = max(1, len(rollout) // STEPS_PER_UPDATE)
        draws = [side.draw(updates, BATCH) for side in (self.expert, agent)]
        for batch in torch.cat(draws, dim=1):
            noisy = batch + INPUT_NOISE * torch.randn_like(batch)
            expert_logits, agent_logits = self.network(noisy)[:, 0].chunk(2)
            self.optimiser.minimise(losses.discriminator_loss(expert_logits, agent_logits))
        played = self._logits(agent.pairs)
        self.centre = float(played.mean())
        return {
            "expert_accuracy": float((self._logits(self.expert.draw(2 * BATCH)) > 0).mean()),
            "agent_accuracy": float((played < 0).mean()),
        }

    def score(self, steps: Transitions) -> Array:
        """log D - log(1 - D), measured from the agent's usual play."""
        logits = self._logits(with_absorbing_states(self.setup, steps)) - self.centre
        rewards, absorbing = np.split(logits, [len(steps)])
        rewards[steps.terminations] += self.horizon * absorbing
        return rewards

    @torch.no_grad()
    def _logits(self, inputs: Tensor) -> Array:
        return self.network(inputs)[:, 0].clamp(-LOGIT_LIMIT, LOGIT_LIMIT).numpy()

    def _population(self, steps: Transitions) -> Population:
        """An absorbing state lasts a horizon."""
        return Population(with_absorbing_states(self.setup, steps), len(steps), self.horizon)

    def state(self) -> State:
        return torch_state(network=self.network, optimiser=self.optimiser) | {"centre": self.centre}

    def restore(self, state: State) -> None:
        restore_torch_state(state, network=self.network, optimiser=self.optimiser)
        self.centre = state["centre"]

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

BATCH = 256
STEPS_PER_UPDATE = 512
INPUT_NOISE = 0.2  # Ten episodes are soon learned by heart without it.
LOGIT_LIMIT = 4.0


class Discriminator:
    confidence = 0.0

    def __init__(self, setup: Setup) -> None:
        assert setup.demos is not None
        self.spaces, self.normaliser = setup.spaces, setup.normaliser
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
        for batch in torch.cat([_draw(*self.expert, updates), _draw(*agent, updates)], dim=1):
            noisy = batch + INPUT_NOISE * torch.randn_like(batch)
            expert_logits, agent_logits = self.network(noisy)[:, 0].chunk(2)
            self.optimiser.minimise(losses.discriminator_loss(expert_logits, agent_logits))
        played = self._logits(agent[0][: len(rollout)])
        self.centre = float(played.mean())
        return {
            "expert_accuracy": float(
                (self._logits(_draw(*self.expert, 2).flatten(0, 1)) > 0).mean()
            ),
            "agent_accuracy": float((played < 0).mean()),
        }

    def score(self, steps: Transitions) -> Array:
        """log D - log(1 - D), measured from the agent's usual play."""
        logits = self._logits(self._inputs(steps)) - self.centre
        rewards, absorbing = np.split(logits, [len(steps)])
        rewards[steps.terminations] += self.horizon * absorbing
        return rewards

    @torch.no_grad()
    def _logits(self, inputs: Tensor) -> Array:
        return self.network(inputs)[:, 0].clamp(-LOGIT_LIMIT, LOGIT_LIMIT).numpy()

    def _inputs(self, steps: Transitions) -> Tensor:
        """A row for each step, then one for each absorbing state."""
        ended = self.normaliser(steps.next_observations[steps.terminations])
        idle = np.zeros((len(ended), self.spaces.action_size))
        moving = [self.normaliser(steps.observations), self.spaces.encode(steps.actions)]
        rows = np.block(
            [[*moving, np.zeros((len(steps), 1))], [ended, idle, np.full((len(ended), 1), 3)]]
        )
        return torch.tensor(rows, dtype=torch.float32)

    def _population(self, steps: Transitions) -> tuple[Tensor, Tensor]:
        """Inputs, and the running total of their weights: an absorbing state lasts a horizon."""
        inputs = self._inputs(steps)
        weights = torch.ones(len(inputs), dtype=torch.float64)
        weights[len(steps) :] = self.horizon
        return inputs, weights.cumsum(0)

    def state(self) -> State:
        return torch_state(network=self.network, optimiser=self.optimiser) | {"centre": self.centre}

    def restore(self, state: State) -> None:
        restore_torch_state(state, network=self.network, optimiser=self.optimiser)
        self.centre = state["centre"]


def _draw(inputs: Tensor, totals: Tensor, batches: int) -> Tensor:
    """[batches, BATCH, size]"""
    points = torch.rand(batches, BATCH, dtype=torch.float64) * totals[-1]
    return inputs[torch.searchsorted(totals, points)]

"""Absorbing states (Kostrikov et al., 2019): what follows a termination, and what it pays."""

import numpy as np
import torch
from torch import Tensor

from engine.data.transitions import Array, Transitions
from engine.interfaces.setup import Setup

FLAG = 3.0  # marks an absorbing state, on the scale of standardised observations


def with_absorbing_states(setup: Setup, steps: Transitions) -> Tensor:
    """A row of inputs for each step, then one for each termination: its last observation, flagged.

    The result is [steps + terminations, observation size + action size + 1].
    """
    ended = setup.normaliser(steps.next_observations[steps.terminations])
    idle = np.zeros((len(ended), setup.spaces.action_size))
    moving = [setup.pairs(steps), np.zeros((len(steps), 1))]
    rows = np.block([moving, [ended, idle, np.full((len(ended), 1), FLAG)]])
    return torch.tensor(rows, dtype=torch.float32)


def for_ever(rewards: Array, discount: float) -> Array:
    """The present value of being paid each of these at every later step."""
    return rewards * (discount / (1 - discount))


class Population:
    """Steps and their absorbing states, each of which is drawn as often as `lasting` steps."""

    def __init__(self, inputs: Tensor, steps: int, lasting: float) -> None:
        """The first `steps` rows of `inputs` are observation-action pairs."""
        self.inputs, self.pairs = inputs, inputs[:steps]
        weights = torch.ones(len(inputs), dtype=torch.float64)
        weights[steps:] = lasting
        self._totals = weights.cumsum(0)

    def draw(self, *shape: int) -> Tensor:
        """Rows of inputs, [*shape, size]."""
        points = torch.rand(*shape, dtype=torch.float64) * self._totals[-1]
        return self.inputs[torch.searchsorted(self._totals, points)]

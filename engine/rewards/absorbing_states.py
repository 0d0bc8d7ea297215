"""Absorbing states (Kostrikov et al., 2019): what follows a termination, and what it pays."""

import numpy as np
import torch
from torch import Tensor

from engine.data.transitions import Array, Transitions
from engine.interfaces.setup import Setup

FLAG = 3.0  # marks an absorbing state, on the scale of standardised observations
STILL = 1e-3  # A smaller change, on that scale, is as good as none.


def with_absorbing_states(setup: Setup, steps: Transitions) -> Tensor:
    """A row of inputs for each step, then one for each termination: its last observation, flagged.

    The result is [steps + terminations, observation size + action size + 1].
    """
    ended = setup.normaliser(steps.next_observations[steps.terminations])
    idle = np.zeros((len(ended), setup.spaces.action_size))
    moving = [setup.pairs(steps), np.zeros((len(steps), 1))]
    rows = np.block([moving, [ended, idle, np.full((len(ended), 1), FLAG)]])
    return torch.tensor(rows, dtype=torch.float32)


def paper_inputs(setup: Setup, steps: Transitions) -> Tensor:
    """What the GAIRL paper's D and H are given. It has absorbing states if the run does."""
    if setup.settings.absorbing:
        return with_absorbing_states(setup, steps)
    return torch.from_numpy(setup.pairs(steps))


def ending_motion(setup: Setup, steps: Transitions) -> Array:
    """How far each number moved in each termination's step, [terminations, observation size].

    It is a logarithm, centred on a fiftieth of a deviation, so that rest differs from slow motion.
    """
    ended = steps.terminations
    moved = setup.normaliser(steps.next_observations[ended]) - setup.normaliser(
        steps.observations[ended]
    )
    return np.log(50 * (np.abs(moved) + STILL), dtype=np.float32) / 2


def with_endings(rewards: Array, absorbing: Array, steps: Transitions, discount: float) -> Array:
    """Add to each termination's reward, in place, its absorbing state's at every later step."""
    if len(absorbing):
        rewards[steps.terminations] += absorbing * (discount / (1 - discount))
    return rewards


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

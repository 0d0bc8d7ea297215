"""The steps on which a trainer corrected the agent, as a lasting loss on its actor.

This is cloning of interventions, as in HG-DAgger. Unlike the pull of the demonstrations, it does
not fade as the labels earn confidence.
"""

import copy

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from engine.data.transitions import Array, Transitions
from engine.interfaces.setup import Setup
from engine.nn import losses
from engine.nn.optimiser import Adam, annealed

BATCH = 64
BLUR = 0.2  # of the scaled observations, so that a correction holds in like states too
UPDATES, LEARNING_RATE = 150, 1e-3  # when corrections are new
KEEPING = 0.5  # the weight, then, of acting elsewhere as before
SMOOTHING = 0.05  # of discrete actions, so that each keeps a chance of being tried


class Corrections:
    """With `squash`, it is the tanh of a network's outputs that acts."""

    def __init__(self, setup: Setup, squash: bool = False) -> None:
        self.setup, self.squash = setup, squash
        self.taught = 0  # how many of the steps the networks have been fitted to
        self._inputs = self._samples = torch.zeros(0)

    def __len__(self) -> int:
        return len(self._inputs)

    def replace(self, steps: Transitions, usual: Array, *networks: nn.Module) -> None:
        """Take `steps` for all the corrections so far, and fit the networks to any new ones.

        `usual` holds observations of ordinary play, where the networks should change little.
        """
        self._inputs = torch.from_numpy(self.setup.normaliser(steps.observations))
        self._samples = torch.from_numpy(self.setup.spaces.samples(steps.actions))
        if len(steps) != self.taught:
            self.taught = len(steps)
            for network in networks:
                self._fit(network, torch.from_numpy(self.setup.normaliser(usual)))

    def loss(self, network: nn.Module) -> Tensor:
        """On a batch of corrections: the mean squared error, or the cross-entropy."""
        rows, plain = torch.randint(len(self), [BATCH]), self.setup.spaces.raw_size
        inputs = self._inputs[rows]
        inputs[:, :plain] += BLUR * torch.randn(BATCH, plain)
        if self.setup.spaces.discrete:
            return cross_entropy(network(inputs), self._samples[rows], label_smoothing=SMOOTHING)
        return losses.distillation_loss(network(inputs), self._samples[rows], self.squash)

    def _fit(self, network: nn.Module, usual: Tensor) -> None:
        student = copy.deepcopy(network).requires_grad_(True)  # An anchor takes no gradients.
        with torch.no_grad():
            before = network(usual).tanh() if self.squash else network(usual)
        optimiser = Adam(student.parameters(), LEARNING_RATE)
        for update, rows in enumerate(torch.randint(len(usual), [UPDATES, BATCH])):
            optimiser.lr = annealed(LEARNING_RATE, update / UPDATES)
            outputs = student(usual[rows])
            if self.setup.spaces.discrete:
                change = losses.logit_distillation_loss(outputs, before[rows])
            else:
                change = losses.distillation_loss(outputs, before[rows], self.squash)
            optimiser.minimise(self.loss(student) + KEEPING * change)
        network.load_state_dict(student.state_dict())

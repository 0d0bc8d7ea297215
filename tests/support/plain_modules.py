"""A learner and a reward model written with nothing but torch.nn, autograd and torch.optim."""

import copy
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import nn

from engine.interfaces.reward_model import RewardSnapshot
from engine.learners.warm_start import warm_start
from engine.nn.networks import freeze, restore_torch_state, torch_state


def sequential(sizes, activation="tanh", output_gain=1.0):
    kind, layers = {"tanh": nn.Tanh, "relu": nn.ReLU}[activation], []
    for inputs, outputs in pairwise(sizes):
        layers += [nn.Linear(inputs, outputs), kind()]
    layers[-2].weight.detach().mul_(output_gain)
    return nn.Sequential(*layers[:-1])


class Reinforce:
    """Raises the chance of each discrete action that was paid more than the mean."""

    def __init__(self, setup, start):
        self.setup, self.start, self.updates = setup, start, 0
        self.network = sequential([setup.spaces.input_size, 12, setup.spaces.action_size])
        self.optimiser = torch.optim.Adam(self.network.parameters(), setup.settings.learning_rate)

    def prepare(self, play, reward):
        return warm_start(self.network, self.start, self.setup, play) if self.start else {}

    def learn(self, rollout, reward, progress):
        rewards = torch.tensor(reward.score(rollout.steps))
        logits = self.network(torch.tensor(self.setup.normaliser(rollout.steps.observations)))
        taken = torch.distributions.Categorical(logits=logits).log_prob(
            torch.tensor(rollout.samples)
        )
        self.optimiser.zero_grad()
        (-(rewards - rewards.mean()) * taken).mean().backward()
        self.optimiser.step()
        self.updates += 1
        return {}

    def policy(self):
        return freeze(self.network, self.setup.spaces, self.setup.normaliser)

    def state(self):
        return torch_state(network=self.network, optimiser=self.optimiser)

    def restore(self, state):
        restore_torch_state(state, network=self.network, optimiser=self.optimiser)


@dataclass(frozen=True)
class _Snapshot(RewardSnapshot):
    setup: object
    network: nn.Module

    @torch.no_grad()
    def rewards(self, steps):
        return self.network(torch.tensor(self.setup.pairs(steps)))[:, 0].numpy()


class Regression:
    """Fits each labelled step to its key's verdict."""

    confidence = 0.0

    def __init__(self, setup, feed, baseline_clips):
        self.setup, self.feed = setup, feed
        inputs = setup.spaces.input_size + setup.spaces.action_size
        self.network = nn.Sequential(
            nn.Linear(inputs, 16), nn.LayerNorm(16), nn.GELU(), nn.Linear(16, 1)
        )
        self.optimiser = torch.optim.AdamW(self.network.parameters(), 0.01)

    def update(self, rollout):
        if labels := self.feed.in_force():
            pairs = [self.setup.pairs(label.clips[0].steps) for label in labels]
            verdicts = np.repeat([label.verdict for label in labels], list(map(len, pairs)))
            for _ in range(5):
                errors = self.network(torch.tensor(np.vstack(pairs)))[:, 0] - torch.tensor(verdicts)
                self.optimiser.zero_grad()
                errors.square().mean().backward()
                self.optimiser.step()
        return {}

    def snapshot(self):
        return _Snapshot(self.setup, copy.deepcopy(self.network))

    def score(self, steps):
        return _Snapshot(self.setup, self.network).rewards(steps)

    def state(self):
        return torch_state(network=self.network, optimiser=self.optimiser)

    def restore(self, state):
        restore_torch_state(state, network=self.network, optimiser=self.optimiser)

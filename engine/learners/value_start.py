"""Turns a policy's logits into Q-values for a reward, without changing its greedy actions."""

import numpy as np
import torch
from scipy.special import softmax
from torch import nn

from engine.data.transitions import Array, Transitions
from engine.interfaces.setup import Setup
from engine.nn.layers import features_and_outputs, linear_layers
from engine.nn.networks import INPUTS_AT_ONCE, array

RIDGE = 1e-3


def logits_to_values(network: nn.Module, setup: Setup, play: Transitions, rewards: Array) -> None:
    """Rewrite the network's last layer in place, so that Q(s, a) = k logit(s, a) + V(s).

    k makes the mean gap between the best and worst actions equal the rewards' standard deviation. V
    is linear in the last hidden layer, and is fitted by LSTD so that Q satisfies the policy's
    Bellman equation on `play`.
    """
    features, logits = _features_and_logits(network, setup, play.observations)
    next_features, next_logits = _features_and_logits(network, setup, play.next_observations)
    scale = float(max(rewards.std(), 1e-3) / max(np.ptp(logits, axis=1).mean(), 1e-3))
    discounts = setup.settings.discount * ~play.terminations
    taken = logits[np.arange(len(play)), setup.spaces.samples(play.actions)]
    expected = (softmax(next_logits, axis=1) * next_logits).sum(axis=1)
    v_rewards = rewards + scale * (discounts * expected - taken)
    weight, bias = linear_layers(network)[-1]
    solved = linear_values(features, next_features, v_rewards, discounts)
    solution = torch.tensor(solved, device=weight.device)
    weight.mul_(scale).add_(solution[:-1, None])
    bias.mul_(scale).add_(solution[-1])


def linear_values(features: Array, following: Array, rewards: Array, discounts: Array) -> Array:
    """Fit a linear V = r + discount V' by ridge-regularised LSTD (Bradtke and Barto, 1996).

    `features` and `following`, the next states' features, are [steps, size]. `rewards` and
    `discounts` are [steps]. Returns [size + 1]: the weights, then the bias.
    """
    centre, ones = features.mean(axis=0, dtype=np.float64), np.ones((len(features), 1))
    now, then = (np.hstack([each - centre, ones]) for each in (features, following))
    ridge = RIDGE * len(now) * np.diag([*np.ones(len(centre)), 0])
    solution = np.linalg.solve(now.T @ (now - discounts[:, None] * then) + ridge, now.T @ rewards)
    solution[-1] -= centre @ solution[:-1]
    return solution


def _features_and_logits(network: nn.Module, setup: Setup, states: Array) -> list[Array]:
    at_once = 1 + INPUTS_AT_ONCE // setup.spaces.input_size
    chunks = (
        setup.normaliser(states[row : row + at_once]) for row in range(0, len(states), at_once)
    )
    passes = (features_and_outputs(network, torch.from_numpy(chunk)) for chunk in chunks)
    return [array(torch.cat(column)) for column in zip(*passes, strict=True)]

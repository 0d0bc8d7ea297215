"""Losses and learning targets, as pure functions."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import softplus

from engine.transitions import Array


def advantages(
    rewards: Array,
    values: Array,
    next_values: Array,
    terminations: Array,
    ends: Array,
    discount: float,
    gae_lambda: float,
) -> Array:
    """Generalised advantage estimates. All arrays are [lanes, time].

    A time-out still has a future, so only a termination drops the next value.
    """
    estimates = (rewards + discount * next_values * ~terminations - values).astype(np.float32)
    carried = np.float32(discount * gae_lambda) * ~ends
    for moment in range(estimates.shape[1] - 2, -1, -1):
        estimates[:, moment] += carried[:, moment] * estimates[:, moment + 1]
    return estimates


def clipped_surrogate(log_ratios: Tensor, advantages: Tensor, clip_range: float) -> Tensor:
    """PPO's policy loss. `log_ratios` compares the policy with the one it must stay near."""
    ratios = log_ratios.exp()
    clipped = ratios.clamp(1 - clip_range, 1 + clip_range)
    return -torch.minimum(ratios * advantages, clipped * advantages).mean()


def discriminator_loss(expert_logits: Tensor, agent_logits: Tensor) -> Tensor:
    """Cross-entropy, with D = sigmoid(logit) the probability that a step is the expert's."""
    return softplus(-expert_logits).mean() + softplus(agent_logits).mean()

"""Losses and learning targets, as pure functions."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import kl_div, softplus

from engine.data.transitions import Array


def gae(
    rewards: Array,
    values: Array,
    next_values: Array,
    terminations: Array,
    ends: Array,
    discount: float,
    gae_lambda: float,
) -> Array:
    """Generalised advantage estimates. All arrays are [environments, time].

    A time-out still has a future, so only a termination drops the next value.
    """
    estimates = (rewards + discount * next_values * ~terminations - values).astype(np.float32)
    carried = np.float32(discount * gae_lambda) * ~ends
    for moment in range(estimates.shape[1] - 2, -1, -1):
        estimates[:, moment] += carried[:, moment] * estimates[:, moment + 1]
    return estimates


def surrogate(log_ratios: Tensor, advantages: Tensor) -> Tensor:
    """TRPO's policy loss: minus the advantage that the new policy is expected to have."""
    return -(log_ratios.exp() * advantages).mean()


def policy_gradient_loss(log_probs: Tensor, advantages: Tensor) -> Tensor:
    """A2C's policy loss."""
    return -(log_probs * advantages).mean()


def preference_losses(differences: Tensor, left_shares: Tensor, noise: float) -> Tensor:
    """Bradley-Terry cross-entropy of each pair, where the share `noise` of answers is random.

    `differences` is the left clip's summed reward less the right's, and `left_shares` is 1, 0 or
    a half as the left, the right or neither was chosen.
    """
    at_random = torch.tensor(noise / 2).log()
    left, right = (
        torch.logaddexp(float(np.log1p(-noise)) - softplus(sign * differences), at_random)
        for sign in (-1, 1)
    )
    return -(left_shares * left + (1 - left_shares) * right)


def clipped_surrogate(log_ratios: Tensor, advantages: Tensor, clip_range: float) -> Tensor:
    """PPO's policy loss. `log_ratios` compares the policy with the one it must stay near."""
    ratios = log_ratios.exp()
    clipped = ratios.clamp(1 - clip_range, 1 + clip_range)
    return -torch.minimum(ratios * advantages, clipped * advantages).mean()


def double_q_targets(
    rewards: Tensor, discounts: Tensor, next_values: Tensor, next_target_values: Tensor
) -> Tensor:
    """The network picks the next action, and its target values it. Values are [batch, actions]."""
    best = next_values.argmax(dim=1, keepdim=True)
    return rewards + discounts * next_target_values.gather(1, best).squeeze(1)


def large_margin(values: Tensor, actions: Tensor, margin: float) -> Tensor:
    """DQfD's J_E, [batch]: by how much the action shown fails to lead the others by `margin`."""
    shown = actions[:, None]
    handicaps = torch.full_like(values, margin).scatter_(1, shown, 0.0)
    return (values + handicaps).max(dim=1).values - values.gather(1, shown)[:, 0]


def smoothed_target_actions(samples: Tensor, noise: Tensor, limit: float) -> Tensor:
    """TD3's target actions: blurred, so that no narrow peak of a critic is trusted."""
    return (samples + noise.clamp(-limit, limit)).clamp(-1, 1)


def clipped_q_targets(rewards: Tensor, discounts: Tensor, next_values: Tensor) -> Tensor:
    """TD3's targets, by the lowest of the critics' `next_values`, [critics, batch]."""
    return rewards + discounts * next_values.amin(dim=0)


def discriminator_loss(expert_logits: Tensor, agent_logits: Tensor) -> Tensor:
    """Cross-entropy, with D = sigmoid(logit) the probability that a step is the expert's."""
    return softplus(-expert_logits).mean() + softplus(agent_logits).mean()


def human_reward_loss(predicted: Tensor, given: Tensor) -> Tensor:
    """Equation 7 of the GAIRL paper: the mean of (R_h - H(s, a))²."""
    return (given - predicted).square().mean()


def distillation_loss(outputs: Tensor, means: Tensor, squash: bool = True) -> Tensor:
    """Squared error from a teacher's mean actions. With `squash` the student acts by tanh."""
    errors = outputs.tanh() - means.clamp(-1, 1) if squash else outputs - means
    return errors.square().mean()


def logit_distillation_loss(logits: Tensor, teacher_logits: Tensor) -> Tensor:
    """KL(teacher ‖ student), averaged over the batch. Both are [batch, actions]."""
    student, teacher = logits.log_softmax(dim=1), teacher_logits.log_softmax(dim=1)
    return kl_div(student, teacher, reduction="batchmean", log_target=True)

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
    """Generalised advantage estimation (Schulman et al., 2016).

        delta[t] = r[t] + discount V(s[t+1]) - V(s[t])
        A[t] = delta[t] + discount gae_lambda A[t+1]

    All arrays are [environments, time]. The recursion stops at every episode's end. A time-out is
    still bootstrapped, so only a termination drops V(s[t+1]).
    """
    estimates = (rewards + discount * next_values * ~terminations - values).astype(np.float32)
    carried = np.float32(discount * gae_lambda) * ~ends
    for moment in range(estimates.shape[1] - 2, -1, -1):
        estimates[:, moment] += carried[:, moment] * estimates[:, moment + 1]
    return estimates


def surrogate(log_ratios: Tensor, advantages: Tensor) -> Tensor:
    """TRPO's policy loss (Schulman et al., 2015): -mean(ratio A).

    `log_ratios` is log π(a|s) - log π_old(a|s). Both arguments are [batch].
    """
    return -(log_ratios.exp() * advantages).mean()


def policy_gradient_loss(log_probs: Tensor, advantages: Tensor) -> Tensor:
    """A2C's policy loss (Mnih et al., 2016): -mean(log π(a|s) A). Both arguments are [batch]."""
    return -(log_probs * advantages).mean()


def preference_losses(differences: Tensor, left_shares: Tensor, noise: float) -> Tensor:
    """Each pair's Bradley-Terry cross-entropy, with random answers (Christiano et al., 2017).

        P(left) = (1 - noise) sigmoid(difference) + noise / 2
        loss = -left_share log P(left) - (1 - left_share) log(1 - P(left))

    `differences` is the left clip's summed reward minus the right's. `left_shares` is 1 if left was
    chosen, 0 if right, and 0.5 if equal. Both are [pairs], as is the result. `noise` is the
    probability that an answer is random.
    """
    at_random = torch.tensor(noise / 2).log()
    left, right = (
        torch.logaddexp(float(np.log1p(-noise)) - softplus(sign * differences), at_random)
        for sign in (-1, 1)
    )
    return -(left_shares * left + (1 - left_shares) * right)


def clipped_surrogate(log_ratios: Tensor, advantages: Tensor, clip_range: float) -> Tensor:
    """PPO's policy loss (Schulman et al., 2017).

        -mean(min(ratio A, clip(ratio, 1 - clip_range, 1 + clip_range) A))

    `log_ratios` is log π(a|s) - log π_old(a|s). It and `advantages` are [batch].
    """
    ratios = log_ratios.exp()
    clipped = ratios.clamp(1 - clip_range, 1 + clip_range)
    return -torch.minimum(ratios * advantages, clipped * advantages).mean()


def double_q_targets(
    rewards: Tensor, discounts: Tensor, next_values: Tensor, next_target_values: Tensor
) -> Tensor:
    """Double DQN's targets (van Hasselt et al., 2016): r + discount Q_target(s', argmax Q(s')).

    `rewards` and `discounts` are [batch]. `next_values`, from the online network, and
    `next_target_values` are [batch, actions].
    """
    best = next_values.argmax(dim=1, keepdim=True)
    return rewards + discounts * next_target_values.gather(1, best).squeeze(1)


def taken_values(values: Tensor, actions: Tensor, advantage_rate: float) -> Tensor:
    """Q(s, a) for each row, with the gradient of a's advantage scaled by `advantage_rate`.

    As in a dueling network, the rest of an error then moves all actions' values together. Most of
    it is about the state, and laid on one action it would change which action leads.
    """
    taken = values.gather(1, actions[:, None])[:, 0]
    advantage = taken - values.mean(dim=1)
    return taken + (1 - advantage_rate) * (advantage.detach() - advantage)


def large_margin(values: Tensor, actions: Tensor, margin: float, soft: bool = False) -> Tensor:
    """DQfD's large-margin loss J_E (Hester et al., 2018), for each row.

        max over a of (Q(s, a) + margin [a != a_E]) - Q(s, a_E)

    It is 0 once the demonstrated action a_E leads every other by `margin`. `values` is [batch,
    actions]. `actions`, which holds a_E, and the result are [batch]. With `soft`, the maximum is a
    log-sum-exp, so a lead still counts beyond the margin, as in cloning's cross-entropy.
    """
    shown = actions[:, None]
    handicaps = torch.full_like(values, margin).scatter_(1, shown, 0.0)
    rivals = values + handicaps
    best = rivals.logsumexp(dim=1) if soft else rivals.max(dim=1).values
    return best - values.gather(1, shown)[:, 0]


def smoothed_target_actions(samples: Tensor, noise: Tensor, limit: float) -> Tensor:
    """TD3's target policy smoothing (Fujimoto et al., 2018).

        clip(a + clip(noise, -limit, limit), -1, 1)

    The noise stops the policy from exploiting a narrow peak in a critic. `samples` and `noise` are
    [batch, action size].
    """
    return (samples + noise.clamp(-limit, limit)).clamp(-1, 1)


def clipped_q_targets(rewards: Tensor, discounts: Tensor, next_values: Tensor) -> Tensor:
    """TD3's clipped double Q targets (Fujimoto et al., 2018): r + discount min_i Q_i(s', a').

    `rewards` and `discounts` are [batch], and `next_values` is [critics, batch].
    """
    return rewards + discounts * next_values.amin(dim=0)


def discriminator_loss(expert_logits: Tensor, agent_logits: Tensor) -> Tensor:
    """GAIL's discriminator loss (Ho and Ermon, 2016), a binary cross-entropy.

        -mean(log D(expert)) - mean(log(1 - D(agent)))

    Here D = sigmoid(logit) is the probability that a step is the expert's. Each argument holds one
    logit per step, and their lengths may differ.
    """
    return softplus(-expert_logits).mean() + softplus(agent_logits).mean()


def human_reward_loss(predicted: Tensor, given: Tensor) -> Tensor:
    """Equation 7 of the GAIRL paper: mean((R_h - H(s, a))²).

    `predicted` is the network's H(s, a), and `given` is the keys' reward R_h. Both are [batch].
    """
    return (given - predicted).square().mean()


def distillation_loss(outputs: Tensor, means: Tensor, squash: bool = True) -> Tensor:
    """Policy distillation for continuous actions: mean((outputs - means)²).

    `means` holds the mean actions of the policy being copied. With `squash` the student acts
    through tanh, so tanh(outputs) is compared with `means` clipped to [-1, 1]. Both are [batch,
    action size].
    """
    errors = outputs.tanh() - means.clamp(-1, 1) if squash else outputs - means
    return errors.square().mean()


def logit_distillation_loss(logits: Tensor, teacher_logits: Tensor) -> Tensor:
    """Policy distillation for discrete actions (Rusu et al., 2016): mean KL(teacher ‖ student).

    The teacher here is the policy being copied. Both arguments are [batch, actions].
    """
    student, teacher = logits.log_softmax(dim=1), teacher_logits.log_softmax(dim=1)
    return kl_div(student, teacher, reduction="batchmean", log_target=True)

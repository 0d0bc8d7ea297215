"""Batched action distributions, which take half the operations of `torch.distributions`."""

import math
from typing import Self

import torch
from torch import Tensor

_HALF_LOG_TAU = 0.5 * math.log(math.tau)


class Categorical:
    def __init__(self, outputs: Tensor) -> None:
        self.logits = outputs.log_softmax(dim=1)  # [batch, actions]

    def log_prob(self, samples: Tensor) -> Tensor:
        return self.logits.gather(1, samples[:, None]).squeeze(1)

    def entropy(self) -> Tensor:
        return -(self.logits.exp() * self.logits).sum(dim=1)

    def log_barrier(self) -> Tensor:
        """-mean(log π) over all rows and actions: a loss that keeps each probability above 0.

        Unlike the entropy, it still has a gradient once the softmax has saturated.
        """
        return -self.logits.mean()

    def kl(self, other: Self) -> Tensor:
        """KL(self ‖ other), [batch]."""
        return (self.logits.exp() * (self.logits - other.logits)).sum(dim=1)

    def fisher(self, change: Tensor) -> Tensor:
        """The Fisher-vector product in the logits: the KL's Hessian times `change`."""
        chances = self.logits.exp()
        return chances * (change - (chances * change).sum(dim=1, keepdim=True))


class Gaussian:
    """A diagonal Gaussian whose standard deviations do not depend on the state."""

    def __init__(self, means: Tensor, log_std: Tensor) -> None:
        self.means, self.log_std, self.std = means, log_std, log_std.exp()  # [batch, size], [size]

    def log_prob(self, samples: Tensor) -> Tensor:
        z = (samples - self.means) / self.std
        constant = -len(self.std) * _HALF_LOG_TAU
        return constant - torch.addcmul(self.log_std, z, z, value=0.5).sum(dim=1)

    def entropy(self) -> Tensor:
        return (self.log_std.sum() + len(self.std) * (0.5 + _HALF_LOG_TAU)).expand(len(self.means))

    def kl(self, other: Self) -> Tensor:
        """KL(self ‖ other), [batch]."""
        z, ratio = (self.means - other.means) / other.std, self.std / other.std
        spread = torch.addcmul(other.log_std - 0.5 - self.log_std, ratio, ratio, value=0.5)
        return torch.addcmul(spread, z, z, value=0.5).sum(dim=1)

    def fisher(self, change: Tensor) -> Tensor:
        """The Fisher-vector product in the means: the KL's Hessian times `change`."""
        return change / self.std.square()


Distribution = Categorical | Gaussian

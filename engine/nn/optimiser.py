"""Adam, as one call of torch's fused kernel, and RMSprop.

`torch.optim` is avoided: its overhead is five times that kernel's cost, and it imports a compiler
when first used.
"""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor


def gradients_of(loss: Tensor, parameters: Sequence[Tensor]) -> list[Tensor]:
    """The loss's gradient for each parameter, or zeros where the loss does not depend on it."""
    gradients = torch.autograd.grad(loss, parameters, materialize_grads=True)
    return [each.contiguous() for each in gradients]  # The fused Adam kernel requires it.


class Adam:
    def __init__(
        self,
        parameters: Iterable[Tensor],
        lr: float,
        eps: float = 1e-8,
        weight_decay: float = 0.0,
    ) -> None:
        self.parameters, self.lr = list(parameters), lr
        self.eps, self.weight_decay = eps, weight_decay
        self._weights = [each.detach() for each in self.parameters]
        self._means = [torch.zeros_like(each) for each in self._weights]
        self._squares = [torch.zeros_like(each) for each in self._weights]
        self._count = self._weights[0].new_zeros(())
        self._one = torch.ones_like(self._count)

    def minimise(self, loss: Tensor) -> None:
        """Take one step down `loss`. Gradients are taken only for this optimiser's parameters."""
        self.step(gradients_of(loss, self.parameters))

    def step(self, gradients: Sequence[Tensor]) -> None:
        """One step, given a gradient for each parameter."""
        counts = [self._count.add_(self._one)] * len(gradients)
        torch._fused_adam_(
            self._weights,
            list(gradients),
            self._means,
            self._squares,
            [],
            counts,
            lr=self.lr,
            beta1=0.9,
            beta2=0.999,
            weight_decay=self.weight_decay,
            eps=self.eps,
            amsgrad=False,
            maximize=False,
        )

    def state_dict(self) -> dict[str, Tensor]:
        return {
            "count": self._count,
            **{f"mean{index}": each for index, each in enumerate(self._means)},
            **{f"square{index}": each for index, each in enumerate(self._squares)},
        }

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        for name, own in self.state_dict().items():
            own.copy_(state[name])


class RMSprop:
    """RMSprop with Hinton's decay of 0.9, and no momentum."""

    def __init__(self, parameters: Iterable[Tensor], lr: float) -> None:
        self.parameters, self.lr = list(parameters), lr
        self._squares = [torch.zeros_like(each) for each in self.parameters]

    def minimise(self, loss: Tensor) -> None:
        gradients = gradients_of(loss, self.parameters)
        for weight, gradient, square in zip(self.parameters, gradients, self._squares, strict=True):
            square.lerp_(gradient.square(), 0.1)
            weight.detach().addcdiv_(gradient, square.sqrt() + 1e-8, value=-self.lr)

    def state_dict(self) -> dict[str, Tensor]:
        return {f"square{index or ''}": each for index, each in enumerate(self._squares)}

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        for name, own in self.state_dict().items():
            own.copy_(state[name])


def annealed(learning_rate: float, progress: float) -> float:
    """The learning rate: constant for the first half of a run, then falling linearly to zero."""
    return learning_rate * min(1.0, 2 * (1 - progress))

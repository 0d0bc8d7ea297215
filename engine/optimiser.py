"""Adam, as one call of torch's fused kernel, and RMSprop.

`torch.optim` wraps that kernel in five times its cost, and imports a compiler when first used.
"""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor


class Adam:
    def __init__(
        self,
        parameters: Iterable[Tensor],
        rate: float,
        eps: float = 1e-8,
        weight_decay: float = 0.0,
    ) -> None:
        self.parameters, self.rate = list(parameters), rate
        self.eps, self.weight_decay = eps, weight_decay
        self._weights = [each.detach() for each in self.parameters]
        self._means = [torch.zeros_like(each) for each in self._weights]
        self._squares = [torch.zeros_like(each) for each in self._weights]
        self._count = self._weights[0].new_zeros(())
        self._one = torch.ones_like(self._count)

    def descend(self, loss: Tensor) -> None:
        """One step. No gradient is kept for any parameter but this optimiser's own."""
        gradients = torch.autograd.grad(loss, self.parameters)
        self.step([each.contiguous() for each in gradients])  # The kernel reads memory in order.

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
            lr=self.rate,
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
    """With Hinton's decay of 0.9, and no momentum."""

    def __init__(self, parameters: Iterable[Tensor], rate: float) -> None:
        (self.parameter,), self.rate = parameters, rate
        self._square = torch.zeros_like(self.parameter)

    def descend(self, loss: Tensor) -> None:
        (gradient,) = torch.autograd.grad(loss, self.parameter)
        self._square.lerp_(gradient.square(), 0.1)
        self.parameter.detach().addcdiv_(gradient, self._square.sqrt() + 1e-8, value=-self.rate)

    def state_dict(self) -> dict[str, Tensor]:
        return {"square": self._square}

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        self._square.copy_(state["square"])


def annealed(learning_rate: float, progress: float) -> float:
    """Constant for the first half of a run, then falling to zero."""
    return learning_rate * min(1.0, 2 * (1 - progress))

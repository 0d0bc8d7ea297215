"""A critic whose values stay bounded where it has seen no data."""

from collections.abc import Sequence

import torch
from torch import Tensor

from engine.nn.mlp import Activations, Mlp


class NormalisedCritic(Mlp):
    """An `Mlp` with one output, whose last hidden layer is scaled to a fixed length.

    That does the job of RLPD's layer normalisation (Ball et al., 2023) at a tenth of its cost.
    Its activations hold the scaling factors, [batch, 1], just before the outputs.
    """

    def __init__(self, sizes: Sequence[int], activation: str) -> None:
        super().__init__([*sizes, 1], activation, output_gain=0.1)
        self._length = (sizes[-1] / 2) ** 0.5  # about that of an untrained ReLU layer

    def _outputs(self, activations: Activations) -> Activations:
        features, (weight, bias) = activations[-1], self._layers[-1]
        norms = torch.linalg.vector_norm(features, dim=1, keepdim=True)
        factors = norms.add_(1e-6).reciprocal_().mul_(self._length)
        return [factors, torch.addcmul(bias, features.mm(weight), factors)]

    def _through_outputs(
        self, activations: Activations, grad_output: Tensor, weights: bool
    ) -> Tensor:
        features, factors = activations[len(self.shapes) - 1 : len(self.shapes) + 1]
        weight, scaled = self._layers[-1][0], grad_output * factors
        if weights:
            weight_gradient, bias_gradient = self._gradient_layers[-1]
            torch.mm(features.T, scaled, out=weight_gradient)
            torch.sum(grad_output, 0, out=bias_gradient)
        # Scaling the features changes nothing, so the part of the gradient along them is removed.
        along = scaled * features.mm(weight) * (factors / self._length).square_()
        return (scaled * weight.T).addcmul_(features, along, value=-1)

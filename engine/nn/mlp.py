"""A small fully connected network, with its derivatives written out.

At this size, autograd's bookkeeping for each layer costs as much as the layer. Here all weights
are one vector and a whole pass is one node, so losses and encoders still compose by autograd.
It is only a fast path: `gradients.py` and `layers.py` take a plain `nn.Module` in its place.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

Layers = list[tuple[Tensor, Tensor]]  # weights, [inputs, outputs], and biases
Activations = list[Tensor]  # a pass's inputs, then each layer's outputs

_MINUS_ONE = torch.tensor(-1.0)
_aten = torch.ops.aten


def _tanh_layer(bias: Tensor, x: Tensor, weight: Tensor) -> Tensor:
    """As 2 sigmoid(2z) - 1, which takes half the time of torch's tanh."""
    x = torch.addmm(bias, x, weight, beta=2, alpha=2).sigmoid_()
    return torch.add(_MINUS_ONE, x, alpha=2, out=x)


def _relu_layer(bias: Tensor, x: Tensor, weight: Tensor) -> Tensor:
    return torch.addmm(bias, x, weight).relu_()


def _through_tanh(grad_output: Tensor, outputs: Tensor) -> Tensor:
    return _aten.tanh_backward.grad_input(grad_output, outputs, grad_input=grad_output)


def through_relu(grad_output: Tensor, outputs: Tensor) -> Tensor:
    return _aten.threshold_backward.grad_input(grad_output, outputs, 0, grad_input=grad_output)


# A hidden layer, and what multiplies a gradient, in place, by its activation's derivative.
_ACTIVATIONS = {"tanh": (_tanh_layer, _through_tanh), "relu": (_relu_layer, through_relu)}


class Mlp(nn.Module):
    """Inputs are [batch, sizes[0]]. Only calling it is recorded by autograd, to first order."""

    def __init__(
        self, sizes: Sequence[int], activation: str, output_gain: float = 1.0, spare: int = 0
    ) -> None:
        """`spare` weights follow the layers' own, for a subclass."""
        super().__init__()
        self.shapes, self.activation = list(pairwise(sizes)), activation
        self._layer, self._through = _ACTIVATIONS[activation]
        self._sizes = [(ins + 1) * outs for ins, outs in self.shapes]
        self.flat = nn.Parameter(torch.zeros(sum(self._sizes) + spare))
        self._view()
        for depth, (weight, _) in enumerate(self.layers, start=1):
            nn.init.orthogonal_(weight, output_gain if depth == len(self.shapes) else 2**0.5)

    @property
    def layers(self) -> Layers:
        """Views of the weights, outside autograd."""
        if self._layers[0][0].data_ptr() != self.flat.data_ptr():  # copied, or moved to a device
            self._view()
        return self._layers

    def _view(self) -> None:
        self._layers = self.split(self.flat.detach())
        self._gradient = torch.zeros_like(self.flat)
        self._gradient_layers = self.split(self._gradient)

    def split(self, flat: Tensor) -> Layers:
        blocks = flat[: sum(self._sizes)].split(self._sizes)
        rows = [block.view(-1, outs) for block, (_, outs) in zip(blocks, self.shapes, strict=True)]
        return [(each[:-1], each[-1]) for each in rows]

    def forward(self, inputs: Tensor) -> Tensor:
        if torch.is_grad_enabled() and (self.flat.requires_grad or inputs.requires_grad):
            return _Pass.apply(self.flat, inputs, self)
        return self.activations(inputs)[-1]

    def activations(self, inputs: Tensor) -> Activations:
        activations = [inputs]
        for weight, bias in self.layers[:-1]:
            activations.append(self._layer(bias, activations[-1], weight))
        return activations + self._outputs(activations)

    def _outputs(self, activations: Activations) -> Activations:
        """The last layer's activations, given the others'."""
        weight, bias = self._layers[-1]
        return [torch.addmm(bias, activations[-1], weight)]

    def gradient(self, activations: Activations, grad_output: Tensor) -> Tensor:
        """A loss's gradient in the weights, from that in the outputs. The next overwrites it."""
        self._vjp(activations, grad_output, weights=True)
        return self._gradient

    def input_gradient(
        self, activations: Activations, grad_output: Tensor, weights: bool = False, first: int = 0
    ) -> Tensor:
        """The same loss's gradient in the inputs, from the `first` of them on."""
        if len(self.shapes) == 1:
            return self._through_outputs(activations, grad_output, weights)[:, first:]
        return self._vjp(activations, grad_output, weights).mm(self._layers[0][0][first:].T)

    def _vjp(self, activations: Activations, grad_output: Tensor, weights: bool) -> Tensor:
        """Backpropagate as far as the first layer's sums."""
        grad_output = self._through_outputs(activations, grad_output, weights)
        for depth in reversed(range(len(self.shapes) - 1)):
            grad_output = self._through(grad_output, activations[depth + 1])
            if weights:
                self._layer_gradient(depth, activations[depth], grad_output)
            if depth:
                grad_output = grad_output.mm(self._layers[depth][0].T)
        return grad_output

    def _through_outputs(
        self, activations: Activations, grad_output: Tensor, weights: bool
    ) -> Tensor:
        """Backpropagate through the last layer."""
        if weights:
            self._layer_gradient(-1, activations[len(self.shapes) - 1], grad_output)
        return grad_output.mm(self._layers[-1][0].T)

    def _layer_gradient(self, depth: int, inputs: Tensor, grad_output: Tensor) -> None:
        weight_gradient, bias_gradient = self._gradient_layers[depth]
        torch.mm(inputs.T, grad_output, out=weight_gradient)
        torch.sum(grad_output, 0, out=bias_gradient)

    def jvp(
        self, activations: Activations, direction: Tensor, change: Tensor | None = None
    ) -> Tensor:
        """How fast the outputs change, as weights move along `direction` and inputs by `change`."""
        steps = self.split(direction)
        sums = torch.addmm(steps[0][1], activations[0], steps[0][0])
        change = sums if change is None else sums.addmm_(change, self.layers[0][0])
        for x, (weight, _), step in zip(activations[1:-1], self.layers[1:], steps[1:], strict=True):
            change = torch.addmm(step[1], x, step[0]).addmm_(self._through(change, x), weight)
        return change

    def regression(
        self, inputs: Tensor, targets: Tensor, chosen: Tensor | None = None, *, limit: float = 0
    ) -> tuple[Tensor, Tensor]:
        """The fast path of `gradients.regression_gradients`."""
        activations = self.activations(inputs)
        errors = (
            activations[-1] if chosen is None else activations[-1].gather(1, chosen)
        ) - targets
        grad_output = (errors.clamp(-limit, limit) if limit else errors) * (2 / errors.numel())
        if chosen is not None:
            grad_output = torch.zeros_like(activations[-1]).scatter_(1, chosen, grad_output)
        return self.gradient(activations, grad_output), errors


class _Pass(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, flat: Tensor, inputs: Tensor, network: Mlp) -> Tensor:
        *context.activations, outputs = network.activations(inputs)
        context.network = network
        return outputs

    @staticmethod
    def backward(context: Any, grad_output: Tensor) -> tuple[Tensor | None, Tensor | None, None]:
        network, (weights, inputs, _) = context.network, context.needs_input_grad
        if not inputs:
            return network.gradient(context.activations, grad_output).clone(), None, None
        below = network.input_gradient(context.activations, grad_output, weights)
        return network._gradient.clone() if weights else None, below, None

"""A convolutional encoder in front of an `Mlp`, with the same interface, on any torch device."""

import logging
import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d, pad
from torch.nn.grad import conv2d_input, conv2d_weight

from engine.data.frames import STACK
from engine.nn.mlp import Activations, Layers, Mlp, through_relu

log = logging.getLogger(__name__)

# The encoder of Mnih et al. (2013): each layer's number of filters, kernel size and stride.
ENCODER = ((16, 8, 4), (32, 4, 2))
STRIDES = [stride for *_, stride in ENCODER]


def usable_device(device: str) -> str:
    """The CPU, if the run has moved to a machine with no GPU."""
    return device if device == "cpu" or torch.cuda.is_available() else "cpu"


def _channels_last(maps: Tensor) -> Tensor:
    return maps.contiguous(memory_format=torch.channels_last)


class ConvNet(Mlp):
    """Each input row is scaled pixels, followed by any other numbers, which bypass the encoder.

    Outputs and their gradients are on the CPU, and weights and theirs are on the device. Inputs
    may be on either.
    """

    def __init__(
        self,
        frame: Sequence[int],
        sizes: Sequence[int],
        activation: str,
        output_gain: float,
        device: str,
    ) -> None:
        """`frame` is height, width and channels. `sizes[0]` counts the pixels too."""
        height, width, channels = frame
        image = shape = (STACK * channels, height, width)
        kernels = []
        for filters, side, stride in ENCODER:
            kernels.append((filters, shape[0], side, side))
            shape = (filters, (shape[1] - side) // stride + 1, (shape[2] - side) // stride + 1)
        self._image, self._kernels = image, kernels
        self._blocks = [size for each in kernels for size in (math.prod(each), each[0])]
        features = sizes[0] - math.prod(image) + math.prod(shape)
        super().__init__([features, *sizes[1:]], activation, output_gain, sum(self._blocks))
        for weight, _ in self.encoder:
            nn.init.orthogonal_(weight, 2**0.5)
        if (usable := usable_device(device)) != device:
            log.warning("There is no %s device here, so the CPU is used.", device)
        self.to(usable)

    @property
    def encoder(self) -> Layers:
        """Views of the kernels, [filters, channels, side, side], and their biases."""
        return self.split_encoder(self.flat.detach())

    def split_encoder(self, flat: Tensor) -> Layers:
        """View the end of a flat parameter vector as each convolution's kernel and bias."""
        blocks = flat[-sum(self._blocks) :].split(self._blocks)
        return [
            (blocks[2 * n].view(each), blocks[2 * n + 1]) for n, each in enumerate(self._kernels)
        ]

    def activations(self, inputs: Tensor) -> Activations:
        """The forward pass: the images, each layer's feature maps, then the `Mlp`'s activations."""
        images, others = inputs.to(self.flat.device).tensor_split([math.prod(self._image)], dim=1)
        maps = [images.reshape(-1, *self._image)]
        for (weight, bias), stride in zip(self.encoder, STRIDES, strict=True):
            maps.append(conv2d(maps[-1], weight, bias, stride).relu_())
        *dense, outputs = super().activations(torch.cat([maps[-1].flatten(1), others], dim=1))
        return [*maps, *dense, outputs.cpu()]

    def with_features(self, inputs: Tensor) -> tuple[Tensor, ...]:
        """The outputs, and what the last layer takes in. Autograd goes back through both."""
        return _PassWithFeatures.apply(self.flat, inputs, self).split(self.shapes[-1][::-1], dim=1)

    def _through_outputs(
        self, activations: Activations, grad_output: Tensor, weights: bool
    ) -> Tensor:
        own, direct = grad_output.tensor_split([self.shapes[-1][1]], dim=1)
        grad_features = super()._through_outputs(activations, own, weights)
        return grad_features.add_(direct) if direct.numel() else grad_features

    def gradient(self, activations: Activations, grad_output: Tensor) -> Tensor:
        """Backpropagate `grad_output` to a flat gradient for all the weights.

        Any columns after the outputs' own are a gradient in what the last layer takes in.
        """
        maps, dense = activations[: len(ENCODER) + 1], activations[len(ENCODER) + 1 :]
        grad_output = self.input_gradient(dense, grad_output.to(self.flat.device), weights=True)
        grad_output = grad_output[:, : maps[-1][0].numel()].reshape(maps[-1].shape)
        gradients = self.split_encoder(self._gradient)
        for depth, (weight, _) in reversed(list(enumerate(self.encoder))):
            grad_output = through_relu(grad_output, maps[depth + 1])
            # With the channels last, a CPU finds the first layer's gradient in half the time.
            x, grad_output = _channels_last(maps[depth]), _channels_last(grad_output)
            stride = STRIDES[depth]
            gradients[depth][0].copy_(conv2d_weight(x, weight.shape, grad_output, stride))
            gradients[depth][1].copy_(grad_output.sum(dim=(0, 2, 3)))
            if depth:
                grad_output = conv2d_input(x.shape, weight, grad_output, stride)
        return self._gradient

    def jvp(
        self, activations: Activations, direction: Tensor, change: Tensor | None = None
    ) -> Tensor:
        """The Jacobian-vector product: how the outputs change as weights move along `direction`."""
        maps, dense = activations[: len(ENCODER) + 1], activations[len(ENCODER) + 1 :]
        layers = zip(self.encoder, self.split_encoder(direction), STRIDES, strict=True)
        for depth, ((weight, _), step, stride) in enumerate(layers):
            sums = conv2d(maps[depth], *step, stride)
            if change is not None:
                sums += conv2d(change, weight, None, stride)
            change = through_relu(sums, maps[depth + 1])
        assert change is not None
        others = dense[0].shape[1] - change[0].numel()
        return super().jvp(dense, direction, pad(change.flatten(1), (0, others))).cpu()


class _PassWithFeatures(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, flat: Tensor, inputs: Tensor, network: ConvNet) -> Tensor:
        *context.activations, outputs = network.activations(inputs)
        context.network = network
        return torch.cat([outputs, context.activations[-1].cpu()], dim=1)

    @staticmethod
    def backward(context: Any, grad_output: Tensor) -> tuple[Tensor, None, None]:
        return context.network.gradient(context.activations, grad_output).clone(), None, None

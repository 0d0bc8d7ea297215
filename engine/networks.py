"""The torch networks, and their passage to and from NumPy."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from engine.policy import Policy
from engine.settings import Settings
from engine.spaces import Scaler, Spaces
from engine.storage import State
from engine.transitions import Array

_ACTIVATIONS = {"tanh": nn.Tanh, "relu": nn.ReLU}


def mlp(sizes: Sequence[int], activation: str, output_gain: float = 1.0) -> nn.Sequential:
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(sizes):
        layers += [nn.Linear(inputs, outputs), _ACTIVATIONS[activation]()]
    network = nn.Sequential(*layers[:-1])
    for layer in linear_layers(network):
        nn.init.orthogonal_(layer.weight, output_gain if layer is network[-1] else 2**0.5)
        nn.init.zeros_(layer.bias)
    return network


def linear_layers(network: nn.Module) -> list[nn.Linear]:
    return [layer for layer in network.modules() if isinstance(layer, nn.Linear)]


def adam(parameters: Iterable[Tensor], learning_rate: float, **options: Any) -> torch.optim.Adam:
    return torch.optim.Adam(parameters, learning_rate, fused=True, **options)


def descend(optimiser: torch.optim.Optimizer, loss: Tensor) -> None:
    """One step. No gradient is worked out for any parameter but the optimiser's own."""
    parameters = [each for group in optimiser.param_groups for each in group["params"]]
    for parameter, gradient in zip(parameters, torch.autograd.grad(loss, parameters), strict=True):
        parameter.grad = gradient.contiguous()  # The fused step reads memory in order.
    optimiser.step()


def annealed(learning_rate: float, progress: float) -> float:
    """Constant for the first half of a run, then falling to zero."""
    return learning_rate * min(1.0, 2 * (1 - progress))


@torch.no_grad()
def follow(target: nn.Module, network: nn.Module, rate: float) -> None:
    """Move a target network the share `rate` of the way to the network that it trails."""
    for trailing, leading in zip(target.parameters(), network.parameters(), strict=True):
        trailing.lerp_(leading, rate)


def array(tensor: Tensor) -> Array:
    return tensor.detach().numpy().copy()


def freeze(
    network: nn.Module, spaces: Spaces, scaler: Scaler, activation: str, **exploration: Any
) -> Policy:
    layers = linear_layers(network)
    weights, biases = [array(each.weight.T) for each in layers], [array(e.bias) for e in layers]
    return Policy(spaces, scaler, weights, biases, activation, **exploration)


class StochasticPolicy(nn.Module):
    """Categorical, or Gaussian with one learned deviation for each dimension of the action."""

    def __init__(self, spaces: Spaces, scaler: Scaler, settings: Settings) -> None:
        super().__init__()
        self.spaces, self.scaler, self.activation = spaces, scaler, settings.activation
        self.persistence = float(np.exp(-spaces.step_seconds / (settings.noise_seconds or 1e-9)))
        sizes = [spaces.observation_size, *settings.hidden, spaces.action_size]
        self.network = mlp(sizes, settings.activation, output_gain=0.01)
        log_std = torch.full([spaces.action_size], np.log(settings.initial_std))
        self.log_std = None if spaces.discrete else nn.Parameter(log_std)

    def forward(self, inputs: Tensor) -> torch.distributions.Distribution:
        """The distribution of samples, given scaled observations."""
        outputs = self.network(inputs)
        if self.log_std is None:
            return torch.distributions.Categorical(logits=outputs, validate_args=False)
        normal = torch.distributions.Normal(outputs, self.log_std.exp(), validate_args=False)
        return torch.distributions.Independent(normal, 1, validate_args=False)

    def freeze(self) -> Policy:
        log_std = None if self.log_std is None else array(self.log_std)
        noise = {"log_std": log_std, "persistence": self.persistence}
        return freeze(self.network, self.spaces, self.scaler, self.activation, **noise)

    @torch.no_grad()
    def thaw(self, policy: Policy) -> None:
        """Take over a frozen policy of the same shape."""
        layers = linear_layers(self.network)
        for layer, weight, bias in zip(layers, policy.weights, policy.biases, strict=True):
            layer.weight.copy_(torch.tensor(weight.T))
            layer.bias.copy_(torch.tensor(bias))
        if self.log_std is not None:
            self.log_std.copy_(torch.tensor(policy.log_std))


class ValueFunction(nn.Module):
    """A value network that follows the scale of its targets, whatever the reward's (PopArt)."""

    mean: Tensor
    std: Tensor
    advantage_variance: Tensor

    def __init__(self, spaces: Spaces, settings: Settings) -> None:
        super().__init__()
        self.network = mlp([spaces.observation_size, *settings.hidden, 1], settings.activation, 0.1)
        self.register_buffer("mean", torch.zeros(()))
        self.register_buffer("std", torch.ones(()))
        self.register_buffer("advantage_variance", torch.zeros(()))

    def forward(self, inputs: Tensor) -> Tensor:
        return self.network(inputs)[:, 0] * self.std + self.mean

    def loss(self, inputs: Tensor, targets: Tensor) -> Tensor:
        return nn.functional.mse_loss(self.network(inputs)[:, 0], (targets - self.mean) / self.std)

    def standardise(self, advantages: Tensor, rate: float = 0.05) -> Tensor:
        """By a running deviation. Each rollout's own would play down the rare one with a fall."""
        variance = advantages.var(correction=0)
        self.advantage_variance.lerp_(variance, rate if self.advantage_variance else 1.0)
        return (advantages - advantages.mean()) / (self.advantage_variance.sqrt() + 1e-8)

    @torch.no_grad()
    def rescale(self, targets: Tensor, rate: float = 0.2) -> None:
        """Move towards the targets' scale, leaving every prediction as it is."""
        mean = self.mean.lerp(targets.mean(), rate)
        std = self.std.lerp((targets - mean).square().mean().sqrt(), rate).clamp(min=1e-3)
        last = linear_layers(self.network)[-1]
        last.weight.mul_(self.std / std)
        last.bias.copy_((last.bias * self.std + self.mean - mean) / std)
        self.mean, self.std = mean, std


class Critics(nn.Module):
    """Independent Q-networks, stacked so that one product serves a layer of them all."""

    def __init__(self, spaces: Spaces, settings: Settings, count: int) -> None:
        super().__init__()
        sizes = [spaces.observation_size + spaces.action_size, *settings.hidden, 1]
        members = [linear_layers(mlp(sizes, settings.activation, 0.1)) for _ in range(count)]
        self.activation = _ACTIVATIONS[settings.activation]()
        self.layers: list[tuple[Tensor, Tensor]] = []
        for depth, layers in enumerate(zip(*members, strict=True)):
            weight = nn.Parameter(torch.stack([layer.weight.T for layer in layers]))
            bias = nn.Parameter(torch.stack([layer.bias[None] for layer in layers]))
            self.register_parameter(f"weight{depth}", weight)  # [count, inputs, outputs]
            self.register_parameter(f"bias{depth}", bias)
            self.layers.append((weight, bias))

    def forward(self, inputs: Tensor, samples: Tensor, count: int | None = None) -> Tensor:
        """[count, batch]: the values by the first `count` critics, or by all."""
        layers = self.layers if count is None else [(w[:count], b[:count]) for w, b in self.layers]
        x = torch.cat([inputs, samples], dim=1).expand(len(layers[0][0]), -1, -1)
        for weight, bias in layers[:-1]:
            x = self.activation(torch.baddbmm(bias, x, weight))
        weight, bias = layers[-1]
        return torch.baddbmm(bias, x, weight).squeeze(2)


def torch_state(**parts: nn.Module | torch.optim.Optimizer) -> State:
    """Networks' and optimisers' state as NumPy arrays."""

    def arrays(tensors: dict[str, Tensor]) -> State:
        return {name: array(tensor) for name, tensor in tensors.items()}

    return {
        name: arrays(part.state_dict())
        if isinstance(part, nn.Module)
        else {str(index): arrays(slots) for index, slots in part.state_dict()["state"].items()}
        for name, part in parts.items()
    }


def restore_torch_state(state: State, **parts: nn.Module | torch.optim.Optimizer) -> None:
    def tensors(arrays: State) -> dict[str, Tensor]:
        return {name: torch.tensor(values) for name, values in arrays.items()}

    for name, part in parts.items():
        if isinstance(part, nn.Module):
            part.load_state_dict(tensors(state[name]))
        else:
            slots = {int(index): tensors(arrays) for index, arrays in state[name].items()}
            part.load_state_dict({**part.state_dict(), "state": slots})

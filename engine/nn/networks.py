"""The torch networks, and their passage to and from NumPy."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from engine.config.settings import Settings
from engine.data.serialisation import State
from engine.data.spaces import ObservationNormaliser, Spaces
from engine.data.transitions import Array
from engine.nn.convnet import STRIDES, ConvNet
from engine.nn.distributions import Categorical, Gaussian
from engine.nn.gradients import regression_gradients
from engine.nn.layers import activation_of, linear_layers, load_policy
from engine.nn.mlp import Mlp
from engine.nn.optimiser import Adam, RMSprop
from engine.policy.frozen import Convolution, Policy

INPUTS_AT_ONCE = 2**21  # numbers that are scaled together, so that many images fit in memory

Saved = nn.Module | Adam | RMSprop | torch.optim.Optimizer  # what `torch_state` can save


def network_for(
    spaces: Spaces,
    settings: Settings,
    outputs: int,
    output_gain: float,
    others: int = 0,
    *,
    hidden: Sequence[int] | None = None,
    activation: str | None = None,
) -> nn.Module:
    """From scaled observations and `others` more numbers. Its shape is by default the run's."""
    sizes = [spaces.input_size + others, *(settings.hidden if hidden is None else hidden), outputs]
    activation = activation or settings.activation
    if spaces.frame is None:
        return Mlp(sizes, activation, output_gain)
    return ConvNet(spaces.frame, sizes, activation, output_gain, settings.device)


def network_of(policy: Policy) -> nn.Module:
    """A torch copy of the policy's network, made without drawing from torch's generator."""
    frame, sizes = policy.spaces.frame, [policy.spaces.input_size, *map(len, policy.biases)]
    with torch.random.fork_rng(devices=[]):
        network = (
            Mlp(sizes, policy.activation)
            if frame is None
            else ConvNet(frame, sizes, policy.activation, 1.0, "cpu")
        )
    load_policy(network, policy.normaliser, policy)
    return network


def polyak_update(target: nn.Module, network: nn.Module, rate: float) -> None:
    """Move a target network the share `rate` of the way to the network that it trails."""
    for trailing, leading in zip(target.parameters(), network.parameters(), strict=True):
        trailing.detach().lerp_(leading.detach(), rate)


def array(tensor: Tensor) -> Array:
    return tensor.numpy(force=True).copy()


def freeze(
    network: nn.Module, spaces: Spaces, normaliser: ObservationNormaliser, **exploration: Any
) -> Policy:
    """A NumPy copy of a network that acts. `layers.py` says which networks can."""
    activation, linear = activation_of(network), linear_layers(network)
    weights, biases = ([array(each) for each in kind] for kind in zip(*linear, strict=True))
    layers = zip(network.encoder, STRIDES, strict=True) if isinstance(network, ConvNet) else ()
    encoder = [Convolution(array(weight), array(bias), stride) for (weight, bias), stride in layers]
    return Policy(spaces, normaliser, weights, biases, activation, encoder=encoder, **exploration)


class StochasticPolicy(nn.Module):
    """Categorical, or Gaussian with one learned deviation for each dimension of the action."""

    def __init__(
        self, spaces: Spaces, normaliser: ObservationNormaliser, settings: Settings
    ) -> None:
        super().__init__()
        self.spaces, self.normaliser = spaces, normaliser
        self.persistence = float(np.exp(-spaces.step_seconds / (settings.noise_seconds or 1e-9)))
        self.network = network_for(spaces, settings, spaces.action_size, output_gain=0.01)
        weights = next(self.network.parameters())
        log_std = weights.new_full([spaces.action_size], np.log(settings.initial_std))
        self.log_std = None if spaces.discrete else nn.Parameter(log_std)

    def forward(self, inputs: Tensor) -> Any:
        """The distribution of samples, given scaled observations."""
        return self.distribution(self.network(inputs))

    def distribution(self, outputs: Tensor) -> Any:
        """A `Categorical` or a `Gaussian`, the same kind for the policy's whole life."""
        if self.log_std is None:
            return Categorical(outputs)
        # A copy, which does not change with the policy.
        return Gaussian(outputs, self.log_std.to("cpu", copy=True))

    def freeze(self) -> Policy:
        log_std = None if self.log_std is None else array(self.log_std)
        noise = {"log_std": log_std, "persistence": self.persistence}
        return freeze(self.network, self.spaces, self.normaliser, **noise)

    @torch.no_grad()
    def load_policy(self, policy: Policy) -> None:
        """Take a frozen policy's exploration, and its weights if they fit this network."""
        load_policy(self.network, self.normaliser, policy)
        if self.log_std is not None and policy.log_std is not None:
            self.log_std.copy_(torch.tensor(policy.log_std))


class ValueFunction(nn.Module):
    """A value network that follows the scale of its targets, whatever the reward's (PopArt)."""

    mean: Tensor
    std: Tensor
    advantage_variance: Tensor

    def __init__(self, spaces: Spaces, settings: Settings) -> None:
        super().__init__()
        self.network = network_for(spaces, settings, 1, output_gain=0.1)
        self.register_buffer("mean", torch.zeros(()))
        self.register_buffer("std", torch.ones(()))
        self.register_buffer("advantage_variance", torch.zeros(()))

    def forward(self, inputs: Tensor) -> Tensor:
        return self.network(inputs)[:, 0] * self.std + self.mean

    def fit(self, optimiser: Adam, inputs: Tensor, targets: Tensor, settings: Settings) -> float:
        """Descend the squared error for some epochs. Returns that of the last batch."""
        scaled = ((targets - self.mean) / self.std)[:, None]
        for batch in minibatches(settings, inputs, scaled):
            gradients, errors = regression_gradients(self.network, *batch)
            optimiser.step(gradients)
        return errors.square().mean().item()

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
        weight, bias = linear_layers(self.network)[-1]
        weight.mul_(self.std / std)
        bias.mul_(self.std).add_(self.mean).sub_(mean).div_(std)
        self.mean, self.std = mean, std


def minibatches(settings: Settings, *columns: Tensor) -> Iterator[tuple[Tensor, ...]]:
    """The columns' rows in batches, shuffled anew for each epoch."""
    for _ in range(settings.epochs):
        order = torch.randperm(len(columns[0]))
        yield from zip(*(each[order].split(settings.batch_size) for each in columns), strict=True)


def torch_state(**modules: Saved) -> State:
    """Networks' and optimisers' state as NumPy arrays."""
    return {name: _arrays(module.state_dict()) for name, module in modules.items()}


def restore_torch_state(state: State, **modules: Saved) -> None:
    for name, module in modules.items():
        saved = _tensors(state[name])
        if isinstance(module, torch.optim.Optimizer):  # It numbers its parameters, and JSON cannot.
            saved["state"] = {int(number): each for number, each in saved["state"].items()}
        module.load_state_dict(saved)


def _arrays(node: Any) -> Any:
    if isinstance(node, dict):
        return {str(key): _arrays(value) for key, value in node.items()}
    return array(node) if isinstance(node, Tensor) else node


def _tensors(node: Any) -> Any:
    if isinstance(node, dict):
        return {key: _tensors(value) for key, value in node.items()}
    return torch.tensor(node) if isinstance(node, np.ndarray) else node

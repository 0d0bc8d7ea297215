"""Reading and writing a network's layers, whether it is an `Mlp` or a plain `nn.Module`.

Workers play a policy in NumPy, so a network that acts must be an `Mlp`, or an `nn.Sequential` of
`nn.Linear` layers with one kind of activation between them. Any other network may be anything.
"""

import numpy as np
import torch
from torch import Tensor, nn

from engine.data.spaces import ObservationNormaliser
from engine.nn.convnet import ConvNet
from engine.nn.mlp import Layers, Mlp
from engine.policy.frozen import Policy

_ACTIVATIONS = {"tanh": nn.Tanh, "relu": nn.ReLU}


def linear_layers(network: nn.Module) -> Layers:
    """Views of each linear layer's weights, [inputs, outputs], and biases, outside autograd."""
    if isinstance(network, Mlp):
        return network.layers
    linear = (each for each in network.modules() if isinstance(each, nn.Linear))
    return [(each.weight.detach().T, each.bias.detach()) for each in linear]


def activation_of(network: nn.Module) -> str:
    """Raises TypeError for a network that a `Policy` cannot play."""
    if isinstance(network, Mlp):
        return network.activation
    if isinstance(network, nn.Sequential):
        for name, kind in _ACTIVATIONS.items():
            if list(map(type, network)) == [nn.Linear, *[kind, nn.Linear] * (len(network) // 2)]:
                return name
    raise TypeError(
        "A network that acts must be an nn.Sequential of nn.Linear layers with nn.Tanh or "
        f"nn.ReLU between them, not {network}. Distil it into one."
    )


@torch.no_grad()
def features_and_outputs(network: nn.Module, inputs: Tensor) -> list[Tensor]:
    """What the last layer of a network that acts takes in, and what it gives."""
    if isinstance(network, Mlp):
        return network.activations(inputs)[-2:]
    assert isinstance(network, nn.Sequential)
    features = network[:-1](inputs)
    return [features, network[-1](features)]


def load_policy(network: nn.Module, normaliser: ObservationNormaliser, policy: Policy) -> bool:
    """Copy the policy's weights if its shape and input scaling are the network's. Returns if so."""
    layers = linear_layers(network)
    arrays = list(zip(policy.weights, policy.biases, strict=True))
    if isinstance(network, ConvNet):
        layers = [*layers, *network.encoder]
    arrays += [(each.weight, each.bias) for each in policy.encoder]
    alike = (
        [weight.shape for weight, _ in layers] == [weight.shape for weight, _ in arrays]
        and (len(layers) == 1 or activation_of(network) == policy.activation)
        and np.array_equal(normaliser.mean, policy.normaliser.mean)
        and np.array_equal(normaliser.std, policy.normaliser.std)
        and np.array_equal(normaliser.relations.runs, policy.normaliser.relations.runs)
    )
    if alike:
        for layer, values in zip(layers, arrays, strict=True):
            for own, given in zip(layer, values, strict=True):
                own.copy_(torch.tensor(given))
    return alike

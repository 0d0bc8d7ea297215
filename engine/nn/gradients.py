"""The gradients that learners take most often, for any `nn.Module`.

Each is defined by its autograd form. An `Mlp` gets the same numbers sooner from its own
written-out derivatives.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import huber_loss, mse_loss

from engine.nn.mlp import Mlp
from engine.nn.optimiser import gradients_of


def predict(network: nn.Module, inputs: Tensor) -> Tensor:
    """The network's outputs, outside autograd."""
    if isinstance(network, Mlp):
        return network.activations(inputs)[-1]
    with torch.no_grad():
        return network(inputs)


def regression_gradients(
    network: nn.Module,
    inputs: Tensor,
    targets: Tensor,
    chosen: Tensor | None = None,
    *,
    limit: float = 0,
) -> tuple[list[Tensor], Tensor]:
    """The gradients of the outputs' mean squared error, and the errors.

    `chosen`, [batch, 1], says which output of each row has a target, if only one does.
    With a `limit` the loss is Huber's, doubled so that small errors count as they do without.
    """
    if isinstance(network, Mlp):
        gradient, errors = network.regression(inputs, targets, chosen, limit=limit)
        return [gradient], errors
    outputs = network(inputs) if chosen is None else network(inputs).gather(1, chosen)
    loss = 2 * huber_loss(outputs, targets, delta=limit) if limit else mse_loss(outputs, targets)
    return gradients_of(loss, list(network.parameters())), outputs.detach() - targets


def actor_gradients(actor: nn.Module, critic: nn.Module, inputs: Tensor) -> list[Tensor]:
    """The deterministic policy gradient: that of -mean Q(s, tanh(actor(s))), for the actor."""
    if isinstance(actor, Mlp) and isinstance(critic, Mlp):
        acted = actor.activations(inputs)
        samples = acted[-1].tanh()
        judged = critic.activations(torch.cat([inputs, samples], dim=1))
        grad_output = critic.input_gradient(judged, torch.full_like(judged[-1], -1 / len(inputs)))
        return [actor.gradient(acted, grad_output[:, inputs.shape[1] :] * (1 - samples.square()))]
    values = critic(torch.cat([inputs, actor(inputs).tanh()], dim=1))
    return gradients_of(-values.mean(), list(actor.parameters()))

"""The gradients that learners take most often, for any `nn.Module`.

The autograd branch of each function is its definition. An `Mlp` takes a faster branch, which gets
the same numbers from explicit derivatives.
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
    """The gradients of mean((outputs - targets)²), and the errors, outputs - targets.

    If only one output of each row has a target, `chosen`, [batch, 1], holds its index. A non-zero
    `limit` selects the Huber loss with that delta, doubled so that it equals the squared error for
    small errors.
    """
    if isinstance(network, Mlp):
        gradient, errors = network.regression(inputs, targets, chosen, limit=limit)
        return [gradient], errors
    outputs = network(inputs) if chosen is None else network(inputs).gather(1, chosen)
    loss = 2 * huber_loss(outputs, targets, delta=limit) if limit else mse_loss(outputs, targets)
    return gradients_of(loss, list(network.parameters())), outputs.detach() - targets


def actor_gradients(actor: nn.Module, critic: nn.Module, inputs: Tensor) -> list[Tensor]:
    """The deterministic policy gradient: the actor's gradients of -mean Q(s, tanh(actor(s)))."""
    if isinstance(actor, Mlp) and isinstance(critic, Mlp):
        actor_pass = actor.activations(inputs)
        samples = actor_pass[-1].tanh()
        critic_pass = critic.activations(torch.cat([inputs, samples], dim=1))
        grad_output = critic.input_gradient(
            critic_pass, torch.full_like(critic_pass[-1], -1 / len(inputs))
        )
        return [
            actor.gradient(actor_pass, grad_output[:, inputs.shape[1] :] * (1 - samples.square()))
        ]
    values = critic(torch.cat([inputs, actor(inputs).tanh()], dim=1))
    return gradients_of(-values.mean(), list(actor.parameters()))

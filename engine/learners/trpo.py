"""TRPO (Schulman et al., 2015): a natural gradient step, shortened until it keeps its promise."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from scipy.sparse.linalg import LinearOperator, cg
from torch import Tensor
from torch.distributions import Distribution, kl_divergence
from torch.nn.utils import parameters_to_vector

from engine import losses
from engine.learners.actor_critic import ActorCritic, Batch
from engine.lesson import Metrics, Reward, Setup
from engine.networks import StochasticPolicy, adam, descend, restore_torch_state, torch_state
from engine.policy import Policy
from engine.rollout import Rollout
from engine.storage import State

CONJUGATE_STEPS = 10
DAMPING = 0.1
FISHER_STRIDE = 5  # Curvature is estimated from every fifth step: neighbours add little to it.
SHORTENINGS = 10
SHORTER = 0.8


class TRPO(ActorCritic):
    def __init__(self, setup: Setup, start: Policy | None) -> None:
        super().__init__(setup, start)
        self.optimiser = adam(self.critic.parameters(), self.settings.learning_rate)

    def learn(self, rollout: Rollout, reward: Reward, progress: float) -> Metrics:
        batch = self.batch(rollout, reward)
        return self._improve_policy(batch) | self._fit_critic(batch)

    def _improve_policy(self, batch: Batch) -> Metrics:
        parameters, max_kl = list(self.actor.parameters()), self.settings.max_kl
        before = self.actor(batch.inputs)
        loss = self._loss(before, batch)
        gradient = _flat_gradient(loss, parameters)
        curvature = fisher_product(self.actor, batch.inputs[::FISHER_STRIDE])
        step = natural_step(-gradient, curvature, max_kl)
        self.updates += 1
        with torch.no_grad():
            origin = parameters_to_vector(parameters)
            for shortenings in range(SHORTENINGS):
                _assign(parameters, origin + SHORTER**shortenings * step)
                after = self.actor(batch.inputs)
                kl = kl_divergence(before, after).mean().item()
                if kl <= max_kl and self._loss(after, batch) < loss:
                    return {"kl": kl, "entropy": after.entropy().mean().item()}
            _assign(parameters, origin)
            return {"kl": 0.0, "entropy": self.actor(batch.inputs).entropy().mean().item()}

    def _loss(self, policy: Distribution, batch: Batch) -> Tensor:
        log_ratios = policy.log_prob(batch.samples) - batch.log_probs
        bonus = self.settings.entropy * policy.entropy().mean()
        return losses.surrogate(log_ratios, batch.advantages) - bonus

    def _fit_critic(self, batch: Batch) -> Metrics:
        for _ in range(self.settings.epochs):
            for rows in torch.randperm(len(batch.inputs)).split(self.settings.batch_size):
                loss = self.critic.loss(batch.inputs[rows], batch.returns[rows])
                descend(self.optimiser, loss)
                self.updates += 1
        return {"value_loss": loss.item()}

    def state(self) -> State:
        return torch_state(actor=self.actor, critic=self.critic, optimiser=self.optimiser)

    def restore(self, state: State) -> None:
        restore_torch_state(state, actor=self.actor, critic=self.critic, optimiser=self.optimiser)


def fisher_product(actor: StochasticPolicy, inputs: Tensor) -> Callable[[Tensor], Tensor]:
    """v -> (F + damping) v, where F is the Hessian of the divergence from the actor as it is."""
    parameters = list(actor.parameters())
    with torch.no_grad():
        fixed = actor(inputs)
    divergence = kl_divergence(fixed, actor(inputs)).mean()
    slope = _flat_gradient(divergence, parameters, create_graph=True)
    return lambda v: _flat_gradient(slope @ v, parameters, retain_graph=True) + DAMPING * v


def natural_step(ascent: Tensor, curvature: Callable[[Tensor], Tensor], max_kl: float) -> Tensor:
    """The step s along F⁻¹ ascent whose predicted divergence, sᵀFs / 2, is `max_kl`."""
    matrix = LinearOperator(
        (len(ascent), len(ascent)),
        lambda v: curvature(torch.from_numpy(v)).numpy(),
        dtype=np.float32,
    )
    direction = torch.from_numpy(cg(matrix, ascent.numpy(), maxiter=CONJUGATE_STEPS)[0])
    return direction * (2 * max_kl / (direction @ curvature(direction) + 1e-20)).sqrt()


def _flat_gradient(value: Tensor, parameters: Sequence[Tensor], **options: Any) -> Tensor:
    gradients = torch.autograd.grad(value, parameters, **options)
    return torch.cat([gradient.flatten() for gradient in gradients])


def _assign(parameters: Sequence[Tensor], flat: Tensor) -> None:
    # Copied, not viewed: a view's alignment could round differently from a resumed run's weights.
    parts = flat.split([parameter.numel() for parameter in parameters])
    for parameter, part in zip(parameters, parts, strict=True):
        parameter.copy_(part.view_as(parameter))

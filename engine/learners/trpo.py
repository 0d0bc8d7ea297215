"""TRPO (Schulman et al., 2015): a natural gradient step with a backtracking line search."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from scipy.sparse.linalg import LinearOperator, cg
from torch import Tensor

from engine.data.rollout import Rollout
from engine.interfaces.reward import Metrics, Reward
from engine.learners.actor_critic import ActorCritic, Batch
from engine.nn import losses
from engine.nn.distributions import Distribution
from engine.nn.mlp import Mlp
from engine.nn.networks import StochasticPolicy
from engine.nn.optimiser import gradients_of

CONJUGATE_STEPS = 10
DAMPING = 0.1
FISHER_STRIDE = 5  # Curvature is estimated from every fifth step: neighbours add little to it.
SHORTENINGS = 10  # the most step lengths that the line search tries
SHORTER = 0.8  # its backtracking factor


class TRPO(ActorCritic):
    def learn(self, rollout: Rollout, reward: Reward, progress: float) -> Metrics:
        batch = self.batch(rollout, reward)
        return self._improve_policy(batch) | self.fit_critic(batch)

    def _improve_policy(self, batch: Batch) -> Metrics:
        """Take the longest step that lowers the loss within `max_kl`, or no step if none does."""
        parameters, max_kl = list(self.actor.parameters()), self.settings.max_kl
        before = self.actor(batch.inputs)
        loss = self._loss(before, batch)
        gradient = _flat(gradients_of(loss, parameters))
        curvature = fisher_product(self.actor, batch.inputs[::FISHER_STRIDE])
        step = natural_step(-gradient, curvature, max_kl)
        self.updates += 1
        with torch.no_grad():
            origin = _flat(parameters)
            for shortenings in range(SHORTENINGS):
                _assign(parameters, origin + SHORTER**shortenings * step)
                after = self.actor(batch.inputs)
                kl = before.kl(after).mean().item()
                if kl <= max_kl and self._loss(after, batch) < loss:
                    return {"kl": kl, "entropy": after.entropy().mean().item()}
            _assign(parameters, origin)
            return {"kl": 0.0, "entropy": self.actor(batch.inputs).entropy().mean().item()}

    def _loss(self, policy: Distribution, batch: Batch) -> Tensor:
        log_ratios = policy.log_prob(batch.samples) - batch.log_probs
        bonus = self.settings.entropy * policy.entropy().mean()
        return losses.surrogate(log_ratios, batch.advantages) - bonus


def fisher_product(actor: StochasticPolicy, inputs: Tensor) -> Callable[[Tensor], Tensor]:
    """The damped Fisher-vector product, v -> (F + DAMPING I) v.

    F is the Hessian of the mean KL divergence from the current policy, over `inputs`.
    """
    if isinstance(actor.network, Mlp):
        return _fast_fisher_product(actor, actor.network, inputs)
    parameters = list(actor.parameters())
    with torch.no_grad():
        fixed = actor(inputs)
    divergence = fixed.kl(actor(inputs)).mean()
    gradient = _flat(torch.autograd.grad(divergence, parameters, create_graph=True))

    def product(v: Tensor) -> Tensor:
        return _flat(torch.autograd.grad(gradient @ v, parameters, retain_graph=True)) + DAMPING * v

    return product


@torch.no_grad()
def _fast_fisher_product(
    actor: StochasticPolicy, network: Mlp, inputs: Tensor
) -> Callable[[Tensor], Tensor]:
    """The same product for an `Mlp`, without autograd, in the Gauss-Newton form F = JᵀMJ.

    J is the Jacobian of the network's outputs, and M the KL's Hessian in those outputs. A
    Gaussian's log standard deviations come first in v, and their block of F is 2I.
    """
    activations = network.activations(inputs.contiguous())
    policy = actor.distribution(activations[-1])

    def product(v: Tensor) -> Tensor:
        deviations, weights = v.tensor_split([len(v) - len(network.flat)])
        grad_output = policy.fisher(network.jvp(activations, weights)) / len(inputs)
        return torch.cat([2 * deviations, network.gradient(activations, grad_output)]).add_(
            v, alpha=DAMPING
        )

    return product


def natural_step(ascent: Tensor, curvature: Callable[[Tensor], Tensor], max_kl: float) -> Tensor:
    """The natural gradient step s ∝ F⁻¹ ascent, scaled so that its predicted KL is `max_kl`.

    The predicted KL is sᵀFs / 2. `curvature` multiplies by F, for the conjugate gradient solver.
    """
    matrix = LinearOperator(
        (len(ascent), len(ascent)),
        lambda v: curvature(ascent.new_tensor(v)).numpy(force=True),
        dtype=np.float32,
    )
    direction = ascent.new_tensor(cg(matrix, ascent.numpy(force=True), maxiter=CONJUGATE_STEPS)[0])
    return direction * (2 * max_kl / (direction @ curvature(direction) + 1e-20)).sqrt()


def _flat(parts: Sequence[Tensor]) -> Tensor:
    return torch.cat([part.flatten() for part in parts])


def _assign(parameters: Sequence[Tensor], flat: Tensor) -> None:
    # Copied, not viewed: a view's alignment could round differently from a resumed run's weights.
    parts = flat.split([parameter.numel() for parameter in parameters])
    for parameter, part in zip(parameters, parts, strict=True):
        parameter.copy_(part.view_as(parameter))

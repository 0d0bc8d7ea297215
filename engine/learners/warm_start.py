"""Warm starts: making a learner's network act as the policy that it is given, whoever made it.

The weights are copied where that gives the same actions, and otherwise the policy is distilled.
For the GAIRL paper's methods this is line 17 of Algorithm 1.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from engine.data.spaces import ObservationNormaliser
from engine.data.transitions import Array, Transitions
from engine.errors import RunError
from engine.interfaces.reward import Metrics
from engine.interfaces.setup import Setup
from engine.nn import losses
from engine.nn.gradients import predict
from engine.nn.layers import load_policy
from engine.nn.networks import network_of
from engine.nn.optimiser import Adam, annealed
from engine.policy.frozen import Policy

JITTER = 0.03  # of scaled observations, so that the network also agrees beside the states seen
LOGIT_GAP = 3.0  # The best action by Q-values is typically e³ = 20 times as likely as the next.
IMAGINED_STATES = 4096  # drawn from the observations' scale, where none has been seen


@dataclass(frozen=True)
class Distillation:
    updates: int = 1000
    batch_size: int = 256
    learning_rate: float = 3e-3


def warm_start(
    network: nn.Module,
    start: Policy,
    setup: Setup,
    play: Transitions | None,
    *,
    squash: bool = False,
    distillation: Distillation | None = None,
) -> Metrics:
    """Make the network's outputs the logits or the mean action of `start`.

    With `squash` it is their tanh that becomes the mean action. Distillation is done on the
    states of `play`, or else of the demonstrations, and reports its loss.
    """
    if start.epsilon is not None:
        start = _with_logits(start, _states(setup, play))
    if load_policy(network, setup.normaliser, start) and start.squash == squash:
        return {}
    states = _states(setup, play)
    loss = _distil(network, start, setup, states, squash, distillation or Distillation())
    return {"distillation_loss": loss}


def _states(setup: Setup, play: Transitions | None) -> Array:
    if seen := play or setup.demos:
        return seen.observations
    if setup.spaces.frame:
        raise RunError("This policy of images can only be taken over with play or demonstrations.")
    draws = torch.randn(IMAGINED_STATES, setup.spaces.observation_size).numpy()
    return setup.normaliser.mean + setup.normaliser.std * draws


def _with_logits(policy: Policy, states: Array) -> Policy:
    """A softmax policy with the same best actions as this one, whose outputs are Q-values."""
    ranked = np.sort(policy.outputs(states[:: 1 + len(states) // 512]), axis=1)
    scale = LOGIT_GAP / max(float(np.ptp(ranked[:, -2:], axis=1).mean()), 1e-6)
    weight, bias = (
        scale * (last - last.mean(axis=-1, keepdims=True))  # The state's own value drops out.
        for last in (policy.weights[-1], policy.biases[-1])
    )
    weights, biases = [*policy.weights[:-1], weight], [*policy.biases[:-1], bias]
    return replace(policy, weights=weights, biases=biases, epsilon=None)


def _jitter_for(
    teacher: ObservationNormaliser, own: ObservationNormaliser
) -> Callable[[Tensor], Tensor]:
    """Converts noise on a network's own inputs to the same noise on the teacher's.

    Relations get it only if both have the same ones.
    """
    if own.relations and np.array_equal(own.relations.runs, teacher.relations.runs):
        unit = np.append(own.std / teacher.std, np.ones(own.relations.input_size, np.float32))
        return torch.from_numpy(unit).mul
    scale, dropped = torch.from_numpy(own.std / teacher.std), own.relations.input_size
    return lambda noise: pad(
        scale * noise[:, : noise.shape[1] - dropped], (0, teacher.relations.input_size)
    )


def _distil(
    network: nn.Module, start: Policy, setup: Setup, states: Array, squash: bool, plan: Distillation
) -> float:
    teacher = network_of(start)
    teachers_jitter = _jitter_for(start.normaliser, setup.normaliser)
    optimiser = Adam(network.parameters(), plan.learning_rate)
    for update in range(plan.updates):
        optimiser.lr = annealed(plan.learning_rate, update / plan.updates)
        seen = states[torch.randint(len(states), [plan.batch_size]).numpy()]
        inputs = torch.from_numpy(setup.normaliser(seen))
        jitter = JITTER * torch.randn_like(inputs)
        outputs = network(inputs + jitter)
        targets = predict(
            teacher, torch.from_numpy(start.normaliser(seen)) + teachers_jitter(jitter)
        )
        if setup.spaces.discrete:
            loss = losses.logit_distillation_loss(outputs, targets)
        else:
            means = targets.tanh() if start.squash else targets
            loss = losses.distillation_loss(outputs, means, squash)
        optimiser.minimise(loss)
    return loss.item()

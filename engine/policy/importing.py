"""Other people's networks as a `Policy`, with the same actions."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from engine.data.spaces import ObservationNormaliser, Spaces
from engine.data.transitions import Array
from engine.errors import InputError
from engine.policy.frozen import Policy

# The deviation that stands for no scaling: so wide that nothing is clipped, and a power of two,
# so that dividing by it and multiplying the weights by it rounds nothing.
UNSCALED = np.float32(2**20)
NOISE = 0.2  # of exploration, in half-ranges, until a learner chooses its own

Layers = list[tuple[Array, Array]]  # weights, [inputs, outputs], and biases


def policy_from_layers(spaces: Spaces, layers: Layers, activation: str, squash: bool) -> Policy:
    """The layers take raw observations. They give logits or actions in the task's own units, or
    with `squash` what a tanh turns into actions that have their bounds at -1 and +1.
    """
    weights, biases = ([x.astype(np.float32) for x in kind] for kind in zip(*layers, strict=True))
    sound = all(w.ndim == 2 and b.shape == w.shape[1:] for w, b in layers)
    if not (sound and all(a.shape[1] == b.shape[0] for a, b in pairwise(weights))):
        raise InputError("Its layers do not fit together.")
    check_sizes(len(weights[0]), len(biases[-1]), spaces)
    if not all(np.isfinite(each).all() for each in (*weights, *biases)):
        raise InputError("Its weights hold NaN or an infinity.")
    weights[0] = weights[0] * UNSCALED
    if not (spaces.discrete or squash):
        centre, half_width = spaces.action_scaling
        weights[-1], biases[-1] = weights[-1] / half_width, (biases[-1] - centre) / half_width
    size = spaces.observation_size
    normaliser = ObservationNormaliser(np.zeros(size, np.float32), np.full(size, UNSCALED))
    log_std = usual_noise(spaces)
    return Policy(spaces, normaliser, weights, biases, activation, log_std, squash=squash)


def usual_noise(spaces: Spaces) -> Array | None:
    return None if spaces.discrete else np.full(spaces.action_size, np.log(NOISE), np.float32)


def check_sizes(observations: int, actions: int, spaces: Spaces) -> None:
    if (observations, actions) != (spaces.raw_size, spaces.action_size):
        raise InputError(
            f"It observes {observations} numbers and has {actions} outputs, and this task needs "
            f"{spaces.raw_size} and {spaces.action_size}."
        )


def is_unscaled(policy: Policy) -> bool:
    return bool((policy.normaliser.std == UNSCALED).all())


def rescaled(policy: Policy, spaces: Spaces, normaliser: ObservationNormaliser) -> Policy:
    """An unscaled policy on another normaliser's inputs. It pays no heed to their relations."""
    raw = policy.weights[0].astype(np.float64) / UNSCALED
    weight = np.pad(normaliser.std[:, None] * raw, ((0, spaces.relation_inputs), (0, 0)))
    bias = policy.biases[0] + normaliser.mean @ raw
    weights = [weight.astype(np.float32), *policy.weights[1:]]
    biases = [bias.astype(np.float32), *policy.biases[1:]]
    return replace(policy, spaces=spaces, normaliser=normaliser, weights=weights, biases=biases)

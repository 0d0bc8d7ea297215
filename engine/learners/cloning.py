"""Behavioural cloning: a policy fitted to the demonstrations, with noise left to explore.

A run that was given a policy to start from keeps that one, and only its noise is chosen here.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from scipy.special import softmax
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from engine.data.rollout import Rollout
from engine.data.serialisation import State
from engine.data.transitions import Array, Transitions
from engine.interfaces.reward import Metrics, Reward
from engine.interfaces.setup import Setup
from engine.learners.warm_start import warm_start
from engine.nn.gradients import regression_gradients
from engine.nn.inputs import Inputs
from engine.nn.layers import linear_layers
from engine.nn.networks import StochasticPolicy
from engine.nn.optimiser import Adam
from engine.policy.frozen import Policy

BATCH, LEARNING_RATE = 256, 3e-3
IMAGE_BATCH, IMAGE_RATE = 32, 1e-3
SMOOTHING = 0.05  # of labels. Every discrete action keeps a chance, or it could never be tried.
LEAST_SIZE = 0.05  # the floor on the demonstrated actions' size, which scales exploration
# Where there are relations, ten episodes are soon told apart by irrelevant numbers and learned by
# heart. So the plain observations are blurred, and each input must earn its weights (group lasso).
BLUR, GROUP_LASSO = 0.2, 2.0
# A trained policy has all but stopped exploring, and could not find what a new wish asks for. So
# its logits are halved until its best action has at most this chance, on average.
SUREST, MOST_HALVINGS = 0.8, 12
DISTILLING = 4  # times `clone_updates`, for the many examples of a given model


class Cloning:
    def __init__(self, setup: Setup, start: Policy | None) -> None:
        self.setup, self.start = setup, start
        self.actor = StochasticPolicy(setup.spaces, setup.normaliser, setup.settings)
        self.updates = 0
        self.given = start if setup.settings.starts_from_policy else None
        if start is not None and self.given is None:
            self.actor.load_policy(start)

    def prepare(self, play: Transitions | None, reward: Reward) -> Metrics:
        if self.start is not None and self.given is None:
            warm_start(self.actor.network, self.start, self.setup, play)
        demos, spaces, settings = self.setup.demos, self.setup.spaces, self.setup.settings
        if demos is None:
            return {}
        targets = torch.tensor(spaces.samples(demos.actions))
        if self.actor.log_std is not None and (self.start is None or self.given):
            # Noise that suits a runner's full torques would fell a pendulum balanced by touches.
            size = targets.square().mean().sqrt().clamp(min=LEAST_SIZE)
            self.actor.log_std.detach().add_(size.log())
        if self.given:
            self.given = _softened(self.given, demos.observations)
            return {}
        inputs_of = _inputs_by_row(self.setup, demos.observations)
        batch, rate = (IMAGE_BATCH, IMAGE_RATE) if spaces.frame else (BATCH, LEARNING_RATE)
        updates = settings.clone_updates * (DISTILLING if settings.starts_from_policy else 1)
        network = self.actor.network
        optimiser = Adam(network.parameters(), rate)
        for update, rows in enumerate(torch.randint(len(demos), (updates, batch))):
            optimiser.lr = rate * (1 - update / updates)
            seen, done = inputs_of(rows), targets.index_select(0, rows)
            if spaces.relation_inputs and not settings.starts_from_policy:
                seen[:, : spaces.raw_size] += BLUR * torch.randn(batch, spaces.raw_size)
                _shrink_inputs(network, GROUP_LASSO * optimiser.lr)
            if spaces.discrete:
                loss = cross_entropy(network(seen), done, label_smoothing=SMOOTHING)
                optimiser.minimise(loss)
            else:
                gradients, errors = regression_gradients(network, seen, done)
                optimiser.step(gradients)
        self.updates = updates
        return {"clone_loss": (loss if spaces.discrete else errors.square().mean()).item()}

    def learn(self, rollout: Rollout, reward: Reward, progress: float) -> Metrics:
        return {}  # A clone has no use for its own play.

    def policy(self) -> Policy:
        own = self.actor.freeze()
        if self.given is None:
            return own
        return replace(self.given, log_std=own.log_std, persistence=own.persistence)

    def state(self) -> State:
        return self.policy().state()

    def restore(self, state: State) -> None:
        self.actor.load_policy(policy := Policy.from_state(state))
        self.given = self.given and policy


def _inputs_by_row(setup: Setup, observations: Array) -> Callable[[Tensor], Tensor]:
    """States are scaled once. Images would not fit in memory, and are shifted anew each time."""
    inputs = Inputs(setup.spaces, setup.normaliser, setup.settings.device)
    if setup.spaces.frame:
        return lambda rows: inputs(observations[rows.numpy()], shifted=True)
    scaled = inputs(observations)
    return lambda rows: scaled.index_select(0, rows)


def _softened(policy: Policy, observations: Array) -> Policy:
    """With the same best actions, to the bit."""
    if not policy.spaces.discrete or policy.epsilon is not None:
        return policy
    logits = policy.outputs(observations[:: 1 + len(observations) // 512])
    for scale in np.float32(0.5) ** np.arange(MOST_HALVINGS, dtype=np.float32):
        if softmax(scale * logits, axis=1).max(axis=1).mean() <= SUREST:
            break
    weights = [*policy.weights[:-1], scale * policy.weights[-1]]
    return replace(policy, weights=weights, biases=[*policy.biases[:-1], scale * policy.biases[-1]])


def _shrink_inputs(network: nn.Module, amount: float) -> None:
    """Shorten each input's vector of weights by `amount`: the proximal step of the group lasso."""
    weights = linear_layers(network)[0][0]
    weights *= (1 - amount / (weights.norm(dim=1, keepdim=True) + 1e-9)).clamp(min=0)

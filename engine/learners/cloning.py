"""Behavioural cloning: a policy fitted to the demonstrations, with noise left to explore."""

import torch
from torch import nn
from torch.nn.functional import cross_entropy

from engine.data.rollout import Rollout
from engine.data.serialisation import State
from engine.data.transitions import Transitions
from engine.interfaces.reward import Metrics, Reward
from engine.interfaces.setup import Setup
from engine.learners.warm_start import warm_start
from engine.nn.gradients import regression_gradients
from engine.nn.layers import linear_layers
from engine.nn.networks import StochasticPolicy
from engine.nn.optimiser import Adam
from engine.policy.frozen import Policy

BATCH = 256
LEARNING_RATE = 3e-3
SMOOTHING = 0.05  # of labels. Every discrete action keeps a chance, or it could never be tried.
LEAST_SIZE = 0.05  # the floor on the demonstrated actions' size, which scales exploration
# Where there are relations, ten episodes are soon told apart by irrelevant numbers and learned by
# heart. So the plain observations are blurred, and each input must earn its weights (group lasso).
BLUR, GROUP_LASSO = 0.2, 2.0


class Cloning:
    def __init__(self, setup: Setup, start: Policy | None) -> None:
        self.setup, self.start = setup, start
        self.actor = StochasticPolicy(setup.spaces, setup.normaliser, setup.settings)
        self.updates = 0
        if start is not None:
            self.actor.load_policy(start)

    def prepare(self, play: Transitions | None, reward: Reward) -> Metrics:
        if self.start is not None:
            warm_start(self.actor.network, self.start, self.setup, play)
        demos, spaces = self.setup.demos, self.setup.spaces
        updates = self.setup.settings.clone_updates
        if demos is None:
            return {}
        inputs = torch.tensor(self.setup.normaliser(demos.observations))
        targets = torch.tensor(spaces.samples(demos.actions))
        if self.actor.log_std is not None and self.start is None:
            # Noise that suits a runner's full torques would fell a pendulum balanced by touches.
            size = targets.square().mean().sqrt().clamp(min=LEAST_SIZE)
            self.actor.log_std.detach().add_(size.log())
        network = self.actor.network
        optimiser = Adam(network.parameters(), LEARNING_RATE)
        for update, rows in enumerate(torch.randint(len(demos), (updates, BATCH))):
            optimiser.lr = LEARNING_RATE * (1 - update / updates)
            seen, done = inputs.index_select(0, rows), targets.index_select(0, rows)
            if spaces.relation_inputs:
                seen[:, : spaces.raw_size] += BLUR * torch.randn(BATCH, spaces.raw_size)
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
        return self.actor.freeze()

    def state(self) -> State:
        return self.policy().state()

    def restore(self, state: State) -> None:
        self.actor.load_policy(Policy.from_state(state))


def _shrink_inputs(network: nn.Module, amount: float) -> None:
    """Shorten each input's vector of weights by `amount`: the proximal step of the group lasso."""
    weights = linear_layers(network)[0][0]
    weights *= (1 - amount / (weights.norm(dim=1, keepdim=True) + 1e-9)).clamp(min=0)

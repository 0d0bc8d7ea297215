"""Behavioural cloning: a policy fitted to the demonstrations, left loose enough to explore."""

import torch
from torch.nn.functional import cross_entropy, mse_loss

from engine.lesson import Metrics, Reward, Setup
from engine.networks import StochasticPolicy, adam, descend
from engine.policy import Policy
from engine.rollout import Rollout
from engine.storage import State

BATCH = 256
LEARNING_RATE = 3e-3
SMOOTHING = 0.05  # Every discrete action keeps a chance, or it could never be tried.


class Cloning:
    def __init__(self, setup: Setup, start: Policy | None) -> None:
        self.setup = setup
        self.actor = StochasticPolicy(setup.spaces, setup.scaler, setup.settings)
        self.updates = 0

    def prepare(self) -> Metrics:
        demos, spaces, updates = (
            self.setup.demos,
            self.setup.spaces,
            self.setup.settings.clone_updates,
        )
        if demos is None:
            return {}
        inputs = torch.tensor(self.setup.scaler(demos.observations))
        targets = torch.tensor(spaces.samples(demos.actions))
        optimiser = adam(self.actor.network.parameters(), LEARNING_RATE)
        for update, rows in enumerate(torch.randint(len(demos), (updates, BATCH))):
            optimiser.param_groups[0]["lr"] = LEARNING_RATE * (1 - update / updates)
            outputs = self.actor.network(inputs[rows])
            if spaces.discrete:
                loss = cross_entropy(outputs, targets[rows], label_smoothing=SMOOTHING)
            else:
                loss = mse_loss(outputs, targets[rows])
            descend(optimiser, loss)
        self.updates = updates
        return {"clone_loss": loss.item()}

    def learn(self, rollout: Rollout, reward: Reward, progress: float) -> Metrics:
        return {}  # A clone has no use for its own play.

    def policy(self) -> Policy:
        return self.actor.freeze()

    def state(self) -> State:
        return self.policy().state()

    def restore(self, state: State) -> None:
        self.actor.thaw(Policy.from_state(state))

"""What the loop hands to learners and rewards, and what it expects of them."""

from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np

from engine.policy import Policy
from engine.rollout import Rollout
from engine.settings import Settings
from engine.spaces import Scaler, Spaces
from engine.storage import Stateful
from engine.transitions import Array, Transitions

Metrics = dict[str, float]


@dataclass(frozen=True)
class Setup:
    """What is fixed for a run. The demonstrations hold true rewards only if the method may."""

    settings: Settings
    spaces: Spaces
    scaler: Scaler
    demos: Transitions | None

    def pairs(self, steps: Transitions) -> Array:
        """Each step's observation and action, as a network's input."""
        columns = self.scaler(steps.observations), self.spaces.encode(steps.actions)
        return np.hstack(columns, dtype=np.float32)


class Reward(Stateful, Protocol):
    @property
    def confidence(self) -> float:
        """From 0 to 1: how far this reward justifies leaving the demonstrations behind.

        A model of the labels earns it by evidence (`rewards.confidence`), and has 0 before any
        label. A reward that is given has 1, and one for imitating has 0.
        """

    def update(self, rollout: Rollout) -> Metrics:
        """Learn from the newest play."""

    def score(self, steps: Transitions) -> Array:
        """Each step's reward as of now, with the value of ending on a termination."""


@runtime_checkable
class Imitator(Reward, Protocol):
    """A reward for being like the demonstrations."""

    def imitate(self, demos: Transitions) -> None:
        """Take these for the demonstrations from now on."""


@runtime_checkable
class Buffered(Protocol):
    """A reward that learns from other labels in a method's second part than in its first."""

    def change_buffer(self) -> None: ...


class Learner(Stateful, Protocol):
    """Built from a `Setup` and the policy to start from, if there is one.

    Once prepared it acts as that policy did, whichever learner made it, but for what `prepare`
    itself has taught it. `learners.hand_over.warm_start` does that for any network.
    """

    updates: int  # gradient steps so far

    def prepare(self, play: Transitions | None, reward: Reward) -> Metrics:
        """Whatever is learned before the first rollout. A resumed run does not repeat it.

        `play` is the newest play of the phases before, if they played.
        """

    def learn(self, rollout: Rollout, reward: Reward, progress: float) -> Metrics:
        """`progress` runs from 0 to 1 over the run's steps, or over those of its part."""

    def policy(self) -> Policy: ...

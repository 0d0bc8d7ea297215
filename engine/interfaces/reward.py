"""What the training loop expects of a reward."""

from typing import Protocol, runtime_checkable

from engine.data.rollout import Rollout
from engine.data.serialisation import Stateful
from engine.data.transitions import Array, Transitions

Metrics = dict[str, float]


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

    def on_phase_start(self) -> None: ...

"""What the training loop expects of a reward."""

from typing import Protocol, runtime_checkable

from engine.data.rollout import Rollout
from engine.data.serialisation import Stateful
from engine.data.transitions import Array, Transitions

Metrics = dict[str, float]


class Reward(Stateful, Protocol):
    @property
    def confidence(self) -> float:
        """From 0 to 1: how far this reward justifies departing from the demonstrations.

        A reward model starts at 0 and gains confidence from its labels (`rewards.confidence`). A
        fixed reward has 1, and an imitation reward has 0.
        """

    def update(self, rollout: Rollout) -> Metrics:
        """Learn from the newest rollout."""

    def score(self, steps: Transitions) -> Array:
        """Each step's current reward, [steps]. A termination's includes the value of ending."""


@runtime_checkable
class Imitator(Reward, Protocol):
    """An imitation reward, which is higher for steps that resemble the demonstrations."""

    def imitate(self, demos: Transitions) -> None:
        """Replace the demonstrations with these."""


@runtime_checkable
class Buffered(Protocol):
    """A reward that switches to a new buffer of labels when a method's second part starts."""

    def on_phase_start(self) -> None: ...

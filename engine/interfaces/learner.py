"""What the training loop expects of a learner."""

from typing import Protocol, runtime_checkable

from engine.data.rollout import Rollout
from engine.data.serialisation import Stateful
from engine.data.transitions import Array, Transitions
from engine.interfaces.reward import Metrics, Reward
from engine.policy.frozen import Policy


class Learner(Stateful, Protocol):
    """An algorithm that improves a policy, built from a `Setup` and an optional start policy.

    After `prepare` it must act as the start policy did, whichever learner made that policy, apart
    from anything that `prepare` itself teaches it. `learners.warm_start.warm_start` achieves this
    for any network.
    """

    updates: int  # gradient steps so far

    def prepare(self, play: Transitions | None, reward: Reward) -> Metrics:
        """Do any learning that comes before the first rollout. A resumed run does not repeat it.

        `play` holds the newest steps of the earlier phases, or None if they played none.
        """

    def learn(self, rollout: Rollout, reward: Reward, progress: float) -> Metrics:
        """Update from one rollout. `progress` runs from 0 to 1 over the run, or over its part."""

    def policy(self) -> Policy: ...


@runtime_checkable
class Correctable(Protocol):
    """A learner that does as the trainer did, in states like those where it was corrected."""

    def correct(self, steps: Transitions, usual: Array) -> None:
        """`steps` are all the corrections so far. `usual` holds observations of recent play."""

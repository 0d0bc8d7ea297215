"""What the training loop expects of a learner."""

from typing import Protocol

from engine.data.rollout import Rollout
from engine.data.serialisation import Stateful
from engine.data.transitions import Transitions
from engine.interfaces.reward import Metrics, Reward
from engine.policy.frozen import Policy


class Learner(Stateful, Protocol):
    """Built from a `Setup` and the policy to start from, if there is one.

    Once prepared it acts as that policy did, whichever learner made it, but for what `prepare`
    itself has taught it. `learners.warm_start.warm_start` does that for any network.
    """

    updates: int  # gradient steps so far

    def prepare(self, play: Transitions | None, reward: Reward) -> Metrics:
        """Whatever is learned before the first rollout. A resumed run does not repeat it.

        `play` is the newest play of the phases before, if they played.
        """

    def learn(self, rollout: Rollout, reward: Reward, progress: float) -> Metrics:
        """`progress` runs from 0 to 1 over the run's steps, or over those of its part."""

    def policy(self) -> Policy: ...

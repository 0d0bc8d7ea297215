"""The reward learned from a trainer's keys: a pure function of the labels in force."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.config.settings import Settings
from engine.data.rollout import Rollout
from engine.data.serialisation import State
from engine.data.transitions import Array, Transitions
from engine.feedback.baseline_clips import UsualPlay
from engine.feedback.label_feed import LabelFeed
from engine.feedback.labels import Label
from engine.interfaces.reward import Metrics
from engine.interfaces.setup import Setup
from engine.rewards.bayesian.outcomes import OutcomeModel
from engine.rewards.bayesian.ratings import RatingFitter, RatingModel
from engine.rewards.confidence import confidence_from


@dataclass(frozen=True)
class Belief:
    """What the labels say so far. Either part is None until it has a label."""

    ratings: RatingModel | None = None
    outcomes: OutcomeModel | None = None

    def step_rewards(self, steps: Transitions) -> Array:
        """Above zero is better than the agent's usual play; 1 is a typical difference."""
        if self.ratings is None:
            return np.zeros(len(steps), np.float32)
        return self.ratings.rewards(steps)

    def endings(self, steps: Transitions) -> Array:
        """On each termination, from -1 for a failure to +1 for the goal. Elsewhere 0."""
        verdicts = np.zeros(len(steps), np.float32)
        if self.outcomes is not None:
            ended = steps.next_observations[steps.terminations]
            verdicts[steps.terminations] = self.outcomes.verdicts(ended)
        return verdicts

    def end_values(self, steps: Transitions, settings: Settings) -> Array:
        """On each termination, what that end is worth for each step after it. Elsewhere 0."""
        endings = self.endings(steps)
        return endings * np.where(endings > 0, settings.goal_value, settings.fail_value)

    @property
    def confidence(self) -> float:
        if self.ratings is None:
            return 0.0
        return confidence_from(self.ratings.evidence)


class HumanReward:
    def __init__(self, setup: Setup, feed: LabelFeed, usual_play: UsualPlay) -> None:
        self.settings, self.scaler, self.feed = setup.settings, setup.scaler, feed
        self._fitter = RatingFitter(setup.spaces, usual_play)
        self._lock = threading.Lock()
        self._newest, self._version = Belief(), 0
        self._in_use, self._centre = Belief(), 0.0
        self._updated = False

    def belief(self) -> Belief:
        """As of the newest label. Any thread may ask."""
        with self._lock:
            if (version := self.feed.version) != self._version:
                self._newest, self._version = self._fit(self.feed.in_force()), version
            return self._newest

    @property
    def confidence(self) -> float:
        return self._in_use.confidence

    def update(self, rollout: Rollout) -> Metrics:
        self._in_use, self._updated = self.belief(), True
        self._centre = float(self._in_use.step_rewards(rollout.steps).mean())
        return {}

    def score(self, steps: Transitions) -> Array:
        """Ratings fix no zero, so usual play earns 0, and only goal and fail keys price an end:
        as if play went on for ever, that many deviations better or worse than usual.
        """
        end_values = self._in_use.end_values(steps, self.settings)
        rewards = self._in_use.step_rewards(steps) - self._centre
        return (rewards + end_values / (1 - self.settings.discount)).astype(np.float32)

    def _fit(self, labels: Sequence[Label]) -> Belief:
        # A key is taken for what it can say: "bad" on a fall tells how the episode ended, and
        # "goal" in mid-flight is praise.
        ended = [x for x in labels if x.kind != "choice" and x.clips[0].terminated]
        rated = [x for x in labels if x.kind != "outcome" or not x.clips[0].terminated]
        outcomes = None
        if ended:
            endings = np.array([label.clips[0].steps.next_observations[-1] for label in ended])
            verdicts = np.array([label.verdict for label in ended])
            outcomes = OutcomeModel.fit(endings, verdicts, self.scaler.std)
        return Belief(self._fitter.fit(rated) if rated else None, outcomes)

    def state(self) -> State:
        return {"centre": self._centre} if self._updated else {}

    def restore(self, state: State) -> None:
        """The journal holds the rest. A phase that only scores never calls `update`."""
        if "centre" in state:
            self._in_use, self._centre, self._updated = self.belief(), state["centre"], True

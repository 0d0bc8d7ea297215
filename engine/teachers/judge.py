"""A simulated teacher's verdict on what it was shown."""

import numpy as np

from engine.data.rollout import Rollout
from engine.data.transitions import Array, Transitions
from engine.feedback.labels import Key
from engine.teachers.objectives import TeacherObjective
from engine.teachers.variants import Variant


class Judge:
    """Rates a clip against the median segment of recent play, or chooses between two clips."""

    def __init__(
        self,
        objective: TeacherObjective,
        variant: Variant,
        recent: Rollout,
        length: int,
        rng: np.random.Generator,
    ) -> None:
        self.objective, self.variant, self.rng = objective, variant, rng
        scores = objective.score(recent.steps)
        usual = [self._average(scores[rows]) for rows in recent.segments(length)]
        self.median, self.deviation = float(np.median(usual)), float(np.std(usual))
        self.poor = np.quantile(usual, variant.skips_below) if variant.skips_below else -np.inf

    def rate(self, steps: Transitions) -> Key | None:
        """The key for one clip, or None if the teacher skips it."""
        if steps.terminations[-1] and (outcome := self.objective.outcome(steps)):
            return "goal" if outcome > 0 else "failed"
        score = self._average(self.objective.score(steps))
        verdict = self._compare(score - self.median)
        if score < self.poor or verdict == 0:
            return None
        if verdict > 0:
            return "good"
        return "bad" if self.rng.random() < self.variant.readiness_to_blame else None

    def choose(self, left: Transitions, right: Transitions) -> Key | None:
        """The key for a pair of clips, or None if the teacher skips it."""
        scores = [self._average(self.objective.score(steps)) for steps in (left, right)]
        if max(scores) < self.poor:
            return None
        keys: tuple[Key, ...] = ("equal", "left", "right")
        return keys[self._compare(scores[0] - scores[1])]

    def _average(self, scores: Array) -> float:
        """The mean score, with earlier steps discounted by the variant's `memory`."""
        return float(
            np.average(scores, weights=self.variant.memory ** np.arange(len(scores))[::-1])
        )

    def _compare(self, difference: float) -> int:
        """The sign of a difference in score, after the variant's ties, noise and mistakes."""
        if abs(difference) < self.variant.tie * self.deviation:
            return 0
        difference += self.variant.temperature * self.deviation * self.rng.logistic()
        verdict = 1 if difference > 0 else -1
        return -verdict if self.rng.random() < self.variant.mistakes else verdict

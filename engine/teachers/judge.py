"""A simulated teacher's verdict on what it was shown."""

import numpy as np

from engine.data.rollout import Rollout
from engine.data.transitions import Array, Transitions
from engine.feedback.clips import Clip
from engine.feedback.labels import Key
from engine.teachers.objectives import TeacherObjective
from engine.teachers.variants import Variant

REMEMBERED = {"first": 10, "latest": 5}  # clips, by a variant's `standard`
_CHOICES: tuple[Key, ...] = ("equal", "left", "right")


class Judge:
    """Rates a clip against the median segment of recent play, or chooses between two clips.

    `remembered` holds the scores of clips that were on screen, and is kept up to date.
    """

    def __init__(
        self,
        objective: TeacherObjective,
        variant: Variant,
        recent: Rollout,
        length: int,
        rng: np.random.Generator,
        remembered: list[float] | None = None,
    ) -> None:
        self.objective, self.variant, self.rng = objective, variant, rng
        self.remembered = [] if remembered is None else remembered
        scores = objective.score(recent.steps)
        usual = [self._average(scores[rows]) for rows in recent.segments(length)]
        self.median, self.deviation = float(np.median(usual)), float(np.std(usual))
        self.poor = np.quantile(usual, variant.skips_below) if variant.skips_below else -np.inf

    def rate(self, steps: Transitions) -> Key | None:
        """The key for one clip, or None if the teacher skips it."""
        if steps.terminations[-1] and (outcome := self.objective.outcome(steps)):
            slips = self.variant.missed_goals if outcome > 0 else self.variant.missed_failures
            slipped = slips > 0 and self.rng.random() < slips
            return "goal" if (outcome > 0) != slipped else "failed"
        score = self._average(self.objective.score(steps))
        if (standard := self._standard(score)) is None:
            return None
        verdict = self._compare(score - standard)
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
        return _CHOICES[self._compare(scores[0] - scores[1])]

    def _standard(self, score: float) -> float | None:
        """What a clip must beat. A teacher who has seen no other clip cannot say."""
        if (kind := self.variant.standard) == "play":
            return self.median
        seen = list(self.remembered)
        both, most = [*seen, score], REMEMBERED[kind]
        self.remembered[:] = both[:most] if kind == "first" else both[-most:]
        return float(np.quantile(seen, self.variant.praised_above)) if seen else None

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


def judge_episodes(
    objective: TeacherObjective,
    variant: Variant,
    episodes: tuple[Clip, ...],
    rng: np.random.Generator,
) -> Key:
    """Of one whole episode, whether it reached the goal. Of two, the one that did, or else the
    one with the higher mean score.
    """
    slips = rng.random(len(episodes)) < variant.missed_goals
    reached = [objective.reached(x) and not slip for x, slip in zip(episodes, slips, strict=True)]
    flipped = rng.random() < variant.mistakes
    if len(episodes) == 1:
        return "goal" if reached[0] != flipped else "failed"
    scores = [float(objective.score(episode.steps).mean()) for episode in episodes]
    left, right = zip(reached, scores, strict=True)
    if left == right:
        return "equal"
    return "left" if (left > right) != flipped else "right"

"""A clip: the steps that a key judges, with all that is needed to show them again."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from engine.data.footage import Footage, start_of
from engine.data.rollout import Rollout
from engine.data.transitions import Array, Transitions
from engine.feedback.credit import even_credit


@dataclass(frozen=True)
class Source:
    """The moment in training that some play comes from."""

    step: int
    usual: str | None  # names the sample of the agent's play at that step


@dataclass(frozen=True)
class Clip:
    """Consecutive steps of one episode."""

    steps: Transitions
    poses: Array  # [steps, size]: the simulator's state, for cameras that draw from it
    credit: Array  # [steps], summing to 1: each step's share in a verdict on the clip
    source: Source | None = None  # set until the clip is judged, when it moves to the label
    played_by: str | None = None  # of a whole episode: the fingerprint of its policy
    # Whether the task raised its success flag. Like the true reward, it is never stored.
    succeeded: bool | None = None
    start: int | None = None  # the index of its first step within its episode, if that is known
    footage: Footage | None = None  # for a task whose poses are not enough to draw it

    @classmethod
    def cut(cls, play: Rollout, rows: slice, source: Source | None = None) -> Self:
        """Rows of one episode, which share the credit evenly."""
        steps, origins = play.steps[rows], play.origins[rows]
        clip = cls(steps, play.poses[rows], even_credit(len(steps)), source)
        return replace(clip, start=start_of(origins), footage=Footage.of(origins))

    @property
    def whole(self) -> bool:
        """Whether it is a whole episode, from its reset to its end."""
        return self.played_by is not None

    @property
    def terminated(self) -> bool:
        return bool(self.steps.terminations[-1])

    def thinned(self, most: int) -> Self:
        """At most `most` evenly spaced steps, with the last, for an episode that is too long."""
        if (count := len(self.steps)) <= most:
            return self
        rows = np.linspace(0, count - 1, most).round().astype(int)
        return self.picked(rows)

    def picked(self, rows: Array) -> Self:
        """Some of its steps, in order, which share the credit evenly."""
        origins = self.footage.origins() if self.footage else []
        return replace(
            self,
            steps=self.steps[rows],
            poses=self.poses[rows],
            credit=even_credit(len(rows)),
            start=None if self.start is None else self.start + int(rows[0]),
            footage=Footage.of([origins[row] for row in rows]) if origins else None,
        )

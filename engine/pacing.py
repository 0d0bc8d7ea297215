"""How training keeps in step with the teacher: labels release steps."""

import math
from dataclasses import dataclass
from typing import Self

OPENING_SHARE = 0.1  # of the labels, asked for before the first update
LAST_SHARE = 0.25  # of the steps, kept for after the final label
ROUND = 4  # Labels are awaited a few at a time, so the reward is not refitted for each one.


@dataclass(frozen=True)
class Pacing:
    """The budget, and the point from which it is spread out: the start or the last extension."""

    steps: int
    labels: int
    from_steps: int = 0
    from_labels: int = 0

    def labels_due(self, steps_done: int) -> int:
        """How many labels must be in before training goes on from `steps_done`."""
        span = max(1.0, (1 - LAST_SHARE) * (self.steps - self.from_steps))
        share = OPENING_SHARE + (1 - OPENING_SHARE) * (steps_done - self.from_steps) / span
        if share >= 1:  # The last round may be a short one.
            return self.labels
        rounds = math.floor(share * (self.labels - self.from_labels) / ROUND)
        return min(self.labels, self.from_labels + ROUND * max(1, rounds))

    def extended(self, steps: int, labels: int, steps_done: int, labels_given: int) -> Self:
        return type(self)(
            max(self.steps, steps_done) + steps,
            max(self.labels, labels_given) + labels,
            steps_done,
            labels_given,
        )

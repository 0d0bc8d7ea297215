"""How training keeps in step with the teacher: labels release steps."""

import math
from dataclasses import dataclass
from typing import Self

OPENING_SHARE = 0.1  # of the labels, asked for before the first update
LAST_SHARE = 0.25  # of the steps, kept for after the final label
ROUND = 4  # Labels are awaited a few at a time, so the reward is not refitted for each one.
OPENING_STEPS = 0.05  # the share of the steps over which a thinning pace takes its opening labels
THINNING = 10  # how many times more slowly its last labels come than its first after those


@dataclass(frozen=True)
class Pacing:
    """The budget, and the point from which it is spread out: the start or the last extension."""

    steps: int
    labels: int
    from_steps: int = 0
    from_labels: int = 0

    def labels_due(self, steps_done: int, opening: float | None = None) -> int:
        """How many labels must be in before training goes on from `steps_done`.

        They come at an even pace, or else that `opening` share early and the rest ever more slowly.
        """
        span = max(1.0, (1 - LAST_SHARE) * (self.steps - self.from_steps))
        share = OPENING_SHARE + (1 - OPENING_SHARE) * (steps_done - self.from_steps) / span
        if opening is not None:
            share = _thinning((steps_done - self.from_steps) / span, opening)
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


def _thinning(progress: float, opening: float) -> float:
    """The share of the labels that is due, with a rate of 1 / (steps + c) after the opening."""
    early = OPENING_STEPS / (1 - LAST_SHARE)
    if progress < early:
        return opening * progress / early
    later = (progress - early) / (1 - early)
    return 1 - (1 - opening) * (1 - math.log(1 + (THINNING - 1) * later, THINNING))

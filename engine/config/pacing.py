"""Pacing: how many labels must have been given before training may pass each step."""

import math
from dataclasses import dataclass
from typing import Self

OPENING_SHARE = 0.1  # the share of the labels that is asked for before the first update
LAST_SHARE = 0.25  # the share of the steps that is trained after the final label
ROUND = 4  # Labels are awaited a few at a time, so the reward is not refitted for each one.
OPENING_STEPS = 0.05  # with a decaying label rate, the share of the steps for the opening labels
THINNING = 10  # the factor by which that rate falls, from the end of the opening to the last label


@dataclass(frozen=True)
class Pacing:
    """Spreads a budget of labels over a budget of steps.

    `from_steps` and `from_labels` are the counts at which the spreading starts: zero, or those at
    the last extension of the budget.
    """

    steps: int
    labels: int
    from_steps: int = 0
    from_labels: int = 0
    kept_for_checks: int = 0  # the labels that checks still had at that extension

    def labels_due(self, steps_done: int, opening: float | None = None) -> int:
        """How many labels must have been given before training continues from `steps_done`.

        By default they fall due at a constant rate. With `opening`, that share of them falls due
        early, and the rest at a decaying rate.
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
        """The budget with `steps` and `labels` added, spread out from the present counts."""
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

"""The reasons that a simulated teacher gives, from how its own score responds to a quantity."""

from collections.abc import Sequence

import numpy as np

from engine.data.rollout import Rollout
from engine.data.transitions import Array
from engine.feedback.labels import Key
from engine.feedback.quantities import Quantity, nameable
from engine.teachers.objectives import TeacherObjective

STRETCH = 10  # steps, over which the score and each quantity are averaged
NEGLIGIBLE = 0.005  # of the score's variance
_KEYS: tuple[Key, ...] = ("neither", "more", "less")


def next_reason(
    objective: TeacherObjective, play: Rollout, names: Sequence[str], named: Sequence[Quantity]
) -> tuple[Key, Quantity] | None:
    """The quantity whose value and change explain most of the score, beyond those `named`.

    If none adds anything, it rejects the one that only seems to matter the most.
    """
    steps, stretches = play.steps, play.segments(STRETCH)
    stretches = [rows for rows in stretches if not steps.terminations[rows.stop - 1]]
    choices = [each for each in nameable(steps, names) if each not in named]
    if not (stretches and choices):
        return None
    starts, stops = np.array([(rows.start, rows.stop) for rows in stretches]).T

    def standardised(values: Array) -> Array:
        sums = np.append(0, np.cumsum(values, dtype=float))
        means = (sums[stops] - sums[starts]) / (stops - starts)
        return (means - means.mean()) / (means.std() + 1e-12)

    def columns(quantity: Quantity) -> list[Array]:
        before, after = quantity.of(steps.observations), quantity.of(steps.next_observations)
        return [standardised(after), standardised(after - before)]

    def fit(*given: Array) -> tuple[float, Array]:
        """The share of the score's variance that is left, and the weights."""
        design = np.column_stack([np.ones(len(scores)), *given])
        weights = np.linalg.lstsq(design, scores, rcond=1e-6)[0]
        return float(np.var(scores - design @ weights)), weights

    scores = standardised(objective.score(steps))
    known = [column for quantity in named for column in columns(quantity)]
    fits = {quantity: fit(*known, *columns(quantity)) for quantity in choices}
    best = min(choices, key=lambda quantity: fits[quantity][0])
    left, weights = fits[best]
    if fit(*known)[0] - left < NEGLIGIBLE:
        return "neither", min(choices, key=lambda quantity: fit(*columns(quantity))[0])
    return "more" if max(weights[-2:], key=abs) > 0 else "less", best


def mistaken(key: Key, rng: np.random.Generator) -> Key:
    """The opposite way, or either way for a quantity that does not matter."""
    return _KEYS[-_KEYS.index(key) or int(rng.choice([1, 2]))]

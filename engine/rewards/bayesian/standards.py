"""What a trainer rates a clip against, and how readily they praise.

Trainers are asked to compare a clip with usual play. Some go by the last few that they were shown,
and some keep the standard that the first ones set. A model that assumes the wrong one takes the
difference for noise, or lays it on the features.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal

import numpy as np

from engine.data.transitions import Array
from engine.feedback.labels import Label

Standard = Literal["play", "latest", "first"]
# The clips that set each standard, of those that a trainer has rated. Without any, it is the play.
REMEMBERED: dict[Standard, slice] = {
    "play": slice(0),
    "latest": slice(-5, None),
    "first": slice(10),
}

LENIENCY_PRIOR = 0.1  # that a trainer's "good" starts somewhere other than at the median
SHIFT_PRIOR = 0.03  # that it moves, at each of the labels where it may
SHIFT_SPACING, MOST_SHIFTS = 12, 12  # the fewest labels between those, and how many there are


def remembered(standard: Standard, labels: Sequence[Label]) -> list[list[int]]:
    """For each label, and then for the next, the places of the clips that it is rated against."""
    shown: dict[str, list[int]] = defaultdict(list)
    found = []
    for place, label in enumerate(labels):
        rating = len(label.clips) == 1
        found.append(shown[label.by][REMEMBERED[standard]] if rating else [])
        shown[label.by] += [place] * rating
    return [*found, shown[labels[-1].by][REMEMBERED[standard]]]


def typical(means: Array, weights: Array) -> Array:
    """The features of a median segment, smoothed over the segments that rank near it."""
    if not weights.any():
        return means.mean(axis=0)
    ranks = (np.argsort(np.argsort(means @ weights)) + 0.5) / len(means)
    nearness = np.exp(-0.5 * ((ranks - 0.5) / 0.15) ** 2)
    return nearness @ means / nearness.sum()


def leniency(count: int) -> tuple[Array, Array]:
    """Columns for how readily the trainer praises, a row for each label, and their priors.

    The first holds throughout, and each other from some label on. Once nearly all play is
    perfect, none is better than usual: the blame that follows must not be laid on the features.
    """
    spacing = SHIFT_SPACING * (1 + count // (SHIFT_SPACING * MOST_SHIFTS))
    shifts = np.arange(count)[:, None] >= np.arange(spacing, count, spacing)
    priors = np.append(LENIENCY_PRIOR, np.full(shifts.shape[1], SHIFT_PRIOR))
    return np.column_stack([np.full(count, 1 / 3), shifts / 2]), priors

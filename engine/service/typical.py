"""Finds a clip of the agent's usual play, for a trainer to compare others with."""

from collections.abc import Callable

import numpy as np

from engine.data.rollout import Rollout
from engine.data.transitions import Array, Transitions

MIDDLE = 0.2  # the share of the clips, around the median learned reward, that count as usual


def typical_rows(play: Rollout, length: int, rewards: Callable[[Transitions], Array]) -> slice:
    """Of the clips whose learned reward is middling, the one that is most like all the others.

    The true reward has no part in the choice.
    """
    steps, segments = play.steps.without_true_reward(), play.segments(length)
    segments = [rows for rows in segments if not steps.terminations[rows.stop - 1]] or segments
    longest = max(rows.stop - rows.start for rows in segments)
    segments = [rows for rows in segments if rows.stop - rows.start == longest]

    scores = np.nan_to_num([rewards(steps[rows]).mean() for rows in segments])
    off_median = np.abs(scores - np.median(scores))
    middling = off_median <= np.quantile(off_median, MIDDLE)

    summaries = np.array([_summary(steps[rows]) for rows in segments])
    deviations = np.abs(summaries - np.median(summaries, axis=0))
    oddness = (deviations / (deviations.mean(axis=0) + 1e-9)).sum(axis=1)
    return segments[int(np.where(middling, oddness, np.inf).argmin())]


def _summary(steps: Transitions) -> Array:
    """Each observation's mean, and how much it varies."""
    seen = steps.next_observations.reshape(len(steps), -1).astype(np.float32)
    return np.concatenate([seen.mean(axis=0), seen.std(axis=0)])

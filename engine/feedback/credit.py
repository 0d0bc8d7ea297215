"""Credit assignment: sharing a key among the steps that it was meant for."""

import numpy as np

from engine.data.transitions import Array

REACTION = (0.2, 0.8)  # seconds from the moment judged to the key (TAMER's window)
JUDGED_SECONDS = 1.0  # People judge an interval that ends at that moment, not an instant.


def live_credit(ages: Array, judged_seconds: float = JUDGED_SECONDS) -> Array:
    """Each shown step's share of a live key, [steps], summing to 1.

    `ages`, [steps], holds how many seconds before the key each step appeared, oldest first. A step
    stays on screen until the next appears, and the last until the key. The judged interval lasts
    `judged_seconds` and ends one reaction time before the key. A step's share is proportional to
    its expected time on screen within that interval. If the key comes too soon to be a reaction to
    any step, the first step gets all the credit.

    With `judged_seconds` of 0 this is TAMER's rule: the probability that the step was on screen one
    reaction time before the key.
    """
    edges = np.append(np.maximum(ages, 0.0), 0.0)
    delays = np.linspace(*REACTION, 25)[:, None]
    segment = np.clip(edges - delays, 0.0, judged_seconds).mean(axis=0)
    inside = segment if judged_seconds else np.clip(edges, *REACTION)
    shares = np.maximum(inside[:-1] - inside[1:], 0.0)
    if shares.sum() == 0:
        shares[0] = 1.0
    return (shares / shares.sum()).astype(np.float32)


def even_credit(steps: int) -> Array:
    """Equal shares for the steps of a clip that was rated as a whole."""
    return np.full(steps, 1 / steps, np.float32)

"""Hover above the pad, at half the starting height, and never land.

gairl train lunarlander --teacher examples/teachers/lunarlander_hover.py
"""

import numpy as np


def score(
    observations: np.ndarray, actions: np.ndarray, next_observations: np.ndarray
) -> np.ndarray:
    offset, height = next_observations[:, 0], next_observations[:, 1]
    return -np.hypot(offset, height - 0.7)


def outcome(observation: np.ndarray) -> int:
    return -1

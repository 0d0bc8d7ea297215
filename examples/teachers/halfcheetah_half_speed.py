"""Run at half the speed of the bundled demonstrations, which average 1.6 m/s.

gairl train halfcheetah --teacher examples/teachers/halfcheetah_half_speed.py
"""

import numpy as np


def score(
    observations: np.ndarray, actions: np.ndarray, next_observations: np.ndarray
) -> np.ndarray:
    speed = next_observations[:, 3] / 0.3  # The task observes 0.3 times the speed in m/s.
    return -np.abs(speed - 0.8)

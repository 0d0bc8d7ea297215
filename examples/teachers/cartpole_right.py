"""Balance the pole one metre right of centre.

gairl train cartpole --teacher examples/teachers/cartpole_right.py
"""

import numpy as np


def score(
    observations: np.ndarray, actions: np.ndarray, next_observations: np.ndarray
) -> np.ndarray:
    position, _, tilt, _ = next_observations.T
    return -np.abs(position - 1.0) - np.abs(tilt) / 0.21


def outcome(observation: np.ndarray) -> int:
    return -1

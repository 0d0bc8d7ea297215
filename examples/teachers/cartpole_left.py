"""Balance the pole one metre left of centre: a new wish, for a run that has met the opposite one.

gairl train cartpole --from RUN --teacher examples/teachers/cartpole_left.py
"""

import numpy as np


def score(
    observations: np.ndarray, actions: np.ndarray, next_observations: np.ndarray
) -> np.ndarray:
    position, _, tilt, _ = next_observations.T
    return -np.abs(position + 1.0) - np.abs(tilt) / 0.21


def outcome(observation: np.ndarray) -> int:
    return -1

"""Jump, turn backwards and land on the foot, over and over. In this folder:

gairl train gymnast:Gymnast-v0 --mode pairs --labels 500 --steps 150000 --teacher backflip.py
"""

import numpy as np


def score(
    observations: np.ndarray, actions: np.ndarray, next_observations: np.ndarray
) -> np.ndarray:
    height, _, upright, *_, forward_spin, _, _, _, on_foot, fallen = next_observations.T
    jump, turn, landing = 8 * height, -forward_spin, 4 * on_foot * upright - 10 * fallen
    return jump + turn + landing

"""Stand nose down on the front leg, as tall as possible. For MuJoCo's HalfCheetah.

gairl train HalfCheetah-v5 --method prefs --labels 700 --steps 1000000 \\
    --teacher examples/teachers/halfcheetah_handstand.py
"""

import numpy as np


def score(
    observations: np.ndarray, actions: np.ndarray, next_observations: np.ndarray
) -> np.ndarray:
    height, pitch = next_observations[:, 0], next_observations[:, 1]  # Nose down is +π/2.
    return np.sin(pitch) + height

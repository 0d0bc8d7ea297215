"""Turn backwards, over and over, high off the ground. For MuJoCo's Hopper, as it comes.

This run learns only to fall backwards. examples/gymnast has the task and teacher that do flip.

gairl train Hopper-v5 --method prefs --labels 700 --steps 1000000 \\
    --set env.terminate_when_unhealthy=false --teacher examples/teachers/hopper_backflip.py
"""

import numpy as np

STEP_SECONDS = 0.008


def score(
    observations: np.ndarray, actions: np.ndarray, next_observations: np.ndarray
) -> np.ndarray:
    # The torso's angle is not wrapped, so rocking to and fro sums to nothing and only turns count.
    backward_spin = (observations[:, 1] - next_observations[:, 1]) / STEP_SECONDS
    return backward_spin + 2 * next_observations[:, 0]

"""A tiny task that can only be solved by looking."""

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Discrete

SPOT = "image_tasks:Spot-v0"


class Spot(gym.Env):
    """A red spot on the left or the right of a grey field. Naming its side pays 1, and lights
    the bottom of the next image.
    """

    def __init__(self, continuous=False, channels=3):
        self.observation_space = Box(0, 255, (20, 24, channels), np.uint8)
        self.action_space = Box(-1, 1, (1,)) if continuous else Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self._show(0), {}

    def step(self, action):
        paid = float(bool(np.ravel(action)[0] > 0) == self.side)
        return self._show(paid), paid, False, False, {}

    def _show(self, paid):
        self.side = self.np_random.integers(2)
        image = np.full(self.observation_space.shape, 60, np.uint8)
        image[2:12, 1 + 12 * self.side : 11 + 12 * self.side, 0] = 255
        image[14:] = 200 * paid
        return image


def sides(stacks):
    """Where the spot is in the newest image of each stack."""
    return stacks[:, -1, :14, 16:, 0].max(axis=(1, 2)) == 255


gym.register("Spot-v0", Spot, max_episode_steps=20)

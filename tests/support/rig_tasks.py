"""A slider that opens only once, and writes everything that is done to it to the file `moves`."""

import time
from pathlib import Path

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Discrete

REFUSING, DECLARING = "rig_tasks:Refusing-v0", "rig_tasks:Declaring-v0"
LENGTH = 10  # of an episode


def moves():
    return Path("moves").read_text().split() if Path("moves").exists() else []


class Declaring(gym.Env):
    """It would not refuse a second instance."""

    metadata = {"render_modes": [], "one_instance": True}  # noqa: RUF012
    observation_space = Box(-2, 2, (1,))
    dt = 0.01

    def __init__(self, seconds=0.0, discrete=False, fails_at=None):
        self.action_space = Discrete(3) if discrete else Box(-1, 1, (2,))
        self.seconds, self.fails_at, self.steps = seconds, fails_at, 0
        self.log = Path("moves").absolute()
        self.note("open")

    def note(self, word):
        with self.log.open("a") as file:
            print(word, file=file)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.note("reset")
        self.x = self.np_random.uniform(-1, 1)
        return np.float32([self.x]), {}

    def step(self, action):
        self.note("step")
        if self.seconds:
            time.sleep(self.seconds)
        self.steps += 1
        self.x += 0.1 * (action[0] if np.ndim(action) else action - 1)
        seen = np.nan if self.steps == self.fails_at else self.x
        return np.float32([seen]), -abs(self.x), False, False, {}

    def on_pause(self):
        self.note("hold")

    def close(self):
        self.note("close")


class Refusing(Declaring):
    metadata = {"render_modes": []}  # noqa: RUF012
    taken = False

    def __init__(self, **options):
        if Refusing.taken:
            raise RuntimeError("It is open already.")
        super().__init__(**options)
        Refusing.taken = True

    def close(self):
        Refusing.taken = False
        super().close()


for task in (Declaring, Refusing):
    gym.register(f"{task.__name__}-v0", task, max_episode_steps=LENGTH)

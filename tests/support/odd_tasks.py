"""Environments as users write them: unusual spaces, no reward, and faults."""

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, Tuple

OBSERVATIONS = {
    "box": lambda: Box(-9, 9, (2,)),
    "grid": lambda: Box(-9, 9, (2, 2), np.float64),
    "discrete": lambda: Discrete(3, start=1),
    "dict": lambda: Dict(tip=Box(-9, 9, (2,)), gear=Discrete(2), load=Box(-9, 9, (1,))),
    "image": lambda: Box(0, 255, (300, 300, 3), np.uint8),
}
ACTIONS = {
    "discrete": lambda: Discrete(3, start=-1),
    "lopsided": lambda: Box(np.array([0.1, -300.0]), np.array([0.3, 100.0]), dtype=np.float64),
    "unbounded": lambda: Box(-np.inf, np.inf, (1,)),
    "scalar": lambda: Box(0, 2, ()),
    "whole": lambda: Box(0, 5, (1, 2), np.int64),
    "several": lambda: Tuple([Discrete(2), Box(-1, 1)]),
}


class Odd(gym.Env):
    """It insists on legal actions, and misbehaves from step `after` of its life."""

    def __init__(
        self, observes="box", acts="discrete", pays=1.0, fault=None, after=0, chatty=False
    ):
        self.observation_space, self.action_space = OBSERVATIONS[observes](), ACTIONS[acts]()
        self.pays, self.fault, self.after, self.chatty, self.age = pays, fault, after, chatty, 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        if self.chatty:
            print("resetting")
        self.observation_space.seed(int(self.np_random.integers(1000)))
        return self.observation_space.sample(), {}

    def step(self, action):
        assert self.action_space.contains(action), action
        self.age += 1
        fault = self.fault if self.age > self.after else None
        if fault == "raise":
            raise ZeroDivisionError("the gearbox jammed")
        seen = np.full(2, np.nan) if fault == "nan" else self.observation_space.sample()
        return seen, 1e300 if fault == "windfall" else self.pays, False, False, {}


class Slapdash(gym.Env):
    """It scales its action in place, and its reward and flags are arrays of one number."""

    observation_space, action_space = Box(-np.inf, np.inf, (1,)), Box(-1, 1, (1,))
    dt = "fast"

    def reset(self, *, seed=None, options=None):
        self.place = np.zeros(1, np.float32)
        return self.place, {}

    def step(self, action):
        action *= 0.5
        self.place = self.place + action
        return self.place, self.place, abs(self.place) > 1, np.zeros(1, bool), {}


gym.register("Odd-v0", Odd, max_episode_steps=20)
gym.register("Spaceless-v0", gym.Env)
gym.register("Slapdash-v0", Slapdash, max_episode_steps=20)

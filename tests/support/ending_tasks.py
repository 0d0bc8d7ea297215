"""Tasks that end late, never, or early at a goal, and that may say when they succeed."""

import gymnasium as gym
import numpy as np


class Errand(gym.Env):
    """Observes the step and whether it is at the goal, which a share of episodes reach."""

    observation_space = gym.spaces.Box(0, np.inf, (2,))
    action_space = gym.spaces.Discrete(2)

    def __init__(self, share=0.0, arrival=5, stops=True, flag=None, lasts=None):
        self.share, self.arrival, self.stops = share, arrival, stops
        self.flag, self.lasts = flag, lasts

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.time, self.lucky = 0, self.np_random.random() < self.share
        return np.zeros(2, np.float32), {}

    def step(self, action):
        self.time += 1
        there = self.lucky and self.time == self.arrival
        info = {self.flag: np.float32(there)} if self.flag else {}
        seen = np.array([self.time, there], np.float32)
        return seen, 1.0, there and self.stops, self.time == self.lasts, info


gym.register("Errand-v0", Errand, max_episode_steps=20)
gym.register("OpenErrand-v0", Errand)

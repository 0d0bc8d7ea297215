"""A gantry crane that must bring a hanging load to a mark. It gives no reward."""

import gymnasium as gym
import numpy as np

RAIL, ROPE, GRAVITY = 4.0, 2.0, 9.81  # half the rail's length and the rope's, in metres


class Crane(gym.Env):
    dt = 0.05
    observation_names = ("offset", "speed", "swing", "swing speed")
    observation_space = gym.spaces.Box(-np.inf, np.inf, (4,))
    action_space = gym.spaces.Box(-2.0, 2.0, (1,))  # the trolley's acceleration, in m/s²

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        offset = self.np_random.choice([-1, 1]) * self.np_random.uniform(1.0, 3.0)
        self.state = np.array([offset, 0.0, self.np_random.uniform(-0.2, 0.2), 0.0], np.float32)
        return self.state, {}

    def step(self, action):
        offset, speed, swing, spin = self.state
        speed += self.dt * action[0]
        spin -= self.dt * (GRAVITY * np.sin(swing) + action[0] * np.cos(swing)) / ROPE
        offset, swing = offset + self.dt * speed, swing + self.dt * spin
        self.state = np.array([offset, speed, swing, spin], np.float32)
        return self.state, 0.0, bool(abs(offset) > RAIL), False, {}


gym.register("Crane-v0", Crane, max_episode_steps=200)

"""A point that must reach a target, both hidden among numbers that do not matter."""

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box

from engine.data.transitions import Transitions

REACHING = "reaching:Reaching-v0"
HAND, TARGET = slice(3, 5), slice(9, 11)
RELATION = [3, 9, 2]


class Reaching(gym.Env):
    def __init__(self, size=14, bound=1.0):
        self.action_space = Box(-bound, bound, (2,))
        self.observation_space = Box(-np.inf, np.inf, (size,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.seen = self.np_random.uniform(-1, 1, self.observation_space.shape).astype(np.float32)
        return self.seen.copy(), {}

    def step(self, action):
        self.seen[:3] += self.np_random.normal(0, 0.03, 3)
        self.seen[HAND] += 0.1 * action
        distance = gaps(self.seen)
        reached = bool(distance < 0.05)
        return self.seen.copy(), -distance, reached, False, {"is_success": reached}


gym.register("Reaching-v0", Reaching, max_episode_steps=40)


def gaps(observations):
    return np.linalg.norm(observations[..., HAND] - observations[..., TARGET], axis=-1)


def demonstrate(episodes=10, gain=3.0, noise=0.3, size=14, seed=0):
    env, rng, rows = gym.make("Reaching-v0", size=size), np.random.default_rng(seed), []
    for _ in range(episodes):
        seen, over = env.reset(seed=int(rng.integers(2**31)))[0], False
        while not over:
            aim = gain * (seen[TARGET] - seen[HAND]) + rng.normal(0, noise, 2)
            action = np.clip(aim, -1, 1).astype(np.float32)
            following, reward, terminated, truncated, _ = env.step(action)
            rows.append((seen, action, following, terminated, truncated and not terminated, reward))
            seen, over = following, terminated or truncated
    return Transitions.from_rows(rows)

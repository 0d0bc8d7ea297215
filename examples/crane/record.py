"""Write shifts.csv: ten episodes of a crude controller, which heads for the mark and overshoots."""

import csv

import gymnasium as gym
import numpy as np

env, rng = gym.make("crane:Crane-v0"), np.random.default_rng(0)
with open("shifts.csv", "w", newline="") as file:  # noqa: PTH123
    table = csv.writer(file)
    table.writerow(["episode", "obs_0", "obs_1", "obs_2", "obs_3", "action"])
    for episode in range(10):
        observation, over = env.reset(seed=episode)[0], False
        while not over:
            offset, speed = observation[:2]
            action = np.clip([-0.8 * offset - 0.3 * speed + rng.normal(0, 0.3)], -2, 2)
            table.writerow([episode, *observation, *action])
            observation, _, terminated, truncated, _ = env.step(action.astype(np.float32))
            over = terminated or truncated

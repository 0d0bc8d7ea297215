"""MuJoCo's hopper, set up for tumbling. Its body, motors and floor are those of Hopper-v5.

A fall does not end the episode, it acts 50 times a second, and it observes what stays meaningful
through a turn: the pitch as a sine and a cosine, unclipped speeds, and what touches the floor.
"""

import gymnasium as gym
import numpy as np
from gymnasium.envs.mujoco.hopper_v5 import HopperEnv


class Gymnast(HopperEnv):
    observation_names = (
        *("height", "pitch sine", "pitch cosine", "hip angle", "knee angle", "ankle angle"),
        *("forward speed", "vertical speed", "forward spin"),
        *("hip speed", "knee speed", "ankle speed", "foot contact", "body contact"),
    )

    def __init__(self, frame_skip=10, **options):
        super().__init__(frame_skip=frame_skip, terminate_when_unhealthy=False, **options)
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, (14,), np.float64)
        self.floor, self.foot = self.model.geom("floor").id, self.model.geom("foot_geom").id

    def contacts(self):
        """Whether the foot touches the floor, and whether any other part does."""
        parts = {part for other, part in self.data.contact.geom.tolist() if other == self.floor}
        return self.foot in parts, bool(parts - {self.foot})

    def _get_obs(self):
        _, height, pitch, *joints = self.data.qpos
        pose = height, np.sin(pitch), np.cos(pitch), *joints
        return np.array([*pose, *self.data.qvel, *self.contacts()])


gym.register("Gymnast-v0", Gymnast, max_episode_steps=400)

"""Small environments that draw themselves in different ways, and a way to film any task."""

from importlib.util import find_spec
from types import SimpleNamespace
from typing import ClassVar

import gymnasium as gym
import numpy as np
import pytest

from engine.collection.vector_env import VectorEnv
from engine.config.settings import Settings
from engine.envs.make import EnvFactory
from engine.feedback.clips import Clip
from engine.policy.frozen import Policy
from engine.scenes.episodes import open_camera

needs_bullet = pytest.mark.skipif(not find_spec("pybullet"), reason="PyBullet is not installed")


def settings_for(task):
    return Settings(task=task, labels=0, steps=1)


def film(task, steps=20):
    """A random policy's play in a training lane, and a camera on another instance."""
    settings = settings_for(task)
    (spaces, camera), envs = open_camera(settings), VectorEnv(EnvFactory.of(settings), 0, [0])
    play = envs.collect(Policy.random(spaces), steps, to_first_end=True)
    return SimpleNamespace(play=play, envs=envs, spaces=spaces, camera=camera)


def scenes_of(filmed):
    return filmed.camera.scenes(Clip.cut(filmed.play, slice(None)))


class Blind(gym.Env):
    """A walk along a line, which cannot draw."""

    observation_space = gym.spaces.Box(-np.inf, np.inf, (1,))
    action_space = gym.spaces.Discrete(2)
    observation_names: ClassVar = ["[bold]place"]
    renders = 0

    def __init__(self, render_mode=None):
        self.render_mode = render_mode

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.walker = SimpleNamespace(place=0)
        self.wall = self.np_random.integers(256, size=(8, 200, 3), dtype=np.uint8)
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.walker.place += 1.5 + action
        return np.array([self.walker.place], np.float32), 0.0, False, False, {}


class Mural(Blind):
    """Its picture needs a nested attribute, and a wall that is not observed."""

    metadata: ClassVar = {"render_modes": ["rgb_array"], "render_fps": 30}

    def render(self):
        Blind.renders += 1
        lane = np.zeros((8, 200, 3), np.uint8)
        lane[:, int(self.walker.place) :][:, :8] = 255
        return np.vstack([lane, self.wall])


class Diary(Mural):
    """It draws from text."""

    def reset(self, seed=None, options=None):
        self.story = ""
        return super().reset(seed=seed)

    def step(self, action):
        self.story += "step "
        return super().step(action)

    def render(self):
        return np.full((16, 16, 3), len(self.story), np.uint8)


class Smudged(Mural):
    def render(self):
        raise RuntimeError("no GL")


class Crate(gym.Env):
    """A user's own Bullet task: a box falls on a floor, both loaded anew at each reset."""

    observation_space = gym.spaces.Box(-np.inf, np.inf, (3,))
    action_space = gym.spaces.Discrete(2)

    def __init__(self):
        import pybullet
        import pybullet_data
        from pybullet_utils.bullet_client import BulletClient

        self.sim = BulletClient(pybullet.DIRECT)
        self.sim.setAdditionalSearchPath(pybullet_data.getDataPath())

    def reset(self, seed=None, options=None):
        self.sim.resetSimulation()
        self.sim.setGravity(0, 0, -300)
        self.sim.loadURDF("plane.urdf")
        self.crate = self.sim.loadURDF("cube.urdf", (0, 0, 2))
        return self.step(0)[0], {}

    def step(self, action):
        self.sim.stepSimulation()
        place = self.sim.getBasePositionAndOrientation(self.crate)[0]
        return np.array(place, np.float32), 0.0, False, False, {}


for kind in (Blind, Mural, Diary, Smudged, Crate):
    gym.register(f"Drawn{kind.__name__}-v0", kind, max_episode_steps=50)

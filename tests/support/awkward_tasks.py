"""Tasks with global state, noise, huge bounds, changing models, typed options and faults."""

import sys
import time
from types import SimpleNamespace
from typing import Literal

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Discrete

WORLD = SimpleNamespace(place=0.0, open=True)


class Walker(gym.Env):
    """Moves one unit a step, left or right, in a world of its own or in the module's."""

    observation_space, action_space = Box(-np.inf, np.inf, (1,)), Discrete(2)

    def __init__(self, shares="nothing", noise="none"):
        self.world = WORLD if shares == "place" else SimpleNamespace(place=0.0)
        self.shares, self.noise, self.unseeded = shares, noise, np.random.default_rng()
        WORLD.open = True

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.began = time.monotonic()
        start = self.unseeded if self.noise == "unseeded" else self.np_random
        self.world.place = float(start.integers(-20, 20))
        return np.float32([self.world.place]), {}

    def step(self, action):
        assert WORLD.open or self.shares != "closing"
        self.world.place += 2 * action - 1
        noise = {
            "none": 0,
            "global": np.random.normal(0, 0.1),  # noqa: NPY002
            "unseeded": self.unseeded.normal(0, 0.1),
            "rare": self.unseeded.random() < 0.03,
            "clock": 1e4 * (time.monotonic() - self.began),
        }[self.noise]
        return np.float32([self.world.place + noise]), -abs(self.world.place), False, False, {}

    def close(self):
        WORLD.open = False


class Ball(gym.Env):
    """The same walk in PyBullet, called with no connection's number."""

    observation_space, action_space = Walker.observation_space, Walker.action_space

    def __init__(self):
        import pybullet

        self.bullet, self.client = pybullet, pybullet.connect(pybullet.DIRECT)

    def reset(self, seed=None, options=None):
        self.bullet.resetSimulation()
        self.ball = self.bullet.createMultiBody(1)
        return np.zeros(1, np.float32), {}

    def step(self, action):
        (x, _, _), turn = self.bullet.getBasePositionAndOrientation(self.ball)
        x += 2 * action - 1
        self.bullet.resetBasePositionAndOrientation(self.ball, [x, 0, 0], turn)
        return np.float32([x]), -abs(x), False, False, {}

    def close(self):
        self.bullet.disconnect()


class Unbounded(gym.Env):
    observation_space = Box(-np.inf, np.inf, (1,))

    def __init__(self, kind="float32", one_sided=False):
        most = np.finfo(kind).max
        self.action_space = Box(0 if one_sided else -most, most, (1,), np.dtype(kind).type)

    def reset(self, seed=None, options=None):
        return np.zeros(1, np.float32), {}

    def step(self, action):
        assert self.action_space.contains(action)
        assert abs(action[0]) < 100
        return np.float32(action), -float(action[0] ** 2), False, False, {}


class Heap(gym.Env):
    """Compiles a model at each reset, with one to three balls, and observes how many."""

    observation_space, action_space = Box(0, 3, (1,)), Discrete(2)

    def __init__(self):
        self.compile(1)

    def compile(self, count):
        import mujoco

        ball = '<body pos="{} 0 1"><freejoint/><geom size=".1"/></body>'
        bodies = "".join(map(ball.format, range(count)))
        self.model = mujoco.MjModel.from_xml_string(
            f"<mujoco><worldbody>{bodies}</worldbody></mujoco>"
        )
        self.data, self.count = mujoco.MjData(self.model), count

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.compile(int(self.np_random.integers(1, 4)))
        return np.float32([self.count]), {}

    def step(self, action):
        return np.float32([self.count]), float(action), False, False, {}


class Failing(Walker):
    def __init__(self, exits="never", nan_after=10**9, **keywords):
        super().__init__(**keywords)
        self.exits, self.nan_after, self.age = exits, nan_after, 0
        self.leave("make")

    def leave(self, place):
        if self.exits == place:
            sys.exit(0)

    def reset(self, seed=None, options=None):
        self.leave("reset")
        return super().reset(seed=seed)

    def step(self, action):
        self.leave("step")
        self.age += 1
        seen, reward, *rest = super().step(action)
        return seen, np.nan if self.age > self.nan_after else reward, *rest


class Base(Walker):
    def __init__(self, windy=False, mass=1.0, table={"lit": True}):  # noqa: B006
        super().__init__()


class Tuned(Base):
    def __init__(
        self,
        level: str = "a",
        fog: "bool | None" = None,
        brake: Literal["on", "off"] = "on",
        anything=None,
        **keywords,
    ):
        super().__init__(**keywords)


for kind in (Walker, Ball, Unbounded, Heap, Failing, Tuned):
    gym.register(f"{kind.__name__}-v0", kind, max_episode_steps=10)

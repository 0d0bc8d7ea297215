"""Tasks whose pictures are easy to get wrong, each in the way of some published package."""

import os
from types import SimpleNamespace
from typing import ClassVar

import gymnasium as gym
import mujoco
import numpy as np

XML = """<mujoco><worldbody>
<geom type="plane" size="2 2 .1"/><camera name="over" pos="0 0 3"/>{goal}
<body name="puck" pos="0 0 .1"><joint type="slide" axis="1 0 0" range="-1 1"/>
<joint type="slide" axis="0 1 0" range="-1 1"/><geom size=".1" rgba="0 0 1 1"/></body>{more}
</worldbody></mujoco>"""
SITE = '<site size=".1" rgba="1 0 0 1"/>'
BODY = '<body><geom size=".1" rgba="1 0 0 1" contype="0" conaffinity="0"/></body>'


def simulation(goal=SITE, more=""):
    model = mujoco.MjModel.from_xml_string(XML.format(goal=goal, more=more))
    return SimpleNamespace(model=model, data=mujoco.MjData(model))


class NestedSite(gym.Env):
    """A blue puck and a red goal, both observed. The simulator is one object down."""

    observation_space = gym.spaces.Box(-np.inf, np.inf, (4,))
    action_space = gym.spaces.Box(-1, 1, (2,))

    def __init__(self):
        self.sim = simulation()

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.goal, self.puck = self.draw_goal(), np.zeros(2)
        self.place_goal()
        return self.step(np.zeros(2))[0], {}

    def step(self, action):
        self.puck = self.puck + 0.02 * action
        self.place_puck()
        return np.float32([*self.puck, *self.goal]), 0.0, False, False, {}

    def draw_goal(self):
        return self.np_random.uniform(0.4, 0.8, 2) * self.np_random.choice([-1, 1], 2)

    def place_goal(self):
        self.sim.model.site_pos[0] = *self.goal, 0.1

    def place_puck(self):
        self.sim.data.qpos[:2] = self.puck


class Site(NestedSite):
    def __init__(self):
        super().__init__()
        self.model, self.data = self.sim.model, self.sim.data


class Unseeded(Site):
    def draw_goal(self):
        return np.random.default_rng().uniform(0.4, 0.8, 2)


class WrittenSite(Site):
    """As Meta-World does, it writes the goal's place into the data after each step."""

    def place_goal(self):
        pass

    def place_puck(self):
        super().place_puck()
        mujoco.mj_forward(self.model, self.data)
        self.data.site_xpos[0] = *self.goal, 0.1


class LateSite(Site):
    """As Fetch does, it places the goal only when it is about to render."""

    def place_goal(self):
        pass

    def _render_callback(self):
        super().place_goal()


class MovedBody(NestedSite):
    def __init__(self):
        self.sim = simulation(BODY)

    def place_goal(self):
        self.sim.model.body_pos[1] = *self.goal, 0.1


class Rebuilt(NestedSite):
    def place_goal(self):
        loose = '<body pos="0 1 .1"><freejoint/><geom size=".02"/></body>'
        self.sim = simulation(more=loose * int(self.np_random.integers(1, 30)))
        self.sim.model.jnt_limited[:] = 1
        super().place_goal()


class NestedBullet(NestedSite):
    def __init__(self):
        import pybullet
        from pybullet_utils.bullet_client import BulletClient

        client = BulletClient(pybullet.DIRECT)
        self.sim = SimpleNamespace(physics_client=client)
        ghost = client.createVisualShape(
            client.GEOM_BOX, halfExtents=[0.1] * 3, rgbaColor=(1, 0, 0, 0.3)
        )
        ball = client.createVisualShape(client.GEOM_SPHERE, 0.1, rgbaColor=(0, 0, 1, 1))
        self.bodies = [
            client.createMultiBody(mass, -1, shape) for mass, shape in enumerate([ghost, ball])
        ]

    def put(self, body, place):
        self.sim.physics_client.resetBasePositionAndOrientation(body, (*place, 0.1), (0, 0, 0, 1))

    def place_goal(self):
        self.put(self.bodies[0], self.goal)

    def place_puck(self):
        self.put(self.bodies[1], self.puck)


class Corridor(gym.Env):
    """A walker takes a coin at step 35. Under SDL's dummy driver it draws nothing."""

    metadata: ClassVar = {"render_modes": ["rgb_array"], "render_fps": 10}
    observation_space = gym.spaces.Box(-np.inf, np.inf, (1,))
    action_space = gym.spaces.Discrete(2)
    COIN, FLOOR = (255, 200, 0), (120, 120, 120)

    def __init__(self, render_mode=None):
        self.render_mode = render_mode

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.things = 0, {35: "coin"}
        return np.float32([0]), {}

    def step(self, action):
        self.place += 1
        self.things.pop(self.place, None)
        return np.float32([self.place]), 0.0, False, False, {}

    def render(self):
        picture = np.full((8, 64, 3), self.FLOOR, np.uint8)
        picture[:, list(self.things)] = self.COIN
        return picture * (os.environ.get("SDL_VIDEODRIVER") != "dummy")


class Noisy(Corridor):
    """No seed repeats it. Its picture's brightness is its observation."""

    def step(self, action):
        self.place = int(np.random.default_rng().integers(256))
        return np.float32([self.place]), 0.0, False, False, {}

    def render(self):
        return np.full((8, 8, 3), self.place, np.uint8)


class Rig(Noisy):
    opened = 0

    def __init__(self, render_mode=None):
        assert not Rig.opened, "The rig is already open."
        super().__init__(render_mode)
        Rig.opened = 1

    def close(self):
        Rig.opened = 0


class Watched(gym.Env):
    """It observes a camera and a state."""

    observation_space = gym.spaces.Dict(
        camera=gym.spaces.Box(0, 255, (32, 32, 3), np.uint8), joints=Corridor.observation_space
    )
    action_space = Corridor.action_space

    def reset(self, seed=None, options=None):
        self.place = 0
        return self.step(0)[0], {}

    def step(self, action):
        self.place += 1 + action
        seen = {
            "camera": np.full((32, 32, 3), self.place, np.uint8),
            "joints": np.float32([self.place]),
        }
        return seen, 0.0, False, False, {}


class SelfDrawn(NestedSite):
    metadata = Corridor.metadata

    def __init__(self, render_mode=None):
        super().__init__()

    def render(self):
        return np.full((8, 8, 3), 128 + 100 * self.goal[0], np.uint8)


for kind in (
    NestedSite,
    Site,
    Unseeded,
    WrittenSite,
    LateSite,
    MovedBody,
    Rebuilt,
    NestedBullet,
    Corridor,
    Noisy,
    Rig,
    Watched,
    SelfDrawn,
):
    gym.register(f"Filmed{kind.__name__}-v0", kind, max_episode_steps=50)

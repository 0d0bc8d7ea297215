"""PyBullet's environments: silenced, made repeatable, and the two built-in ones stepped faster."""

import math
import sys
from typing import Any

import gymnasium as gym
import numpy as np

from engine.data.transitions import Array
from engine.envs.loading import silenced

_CLIENT_NAMES = ("physicsClientId", "physicsClient", "physics_client", "client")


def client_of(env: gym.Env) -> Any:
    """The number of the environment's PyBullet connection, or None if it keeps none."""
    for name, held in vars(env.unwrapped).items():
        if type(held).__name__ == "BulletClient":
            return held._client
        if name in _CLIENT_NAMES and isinstance(held, int) and "pybullet" in sys.modules:
            return held
    return None


def is_bullet(env: gym.Env) -> bool:
    return client_of(env) is not None


def prepare(env: gym.Env) -> gym.Env:
    # Use up the first episode, whose rewards differ from those of all later ones.
    with silenced():
        env.reset(seed=0)
    core: Any = env.unwrapped
    if type(core).__name__ in ("HopperBulletEnv", "HalfCheetahBulletEnv"):
        core.step = LeanStep(core)
    return env


class LeanStep:
    """A faster `step` for PyBullet's walkers, which queries joints, links and contacts in bulk.

    The library queries them one by one, which takes twice as long as the physics. A test checks
    that this gives the library's own observations and rewards.
    """

    def __init__(self, core: Any) -> None:
        import pybullet

        self.bullet, self.core, self.robot = pybullet, core, core.robot
        self.client = core.physicsClientId
        joints, torso = self.robot.ordered_joints, self.robot.robot_body
        self.body, self.torso = torso.bodies[torso.bodyIndex], torso.bodyPartIndex
        self.joints = [joint.jointIndex for joint in joints]
        self.powers = [self.robot.power * joint.power_coef for joint in joints]
        self.ranges = [
            ((j.lowerLimit + j.upperLimit) / 2, j.upperLimit - j.lowerLimit) for j in joints
        ]
        self.feet = [foot.bodyPartIndex for foot in self.robot.feet]
        # Progress is measured at the mean position of all parts, of which the floor is one.
        self.parts = len(self.robot.parts)
        self.links = list(range(pybullet.getNumJoints(self.body, self.client)))

    def __call__(self, action: Array) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        bullet, core, robot, client = self.bullet, self.core, self.robot, self.client
        efforts = action.tolist()
        torques = [p * min(1.0, max(-1.0, e)) for p, e in zip(self.powers, efforts, strict=True)]
        bullet.setJointMotorControlArray(
            self.body, self.joints, bullet.TORQUE_CONTROL, forces=torques, physicsClientId=client
        )
        bullet.stepSimulation(client)

        joints: list[float] = []
        states = bullet.getJointStates(self.body, self.joints, client)
        for state, (middle, width) in zip(states, self.ranges, strict=True):
            joints += (2 * (state[0] - middle) / width, 0.1 * state[1])
        links = bullet.getLinkStates(self.body, self.links, 1, 0, client)
        torso = links[self.torso]
        roll, pitch, yaw = bullet.getEulerFromQuaternion(torso[1])
        ahead = robot.walk_target_x - sum([link[0][0] for link in links]) / self.parts
        aside = robot.walk_target_y - sum([link[0][1] for link in links]) / self.parts
        bearing = math.atan2(aside, ahead) - yaw
        (vx, vy, vz), cos, sin = torso[6], math.cos(yaw), math.sin(yaw)
        body = [torso[0][2] - robot.initial_z, math.sin(bearing), math.cos(bearing)]
        body += [0.3 * (cos * vx + sin * vy), 0.3 * (cos * vy - sin * vx), 0.3 * vz, roll, pitch]
        # As in the library, the observation and the reward use the previous step's contacts.
        observation = np.array(body + joints + robot.feet_contact.tolist(), np.float32)
        observation = np.minimum(np.maximum(observation, -5), 5)
        core._alive = robot.alive_bonus(torso[0][2], pitch)

        contacts = bullet.getContactPoints(self.body, physicsClientId=client)
        grounded = {c[3] for c in contacts if (c[2], c[4]) in core.ground_ids}
        robot.feet_contact[:] = [foot in grounded for foot in self.feet]

        before, core.potential = core.potential, -math.hypot(ahead, aside) / core.scene.dt
        power = sum(
            [
                core.electricity_cost * abs(effort * speed) + core.stall_torque_cost * effort**2
                for effort, speed in zip(efforts, joints[1::2], strict=True)
            ]
        )
        stuck = core.joints_at_limit_cost * sum([abs(angle) > 0.99 for angle in joints[::2]])
        reward = core._alive + core.potential - before + power / len(efforts) + stuck
        return observation, float(reward), bool(core._isDone()), False, {}

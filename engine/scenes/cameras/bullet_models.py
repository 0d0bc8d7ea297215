"""Any PyBullet model, drawn from its collision shapes."""

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import islice
from typing import Any

import gymnasium as gym
import numpy as np
import pybullet as bullet

from engine.data.transitions import Array, Transitions
from engine.envs.bullet import client_of
from engine.envs.loading import silenced
from engine.scenes.cameras.solids import ModelCamera, Rig, Solid
from engine.scenes.geometry import Gauge, tilt_gauge
from engine.scenes.shading.shots import Frame
from engine.scenes.stages.bullet_stage import BASE, BulletStage, bodies_of, hulls
from engine.scenes.stages.stage import FLOOR_SIZE


class World:
    """The bodies of a PyBullet simulation.

    A pose is the position and quaternion of each body in `placed`, then every joint's position.
    """

    def __init__(self, client: int) -> None:
        self.client = client
        bodies = bodies_of(client)
        self.links = {
            body: [
                bullet.getJointInfo(body, i, client)
                for i in range(bullet.getNumJoints(body, client))
            ]
            for body in bodies
        }
        moving = (bullet.JOINT_REVOLUTE, bullet.JOINT_PRISMATIC)
        self.joints = {
            body: joints
            for body, links in self.links.items()
            if (joints := [link[0] for link in links if link[2] in moving])
        }
        self.afloat = {body for body in bodies if bullet.getDynamicsInfo(body, BASE, client)[0]}
        self.floors = {body for body in bodies if self._width(body) > FLOOR_SIZE} - self.afloat
        # A task may move a fixed body too, such as its target.
        still = self.floors | self.joints.keys() - self.afloat
        self.placed = [body for body in bodies if body not in still]
        self.size = 7 * len(self.placed) + sum(map(len, self.joints.values()))

    def pose(self) -> list[float]:
        pose: list[float] = []
        try:
            for body in self.placed:
                position, turn = bullet.getBasePositionAndOrientation(body, self.client)
                pose += position + turn
            for body, joints in self.joints.items():
                pose += [state[0] for state in bullet.getJointStates(body, joints, self.client)]
        except bullet.error:  # The task has taken a body away.
            return [math.nan] * self.size
        return pose

    def strike(self, pose: Sequence[float]) -> None:
        values = iter(pose)
        for body in self.placed:
            position, turn = list(islice(values, 3)), list(islice(values, 4))
            bullet.resetBasePositionAndOrientation(body, position, turn, self.client)
        for body, joints in self.joints.items():
            angles = [[angle] for angle in islice(values, len(joints))]
            bullet.resetJointStatesMultiDof(body, joints, angles, physicsClientId=self.client)

    def frames(self) -> tuple[Array, Array]:
        """The position and rotation of each body's base and links, at their centres of mass."""
        states = []
        for body, links in self.links.items():
            states.append(bullet.getBasePositionAndOrientation(body, self.client))
            if links:
                states += bullet.getLinkStates(body, range(len(links)), 0, 1, self.client)
        rotations = [bullet.getMatrixFromQuaternion(state[1]) for state in states]
        return np.array([state[0] for state in states]), np.reshape(rotations, (-1, 3, 3))

    def survey(self) -> Rig:
        positions, rotations = self.frames()
        solids, hinges, floor, roams, base = [], [], None, False, 0
        limbs: dict[int, int] = {}
        for body, links in self.links.items():
            afloat = body in self.afloat
            for link, points in hulls(self.client, body):
                frame, fixed = base + 1 + link, link == BASE and not afloat
                if fixed and body in self.floors:
                    floor = float(points[:, 2].max())
                else:
                    limb = None if fixed else limbs.setdefault(frame, len(limbs))
                    local = (points - positions[frame]) @ rotations[frame]
                    solids.append(Solid(frame, local, limb))
            for link in links:
                kind, unlimited, axis = link[2], link[8] > link[9], link[13]
                if kind == bullet.JOINT_REVOLUTE:
                    hinges.append(rotations[base + 1 + link[0]] @ axis)
                roams |= kind == bullet.JOINT_PRISMATIC and unlimited
            # A loose object beside a fixed arm does not make the view follow the model.
            roams |= afloat and (bool(links) or not self.joints)
            base += 1 + len(links)
        return Rig(solids, np.array(self.pose()), np.array(hinges), bool(self.afloat), roams, floor)

    def _width(self, body: int) -> float:
        low, high = bullet.getAABB(body, BASE, self.client)
        return min(high[0] - low[0], high[1] - low[1])


class BulletCamera(ModelCamera):
    """Draws any PyBullet task. Its poses are those of a `World`."""

    def __init__(self, env: gym.Env, names: Sequence[str] = ()) -> None:
        super().__init__(env, names)
        self._played = World(client_of(env))

    def pose(self) -> Sequence[float]:
        return self._played.pose()

    def frame(self, pose: Array) -> Frame | None:
        if len(pose) != self._world.size or not np.isfinite(pose).all():
            return None
        self._world.strike(pose.tolist())
        return self._stage.frame(*self._stage.capture())

    @cached_property
    def _stage(self) -> BulletStage:
        return BulletStage(lambda: self._world.client)

    @cached_property
    def _world(self) -> World:
        with silenced():
            copy = self.spare()
            copy.reset(seed=0)
        return World(client_of(copy))

    def _frames(self, pose: Array) -> tuple[Array, Array]:
        self._world.strike(pose.tolist())
        return self._world.frames()

    def _survey(self) -> Rig:
        return self._world.survey()


class RunnerCamera(BulletCamera):
    """Draws Hopper, HalfCheetah and Walker2D. A pose is two slide joints, pitch and legs."""

    prefers_outline = True
    # Indices into an observation, and its scale of speed.
    SPEED, SPEED_SCALE, PITCH, LEGS = 3, 0.3, 7, 8

    def infer_poses(self, episode: Transitions) -> Array:
        """Rebuild poses from observations. The distance run is integrated from the speed."""
        seen, robot = episode.next_observations, self.core.robot
        low, high = np.array([(j.lowerLimit, j.upperLimit) for j in robot.ordered_joints]).T
        legs = low + (high - low) * (seen[:, self.LEGS :: 2][:, : len(low)] + 1) / 2
        poses = np.column_stack([np.zeros((len(seen), 2)), seen[:, self.PITCH], legs])

        # The observed height is the torso's centre, which need not be the point it pitches about.
        start, *swung = (self._torso(pose) for pose in (self.rig.rest, *poses))
        distance = np.cumsum(seen[:, self.SPEED]) / self.SPEED_SCALE * self.core.scene.dt
        poses[:, :2] = start + np.column_stack([distance, seen[:, 0]]) - swung
        return poses

    def _torso(self, pose: Array) -> Array:
        torso: Any = self.core.robot.robot_body
        self._world.strike(pose.tolist())
        body = torso.bodies[torso.bodyIndex]
        x, _, z = bullet.getLinkState(body, torso.bodyPartIndex, 0, 1, self._world.client)[0]
        return np.array([x, z])

    def _readings(self, pose: Array, observation: Array) -> tuple[Gauge, ...]:
        speed = float(observation[self.SPEED]) / self.SPEED_SCALE
        return (
            Gauge("speed", speed, -4, 4, f"{speed:+z.1f} m/s"),
            tilt_gauge(float(observation[self.PITCH]), 57, "lean"),
        )

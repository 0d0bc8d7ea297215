"""Any PyBullet world, drawn from its visual shapes."""

import math
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pybullet as bullet

from engine.data.transitions import Array
from engine.scenes.shading import meshes
from engine.scenes.shading.shots import Frame, Model, Part, Role
from engine.scenes.stages.stage import ENDLESS, FLOOR_SIZE, elevation_for

BASE = -1  # Bullet's number for a body's first link
_PROBE_DISTANCE = 30.0
_TURN, _RISE = np.meshgrid(np.linspace(0, math.tau, 17), np.linspace(-math.pi / 2, math.pi / 2, 9))
_GLOBE = np.dstack([np.cos(_RISE) * np.cos(_TURN), np.cos(_RISE) * np.sin(_TURN), np.sin(_RISE)])
_SIZED = (bullet.GEOM_SPHERE, bullet.GEOM_BOX, bullet.GEOM_CYLINDER)
_read_mesh = lru_cache(maxsize=256)(meshes.read_mesh)


def bodies_of(client: int) -> list[int]:
    return [bullet.getBodyUniqueId(i, client) for i in range(bullet.getNumBodies(client))]


def hulls(client: int, body: int) -> list[tuple[int, Array]]:
    """Each convex piece's link, and its outermost points in the world, one for each of `_GLOBE`.

    They are the points nearest to a probe placed far off in every direction. Asking for the
    shapes themselves crashes PyBullet on MJCF capsules, or loses their orientation.
    """
    probe = bullet.createCollisionShape(bullet.GEOM_SPHERE, 0.01, physicsClientId=client)
    pieces = defaultdict(list)
    centre = bullet.getBasePositionAndOrientation(body, client)[0]
    for place in (centre + _PROBE_DISTANCE * _GLOBE.reshape(-1, 3)).tolist():
        met: Counter[int] = Counter()
        for nearest in bullet.getClosestPoints(
            bodyA=body,
            bodyB=-1,
            distance=3 * _PROBE_DISTANCE,
            collisionShapeB=probe,
            collisionShapePositionB=place,
            physicsClientId=client,
        ):
            link = nearest[3]
            pieces[link, met[link]].append(nearest[5])
            met[link] += 1
    return [(link, np.array(points)) for (link, _), points in sorted(pieces.items())]


class BulletStage:
    """A capture is the centre and quaternion of each body's base and links.

    Scenery is a hash of the visual shapes' kinds and files, then their sizes and colours.
    """

    def __init__(self, client: Callable[[], Any]) -> None:
        self._find_client = client
        self._noted: list[tuple] | None = None
        self._drawn: tuple[bytes, Model, Array] | None = None
        self._hulls: dict[tuple[bytes, int], dict[int, Array]] = {}
        self.begin()

    def begin(self) -> None:
        self._client, self._noted = self._find_client(), None

    def capture(self) -> tuple[bytes, bytes]:
        self._look()
        return self._places().tobytes(), self._scenery

    def frame(self, capture: bytes, scenery: bytes) -> Frame | None:
        if self._drawn is None or self._drawn[0] != scenery:
            self._look()
            if scenery[:4] != self._scenery[:4]:
                return None
            looks = np.frombuffer(scenery, np.float32, offset=4).reshape(-1, 7)
            self._drawn = scenery, *self._model(looks)
        _, model, links = self._drawn
        places = np.frombuffer(capture, np.float32).reshape(-1, 7)[links]
        if not (len(links) and np.isfinite(places).all()):
            return None
        return Frame(model, places[:, :3], _rotations(places[:, 3:]))

    def _look(self) -> None:
        client = self._client
        self._links = {body: bullet.getNumJoints(body, client) for body in bodies_of(client)}
        shapes = [s for body in self._links for s in bullet.getVisualShapeData(body, 0, client)]
        if shapes != self._noted:
            order = list(self._links)
            build = [
                (order.index(body), link, kind, Path(file.decode()).name, kind in _SIZED or size)
                for body, link, kind, size, file, *_ in shapes
            ]
            looks = np.array([shape[3] + shape[7] for shape in shapes], np.float32)
            mark = zlib.crc32(repr((build, list(self._links.values()))).encode()).to_bytes(4)
            self._noted, self._scenery = shapes, mark + looks.tobytes()

    def _places(self) -> Array:
        places: list[tuple] = []
        for body, count in self._links.items():
            places.append(sum(bullet.getBasePositionAndOrientation(body, self._client), ()))
            if count:  # Asking for fresh kinematics would change what the task reads next.
                states = bullet.getLinkStates(body, range(count), 0, 0, self._client)
                places += [state[0] + state[1] for state in states]
        return np.array(places, np.float32)

    def _model(self, looks: Array) -> tuple[Model, Array]:
        """The parts, and the row of a capture that places each."""
        client, places = self._client, self._places()
        rows = [(body, link) for body, count in self._links.items() for link in range(BASE, count)]
        joints = {
            body: [bullet.getJointInfo(body, link, client) for link in range(count)]
            for body, count in self._links.items()
        }
        afloat = {body for body in joints if bullet.getDynamicsInfo(body, BASE, client)[0]}
        robot = max(joints, key=lambda body: (max(_depths(joints[body]).values()), body in afloat))
        depths = _depths(joints[robot])
        parts, placed, hulled = [], [], set()
        for shape, look in zip(self._noted or (), looks, strict=True):
            body, link, row = *shape[:2], rows.index(shape[:2])
            triangles = self._visual(shape, look[:3])
            if triangles is None and row not in hulled:
                hulled.add(row)
                triangles = self._hull(body, places[rows.index((body, BASE)) :]).get(link)
            if triangles is None or not len(triangles) or not look[6]:
                continue
            if body == robot and (depths[link] or body in afloat):
                role = Role.TIP if depths[link] == max(depths.values()) else Role.ROBOT
            elif body in afloat or link != BASE:
                role = Role.PROP if body != robot else Role.SCENERY
            elif np.ptp(triangles, axis=(0, 1))[:2].min() > FLOOR_SIZE:
                role, look = Role.FLOOR, np.append(look[:6], 1)
                if np.ptp(triangles[..., 2]) < 1e-3:  # A runner may pass the edge of its picture.
                    triangles = meshes.SQUARE * ENDLESS + (0, 0, triangles[0, 0, 2])
            else:  # A goal can be seen through, or has nothing to collide with.
                low, high = bullet.getAABB(body, BASE, client)
                ghost = look[6] < 1 or math.dist(low, high) < 0.01
                role = Role.MARKER if ghost and body != robot else Role.SCENERY
            parts.append(Part(triangles, tuple(look[3:].tolist()), role))
            placed.append(row)
        hinges = [
            _rotations(places[[rows.index((robot, joint[0]))], 3:])[0] @ joint[13]
            for joint in joints[robot]
            if joint[2] == bullet.JOINT_REVOLUTE
        ]
        slides = any(j[2] == bullet.JOINT_PRISMATIC and j[8] > j[9] for j in joints[robot])
        roams = slides or robot in afloat
        elevation = elevation_for(np.array(hinges), bool(afloat), roams)
        return Model(parts, elevation, roams), np.array(placed, int)

    def _visual(self, shape: tuple, size: Array) -> Array | None:
        """A shape about its link's centre of mass, or None if PyBullet does not describe it."""
        body, link, kind, _, file, position, turn, *_ = shape
        if kind == bullet.GEOM_SPHERE:
            triangles = meshes.BALL * size[0]
        elif kind == bullet.GEOM_BOX:
            triangles = meshes.CUBE * size / 2
        elif kind == bullet.GEOM_CYLINDER:
            triangles = meshes.CYLINDER * (size[1], size[1], size[0] / 2)
        elif kind == bullet.GEOM_PLANE:
            triangles = meshes.SQUARE * ENDLESS
        elif kind == bullet.GEOM_MESH and (read := _read_mesh(Path(file.decode()))) is not None:
            triangles = read * size
        else:
            return None
        centre, centre_turn = bullet.getDynamicsInfo(body, link, self._client)[3:5]
        own, inertial = _rotations(np.array([turn, centre_turn]))
        return (triangles @ own.T + position - centre) @ inertial

    def _hull(self, body: int, places: Array) -> dict[int, Array]:
        """Each link's collision shapes, about its centre of mass. `places` begin at the base."""
        if (key := (self._scenery[:4], body)) not in self._hulls:
            pieces = defaultdict(list)
            for link, points in hulls(self._client, body):
                place = places[link + 1]
                if points.size == _GLOBE.size:
                    local = (points - place[:3]) @ _rotations(place[None, 3:])[0]
                    pieces[link].append(meshes.sheet(local.reshape(_GLOBE.shape).round(4)))
            self._hulls[key] = {link: np.concatenate(each) for link, each in pieces.items()}
        return self._hulls[key]


def _depths(joints: list[tuple]) -> dict[int, int]:
    """How many moving joints lie between the base and each link."""
    depths = {BASE: 0}
    for joint in joints:
        depths[joint[0]] = depths[joint[16]] + (joint[2] != bullet.JOINT_FIXED)
    return depths


def _rotations(quaternions: Array) -> Array:
    matrices = [bullet.getMatrixFromQuaternion(each) for each in quaternions.tolist()]
    return np.array(matrices, np.float32).reshape(-1, 3, 3)

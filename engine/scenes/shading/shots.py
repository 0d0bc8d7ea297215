"""A shot: one step of a three-dimensional task, light enough to send, and drawn from any side."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import numpy as np

from engine.data.transitions import Array

SIDE, LOW, HIGH, STEEP, ABOVE = 8.0, 25.0, 40.0, 70.0, 90.0  # a camera's degrees above the floor


class Role(IntEnum):
    FLOOR = 0
    SCENERY = 1
    ROBOT = 2
    TIP = 3  # the far end of the robot, such as its gripper
    PROP = 4  # something else that can move
    MARKER = 5  # something that only shows a place, such as a goal


class Part(NamedTuple):
    triangles: Array  # in its own frame
    colour: Sequence[float]  # red, green, blue and opacity, from 0 to 1
    role: Role


@dataclass(frozen=True, eq=False)
class Model:
    """What does not change from step to step."""

    parts: Sequence[Part]
    elevation: float  # that suits it
    roams: bool  # whether the robot can travel without limit
    cameras: Sequence[str] = ()  # the names of the model's own

    @cached_property
    def triangles(self) -> Array:
        return np.concatenate([part.triangles for part in self.parts], dtype=np.float32)

    @cached_property
    def owners(self) -> Array:
        """Each triangle's part."""
        return np.repeat(np.arange(len(self.parts)), [len(p.triangles) for p in self.parts])

    @cached_property
    def colours(self) -> Array:
        return np.array([part.colour for part in self.parts], np.float32)

    @cached_property
    def roles(self) -> Array:
        return np.array([part.role for part in self.parts])

    @cached_property
    def planar(self) -> bool:
        return self.elevation in (SIDE, STEEP, ABOVE)

    @cached_property
    def is_arm(self) -> bool:
        """Whether it works on something with its tip, so that the rest of it matters little."""
        working = Role.TIP in self.roles and (self.roles >= Role.PROP).any()
        return bool(working and not (self.planar or self.roams))

    @cached_property
    def corners(self) -> Array:
        """[parts, 8, 3]: of each part's bounding box, in its own frame."""
        ends = np.array([(p.triangles.min((0, 1)), p.triangles.max((0, 1))) for p in self.parts])
        upper = np.array(list(np.ndindex(2, 2, 2)), bool)
        return np.where(upper, ends[:, 1:], ends[:, :1])

    @cached_property
    def _digest(self) -> bytes:
        arrays = self.triangles, self.owners, self.colours, self.roles
        described = repr((self.elevation, self.roams, self.cameras)).encode()
        return hashlib.sha1(described + b"".join(a.tobytes() for a in arrays)).digest()

    def __reduce__(self) -> tuple[Any, ...]:
        # Live play arrives a few steps at a time. The receiver keeps one model for them all.
        return _shared, (self._digest, self.parts, self.elevation, self.roams, self.cameras)


_models: WeakValueDictionary[bytes, Model] = WeakValueDictionary()


def _shared(digest: bytes, *fields: Any) -> Model:
    return _models.setdefault(digest, Model(*fields))


class Frame(NamedTuple):
    """Where a model's parts are, with z upwards."""

    model: Model
    positions: Array  # [parts, 3]
    rotations: Array  # [parts, 3, 3]
    cameras: Array = np.empty((0, 13))  # each one's position, rotation and field of view in degrees


class Framing(NamedTuple):
    points: Array  # [points, 3]: what must be in view
    azimuth: float  # degrees anticlockwise from the camera's usual place, on the negative y axis
    follows: bool  # whether the points travel with the robot


class Shot(NamedTuple):
    frame: Frame
    framing: Framing
    trail: Array  # [steps, paths, 3]: where the robot's tip and the props have just been

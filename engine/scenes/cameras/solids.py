"""Any jointed three-dimensional model, as the outlines of its convex parts."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.data.transitions import Array
from engine.feedback.clips import Clip
from engine.scenes.camera import Camera
from engine.scenes.geometry import Capsule, Gauge, Ground, Ink, Line, Polygon, Scene, Shape, Window
from engine.scenes.shading.framing import shots_of
from engine.scenes.shading.shots import Frame

_LIMB_INKS = (Ink.BLUE, Ink.PINK, Ink.GREEN, Ink.VIOLET)
_TURN = np.linspace(0, math.tau, 16, endpoint=False)
_COMPASS = np.array([np.cos(_TURN), np.sin(_TURN)])
_LATITUDES = np.linspace(-math.pi / 2, math.pi / 2, 9)
SPHERE = np.array(  # [points, 3], on the unit sphere
    [(x * math.cos(a), y * math.cos(a), math.sin(a)) for a in _LATITUDES for x, y in _COMPASS.T]
)
SIDE, LOW, HIGH, ABOVE = map(math.radians, (0, 25, 55, 90))  # the camera's elevation


@dataclass(frozen=True)
class Solid:
    """The convex hull of some points. With a radius, the capsule between its two points."""

    frame: int
    points: Array  # [points, 3], in that frame
    limb: int | None  # solids of one limb share a colour; None for scenery
    radius: float = 0.0


@dataclass(frozen=True)
class Rig:
    solids: list[Solid]
    rest: Array  # the pose that the view is sized for
    hinges: Array  # [hinges, 3]: their axes, in the world at rest
    free: bool  # whether some joint turns about every axis
    roams: bool  # whether it can travel without limit, so that the view must follow it
    floor: float | None

    @cached_property
    def moving(self) -> list[int]:
        """The coordinate frames of all solids but the scenery."""
        return [solid.frame for solid in self.solids if solid.limb is not None]

    def span(self, positions: Array) -> float:
        """Roughly how large the figure is, with its frames at `positions`."""
        parts = [solid for solid in self.solids if solid.limb is not None]
        largest = max(np.ptp(solid.points, axis=0).max() + 2 * solid.radius for solid in parts)
        return float(np.ptp(positions[self.moving], axis=0).max() + largest)

    @cached_property
    def elevation(self) -> float:
        """The camera's angle above the floor. A model that moves in one plane is seen square on."""
        if not self.free and len(self.hinges):
            for axis, elevation in ((1, SIDE), (2, ABOVE)):
                if np.abs(self.hinges[:, axis]).min() > 0.99:
                    return elevation
        return LOW if self.roams else HIGH

    @cached_property
    def projection(self) -> Array:
        """The [3, 3] matrix from world coordinates to right, up and towards the camera."""
        cos, sin = math.cos(self.elevation), math.sin(self.elevation)
        return np.array([[1, 0, 0], [0, sin, cos], [0, -cos, sin]])


class ModelCamera(Camera, ABC):
    """Draws a 3D model from poses alone, both in outline and shaded."""

    most_scenes = 250
    reads_model = False  # whether it draws the model as its environment had it on first use

    @abstractmethod
    def frame(self, pose: Array) -> Frame | None:
        """The model in that pose, for shading. None if it is no pose of this model."""

    @abstractmethod
    def _survey(self) -> Rig: ...

    @abstractmethod
    def _frames(self, pose: Array) -> tuple[Array, Array]:
        """Positions [frames, 3] and rotations [frames, 3, 3]."""

    def _readings(self, pose: Array, observation: Array) -> tuple[Gauge, ...]:
        return ()

    @cached_property
    def rig(self) -> Rig:
        return self._survey()

    def scene(self, pose: Array, observation: Array, action: Array) -> Scene:
        rig = self.rig
        if len(pose) != len(rig.rest) or not rig.moving or not np.isfinite(pose).all():
            return super().scene(pose, observation, action)
        seen = self._project(pose)
        far_to_near = sorted(seen, key=lambda each: round(float(each[1][:, 2].mean()), 2))
        window, spacing = self._window(seen), self._spacing
        on_a_line = rig.roams and rig.floor is not None and rig.elevation == SIDE
        return Scene(
            window,
            backdrop=(
                *(_lattice(window, 2 * spacing, rig) if rig.roams and not on_a_line else ()),
                *(_outline(*each) for each in far_to_near if each[0].limb is None),
            ),
            figure=tuple(_outline(*each) for each in far_to_near if each[0].limb is not None),
            ground=Ground(rig.floor or 0.0, spacing) if on_a_line else None,
            gauges=self._readings(pose, observation),
            pose=tuple(pose.tolist()),
        )

    def _scenes(self, clip: Clip, before: Scene | None) -> list[Scene | None]:
        scenes = super()._scenes(clip, before)
        frames = [frame for pose in clip.poses if (frame := self.frame(pose))]
        if len(frames) < len(scenes):
            return scenes
        shots = shots_of(frames, before and before.shot)
        return [s and s._replace(shot=shot) for s, shot in zip(scenes, shots, strict=True)]

    def _project(self, pose: Array) -> list[tuple[Solid, Array]]:
        positions, rotations = self._frames(pose)
        projection = self.rig.projection
        positions, rotations = positions @ projection.T, projection @ rotations
        return [(s, s.points @ rotations[s.frame].T + positions[s.frame]) for s in self.rig.solids]

    @cached_property
    def _at_rest(self) -> tuple[Array, Array]:
        """The bounding box of the model at rest. It includes the scenery unless the model roams."""
        seen = self._project(self.rig.rest)
        return _bounds([each for each in seen if each[0].limb is not None or not self.rig.roams])

    @cached_property
    def _size(self) -> float:
        low, high = self._at_rest
        return float((high - low).max())

    @cached_property
    def _spacing(self) -> float:
        """The distance between floor marks: a metre, halved or doubled to suit the model."""
        return 2.0 ** round(math.log2(self._size / 3))

    def _window(self, seen: list[tuple[Solid, Array]]) -> Window:
        rig, (low, high), size = self.rig, self._at_rest, self._size
        figure = [each for each in seen if each[0].limb is not None]
        if rig.roams:
            middle = np.mean([points[:, :2].mean(axis=0) for _, points in figure], axis=0)
            if rig.elevation == SIDE:
                floor = low[1] if rig.floor is None else rig.floor
                low = np.array([middle[0] - 0.8 * size, floor - 0.16 * size])
                high = np.array([middle[0] + 0.8 * size, high[1] + 0.2 * size])
            else:
                low, high = middle - 0.7 * size, middle + 0.7 * size
        else:
            low, high = low - 0.08 * size, high + 0.08 * size
        lowest, highest = _bounds(figure)
        return Window(*np.minimum(low, lowest).tolist(), *np.maximum(high, highest).tolist())


def _bounds(seen: list[tuple[Solid, Array]]) -> tuple[Array, Array]:
    points = np.concatenate([points[:, :2] for _, points in seen])
    radius = max(solid.radius for solid, _ in seen)
    return points.min(axis=0) - radius, points.max(axis=0) + radius


def _ink(limb: int | None) -> Ink:
    """A limb's colour. The first is the trunk, which all may cross, so its colour is unique."""
    if limb is None:
        return Ink.GROUND
    return _LIMB_INKS[(limb - 1) % len(_LIMB_INKS)] if limb else Ink.AMBER


def _outline(solid: Solid, points: Array) -> Shape:
    ink = _ink(solid.limb)
    if solid.radius:
        (x0, y0), (x1, y1) = points[:, :2].tolist()
        return Capsule((x0, y0), (x1, y1), solid.radius, ink)
    # The farthest point in each of a ring of directions: the hull's corners, in order.
    corners = list(dict.fromkeys((points[:, :2] @ _COMPASS).argmax(axis=0).tolist()))
    outline = tuple((x, y) for x, y in points[corners, :2].tolist())
    if solid.limb is None:  # Filled scenery would hide the figure where there is no colour.
        return Line((*outline, outline[0]), ink)
    return Polygon(outline, ink)


def _lattice(window: Window, spacing: float, rig: Rig) -> list[Shape]:
    """A grid of dashes fixed to the floor, for a view that looks down on it."""
    rise = spacing * (math.sin(rig.elevation) or 1)
    column = round((window.left + window.right) / 2 / spacing)
    rows = range(math.ceil(window.bottom / rise), math.floor(window.top / rise) + 1)
    return [
        Line(((i * spacing, j * rise), ((i + 0.06) * spacing, j * rise)), Ink.GROUND)
        for i in range(column - 4, column + 5)
        for j in rows[:12]
    ]

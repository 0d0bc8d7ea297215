"""A scene: plain geometry in the task's own units, x to the right and y upwards.

It is all that a terminal, a window or a GIF needs to show one step.
"""

import math
from collections.abc import Iterable
from enum import IntEnum
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from engine.scenes.reel import Reel
    from engine.scenes.shading.shots import Framing, Shot

Point = tuple[float, float]


class Ink(IntEnum):
    """A named colour. Where two share a terminal cell, the one listed later wins."""

    BLANK = 0
    FAINT = 1
    GROUND = 2
    GOAL = 3
    DANGER = 4
    THRUST = 5
    VIOLET = 6
    GREEN = 7
    PINK = 8
    BLUE = 9
    AMBER = 10


class Capsule(NamedTuple):
    """All points within `radius` of a segment. A disc, if the ends are the same."""

    start: Point
    end: Point
    radius: float
    ink: Ink


class Polygon(NamedTuple):
    points: tuple[Point, ...]
    ink: Ink


class Line(NamedTuple):
    """A line, drawn as thin as possible."""

    points: tuple[Point, ...]
    ink: Ink


Shape = Capsule | Polygon | Line


class Ground(NamedTuple):
    """An endless level floor. Its marks are fixed to it, so they show the speed of travel."""

    height: float
    spacing: float


class Window(NamedTuple):
    """The region that must be visible. A view of another shape shows more at the sides or above."""

    left: float
    bottom: float
    right: float
    top: float


class Magnifier(NamedTuple):
    """Enlarges a figure about `anchor` when the view has fewer than `dots` dots for each unit."""

    anchor: Point
    dots: float


class Gauge(NamedTuple):
    name: str
    value: float
    low: float
    high: float
    reading: str  # the value in words or figures, with its unit

    def share(self, value: float) -> float:
        """How far along the scale `value` lies, from 0 to 1."""
        return min(1.0, max(0.0, (value - self.low) / (self.high - self.low or 1)))


class Scene(NamedTuple):
    """What to show for a step: geometry if it has a window, a shot, a picture, or only gauges."""

    window: Window | None = None
    backdrop: tuple[Shape, ...] = ()
    figure: tuple[Shape, ...] = ()  # the agent's body, drawn over the backdrop
    ground: Ground | None = None
    magnifier: Magnifier | None = None
    gauges: tuple[Gauge, ...] = ()  # the most useful first: a narrow view drops the last
    picture: bytes | None = None  # a PNG or Netpbm file
    pose: tuple[float, ...] = ()  # for a viewer that shows the simulator's own model
    shot: "Shot | None" = None  # of a three-dimensional model
    reel: "Reel | None" = None  # set if there is a choice of view
    row: int = 0  # in its reel

    def framed(self, framing: "Framing | None") -> "Scene":
        """With that framing in place of its shot's own. None leaves it as it is."""
        if framing is None or self.shot is None:
            return self
        return self._replace(shot=self.shot._replace(framing=framing))


def placed(points: Iterable[Point], origin: Point, angle: float = 0.0) -> tuple[Point, ...]:
    """Rotate a body's points anticlockwise, and move them to `origin`."""
    cos, sin = math.cos(angle), math.sin(angle)
    return tuple((origin[0] + cos * x - sin * y, origin[1] + sin * x + cos * y) for x, y in points)


def box(left: float, bottom: float, right: float, top: float) -> tuple[Point, ...]:
    return (left, bottom), (right, bottom), (right, top), (left, top)


def flag(foot: Point, height: float, facing: int = 1) -> tuple[Shape, ...]:
    cloth = ((0, height), (0.5 * facing * height, 0.78 * height), (0, 0.56 * height))
    pole = ((0, 0), (0, height))
    return Line(placed(pole, foot), Ink.GOAL), Polygon(placed(cloth, foot), Ink.GOAL)


def arrow(tail: Point, length: float, head: float) -> tuple[Shape, ...]:
    """An arrow that points right, or left if `length` is negative."""
    neck = length - math.copysign(head, length)
    return (
        Line(placed(((0, 0), (length, 0)), tail), Ink.THRUST),
        Line(placed(((neck, head), (length, 0), (neck, -head)), tail), Ink.THRUST),
    )


def tilt_gauge(clockwise: float, limit: float, name: str = "tilt") -> Gauge:
    """A gauge of tilt, from an angle in radians and a limit in degrees."""
    degrees = math.degrees(math.remainder(clockwise, math.tau))
    return Gauge(name, degrees, -limit, limit, f"{degrees:+z3.0f}°")

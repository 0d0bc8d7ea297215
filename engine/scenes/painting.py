"""Rasterises scenes, for the terminal, the window and the GIF alike."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from PIL import Image, ImageDraw

from engine.scenes.geometry import Capsule, Ground, Ink, Line, Point, Scene, Shape, Window

# Each is one of xterm's 256 colours, so a terminal without true colour shows it exactly.
COLOURS: dict[Ink, tuple[int, int, int]] = {
    Ink.BLANK: (18, 18, 18),
    Ink.FAINT: (88, 88, 88),
    Ink.GROUND: (138, 138, 138),
    Ink.GOAL: (255, 215, 95),
    Ink.DANGER: (255, 95, 95),
    Ink.THRUST: (255, 135, 0),
    Ink.VIOLET: (175, 135, 255),
    Ink.GREEN: (135, 255, 135),
    Ink.PINK: (255, 95, 135),
    Ink.BLUE: (95, 215, 255),
    Ink.AMBER: (255, 175, 95),
}
_HALF_TURN = [math.pi * (step / 8 - 0.5) for step in range(9)]
_FAR = 20_000  # pixels. Pillow's time grows with a shape's size, even where it is out of sight.


@dataclass(frozen=True)
class Lens:
    """Maps the scene's units to pixels, with the origin at (`x`, `y`)."""

    scale: float
    x: float
    y: float

    @classmethod
    def fit(cls, window: Window, width: int, height: int, widest: float) -> Self:
        wide, high = window.right - window.left, window.top - window.bottom
        scale = min(min(width - 1, widest) / wide, (height - 1) / high)
        spare = height - 1 - scale * high
        middle = (window.left + window.right) / 2
        return cls(scale, (width - 1) / 2 - scale * middle, scale * window.top + 0.6 * spare)

    def enlarged(self, anchor: Point, scale: float) -> Self:
        growth = scale - self.scale
        return type(self)(scale, self.x - growth * anchor[0], self.y + growth * anchor[1])

    def __call__(self, points: Iterable[Point]) -> list[Point]:
        return [(self.x + self.scale * x, self.y - self.scale * y) for x, y in points]


def paint(
    scene: Scene, width: int, height: int, stroke: int = 1, widest: float = math.inf
) -> Image.Image:
    """The scene's geometry as an image of inks.

    The thinnest line is `stroke` pixels wide, and the scene's window at most `widest`.
    """
    image = Image.new("L", (width, height), Ink.BLANK)
    if scene.window is None or min(width, height) < 2:
        return image
    lens, pen = Lens.fit(scene.window, width, height, widest), ImageDraw.Draw(image)
    floor = _floor(scene.ground, lens, width) if scene.ground else []
    for shape in (*floor, *scene.backdrop):
        _draw(pen, shape, lens, stroke)
    if scene.magnifier:
        anchor, dots = scene.magnifier
        lens = lens.enlarged(anchor, max(lens.scale, dots * stroke))
    for shape in scene.figure:
        _draw(pen, shape, lens, stroke)
    return image


def _floor(ground: Ground, lens: Lens, width: int) -> list[Shape]:
    level, spacing = ground
    left, right = -lens.x / lens.scale, (width - lens.x) / lens.scale
    shapes: list[Shape] = [Line(((left, level), (right, level)), Ink.GROUND)]
    # Marks have three lengths. Equal ones would alias, and a fast run would seem to go backwards.
    for mark in range(math.ceil(left / spacing), math.floor(right / spacing) + 1):
        depth = spacing * (0.4 if mark % 4 == 0 else 0.24 if mark % 2 == 0 else 0.12)
        shapes.append(Line(((mark * spacing, level), (mark * spacing, level - depth)), Ink.GROUND))
    return shapes


def _draw(pen: ImageDraw.ImageDraw, shape: Shape, lens: Lens, stroke: int) -> None:
    if isinstance(shape, Capsule):
        # Pillow fills the pixels on an outline too, which adds half a pixel all round.
        start, end = lens((shape.start, shape.end))
        points = _capsule(start, end, max(0.0, shape.radius * lens.scale - 0.5))
    else:
        points = lens(shape.points)
    if not all(abs(x) < _FAR and abs(y) < _FAR for x, y in points):
        return
    pixels = [(round(x), round(y)) for x, y in points]
    if isinstance(shape, Line):
        pen.line(pixels, shape.ink, stroke, "curve")
    else:
        pen.polygon(pixels, shape.ink)


def _capsule(start: Point, end: Point, radius: float) -> list[Point]:
    heading = math.atan2(end[1] - start[1], end[0] - start[0])
    rim = [(radius * math.cos(heading + a), radius * math.sin(heading + a)) for a in _HALF_TURN]
    return [(end[0] + x, end[1] + y) for x, y in rim] + [
        (start[0] - x, start[1] - y) for x, y in rim
    ]

"""LunarLander, seen from a fixed place so that its drift and its fall can be judged."""

from collections.abc import Sequence

import numpy as np

from engine.data.transitions import Array
from engine.scenes.camera import Camera
from engine.scenes.geometry import (
    Capsule,
    Gauge,
    Ink,
    Line,
    Magnifier,
    Polygon,
    Scene,
    Shape,
    Window,
    flag,
    placed,
    tilt_gauge,
)

# Gymnasium's measures, in metres.
WIDTH, HEIGHT, STEPS_A_SECOND = 20.0, 40 / 3, 50
PAD_LEFT, PAD_RIGHT, PAD_HEIGHT = 8.0, 12.0, 0.99 * HEIGHT / 4
RESTING_HEIGHT = HEIGHT / 4 + 0.6  # of the lander's centre, where the observed height is 0
CORNERS = 11  # of the terrain
HULL = ((-0.3, 0.57), (-0.57, 0.2), (-0.57, -0.2), (0.57, -0.2), (0.57, 0.2), (0.3, 0.57))
HIP, FOOT = (0.5, -0.2), (0.85, -0.58)


class LanderCamera(Camera):
    """Draws LunarLander. A pose is the terrain's height at its 11 corners, from the left."""

    _outline: list | None = None

    def pose(self) -> Sequence[float]:
        outline = self.core.sky_polys
        if outline is not self._outline:  # Each reset makes a new one.
            self._outline = outline
            self._heights = [float(strip[0][1]) for strip in outline] + [float(outline[-1][1][1])]
        return self._heights

    def scene(self, pose: Array, observation: Array, action: Array) -> Scene:
        if len(pose) != CORNERS:  # The terrain is not observed, so demonstrations lack it.
            pose = np.full(CORNERS, PAD_HEIGHT)
        across, up, drift, climb, angle, _, *touching = observation.tolist()
        centre = (WIDTH / 2 * (1 + across), RESTING_HEIGHT + HEIGHT / 2 * up)
        drift, climb = drift * STEPS_A_SECOND / (WIDTH / 2), climb * STEPS_A_SECOND / (HEIGHT / 2)
        terrain = tuple(zip(np.linspace(0, WIDTH, CORNERS).tolist(), pose.tolist(), strict=True))

        figure: list[Shape] = [
            Polygon(placed(flame, centre, angle), Ink.THRUST) for flame in _flames(action)
        ]
        legs = [
            placed(((side * x, y) for x, y in (HIP, FOOT)), centre, angle) for side in (1, -1)
        ]  # The first contact observed is that of the leg on the right.
        for (hip, foot), down in zip(legs, touching, strict=True):
            figure.append(Capsule(hip, foot, 0.05, Ink.GREEN if down else Ink.BLUE))
        hull = placed(HULL, centre, angle)
        figure.append(Polygon(hull, Ink.BLUE))
        lowest = min(y for _, y in (*hull, *legs[0], *legs[1]))

        return Scene(
            Window(0, min(PAD_HEIGHT - 1.5, lowest - 0.5), WIDTH, max(HEIGHT + 1.9, lowest + 2.4)),
            backdrop=(
                Line(terrain, Ink.GROUND),
                Capsule((PAD_LEFT, PAD_HEIGHT - 0.1), (PAD_RIGHT, PAD_HEIGHT - 0.1), 0.1, Ink.GOAL),
                *flag((PAD_LEFT, PAD_HEIGHT), 1.7, facing=-1),
                *flag((PAD_RIGHT, PAD_HEIGHT), 1.7),
            ),
            figure=tuple(figure),
            magnifier=Magnifier((centre[0], lowest), dots=8),
            gauges=(
                tilt_gauge(-angle, 45),
                Gauge("fall", -climb, -8, 8, f"{-climb:+z4.1f} m/s"),
                Gauge("drift", drift, -5, 5, f"{drift:+z4.1f} m/s"),
            ),
        )


def _flames(action: Array) -> list[tuple[tuple[float, float], ...]]:
    """The engines' flames, in the lander's frame. A side flame points away from its push."""
    if np.ndim(action):
        main, side = np.clip(action, -1, 1).tolist()
        main, side = (main + 1) / 2 if main > 0 else 0, side if abs(side) > 0.5 else 0
    else:
        main, side = int(action == 2), {1: -1, 3: 1}.get(int(action), 0)
    flames: list[tuple[tuple[float, float], ...]] = []
    if main:
        flames.append(((-0.2, -0.45), (0.2, -0.45), (0, -0.45 - main)))
    if side:
        nozzle = -0.75 if side > 0 else 0.75
        flames.append(((nozzle, 0.42), (nozzle, 0.18), (nozzle - 0.6 * side, 0.3)))
    return flames

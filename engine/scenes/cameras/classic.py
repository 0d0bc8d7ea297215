"""CartPole and MountainCar, whose observations hold their whole state."""

import math

import numpy as np

from engine.data.transitions import Array
from engine.scenes.camera import Camera
from engine.scenes.geometry import (
    Capsule,
    Gauge,
    Ink,
    Line,
    Polygon,
    Scene,
    Shape,
    Window,
    arrow,
    box,
    flag,
    placed,
    tilt_gauge,
)


class CartPoleCamera(Camera):
    # Twice the true length, as Gymnasium draws it: the episode ends at a tilt of only 12 degrees.
    POLE = 1.7

    def scene(self, pose: Array, observation: Array, action: Array) -> Scene:
        x, _, tilt, _ = observation.tolist()
        edge = self.core.x_threshold
        push = 1 if action else -1
        pivot, tip = placed(((0, 0), (0, self.POLE)), (x, 0.3), -tilt)
        return Scene(
            Window(-edge - 0.4, -0.2, edge + 0.4, self.POLE + 0.45),
            backdrop=(
                Line(((-edge, 0), (edge, 0)), Ink.GROUND),
                *(
                    Line(((k * edge / 4, 0), (k * edge / 4, -0.08)), Ink.GROUND)
                    for k in range(-3, 4)
                ),
                Line(((0, 0), (0, -0.18)), Ink.GOAL),
                *(Line(((end, -0.18), (end, 0.55)), Ink.DANGER) for end in (-edge, edge)),
            ),
            figure=(
                *arrow((x + 0.42 * push, 0.28), 0.42 * push, 0.13),
                *(
                    Capsule(hub, hub, 0.07, Ink.GROUND)
                    for hub in ((x - 0.2, 0.08), (x + 0.2, 0.08))
                ),
                Polygon(box(x - 0.32, 0.13, x + 0.32, 0.36), Ink.BLUE),
                Capsule(pivot, tip, 0.04, Ink.AMBER),
            ),
            gauges=(
                tilt_gauge(tilt, math.degrees(self.core.theta_threshold_radians)),
                Gauge("cart", x, -edge, edge, f"{x:+z.1f} m"),
            ),
        )


class MountainCarCamera(Camera):
    RELIEF = 0.3  # The hill is RELIEF * sin(3x): flatter than Gymnasium's, to suit a wide view.
    BODY = ((-0.1, 0.035), (0.1, 0.035), (0.1, 0.075), (0.055, 0.085), (0.03, 0.125))

    def scene(self, pose: Array, observation: Array, action: Array) -> Scene:
        x, speed = observation.tolist()
        core = self.core
        left, right, fastest = core.min_position, core.max_position, core.max_speed
        push = float(action[0]) if np.ndim(action) else int(action) - 1
        road = tuple(self._road(along) for along in np.linspace(left, right, 37).tolist())
        place, slope = self._road(x), math.atan(3 * self.RELIEF * math.cos(3 * x))
        body = (*self.BODY, (-0.06, 0.125), (-0.1, 0.075))
        figure: list[Shape] = [Polygon(placed(body, place, slope), Ink.AMBER)]
        for hub in placed(((-0.06, 0.025), (0.06, 0.025)), place, slope):
            figure.append(Capsule(hub, hub, 0.025, Ink.BLUE))
        if abs(push) > 0.1:
            above = placed(((0, 0.22),), place, slope)[0]
            figure += arrow((above[0] - 0.09 * push, above[1]), 0.18 * push, 0.045)
        return Scene(
            Window(left - 0.12, -self.RELIEF - 0.04, right + 0.12, self.RELIEF + 0.27),
            backdrop=(Line(road, Ink.GROUND), *flag(self._road(core.goal_position), 0.2)),
            figure=tuple(figure),
            gauges=(
                Gauge("speed", speed, -fastest, fastest, f"{speed:+z.3f}"),
                Gauge("position", x, left, right, f"{x:+z.2f}"),
            ),
        )

    def _road(self, x: float) -> tuple[float, float]:
        return x, self.RELIEF * math.sin(3 * x)

"""Chooses what the camera keeps in view: whatever moves, and its goal."""

import math
from collections.abc import Sequence

import numpy as np

from engine.data.transitions import Array
from engine.scenes.shading.shots import Frame, Framing, Model, Role, Shot

TRAIL_STEPS = 60
_MOST_TRAILS, _FEW_WALLS = 4, 40
_ROOM = 2  # the least that is in view each way, in widths of the smallest prop or goal
_FACING = 35.0  # degrees. At 0 an arm reaches to the right, and at 90 towards the camera.
_SAMPLES = 60  # steps of a clip from which it is framed
_MARGIN, _SLACK = 0.06, 0.15  # around the subject, and more when live play outgrows its framing
_AXES = np.array([way for way in np.ndindex(3, 3, 3) if way != (1, 1, 1)]) - 1.0
_WAYS = _AXES / np.linalg.norm(_AXES, axis=1, keepdims=True)


def shots_of(frames: Sequence[Frame], before: Shot | None = None) -> list[Shot]:
    """Frame consecutive steps. If they go on from the shot `before`, its camera stays if it can."""
    first, last = frames[0], frames[-1]
    sample = [*frames[:: 1 + len(frames) // _SAMPLES], last]
    if first.model.roams and not (first.model.roles >= Role.PROP).any():
        return _followed(frames, sample, before)
    points = np.concatenate([_corners(frame, _subject(frame.model)) for frame in sample])
    walls = first.positions[first.model.roles == Role.SCENERY]
    if first.model.roams and len(walls) <= _FEW_WALLS:  # A small maze is shown whole.
        points = np.concatenate([points, walls])
    if (
        things := first.model.roles >= Role.PROP
    ).any():  # A body at its goal must not fill the view.
        reach = _ROOM * np.ptp(first.model.corners[things], axis=1).max(axis=1).min()
        points = np.concatenate([points, points.mean(axis=0) + reach * _WAYS * (1, 1, 0)])
    if before is None:
        framing = Framing(_around(points, _MARGIN), _azimuth(first, points), False)
    else:
        framing = before.framing
        if not _within(points, framing.points):
            grown = np.concatenate([framing.points, _around(points, _SLACK)])
            framing = framing._replace(points=_around(grown, 0))
    paths = np.array([_tracked(frame) for frame in frames], np.float32)
    if before is not None:
        paths = np.concatenate([before.trail, paths])
    stops = range(len(paths) - len(frames) + 1, len(paths) + 1)
    return [
        Shot(frame, framing, paths[max(0, stop - TRAIL_STEPS) : stop])
        for frame, stop in zip(frames, stops, strict=True)
    ]


def common_framing(left: Shot | None, right: Shot | None) -> Framing | None:
    """One that holds both, so that distances can be compared between two pictures."""
    if left is None or right is None or left.framing.follows or right.framing.follows:
        return None
    points = np.concatenate([left.framing.points, right.framing.points])
    return left.framing._replace(points=_around(points, 0))


def _followed(frames: Sequence[Frame], sample: Sequence[Frame], before: Shot | None) -> list[Shot]:
    """The camera travels along the floor with the robot, and keeps its height."""

    def place(frame: Frame) -> Array:
        return frame.positions[frame.model.roles >= Role.ROBOT].mean(axis=0) * (1, 1, 0)

    points = np.concatenate([_corners(f, f.model.roles >= Role.ROBOT) - place(f) for f in sample])
    if (frames[0].model.roles == Role.FLOOR).any():
        floor = _corners(frames[0], frames[0].model.roles == Role.FLOOR)[:, 2].max()
        points = np.vstack([points, (0, 0, floor)])
    if before is None:
        box = _around(points, _MARGIN)
    elif not _within(points, box := before.framing.points - place(before.frame)):
        box = _around(np.concatenate([box, _around(points, _SLACK)]), 0)
    return [Shot(f, Framing(box + place(f), 0, True), np.empty((0, 0, 3))) for f in frames]


def _subject(model: Model) -> Array:
    chosen = model.roles >= (Role.TIP if model.is_arm else Role.ROBOT)
    return chosen if chosen.any() else np.ones_like(chosen)


def _corners(frame: Frame, parts: Array) -> Array:
    turned = frame.model.corners[parts] @ frame.rotations[parts].transpose(0, 2, 1)
    return (turned + frame.positions[parts, None]).reshape(-1, 3)


def _around(points: Array, margin: float) -> Array:
    """The outermost points, each moved outwards by a share of the whole's size."""
    outermost = points[(points @ _WAYS.T).argmax(axis=0)]
    return outermost + margin * np.ptp(points, axis=0).max() * _WAYS


def _within(points: Array, hull: Array) -> bool:
    return bool(((points @ _WAYS.T).max(axis=0) <= (hull @ _WAYS.T).max(axis=0) + 1e-6).all())


def _azimuth(frame: Frame, points: Array) -> float:
    """Face an arm from across its work and a little to one side, so that it hides nothing."""
    arm = frame.positions[frame.model.roles == Role.ROBOT]
    if frame.model.planar or frame.model.roams or not len(arm):
        return 0.0
    x, y, _ = points.mean(axis=0) - arm.mean(axis=0)
    return 90 * round(math.degrees(math.atan2(y, x)) / 90) + _FACING


def _tracked(frame: Frame) -> Array:
    roles = frame.model.roles
    whole = frame.model.roams or Role.TIP not in roles
    tips = frame.positions[(roles == Role.TIP) | (roles == Role.ROBOT) & whole]
    props = frame.positions[roles == Role.PROP][:_MOST_TRAILS]
    return np.vstack([tips.mean(axis=0), props]) if len(tips) else props

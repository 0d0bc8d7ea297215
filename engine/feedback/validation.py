"""Validates labels from clients. The journal is append-only, so nothing malformed may enter it."""

from collections.abc import Sequence
from typing import get_args

import numpy as np

from engine.config.settings import Mode
from engine.data.footage import Footage
from engine.data.frames import frame_shape
from engine.data.relations import LONGEST, ORIGIN
from engine.data.spaces import Spaces
from engine.data.transitions import Transitions
from engine.errors import InputError
from engine.feedback.clips import Clip, Source
from engine.feedback.labels import VERDICTS, Key, Label
from engine.feedback.quantities import Measure, Quantity

_KINDS = {"f": "floats", "i": "integers", "b": "booleans"}


def check_label(key: Key, clips: Sequence[Clip], mode: Mode, by: str, spaces: Spaces) -> None:
    _check_key(key, len(clips))
    if mode not in get_args(Mode) or not isinstance(by, str):
        raise InputError(f"A label needs its teacher's name and a mode of {get_args(Mode)}.")
    if len({clip.whole for clip in clips}) > 1:
        raise InputError("A whole episode can only be compared with another whole episode.")
    for clip in clips:
        if not isinstance(clip.played_by, str | None):
            raise InputError("An episode's played_by must be the one that it came with.")
        check_steps(clip.steps, spaces)
        rows = len(clip.steps)
        _check_column("credit", clip.credit, (rows,), "f")
        if np.ndim(clip.poses) != 2 or len(clip.poses) != rows:
            raise InputError("A clip needs a row of poses for each step, even an empty one.")
        footage = clip.footage
        if not isinstance(clip.start, int | None) or not (
            footage is None or (isinstance(footage, Footage) and footage.fits(rows))
        ):
            raise InputError("A clip's start and footage must be those that it came with.")
        match clip.source:
            case None | Source(int(), str() | None):
                pass
            case _:
                raise InputError("A clip's source must be the one that it came with, or None.")


def check_quantity(key: Key, quantity: Quantity | None, spaces: Spaces) -> None:
    if (VERDICTS[key][0] == "reason") != (quantity is not None):
        raise InputError("A reason is a quantity, with one of the keys more, less and neither.")
    if quantity is not None and (spaces.frame or not _exists(quantity, spaces)):
        raise InputError(f"This task has no such quantity as {quantity}.")


def _exists(quantity: object, spaces: Spaces) -> bool:
    match quantity:
        case Quantity(measure, tuple(inputs), float() | int() as landmark):
            plain = all(type(each) is int for each in inputs) and np.isfinite(landmark)
            if not (plain and measure in get_args(Measure)):
                return False
        case _:
            return False
    size = spaces.observation_size
    match measure, inputs:
        case "separation" | "parting", (first, second, length):
            starts = [first] if second == ORIGIN else [first, second]
            within = all(0 <= start <= size - length for start in starts)
            return within and first != second and 1 <= length <= LONGEST
        case "action", (action,):
            return spaces.discrete and 0 <= action < spaces.action_size
        case "effort", ():
            return not spaces.discrete
        case "product", (first, second):
            return 0 <= first < second < size
        case "level" | "size" | "distance" | "change" | "growth", (index,):
            return 0 <= index < size
    return False


def check_change(label: Label, key: Key) -> None:
    _check_key(key, len(label.clips))


def _check_key(key: Key, clips: int) -> None:
    if key not in VERDICTS:
        raise InputError(f"Unknown key '{key}'. Choose from {', '.join(VERDICTS)}.")
    if VERDICTS[key][0] == "choice" and clips != 2:
        raise InputError(f"'{key}' chooses between two clips.")
    if VERDICTS[key][0] == "reason" and clips:
        raise InputError(f"'{key}' is said of a quantity, not of a clip.")
    if VERDICTS[key][0] in ("rating", "outcome") and clips != 1:
        raise InputError(f"'{key}' judges one clip.")


def check_steps(steps: Transitions, spaces: Spaces) -> None:
    if not (rows := len(steps)):
        raise InputError("A clip needs at least one step.")
    for name, seen in [("", steps.observations), ("next ", steps.next_observations)]:
        if spaces.frame is None:
            _check_column(f"{name}observations", seen, (rows, spaces.observation_size), "f")
        elif len(seen) != rows or frame_shape(seen) != spaces.frame:
            raise InputError(f"A clip's {name}observations must be frames of {spaces.frame}.")
    _check_column("terminations", steps.terminations, (rows,), "b")
    _check_column("truncations", steps.truncations, (rows,), "b")
    if steps.ends[:-1].any():
        raise InputError("A clip cannot go on past the end of an episode.")
    if not spaces.discrete:
        _check_column("actions", steps.actions, (rows, spaces.action_size), "f")
        return
    _check_column("actions", steps.actions, (rows,), "i")
    if ((steps.actions < spaces.low) | (steps.actions > spaces.high)).any():
        raise InputError(f"A clip's actions must be from {spaces.low[0]} to {spaces.high[0]}.")


def _check_column(name: str, column: object, shape: tuple[int, ...], kind: str) -> None:
    if not isinstance(column, np.ndarray) or column.dtype.kind != kind:
        raise InputError(f"A clip's {name} must be an array of {_KINDS[kind]}.")
    if column.shape != shape or not np.isfinite(column).all():
        raise InputError(f"A clip's {name} must be finite, with the shape {shape}.")

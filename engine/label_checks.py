"""Checks on a label from a client. The journal is for ever, so nothing malformed may enter it."""

from collections.abc import Sequence
from typing import get_args

import numpy as np

from engine.errors import InputError
from engine.labels import VERDICTS, Clip, Key, Label
from engine.settings import Mode
from engine.spaces import Spaces


def check_label(key: Key, clips: Sequence[Clip], mode: Mode, by: str, spaces: Spaces) -> None:
    _check_key(key, len(clips))
    if mode not in get_args(Mode) or not isinstance(by, str):
        raise InputError(f"A label needs its teacher's name and a mode of {get_args(Mode)}.")
    for clip in clips:
        _check_clip(clip, spaces)


def check_change(label: Label, key: Key) -> None:
    _check_key(key, len(label.clips))


def _check_key(key: Key, clips: int) -> None:
    if key not in VERDICTS:
        raise InputError(f"Unknown key '{key}'. Choose from {', '.join(VERDICTS)}.")
    if VERDICTS[key][0] == "choice" and clips != 2:
        raise InputError(f"'{key}' chooses between two clips.")
    if VERDICTS[key][0] != "choice" and clips != 1:
        raise InputError(f"'{key}' judges one clip.")


def _check_clip(clip: Clip, spaces: Spaces) -> None:
    steps, count = clip.steps, len(clip.steps)
    if not count or len(clip.poses) != count:
        raise InputError("A clip needs at least one step, and a row of poses for each.")
    observed = (count, spaces.observation_size)
    acted = (count,) if spaces.discrete else (count, spaces.action_size)
    for name, column, shape, kinds in (
        ("observations", steps.observations, observed, "f"),
        ("next observations", steps.next_observations, observed, "f"),
        ("actions", steps.actions, acted, "i" if spaces.discrete else "f"),
        ("terminations", steps.terminations, (count,), "b"),
        ("truncations", steps.truncations, (count,), "b"),
        ("credit", clip.credit, (count,), "f"),
    ):
        if not isinstance(column, np.ndarray) or column.dtype.kind not in kinds:
            kind = {"f": "floats", "i": "integers", "b": "booleans"}[kinds]
            raise InputError(f"A clip's {name} must be an array of {kind}.")
        if column.shape != shape or not np.isfinite(column).all():
            raise InputError(f"A clip's {name} must be finite, with the shape {shape}.")
    if spaces.discrete and ((steps.actions < spaces.low) | (steps.actions > spaces.high)).any():
        raise InputError(f"A clip's actions must be from {spaces.low[0]} to {spaces.high[0]}.")
    if steps.ends[:-1].any():
        raise InputError("A clip cannot go on past the end of an episode.")

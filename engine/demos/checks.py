"""Checks demonstrations, by themselves and against a task. Errors say where the fault is."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from engine.data.frames import STACK, are_frames, frame_shape, from_stacks
from engine.data.parts import Levers
from engine.data.spaces import Spaces
from engine.data.transitions import Array, Transitions
from engine.demos.limits import check_size
from engine.demos.types import Recording, as_rows, counted
from engine.errors import InputError

Place = Callable[[int], str]  # describes where a step is in the file, for errors

_FLAGS = ("terminations", "truncations", "dones", "stops", "followed")
ROUNDING = 1e-4  # share of an action's range by which a rounded value may exceed its bound


def standardised(recording: Recording, stacks: bool = True) -> Recording:
    """The recording with float32 observation rows, flat rewards and boolean flags, all checked.

    With `stacks`, observations shaped like stacks of images become frames.
    """
    actions = _rows("actions", recording.actions)
    if not len(actions):
        raise InputError("It holds no steps.")
    check_size(steps=len(actions))
    whole = actions.dtype.kind in "biu" and actions.shape[1] == 1
    seen = _observations("observations", recording.observations, stacks)
    changes: dict[str, Any] = {
        "observations": seen,
        "actions": actions[:, 0].astype(np.int64) if whole else _single(actions),
    }
    if recording.next_observations is not None:
        following = _observations("next observations", recording.next_observations, stacks)
        if not following.shape == seen.shape == (len(actions), seen.shape[1]):
            raise InputError(
                f"Its observations have shape {seen.shape} and its next observations "
                f"{following.shape}, for {counted(len(actions), 'action')}. Both need a row a step."
            )
        changes["next_observations"] = following
    if recording.rewards is not None:
        rewards = column("rewards", recording.rewards, len(actions)).astype(np.float64)
        changes["rewards"] = None if np.isnan(rewards).all() else rewards
    for name in _FLAGS:
        if (values := getattr(recording, name)) is not None:
            changes[name] = flags(name, values, len(actions))
    return replace(recording, **changes)


def column(name: str, values: Array, count: int, each: str = "step") -> Array:
    if values.shape not in ((count,), (count, 1)):
        raise InputError(
            f"Its {name} have shape {values.shape}, but must be one number for each of "
            f"{counted(count, each)}."
        )
    return values.ravel()


def flags(name: str, values: Array, count: int, each: str = "step") -> Array:
    values = column(name, values, count, each)
    if wrong := _first((values != 0) & (values != 1)):
        raise InputError(f"Row {wrong[0]} of its {name} is {values[wrong]}, but must be 0 or 1.")
    return values.astype(bool)


def places(steps: Transitions, lines: Array | None) -> Place:
    def place(row: int) -> str:
        if lines is not None:
            return f"on line {lines[row]}"
        earlier = np.flatnonzero(steps.ends[:row])
        step = row - (earlier[-1] + 1 if len(earlier) else 0)
        return f"in row {row} (episode {len(earlier)}, step {step}; all count from 0)"

    return place


def check_finite(steps: Transitions, place: Place) -> None:
    for name, values in steps.columns().items():
        if values.dtype.kind == "f" and (wrong := _first(~np.isfinite(values))):
            value = "NaN" if np.isnan(values[wrong]) else "infinite, or too large"
            raise InputError(f"{_part(name, values, wrong)} {place(wrong[0])} is {value}.")


def observed(steps: Transitions) -> str:
    """Describe the shape of one observation, for a message."""
    frame = frame_shape(steps.observations)
    return f"{STACK} frames of {frame}" if frame else counted(steps.observations.shape[1], "number")


def fitted(
    steps: Transitions, spaces: Spaces, place: Place, clip: bool, numbered: bool = False
) -> Transitions:
    """Check a recording against the task's spaces, and put it in the form that learners take.

    With `numbered`, an action of one number is a combination of the task's levers.
    """
    if frame_shape(steps.observations) != spaces.frame:
        own = f"{STACK} uint8 frames of {spaces.frame}" if spaces.frame else "not images"
        raise InputError(
            f"Its observations are {observed(steps)} each, but the task's are {own}. "
            "Is it for another task?"
        )
    if steps.observations.shape[1] != spaces.observation_size:
        seen, following = steps.observations, steps.next_observations
        seen, following = (_one_hot(rows, spaces, place) for rows in (seen, following))
        steps = replace(steps, observations=seen, next_observations=following)
    actions = steps.actions.reshape(len(steps), -1)
    if spaces.levers and not (numbered and spaces.discrete and steps.actions.ndim == 1):
        return replace(steps, actions=_lever_actions(actions, spaces.levers, place))
    if actions.shape[1] != len(spaces.low):
        own = "are one whole number" if spaces.discrete else f"have {len(spaces.low)}"
        raise InputError(
            f"Its actions have {counted(actions.shape[1], 'number')}, but the task's {own}."
        )
    low, high = spaces.low, spaces.high
    if spaces.discrete:
        if wrong := _first((actions < low) | (actions > high) | (actions % 1 != 0)):
            raise InputError(
                f"The action {place(wrong[0])} is {actions[wrong]:g}, but the task's actions are "
                f"the whole numbers from {low[0]} to {high[0]}."
            )
        return replace(steps, actions=actions[:, 0].astype(np.int64))
    slack = ROUNDING * spaces.action_scaling[1]
    if not clip and (wrong := _first((actions < low - slack) | (actions > high + slack))):
        raise InputError(
            f"{_part('actions', actions, wrong)} {place(wrong[0])} is {actions[wrong]:g}, outside "
            f"the task's range of {low[wrong[1]]:g} to {high[wrong[1]]:g}. If the environment "
            "clipped such actions, use `gairl demos import --clip-actions`."
        )
    return replace(steps, actions=_single(np.clip(actions, low, high)))


def _one_hot(rows: Array, spaces: Spaces, place: Place) -> Array:
    """Observations whose discrete parts are stored as their values, made one-hot."""
    sizes = [part.size for part in spaces.parts]
    if rows.shape[1] != sum(sizes):
        own = f"{spaces.observation_size}"
        if 0 < sum(sizes) != spaces.observation_size:
            own = f"{sum(sizes)}, or {own} with its choices one-hot"
        unseen = f", not counting {', '.join(spaces.unseen)}" if spaces.unseen else ""
        raise InputError(
            f"Its observations have {counted(rows.shape[1], 'number')}, but the task's have "
            f"{own}{unseen}. Is it for another task, or another version of this one?"
        )
    flat = []
    for part, values in zip(spaces.parts, np.hsplit(rows, np.cumsum(sizes)[:-1]), strict=True):
        if part.starts and part.counts:
            _check_choices(part.name or "observation", values, part.starts, part.counts, place)
        flat.append(part.rows(values) if part.counts else values)
    return _single(np.hstack(flat))


def _lever_actions(positions: Array, levers: Levers, place: Place) -> Array:
    if positions.shape[1] != len(levers.counts):
        raise InputError(
            f"Its actions have {counted(positions.shape[1], 'number')}, but the task's have "
            f"{len(levers.counts)}."
        )
    _check_choices("action", positions, levers.starts, levers.counts, place)
    return levers.actions(positions)


def _check_choices(
    name: str, values: Array, starts: list[int], counts: list[int], place: Place
) -> None:
    ends = np.add(starts, counts)
    if wrong := _first((values < starts) | (values >= ends) | (values % 1 != 0)):
        which = f"Number {wrong[1]} of the {name}" if len(counts) > 1 else f"The {name}"
        raise InputError(
            f"{which} {place(wrong[0])} is {values[wrong]:g}, but the task's are the whole "
            f"numbers from {starts[wrong[1]]} to {ends[wrong[1]] - 1}."
        )


def _observations(name: str, values: Array, stacks: bool) -> Array:
    frames = values if are_frames(values) else from_stacks(values) if stacks else None
    return _single(_rows(name, values)) if frames is None else _rows(name, frames)


def _rows(name: str, values: Array) -> Array:
    if values.ndim == 0 or 0 in values.shape[1:]:
        raise InputError(f"Its {name} have shape {values.shape}, but need a row a step.")
    return as_rows(values)


def _single(values: Array) -> Array:
    # Values that overflow float32 are reported as infinite, with their position.
    with np.errstate(over="ignore"):
        return np.ascontiguousarray(values, np.float32)


def _first(faults: Array) -> tuple[int, ...]:
    """The index of the first fault; empty if there is none."""
    return tuple(map(int, np.unravel_index(faults.argmax(), faults.shape))) if faults.any() else ()


def _part(name: str, values: Array, index: tuple[int, ...]) -> str:
    noun = name.removesuffix("s").replace("_", " ")
    return f"Number {index[1]} of the {noun}" if values[0].size > 1 else f"The {noun}"

"""Matches the named parts of observations, such as a Dict's keys, to the task's by name."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from engine.data.transitions import Array
from engine.demos.names import is_flat, listed, locate
from engine.demos.types import Recording, as_rows
from engine.errors import InputError

Naming = Sequence[str]  # a name for each number of a task's flat observation


def chosen_keys(
    shapes: Mapping[str, tuple[int, ...]], given: Sequence[str]
) -> tuple[list[str], list[str]]:
    """The keys that the user gave, or else all that are not images, and a note on the others."""
    states = [key for key, shape in shapes.items() if len(shape) <= 2]
    keys = [key.strip() for key in given] or states
    if not states:
        raise InputError("It has no observations but images, which are not read in this format.")
    if unknown := [key for key in keys if key not in states or keys.count(key) > 1]:
        raise InputError(f"Cannot read '{unknown[0]}'. Choose, once each, from {listed(states)}.")
    unread = [key for key in shapes if key not in keys]
    return keys, [f"Observations not read: {', '.join(unread)}."] if unread else []


def side_by_side(parts: Mapping[str, Array]) -> tuple[Array, list[str]]:
    """Concatenate the parts into one array of rows, and name each of its columns."""
    rows = {key: as_rows(part) for key, part in parts.items()}
    names = [
        key if part.shape[1] == 1 else f"{key}_{number}"
        for key, part in rows.items()
        for number in range(part.shape[1])
    ]
    return np.hstack(list(rows.values())), names


def in_task_order(recording: Recording, namings: Sequence[Naming]) -> Recording:
    """Reorder the observation's columns so that their names match the task's order."""
    names = recording.names
    matches = [(naming, locate(naming, names)) for naming in namings if not is_flat(names)]
    for naming, found in matches:
        order = [place for place in found if place is not None]
        # A dataset's extra keys are dropped, but never columns that the user listed.
        if len(set(order)) == len(naming) and (
            recording.unordered_keys or len(order) == len(names)
        ):
            return _reordered(recording, order)
    for naming, found in matches:
        for own, place in enumerate(found):
            if len(naming) == len(names) and place not in (None, own):
                raise InputError(
                    f"Its observations are {listed(names)}, but the task's are {listed(naming)}: "
                    f"'{naming[own]}' is in another place, and the other names do not all match. "
                    "Give them the task's names, or the task's order."
                )
    if len(recording.unordered_keys) > 1:
        raise InputError(
            f"Its observations have the keys {listed(recording.unordered_keys)}, which are not "
            "the task's, so their order is unknown. List the ones that the task observes, in its "
            "order, with `gairl demos import --observations KEY,KEY`."
        )
    return recording


def _reordered(recording: Recording, order: list[int]) -> Recording:
    if order == list(range(len(recording.names))):
        return recording
    following = recording.next_observations
    names = [recording.names[place] for place in order]
    note = f"Observations were matched to the task's by name: {listed(names)}."
    return replace(
        recording,
        observations=np.ascontiguousarray(recording.observations[:, order]),
        next_observations=None if following is None else np.ascontiguousarray(following[:, order]),
        names=names,
        notes=[*recording.notes, note],
    )

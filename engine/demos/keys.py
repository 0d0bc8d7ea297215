"""Matches the named parts of observations, such as a Dict's keys, to the task's by name."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from engine.data.gym_spaces import is_picture
from engine.data.parts import Part
from engine.data.transitions import Array
from engine.demos.names import is_flat, listed, locate
from engine.demos.types import Recording, as_rows
from engine.errors import InputError

Naming = Sequence[str]  # a name for each number of a task's flat observation


@dataclass(frozen=True)
class Wanted:
    """Which of a dataset's keys to read."""

    given: Sequence[str]  # by the user
    parts: Sequence[Part]  # of the task's observation

    def keys(self, shapes: Mapping[str, tuple[int, ...]]) -> tuple[list[str], list[str]]:
        """The keys that the user gave, or else all but images, and a note on the others."""
        grids = [tuple(part.shape) for part in self.parts]
        states = [
            key
            for key, shape in shapes.items()
            if shape in grids or not (len(shape) > 2 or is_picture(shape))
        ]
        keys = [key.strip() for key in self.given] or states
        if not states:
            raise InputError(
                "It has no observations but images, which are not read in this format."
            )
        if unknown := [key for key in keys if key not in states or keys.count(key) > 1]:
            raise InputError(
                f"Cannot read '{unknown[0]}'. Choose, once each, from {listed(states)}."
            )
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
    for spelling, naming in product((names, *recording.aliases), namings):
        order = [place for place in locate(naming, spelling) if place is not None]
        # A dataset's extra keys are dropped, but never columns that the user listed.
        if (
            len(set(order)) == len(naming)
            and not is_flat(spelling)
            and (len(order) == len(names) or (recording.unordered_keys and _whole(spelling, order)))
        ):
            return _reordered(replace(recording, names=spelling), order)
    for naming in () if is_flat(names) else namings:
        for own, place in enumerate(locate(naming, names)):
            if len(naming) == len(names) and place not in (None, own):
                raise InputError(
                    f"Its observations are {listed(names)}, but the task's are {listed(naming)}: "
                    f"'{naming[own]}' is in another place, and the other names do not all match. "
                    "Give them the task's names, or the task's order."
                )
    if len(recording.unordered_keys) > 1:
        due = f" ({_sizes(namings[0])})" if namings else ""
        raise InputError(
            f"Its observations have the keys {_sizes(names)}, which are not the task's{due}, so "
            "their order is unknown. List the ones that the task observes, in its order, with "
            "`gairl demos import --observations KEY,KEY`."
        )
    return recording


def _keys(names: Sequence[str]) -> list[str]:
    return [re.sub(r"_\d+$", "", name) for name in names]


def _sizes(names: Sequence[str]) -> str:
    sizes = [f"{key[:60]!r} of {size}" for key, size in Counter(_keys(names)).items()]
    return ", ".join(sizes[:30]) + ("…" if len(sizes) > 30 else "")


def _whole(names: Sequence[str], order: list[int]) -> bool:
    """Whether the chosen columns leave no key half read, as one of the wrong size would be."""
    keys, chosen = _keys(names), set(order)
    left_out = {key for place, key in enumerate(keys) if place not in chosen}
    return left_out.isdisjoint(keys[place] for place in order)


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

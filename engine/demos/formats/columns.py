"""Finds the role of each column of a table, from its name or from the user's options."""

import re
from collections.abc import Mapping, Sequence

from engine.demos.names import listed, locate, plain
from engine.errors import InputError

Names = Mapping[str, Sequence[str]]  # for some roles, the names of their columns

# Each role's usual column names, normalised by `plain`. The first that a table has is used.
USUAL = {
    "observations": ("obs", "observation", "observations", "state"),
    "actions": ("action", "actions", "act"),
    "next_observations": ("nextobs", "nextobservation", "nextobservations", "nextstate"),
    "episode": ("episode", "episodeid", "episodeindex"),
    "step": ("step", "timestep", "stepid", "stepindex", "frameindex"),
    "clock": ("time", "timestamp"),
    "reward": ("reward", "rewards"),
    "terminated": ("terminated", "terminations", "termination", "terminal", "terminals"),
    "truncated": ("truncated", "truncations", "truncation", "timeout", "timeouts"),
    "done": ("done", "dones"),
}
_VECTORS = ("observations", "actions", "next_observations")
FLAGS = {"terminated": "terminations", "truncated": "truncations", "done": "dones"}

NO_ACTIONS = (
    "It has observations but no actions, and learning from demonstrations needs the action of "
    "each step. Record those too, or teach without demonstrations: `gairl teach TASK --demos none`."
)


def likeness(header: Sequence[str], given: Names) -> int:
    """Count the cells that are known column names, to tell whether a line is the header."""
    named = {plain(name) for names in given.values() for name in names}
    usual = {stem for stems in USUAL.values() for stem in stems}
    return sum(key in named or key.rstrip("0123456789") in usual for key in map(plain, header))


def assign(
    header: Sequence[str], given: Names, namings: Sequence[Sequence[str]]
) -> dict[str, list[int]]:
    """The positions of each role's columns, for the roles that the table has.

    `namings` are the task's own names for its observations, which columns may also have.
    """
    roles = {role: [_find(name, header) for name in names] for role, names in given.items()}
    taken = [index for indices in roles.values() for index in indices]
    if twice := [index for index in taken if taken.count(index) > 1]:
        raise InputError(f"The column '{header[twice[0]]}' is given twice.")
    free = ["" if index in taken else name for index, name in enumerate(header)]
    for role in USUAL:
        if role in roles:
            continue
        found = _by_task_names(role, free, namings) or _usual(role, [*map(plain, free)], header)
        if found:
            roles[role] = found
            free = ["" if index in found else name for index, name in enumerate(free)]
    if "observations" in roles and "actions" not in roles and not any(free):
        raise InputError(NO_ACTIONS)
    if missing := [role for role in ("observations", "actions") if role not in roles]:
        example = "obs_0, obs_1…" if missing[0] == "observations" else "action, or action_0…"
        raise InputError(
            f"None of its columns is named for {missing[0]} ({example}). It has {listed(header)}. "
            f"Name yours with `gairl demos import --{missing[0]} NAME,NAME`."
            + (" Observations alone cannot be learned from." if missing == ["actions"] else "")
        )
    return roles


def _by_task_names(role: str, free: Sequence[str], namings: Sequence[Sequence[str]]) -> list[int]:
    """The columns named as the task's observations, unless others have the usual names."""
    if role not in ("observations", "next_observations"):
        return []
    for naming in namings:
        places = locate(naming, free, "" if role == "observations" else "next")
        found = [place for place in places if place is not None]
        others = [plain(name) for index, name in enumerate(free) if index not in found]
        usual = any(key.rstrip("0123456789") in USUAL[role] for key in others)
        if len(set(found)) == len(naming) and not usual:
            return found
    return []


def _usual(role: str, keys: Sequence[str], header: Sequence[str]) -> list[int]:
    for stem in USUAL[role]:
        pattern = re.compile(rf"{stem}([0-9]{{1,9}})")
        numbered = sorted(
            (int(match[1]), index)
            for index, key in enumerate(keys)
            if role in _VECTORS and (match := pattern.fullmatch(key))
        )
        found = numbered or [(0, index) for index, key in enumerate(keys) if key == stem]
        # Numbering may start at 0 or at 1.
        for due, (number, index) in enumerate(found, start=min(1, found[0][0]) if found else 0):
            if number < due:
                raise InputError(f"It has two columns named '{header[index]}'.")
            if number > due:
                raise InputError(f"It has the column '{header[index]}', but none numbered {due}.")
        if found:
            return [index for _, index in found]
    return []


def _find(name: str, header: Sequence[str]) -> int:
    exact = [index for index, cell in enumerate(header) if cell == name]
    found = exact or [index for index, cell in enumerate(header) if plain(cell) == plain(name)]
    if len(found) != 1:
        amount = "several columns" if found else "no column"
        raise InputError(f"It has {amount} named '{name}'. It has {listed(header)}.")
    return found[0]

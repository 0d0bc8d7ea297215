"""Which columns of a table hold what: by their usual names, or by those that the user gives."""

import re
import unicodedata
from collections.abc import Mapping, Sequence

from engine.errors import InputError

Names = Mapping[str, Sequence[str]]  # for some roles, the names of their columns

# A role's usual names, as `_key` gives them. The first that a table has is the one used.
_USUAL = {
    "observations": ("obs", "observation", "observations", "state"),
    "actions": ("action", "actions", "act"),
    "next_observations": ("nextobs", "nextobservation", "nextobservations", "nextstate"),
    "episode": ("episode", "episodeid", "episodeindex"),
    "reward": ("reward", "rewards"),
    "terminated": ("terminated", "terminations", "termination", "terminal", "terminals"),
    "truncated": ("truncated", "truncations", "truncation", "timeout", "timeouts"),
    "done": ("done", "dones"),
}
_VECTORS = ("observations", "actions", "next_observations")
_UNIT = re.compile(r"\s*[(\[][^)\]]*[^\d\s)\]][^)\]]*[)\]]$")


def likeness(header: Sequence[str], given: Names) -> int:
    """How many of a line's cells are names that a header would have."""
    named = {_key(name) for names in given.values() for name in names}
    usual = {stem for stems in _USUAL.values() for stem in stems}
    return sum(key in named or key.rstrip("0123456789") in usual for key in map(_key, header))


def assign(header: Sequence[str], given: Names) -> dict[str, list[int]]:
    """The positions of each role's columns, for the roles that the table has."""
    roles = {role: [_find(name, header) for name in names] for role, names in given.items()}
    taken = [index for indices in roles.values() for index in indices]
    if twice := [index for index in taken if taken.count(index) > 1]:
        raise InputError(f"The column '{header[twice[0]]}' is given twice.")
    keys = ["" if index in taken else _key(name) for index, name in enumerate(header)]
    for role in _USUAL:
        if role not in roles and (found := _usual(role, keys, header)):
            roles[role] = found
    if missing := [role for role in ("observations", "actions") if role not in roles]:
        example = "obs_0, obs_1…" if missing[0] == "observations" else "action, or action_0…"
        raise InputError(
            f"None of its columns is named for {missing[0]} ({example}). It has {_listed(header)}. "
            f"Name yours with `gairl demos import --{missing[0]} NAME,NAME`."
        )
    return roles


def _usual(role: str, keys: Sequence[str], header: Sequence[str]) -> list[int]:
    for stem in _USUAL[role]:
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
    found = exact or [index for index, cell in enumerate(header) if _key(cell) == _key(name)]
    if len(found) != 1:
        amount = "several columns" if found else "no column"
        raise InputError(f"It has {amount} named '{name}'. It has {_listed(header)}.")
    return found[0]


def _key(name: str) -> str:
    """`Obs 0`, `obs[0]` and `obs_0 (m/s)` are one name."""
    plain = _UNIT.sub("", unicodedata.normalize("NFKC", name[:200]).strip())
    return re.sub(r"[\W_]+", "", plain.casefold())


def _listed(header: Sequence[str]) -> str:
    shown = ", ".join(repr(name[:40]) for name in header[:30])
    return shown + (f" and {len(header) - 30:,} more" if len(header) > 30 else "")

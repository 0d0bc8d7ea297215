"""robomimic's HDF5: a group `data/demo_N` for each episode, with an array for each key it saw."""

import re

from engine.demos.checks import flags
from engine.demos.formats.arrays import Arrays
from engine.demos.keys import Wanted, side_by_side
from engine.demos.types import Recording, last_rows
from engine.errors import InputError

_ACTIONS = re.compile(r"(data/demo_(\d+)/)actions")


def read_robomimic(arrays: Arrays, wanted: Wanted) -> Recording | None:
    found = filter(None, map(_ACTIONS.fullmatch, arrays.headers))
    groups = [match[1] for match in sorted(found, key=lambda match: int(match[2]))]
    if not groups:
        return None
    first = {
        name.removeprefix(groups[0]): shape
        for name, (shape, _) in arrays.headers.items()
        if name.startswith(groups[0])
    }
    shapes = {name[4:]: shape[1:] for name, shape in first.items() if name.startswith("obs/")}
    if not shapes:
        raise InputError(
            "It holds a simulator's states but no observations. Extract them with robomimic's "
            "dataset_states_to_obs.py."
        )
    keys, notes = wanted.keys(shapes)
    seen, following = ([f"{group}/{key}" for key in keys] for group in ("obs", "next_obs"))
    names = ["actions", *seen, *(name for name in ("rewards", "dones") if name in first)]
    names += following if first.keys() >= set(following) else []
    joined, lengths = arrays.episodes([[group + name for name in names] for group in groups])
    columns, stops = dict(zip(names, joined, strict=True)), last_rows(lengths)

    def observations(names: list[str]) -> tuple:
        return side_by_side({key: columns[name] for key, name in zip(keys, names, strict=True)})

    dones = flags("dones", columns["dones"], len(stops)) if "dones" in columns else None
    # A demonstration that goes on after `done` shows that the flag marks success, not an ending.
    if dones is not None and (dones & ~stops).any():
        dones = None
    rows, labels = observations(seen)
    return Recording(
        "robomimic",
        rows,
        columns["actions"],
        next_observations=observations(following)[0] if following[0] in columns else None,
        rewards=columns.get("rewards"),
        dones=dones,
        stops=stops,
        names=labels,
        unordered_keys=() if wanted.given else keys,
        notes=notes,
    )

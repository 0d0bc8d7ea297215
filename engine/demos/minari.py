"""Minari datasets, through Minari's own library."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from engine.demos.limits import check_size, unpacking
from engine.demos.recording import Recording, last_rows
from engine.errors import InputError
from engine.transitions import Array


def read_minari(folder: Path) -> Recording | None:
    """From a dataset's folder, or from the folder `data` within it."""
    data = folder / "data" if (folder / "data").is_dir() else folder
    if not (data / "metadata.json").is_file():
        return None
    with unpacking("Its metadata.json"):
        described = dict(json.loads((data / "metadata.json").read_bytes()))
    if "total_episodes" not in described:
        return None
    # Without them Minari would make the environment, and so run whatever code the file names.
    if not {"observation_space", "action_space"} <= described.keys():
        raise InputError(
            "This Minari dataset does not store its spaces. Download it again, or save it with "
            "a current Minari."
        )
    try:
        from minari.dataset.minari_storage import MinariStorage
    except ImportError as error:
        raise InputError("Minari datasets need Minari: pip install minari") from error
    with unpacking("This Minari dataset"):
        return _read_episodes(MinariStorage.read(data), described)


def _read_episodes(storage: Any, described: dict[str, Any]) -> Recording:
    from gymnasium.spaces import Box, Discrete, flatdim

    observed, acted = storage.observation_space, storage.action_space
    if not (isinstance(acted, Box | Discrete) and observed.is_np_flattenable):
        raise InputError(f"No task here observes {observed} and acts in {acted}.")
    row_size = 4 * (flatdim(observed) + flatdim(acted))
    check_size(storage.total_steps, storage.total_steps * row_size)
    parts: dict[str, list[Array]] = {
        name: [] for name in ("observations", "actions", "rewards", "terminations", "truncations")
    }
    steps = 0
    for episode in storage.get_episodes(range(storage.total_episodes)):
        episode["observations"] = _flatten(observed, episode["observations"])
        length = len(episode["actions"])
        steps += length
        check_size(steps, steps * row_size)
        for name, column in parts.items():
            if len(episode[name]) != length + (name == "observations"):
                raise InputError(
                    f"Episode {episode['id']} has {len(episode[name]):,} {name} "
                    f"for {length:,} actions."
                )
            if length:
                column.append(episode[name])
    if not steps:
        raise InputError("It holds no steps.")
    columns: dict[str, Any] = {name: np.concatenate(column) for name, column in parts.items()}
    stops = last_rows([len(actions) for actions in parts["actions"]])
    metadata = {"dataset": described["dataset_id"]} if "dataset_id" in described else {}
    return Recording("Minari", **columns, stops=stops, metadata=metadata)


def _flatten(space: Any, values: Any) -> Array:
    """Gymnasium's flattening, for a whole episode at once."""
    from gymnasium import spaces

    if isinstance(space, spaces.Dict):
        return np.hstack([_flatten(part, values[key]) for key, part in space.items()])
    if isinstance(space, spaces.Tuple):
        return np.hstack([_flatten(*each) for each in zip(space, values, strict=True)])
    if isinstance(space, spaces.Box):
        return np.reshape(values, (len(values), -1))
    return np.array([spaces.flatten(space, value) for value in values], np.float32)

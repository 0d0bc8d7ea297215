"""Minari datasets, through Minari's own library."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from engine.data.frames import CHANNELS, STACK, from_pixels
from engine.data.transitions import Array
from engine.demos.keys import side_by_side
from engine.demos.limits import check_size, unpacking
from engine.demos.types import Recording, last_rows
from engine.errors import InputError


def read_minari(folder: Path, images: bool) -> Recording | None:
    """Read a dataset's folder, or the folder `data` within it.

    With `images`, image observations become stacks of frames, and are not flattened.
    """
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
        return _read_episodes(MinariStorage.read(data), described, images)


def _read_episodes(storage: Any, described: dict[str, Any], images: bool) -> Recording:
    from gymnasium.spaces import Box, Discrete, flatdim

    observed, acted = storage.observation_space, storage.action_space
    if not (isinstance(acted, Box | Discrete) and observed.is_np_flattenable):
        raise InputError(f"No task here observes {observed} and acts in {acted}.")
    row_size = 4 * (flatdim(observed) + flatdim(acted))
    check_size(storage.total_steps, storage.total_steps * row_size)
    parts: dict[str, list[Array]] = {
        name: [] for name in ("observations", "actions", "rewards", "terminations", "truncations")
    }
    steps, names = 0, list[str]()
    for episode in storage.get_episodes(range(storage.total_episodes)):
        episode["observations"], names = _observations(observed, episode["observations"], images)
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
    # Only the id is taken from the spec: making one would import what it names.
    if task := json.loads(described.get("env_spec") or "{}").get("id"):
        metadata["task"] = task
    return Recording("Minari", **columns, stops=stops, names=names, metadata=metadata)


def _observations(space: Any, values: Any, images: bool) -> tuple[Array, list[str]]:
    """An episode's observations as the task gives them, with names if they are a Dict's."""
    from gymnasium.spaces import Dict

    if images and space.dtype == np.uint8 and len(space.shape) == 3 and space.shape[2] in CHANNELS:
        recent = np.arange(len(values))[:, None] + np.arange(1 - STACK, 1)
        return from_pixels(values)[np.maximum(recent, 0)], []
    if isinstance(space, Dict):
        return side_by_side(_parts(space, values))
    return _flatten(space, values), []


def _parts(space: Any, values: Any, stem: str = "") -> dict[str, Array]:
    """A Dict's leaves, each named by the keys that lead to it."""
    from gymnasium.spaces import Dict

    if not isinstance(space, Dict):
        return {stem: _flatten(space, values)}
    nested = (_parts(part, values[key], f"{stem} {key}".lstrip()) for key, part in space.items())
    return {name: rows for parts in nested for name, rows in parts.items()}


def _flatten(space: Any, values: Any) -> Array:
    """Gymnasium's flattening, for a whole episode at once."""
    from gymnasium import spaces

    if isinstance(space, spaces.Dict):
        return side_by_side(_parts(space, values))[0]
    if isinstance(space, spaces.Tuple):
        return np.hstack([_flatten(*each) for each in zip(space, values, strict=True)])
    if isinstance(space, spaces.Box):
        return np.reshape(values, (len(values), -1))
    return np.array([spaces.flatten(space, value) for value in values], np.float32)

"""Minari datasets, through Minari's own library."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, flatdim

from engine.data.frames import CHANNELS, STACK, from_pixels
from engine.data.gym_spaces import Observed
from engine.data.parts import column_names
from engine.data.transitions import Array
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
        raise InputError(
            "Minari datasets need the minari extra. In gairl's folder: pip install '.[minari]'"
        ) from error
    with unpacking("This Minari dataset"):
        return _read_episodes(MinariStorage.read(data), described, images)


def _read_episodes(storage: Any, described: dict[str, Any], images: bool) -> Recording:
    observed, acted = storage.observation_space, storage.action_space
    found = Observed.of(observed)
    if not (
        isinstance(acted, Box | Discrete | MultiDiscrete | MultiBinary)
        and (found.usable or isinstance(observed, Box))
    ):
        raise InputError(f"No task here observes {observed} and acts in {acted}.")
    row_size = 4 * (sum(part.flat_size for part in found.states + found.refused) + flatdim(acted))
    check_size(storage.total_steps, storage.total_steps * row_size)
    parts: dict[str, list[Array]] = {
        name: [] for name in ("observations", "actions", "rewards", "terminations", "truncations")
    }
    steps = 0
    for episode in storage.get_episodes(range(storage.total_episodes)):
        episode["observations"] = _observations(observed, episode["observations"], images)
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
    names = column_names(found.states) if isinstance(observed, Dict) else []
    notes = [f"Observations not read: {', '.join(found.unseen)}."] if found.unseen else []
    return Recording("Minari", **columns, stops=stops, names=names, metadata=metadata, notes=notes)


def _observations(space: Any, values: Any, images: bool) -> Array:
    """An episode's observations as the task gives them."""
    if images and space.dtype == np.uint8 and len(space.shape) == 3 and space.shape[2] in CHANNELS:
        recent = np.arange(len(values))[:, None] + np.arange(1 - STACK, 1)
        return from_pixels(values)[np.maximum(recent, 0)]
    observed = Observed.of(space)
    return np.hstack([part.rows(part.pick(values)) for part in observed.states + observed.refused])

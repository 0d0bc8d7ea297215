"""The project's own demonstration file: an .npz of flat arrays with a row a step."""

import contextlib
import io
import json
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from engine.data.frames import CHANNELS, Album, are_frames, from_pixels
from engine.data.serialisation import write_atomically
from engine.data.transitions import Array, Transitions
from engine.demos.formats.arrays import Arrays
from engine.demos.formats.columns import FLAGS
from engine.demos.types import Recording
from engine.errors import InputError

# These arrays may also be named as a table's columns are, such as `terminated`.
_ROLES = FLAGS | {"reward": "rewards", "next_observations": "next_observations"}


def read_native(arrays: Arrays) -> Recording | None:
    if not arrays.has("observations", "actions"):
        return None
    names = ["dones", "frames", *(each.name for each in fields(Transitions))]
    sources = {name: name for name in names}
    sources |= {own: arrays.named_for(role) for role, own in _ROLES.items() if not arrays.has(own)}
    columns = arrays.take(**sources)
    metadata: dict[str, Any] = {}
    # The steps are usable even if the metadata is damaged.
    with contextlib.suppress(ValueError, TypeError):
        metadata = dict(json.loads(arrays.text("metadata") or "{}"))
    unread = sorted(arrays.headers.keys() - {*sources.values(), "metadata"})
    notes = [f"Arrays not read: {', '.join(unread)}."] if unread else []
    if (images := columns.pop("frames", None)) is not None:
        columns |= _look_up(images, columns)
    return Recording("gairl", **columns, metadata=metadata, notes=notes)


def _look_up(images: Array, columns: dict[str, Array]) -> dict[str, Array]:
    """Replace observations that are indices into `images` with the frames that they refer to."""
    if images.dtype != np.uint8 or images.ndim != 4 or images.shape[3] not in CHANNELS:
        raise InputError("Its frames must be uint8, shaped [frames, height, width, 1 or 3].")
    frames, found = from_pixels(images), {}
    for name in columns.keys() & {"observations", "next_observations"}:
        numbers = columns[name]
        if numbers.dtype.kind not in "iu" or ((numbers < 0) | (numbers >= len(frames))).any():
            raise InputError(f"Its {name} must number its frames, from 0 to {len(frames) - 1}.")
        found[name] = frames[numbers]
    return found


def write_native(path: Path, steps: Transitions, metadata: dict[str, Any]) -> None:
    content = io.BytesIO()
    arrays: dict[str, Any] = {**steps.columns(), "metadata": np.array(json.dumps(metadata))}
    if are_frames(steps.observations):
        album = Album()
        arrays |= {
            name: album.number(arrays[name]) for name in ("observations", "next_observations")
        }
        arrays["frames"] = album.pixels()
    np.savez_compressed(content, **arrays)
    write_atomically(path, content.getvalue())

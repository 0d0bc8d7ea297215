"""Atomic file writes, and saving nested arrays without pickle."""

import json
import os
import zlib
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import safetensors
import safetensors.numpy

from engine.data.frames import Album, are_frames, from_pixels

State = dict[str, Any]  # Nested dicts and lists of NumPy arrays and JSON values. Keys are text.


class Stateful(Protocol):
    """Anything that can be saved in a checkpoint and restored from it."""

    def state(self) -> State: ...

    def restore(self, state: State) -> None: ...


def write_atomically(path: Path, content: bytes) -> None:
    """Write a file so that a crash leaves either the old content or the new."""
    draft = path.with_name(f".{path.name}.{os.getpid()}.draft")
    try:
        draft.unlink(missing_ok=True)  # A leftover link of this name must not be followed.
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:  # The error from a failed write does not name the file.
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        draft.unlink(missing_ok=True)


def save_state(path: Path, state: State) -> None:
    """Write a safetensors file: the arrays as tensors, the tree around them as JSON metadata."""
    arrays: dict[str, np.ndarray] = {}
    album = Album()

    def shelve(value: object) -> object:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray):
            raise TypeError(f"cannot store a {type(value).__name__}")
        name = str(len(arrays))
        if are_frames(value):
            arrays[name] = album.number(value)
            return {"$frames": name}
        arrays[name] = np.asarray(value, order="C")
        return {"$array": name}

    tree = json.dumps(state, default=shelve)
    if album:
        arrays["frames"] = album.pixels()
    notes = {"tree": tree, "crc32": _checksum(tree, arrays)}
    write_atomically(path, safetensors.numpy.save(arrays, notes))


def _checksum(tree: str, arrays: dict[str, np.ndarray]) -> str:
    total = zlib.crc32(tree.encode())
    for name in sorted(arrays):
        total = zlib.crc32(arrays[name].data, total)
    return str(total)


def load_state(path: Path) -> State:
    """Read what `save_state` wrote. Raises ValueError if the file is damaged."""
    try:
        with safetensors.safe_open(path, "np") as file:
            notes, arrays = file.metadata(), {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if "crc32" in notes and notes["crc32"] != _checksum(notes["tree"], arrays):
            raise ValueError("its checksum does not match")
        frames = from_pixels(arrays.pop("frames", np.zeros((0, 1, 1, 1))))

        def fetch(node: dict[str, Any]) -> object:
            if "$frames" in node:
                return frames[arrays[node["$frames"]]]
            return arrays[node["$array"]] if "$array" in node else node

        return json.loads(notes["tree"], object_hook=fetch)
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is damaged: {error}") from error

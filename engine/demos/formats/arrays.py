"""Reads .npz and HDF5 files of named arrays, checking their shapes before loading any data."""

import math
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from engine.data.transitions import Array
from engine.demos.formats.columns import USUAL
from engine.demos.limits import check_size, unpacking
from engine.demos.names import plain
from engine.errors import InputError

Header = tuple[tuple[int, ...], np.dtype]  # an array's shape and type

HOW_TO_SAVE = """\
    np.savez(
        "demos.npz",
        observations=...,       # [steps, size], the episodes one after another
        actions=...,            # [steps], or [steps, size] if continuous
        next_observations=...,  # [steps, size], optional
        terminations=...,       # [steps], true where the task ended an episode
        truncations=...,        # [steps], true where a time limit did
        rewards=...,            # [steps], optional
    )"""


@dataclass(frozen=True)
class Arrays:
    headers: dict[str, Header]
    load: Callable[[str], Any]

    def has(self, *names: str) -> bool:
        return all(name in self.headers for name in names)

    def named_for(self, role: str) -> str:
        """The array whose name is a usual one for this role, such as `obs`, if there is one."""
        return next((name for name in self.headers if plain(name) in USUAL[role]), "")

    def take(self, **names: str) -> dict[str, Any]:
        """Load the arrays given as keyword=name, and return them by keyword. Skip absent ones."""
        present = {key: name for key, name in names.items() if self.has(name)}
        self._check(list(present.values()), [present["actions"]])
        return {key: self._unpacked(name) for key, name in present.items()}

    def numbers(self, name: str) -> Array:
        self._check([name], [])
        return self._unpacked(name)

    def episodes(self, names: Sequence[Sequence[str]]) -> tuple[list[Array], list[int]]:
        """Concatenate each column's episodes. Also returns the episodes' lengths.

        `names` has, for each episode, the name of its array for each column, actions first.
        """
        if not names:
            raise InputError("It holds no steps.")
        self._check([name for own in names for name in own], [own[0] for own in names])
        lengths = [self._length(own[0]) for own in names]
        for own, length in zip(names, lengths, strict=True):
            for name, first in zip(own, names[0], strict=True):
                due = (length, *self.headers[first][0][1:])
                if (shape := self.headers[name][0]) != due:
                    raise InputError(f"Its array '{name}' has shape {shape}, but needs {due}.")
        columns = zip(*names, strict=True)
        return [np.concatenate([*map(self._unpacked, column)]) for column in columns], lengths

    def text(self, name: str) -> str | None:
        if not (self.has(name) and self.headers[name][1].kind == "U"):
            return None
        check_size(size=_size(self.headers[name]))
        return str(self._unpacked(name))

    def _check(self, names: Sequence[str], actions: Sequence[str]) -> None:
        for name in names:
            if not self.has(name):
                raise InputError(f"It lacks the array '{name}'.")
            if (kind := self.headers[name][1]).kind not in "biuf":
                held = "pickled objects, which are never loaded" if kind.hasobject else kind
                raise InputError(f"'{name}' must be numbers, but holds {held}.\n{how_to_convert()}")
        size = sum(_size(self.headers[name]) for name in names)
        check_size(sum(map(self._length, actions)), size)

    def _length(self, name: str) -> int:
        return next(iter(self.headers[name][0]), 0)

    def _unpacked(self, name: str) -> Array:
        with unpacking(f"Its array '{name}'"):
            return np.asarray(self.load(name))


@contextmanager
def open_npz(path: Path) -> Iterator[Arrays]:
    with unpacking():
        archive = zipfile.ZipFile(path)

    def load(name: str) -> Array:
        with archive.open(f"{name}.npy") as member:
            return npy.read_array(member, allow_pickle=False)

    with archive:
        headers = {}
        for name in [name[:-4] for name in archive.namelist() if name.endswith(".npy")]:
            with unpacking(f"Its array '{name}'"), archive.open(f"{name}.npy") as member:
                headers[name] = npy_header(member)
        yield Arrays(headers, load)


@contextmanager
def open_hdf5(path: Path) -> Iterator[Arrays]:
    import h5py

    headers: dict[str, Header] = {}

    def visit(name: str, node: object) -> None:
        if isinstance(node, h5py.Dataset):
            headers[name] = (node.shape or (), node.dtype)

    with unpacking():
        file = h5py.File(path, "r", locking=False)  # Shared file systems often refuse locks.
    with file:
        with unpacking():
            file.visititems(visit)
        yield Arrays(headers, lambda name: file[name][()])


def npy_header(file: IO[bytes]) -> Header:
    first = npy.read_magic(file) == (1, 0)
    shape, _, kind = (npy.read_array_header_1_0 if first else npy.read_array_header_2_0)(file)
    return shape, kind


def unknown_layout(headers: dict[str, Header]) -> InputError:
    listed = [
        f"    {name}: shape {shape}, {'pickled objects' if kind.hasobject else kind}"
        for name, (shape, kind) in headers.items()
    ]
    if len(listed) > 20:
        listed[20:] = [f"    and {len(listed) - 20:,} more"]
    found = "\n".join(listed) or "    no arrays"
    return InputError(
        f"Its layout is not a known one, and is not guessed. It holds:\n{found}\n{how_to_convert()}"
    )


def how_to_convert() -> str:
    return f"Load it in Python, and save its steps like this:\n{HOW_TO_SAVE}"


def _size(header: Header) -> int:
    """The array's bytes once loaded, when even uint8 becomes float32."""
    return math.prod(header[0]) * max(4, header[1].itemsize)

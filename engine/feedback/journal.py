"""The append-only file of a run's labels. A change is on disk before its method returns."""

import os
import threading
import zlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from engine.data.frames import Album, are_frames, from_pixels
from engine.errors import InputError, RunError
from engine.feedback.labels import Key, Label


class _Added(msgspec.Struct, tag="label", tag_field="entry"):
    label: Label


class _Changed(msgspec.Struct, tag="change", tag_field="entry"):
    id: int
    key: Key


class _Removed(msgspec.Struct, tag="remove", tag_field="entry"):
    id: int


class _SetAside(msgspec.Struct, tag="set aside", tag_field="entry"):
    by: str


class _BroughtBack(msgspec.Struct, tag="bring back", tag_field="entry"):
    by: str


_Entry = _Added | _Changed | _Removed | _SetAside | _BroughtBack


class _Packed(msgspec.Struct, omit_defaults=True):
    """A NumPy array as it is stored in the journal's JSON."""

    dtype: str
    shape: list[int]
    data: bytes
    # For images. `data` then holds indices into these frames, whose bytes are compressed.
    frames: "_Packed | None" = None


def _pack(array: np.ndarray) -> _Packed:
    if not are_frames(array):
        return _Packed(array.dtype.str, list(array.shape), array.tobytes())
    album = Album()
    packed = _pack(album.number(array))
    packed.frames = _pack(album.pixels())
    packed.frames.data = zlib.compress(packed.frames.data)
    return packed


def _unpack(_: type, node: Any) -> np.ndarray:
    packed = msgspec.convert(node, _Packed)
    array = np.frombuffer(packed.data, packed.dtype).reshape(packed.shape)
    if (frames := packed.frames) is None:
        return array
    try:
        images = np.frombuffer(zlib.decompress(frames.data), np.uint8).reshape(frames.shape)
        return from_pixels(images)[array]
    except (zlib.error, LookupError) as error:  # msgspec reports only a ValueError as damage.
        raise ValueError(f"its frames are unreadable: {error}") from error


_encoder = msgspec.json.Encoder(enc_hook=_pack)
_decoder = msgspec.json.Decoder(_Entry, dec_hook=_unpack)


class Journal:
    """A run's labels, rebuilt from a JSON Lines log of additions, changes and removals.

    Anyone may read a journal. Only the engine that holds the run may change it.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.version = 0  # grows with every change
        self.next_id = 1
        self._labels: dict[int, Label] = {}
        self._removed: dict[int, Label] = {}
        self._aside: dict[int, Label] = {}
        self._lock = threading.RLock()
        content = path.read_bytes() if path.exists() else b""
        self.torn, self._size = False, 0
        self._separator = b""  # a newline, if the file's last line lacks one
        for number, line in enumerate(content.splitlines(keepends=True), start=1):
            try:
                if line.strip():
                    self._apply(_decoder.decode(line))
            except msgspec.DecodeError as error:
                if line.endswith(b"\n") or self._size + len(line) < len(content):
                    raise InputError(
                        f"Line {number} of {path} is damaged ({error}). "
                        "Delete that line to open the other labels."
                    ) from error
                self.torn = True  # A crash cut the last line short, so it was never acknowledged.
            else:
                self._size += len(line)
                self._separator = b"" if line.endswith(b"\n") else b"\n"

    def __len__(self) -> int:
        return len(self._labels)

    def in_force(self) -> list[Label]:
        """The labels that have not been removed or set aside, with any changes applied."""
        with self._lock:
            return list(self._labels.values())

    def removed(self) -> list[Label]:
        """The labels that can be restored, in the order of their removal."""
        with self._lock:
            return list(self._removed.values())

    def aside(self) -> list[Label]:
        with self._lock:
            return list(self._aside.values())

    def set_aside(self, by: str) -> None:
        """Take the labels that a trainer has given so far out of force, until `bring_back`."""
        self._append([_SetAside(by)])

    def bring_back(self, by: str) -> None:
        self._append([_BroughtBack(by)])

    def add(self, *labels: Label) -> list[Label]:
        """Store the labels, each under a new id."""
        with self._lock:
            numbered = [replace(label, id=n) for n, label in enumerate(labels, self.next_id)]
            self._append([_Added(label) for label in numbered])
            return numbered

    def change(self, label_id: int, key: Key) -> None:
        self._append([_Changed(label_id, key)])

    def remove(self, *label_ids: int) -> None:
        self._append([_Removed(label_id) for label_id in label_ids])

    def restore(self, label_id: int) -> None:
        """Put a removed label back as it was, under its own id and in its old place."""
        with self._lock:
            self._append([_Added(self._removed[label_id])])

    def _append(self, entries: Sequence[_Entry]) -> None:
        with self._lock:
            lines = self._separator + _encoder.encode_lines(entries)
            try:
                with self.path.open("ab") as file:
                    file.truncate(self._size)
                    file.write(lines)
                    file.flush()
                    os.fsync(file.fileno())
            except OSError as error:
                raise RunError(f"Could not write to {self.path}: {error.strerror}.") from error
            self._size, self._separator = self._size + len(lines), b""
            for entry in entries:
                self._apply(entry)

    def _apply(self, entry: _Entry) -> None:
        match entry:
            case _Added(label):
                self._labels[label.id] = label
                if self._removed.pop(label.id, None):
                    self._labels = dict(sorted(self._labels.items()))
                self.next_id = max(self.next_id, label.id + 1)
            case _Changed(label_id, key) if label_id in self._labels:
                self._labels[label_id] = replace(self._labels[label_id], key=key)
            case _Removed(label_id) if label_id in self._labels:
                self._removed[label_id] = self._labels.pop(label_id)
            case _SetAside(by):
                self._labels, self._aside = _moved(by, self._labels, self._aside)
            case _BroughtBack(by):
                self._aside, self._labels = _moved(by, self._aside, self._labels)
        self.version += 1


def _moved(
    by: str, source: dict[int, Label], target: dict[int, Label]
) -> tuple[dict[int, Label], dict[int, Label]]:
    """Both, once a trainer's labels have gone from one to their places in the other."""
    moving = {number: label for number, label in source.items() if label.by == by}
    staying = {number: label for number, label in source.items() if label.by != by}
    return staying, dict(sorted((target | moving).items()))

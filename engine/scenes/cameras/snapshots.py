"""The numbers in an environment's attributes: read from one instance, and written to another."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from engine.data.transitions import Array

Path = tuple[Any, ...]

_DEEPEST, _MOST_MEMBERS = 3, 32
_FEW = 8  # An attribute with at most this many numbers is kept even if it never changed.
_NUMBERS = (int, float, np.number, np.bool_)
_VECTORS = ("b2Vec2", "Vector2", "Rect")
_BODY = "b2Body"
_NOT_STATE = ("spec", "metadata", "action_space", "observation_space", "_np_random_seed")


@dataclass(frozen=True)
class Slot:
    path: Path  # attribute names, keys and indices, from the environment down
    kind: type
    shape: tuple[int, ...]
    dtype: np.dtype

    @property
    def size(self) -> int:
        return int(np.prod(self.shape))

    def read(self, core: object) -> Array:
        return _as_array(self._holder(core)[self.path[-1]])

    def write(self, core: object, numbers: Array) -> None:
        holder, key = self._holder(core), self.path[-1]
        if self.kind.__name__ == _BODY:
            holder[key].position, holder[key].angle = numbers[:2].tolist(), float(numbers[2])
            return
        # An integer when first seen, such as `self.x = 0`, may have become a float since.
        exact = self.dtype.kind == "f" or (numbers == np.round(numbers)).all()
        values = numbers.astype(self.dtype if exact else float).reshape(self.shape)
        if self.kind is np.ndarray:
            holder[key] = values
        elif self.shape:
            holder[key] = getattr(self.kind, "_make", self.kind)(values.tolist())
        else:
            holder[key] = values.item()

    def _holder(self, core: object) -> Any:
        holder = vars(core)
        for key in self.path[:-1]:
            holder = _members(holder[key])
        return holder


def survey(core: object) -> dict[Slot, bytes]:
    """Every attribute that holds numbers, with its present content."""
    return {
        Slot(path, type(value), array.shape, array.dtype): array.tobytes()
        for path, value, array in _leaves(vars(core), ())
    }


class Layout:
    """The attributes that a pose holds: those in every survey that may matter and fit `room`."""

    def __init__(self, surveys: Sequence[dict[Slot, bytes]], room: int) -> None:
        contents: dict[tuple, list[bytes]] = {}
        newest: dict[tuple, Slot] = {}
        for slots in surveys:
            for slot, content in slots.items():
                contents.setdefault((slot.path, slot.shape), []).append(content)
                newest[slot.path, slot.shape] = slot
        steady = {
            newest[key]: len(set(seen)) == 1
            for key, seen in contents.items()
            if len(seen) == len(surveys)
        }
        self.spans: dict[Slot, slice] = {}
        used = 0
        for slot in sorted(steady, key=lambda slot: (steady[slot], slot.size)):
            minor = steady[slot] and (len(slot.path) > 1 or slot.size > _FEW)
            if not minor and used + slot.size <= room:
                self.spans[slot] = slice(used, used + slot.size)
                used += slot.size
        # A hash, to tell this layout from another version's. float32 holds 24 bits of it exactly.
        described = repr([(slot.path, slot.shape) for slot in self.spans])
        self.mark = 1 + zlib.crc32(described.encode()) % 2**23
        scalars = [(s, span) for s, span in self.spans.items() if len(s.path) == 1 and not s.shape]
        self._names = [slot.path[0] for slot, _ in scalars]
        self._places = np.array([span.start for _, span in scalars], int)
        self._others = [each for each in self.spans.items() if each not in scalars]

    def read(self, core: object, numbers: Array) -> bool:
        """Fill `numbers`. False if the environment no longer has this layout."""
        attributes = vars(core)
        try:
            numbers[self._places] = [attributes[name] for name in self._names]
            for slot, span in self._others:
                values = slot.read(core)
                if values.shape != slot.shape:
                    return False
                numbers[span] = values.ravel()
        except (LookupError, TypeError, ValueError):
            return False
        return True

    def write(self, core: object, numbers: Array) -> None:
        for slot, span in self.spans.items():
            if not np.isnan(numbers[span]).any():  # None is read as NaN.
                slot.write(core, numbers[span])


def _members(value: Any) -> Any:
    return value if isinstance(value, dict | list) else vars(value)


def _as_array(value: Any) -> Array:
    kind = type(value).__name__
    if kind == _BODY:
        return np.array((*value.position.tuple, value.angle))
    return np.asarray(value.tuple if kind == "b2Vec2" else value)


def _numeric(value: Any) -> Array | None:
    if isinstance(value, list | tuple):
        if not (value and isinstance(value[0], (*_NUMBERS, list, tuple, np.ndarray))):
            return None
    elif not (
        isinstance(value, (*_NUMBERS, np.ndarray)) or type(value).__name__ in (_BODY, *_VECTORS)
    ):
        return None
    try:
        array = _as_array(value)
    except ValueError:  # ragged
        return None
    return array if array.dtype.kind in "biuf" and array.size else None


def _leaves(holder: Any, path: Path) -> Iterator[tuple[Path, Any, Array]]:
    for key, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
        if key in _NOT_STATE or callable(value):
            continue
        if (array := _numeric(value)) is not None:
            yield (*path, key), value, array
        elif isinstance(value, dict | list) or hasattr(value, "__dict__"):
            members = _members(value)
            if len(path) + 1 < _DEEPEST and len(members) <= _MOST_MEMBERS:
                yield from _leaves(members, (*path, key))

"""What is kept of an episode so that its steps can be drawn later, just as they happened."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from engine.data.serialisation import State
from engine.data.transitions import Array


@dataclass(frozen=True, eq=False)
class Take:
    """An episode's seed and its actions so far, from which it can be replayed."""

    seed: int
    actions: Array


class Origin(NamedTuple):
    """Where a step comes from."""

    place: int  # its index in its episode
    take: Take | None = None
    capture: bytes = b""  # what a camera noted at the time
    scenery: bytes = b""  # and the part of that which seldom changes


UNKNOWN = Origin(-1)


def start_of(origins: Sequence[Origin]) -> int | None:
    return origins[0].place if origins and origins[0] != UNKNOWN else None


@dataclass(frozen=True)
class Footage:
    """The origins of some steps of one episode, in the form that a label stores."""

    places: Array
    take: Take | None
    captures: tuple[bytes, ...]  # each distinct one, once
    chosen: Array  # [steps, 2]: each one's capture and scenery, as indices into `captures`

    @classmethod
    def of(cls, origins: Sequence[Origin]) -> Self | None:
        """None if the origins hold nothing to draw from."""
        if UNKNOWN in origins or not any(origin.take or origin.capture for origin in origins):
            return None
        last, take, *_ = origins[-1]
        captures, chosen = _captures(origins)
        places = np.array([origin.place for origin in origins], np.int32)
        take = take and Take(take.seed, take.actions[: last + 1].copy())
        return cls(places, take, tuple(captures), chosen)

    def origins(self) -> list[Origin]:
        rows = zip(self.places.tolist(), self.chosen.tolist(), strict=True)
        held = self.captures
        return [Origin(place, self.take, held[c], held[s]) for place, (c, s) in rows]

    def without_captures(self) -> Self:
        return type(self)(self.places, self.take, (b"",), np.zeros_like(self.chosen))

    def fits(self, steps: int) -> bool:
        """Whether it is well formed, for that many steps. A client may have made it."""
        columns = (self.places, self.chosen)
        return (
            [getattr(c, "shape", None) for c in columns] == [(steps,), (steps, 2)]
            and all(c.dtype.kind == "i" and c.min() >= 0 for c in columns)
            and all(isinstance(capture, bytes) for capture in self.captures)
            and self.chosen.max() < len(self.captures)
            and (self.take is None or _is_take(self.take))
        )


def _is_take(take: object) -> bool:
    return (
        isinstance(take, Take)
        and isinstance(take.seed, int)
        and isinstance(take.actions, np.ndarray)
        and take.actions.dtype.kind in "fi"
    )


def origins_state(origins: Sequence[Origin]) -> State:
    """Origins as arrays and numbers, for a checkpoint."""
    takes, taken = _numbered([origin.take for origin in origins])
    captures, chosen = _captures(origins)
    return {
        "rows": np.column_stack([[origin.place for origin in origins], taken, chosen]),
        "takes": [take and dict(vars(take)) for take in takes],
        "captures": np.frombuffer(b"".join(captures), np.uint8),
        "ends": np.cumsum([len(capture) for capture in captures]),
    }


def restored_origins(state: State) -> list[Origin]:
    takes = [take and Take(**take) for take in state["takes"]]
    captures = [part.tobytes() for part in np.split(state["captures"], state["ends"][:-1])]
    rows = state["rows"].tolist()
    return [Origin(place, takes[t], captures[c], captures[s]) for place, t, c, s in rows]


def _captures(origins: Sequence[Origin]) -> tuple[list[bytes], Array]:
    captures, chosen = _numbered([each for origin in origins for each in origin[2:]])
    return captures, chosen.reshape(-1, 2)


def _numbered(values: Sequence) -> tuple[list, Array]:
    """The distinct values, and each value's index among them."""
    numbers: dict = {}
    indices = [numbers.setdefault(value, len(numbers)) for value in values]
    return list(numbers), np.array(indices, np.int32)

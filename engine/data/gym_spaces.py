"""Reads Gymnasium's spaces: which parts of an observation are states, and which are cameras."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple

from engine.data.parts import Levers, Part

LEAST_SIDE = 20  # pixels. Anything smaller is a grid of numbers, and no picture.
LARGEST_GRID = 4096  # numbers, in an array of three or more dimensions that is read as a state
_CHANNELS = (1, 3, 4)


@dataclass(frozen=True)
class Observed:
    """The parts of an observation space, in Gymnasium's order, sorted by what is done with them."""

    states: list[Part]  # what the agent learns from
    cameras: list[Part]  # what the trainer sees
    texts: list[Part]  # what neither does
    refused: list[Part]  # what can be neither used nor safely left out

    @classmethod
    def of(cls, space: Space) -> Self:
        found = cls([], [], [], [])
        leaves = list(_leaves(space, [], "", named=True))
        filmed = any(part.path and _is_camera(leaf, dimensions=3) for part, leaf in leaves)
        for part, leaf in leaves:
            # Beside a colour camera, a large table is its depth map.
            if filmed and (_is_camera(leaf, dimensions=3) or _is_camera(leaf, dimensions=2)):
                found.cameras.append(part)
            elif leaf.dtype is not None and leaf.dtype.kind == "U":
                found.texts.append(part)
            elif not isinstance(leaf, Box | Discrete | MultiDiscrete | MultiBinary) or (
                len(part.shape) > 2 and part.size > LARGEST_GRID
            ):
                found.refused.append(part)
            else:
                found.states.append(part)
        return found

    @property
    def usable(self) -> bool:
        return bool(self.states) and not self.refused

    @property
    def unseen(self) -> list[str]:
        """What the agent does not see, for a message."""
        kinds = {"a camera": self.cameras, "text": self.texts}
        return [f"{label(part)} ({kind})" for kind, parts in kinds.items() for part in parts]


def label(part: Part) -> str:
    return ".".join(map(str, part.path))


def is_picture(shape: Sequence[int]) -> bool:
    """Whether it is [height, width], with or without an axis of channels before or after."""
    if len(shape) == 3 and shape[2] in _CHANNELS:
        shape = shape[:2]
    elif len(shape) == 3 and shape[0] in _CHANNELS:
        shape = shape[1:]
    return len(shape) == 2 and min(shape) >= LEAST_SIDE


def levers_of(space: Space) -> Levers | None:
    if isinstance(space, MultiBinary):
        space = MultiDiscrete(np.full(space.shape, 2), np.int8)
    if not isinstance(space, MultiDiscrete):
        return None
    return Levers(list(space.shape), str(space.dtype), *_choices(space))


def _is_camera(space: Space, dimensions: int) -> bool:
    return isinstance(space, Box) and len(space.shape) == dimensions and is_picture(space.shape)


def _choices(space: Discrete | MultiDiscrete) -> tuple[list[int], list[int]]:
    counts = space.n if isinstance(space, Discrete) else space.nvec
    return np.ravel(space.start).tolist(), np.ravel(counts).tolist()


def _leaves(
    space: Space, path: list[str | int], name: str, named: bool
) -> Iterator[tuple[Part, Space]]:
    if isinstance(space, Dict):
        for key, member in space.items():
            own = f"{name} {key}".lstrip() if named else name
            yield from _leaves(member, [*path, key], own, named)
    elif isinstance(space, Tuple):
        for index, member in enumerate(space):
            yield from _leaves(member, [*path, index], name, named=False)
    else:
        shape = [int(side) for side in space.shape or ()]
        part = Part(path, name, shape, str(space.dtype), binary=isinstance(space, MultiBinary))
        if isinstance(space, Discrete | MultiDiscrete):
            starts, counts = _choices(space)
            part = replace(part, starts=starts, counts=counts)
        yield part, space

"""Relations: distances between points within an observation, such as a hand and an object.

A point is a run of one to three neighbouring numbers. Nothing says which runs are points, so
`engine.data.relation_search` proposes them.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from engine.data.transitions import Array

LONGEST = 3  # numbers in a point
ORIGIN = -1  # in place of the second point, for the length of a vector
NEAR = 0.1  # of a relation's usual distance: closer than this, its logarithm levels off


@dataclass(frozen=True)
class Relations:
    runs: Array  # [relations, 3]: where the first point starts, where the second does, their size
    usual: Array  # [relations], a typical distance

    @classmethod
    def none(cls) -> Self:
        return cls(np.zeros((0, 3), int), np.zeros(0, np.float32))

    @classmethod
    def over(cls, runs: Array, observations: Array) -> Self:
        """With the root mean square distances in these observations as the usual ones."""
        distances = cls(runs, np.ones(len(runs), np.float32)).distances(observations)
        return cls(runs, np.sqrt(np.square(distances).mean(axis=0)).astype(np.float32) + 1e-9)

    def __len__(self) -> int:
        return len(self.runs)

    def __getitem__(self, which: Array | slice) -> Self:
        return type(self)(self.runs[which], self.usual[which])

    @cached_property
    def columns(self) -> tuple[Array, Array]:
        """Of the first points and of the second, each [LONGEST, relations].

        Where there is no such number the column is ORIGIN, which `offsets` reads as zero.
        """
        first, second, size = self.runs.T
        axes = np.arange(LONGEST)[:, None]
        return (
            np.where(axes < size, first + axes, ORIGIN),
            np.where((axes < size) & (second != ORIGIN), second + axes, ORIGIN),
        )

    def offsets(self, observations: Array) -> Array:
        """From the second point to the first, in usual distances: [..., LONGEST, relations]."""
        padded = np.zeros((*observations.shape[:-1], observations.shape[-1] + 1), np.float32)
        padded[..., :-1] = observations
        first, second = self.columns
        return (padded.take(first, axis=-1) - padded.take(second, axis=-1)) / self.usual

    def distances(self, observations: Array) -> Array:
        """In usual distances: [..., relations]."""
        return _lengths(self.offsets(observations))

    @property
    def input_size(self) -> int:
        return (2 * LONGEST + 1) * len(self)

    def inputs(self, observations: Array) -> Array:
        """What a network is told of each relation: its offset, direction and log distance."""
        offsets = self.offsets(observations)
        softened = _lengths(offsets)[..., None, :] + np.float32(NEAR)
        parts = np.concatenate([offsets, offsets / softened, np.log(softened)], axis=-2)
        return parts.reshape(*observations.shape[:-1], self.input_size)


def _lengths(offsets: Array) -> Array:
    x, y, z = np.moveaxis(np.square(offsets), -2, 0)
    return np.sqrt(x + y + z)

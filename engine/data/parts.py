"""A task's own observations and actions, and how they become the rows that learners work with."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import groupby
from operator import getitem
from typing import Any

import numpy as np

from engine.data.transitions import Array

# Up to this many, each combination of levers is one discrete action. Beyond, each lever is a
# continuous action that is rounded.
MOST_COMBINATIONS = 128


@dataclass(frozen=True)
class Part:
    """One array of an observation: all of it, or a leaf of a Dict or a Tuple."""

    path: list[str | int]  # the keys that lead to it
    name: str  # its Dict keys, joined. The members of a Tuple share the Tuple's.
    shape: list[int]
    dtype: str
    # Where each of its numbers is one of a few choices, and so becomes one-hot:
    starts: list[int] | None = None  # the least value of each
    counts: list[int] | None = None  # how many values each has
    binary: bool = False  # whether it is a MultiBinary

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def flat_size(self) -> int:
        return sum(self.counts) if self.counts else self.size

    @cached_property
    def one_hot(self) -> tuple[Array, Array]:
        """For each flat column, which of the part's numbers it tests, and for which value."""
        assert self.starts and self.counts
        values = [start + np.arange(n) for start, n in zip(self.starts, self.counts, strict=True)]
        return np.repeat(np.arange(self.size), self.counts), np.concatenate(values)

    def pick(self, observation: Any) -> Any:
        return reduce(getitem, self.path, observation)

    def rows(self, values: Any) -> Array:
        """[steps, flat_size], from the part's values at each step."""
        if not self.counts:
            return np.asarray(values, self.dtype).reshape(len(values), -1)
        given, (numbers, choices) = np.reshape(values, (len(values), self.size)), self.one_hot
        rows = given[:, numbers] == choices
        if len(wrong := np.flatnonzero(rows.sum(axis=1) != self.size)):
            raise ValueError(
                f"{self.name or 'an observation'} is {given[wrong[0]].tolist()}, "
                "which is outside the observation_space"
            )
        return rows.astype(self.dtype)


def flat_row(parts: Sequence[Part], observation: Any) -> Array:
    """One observation as `gymnasium.spaces.flatten` would give it, if it had only these parts."""
    return np.concatenate([part.rows([part.pick(observation)])[0] for part in parts])


def column_names(parts: Sequence[Part], one_hot: bool = True) -> list[str]:
    """A name for each number of a flat observation, with or without its choices made one-hot."""
    names = []
    for stem, own in groupby(parts, lambda part: part.name):
        size = sum(part.flat_size if one_hot else part.size for part in own)
        names += [stem] if stem and size == 1 else [f"{stem or 'obs'}_{n}" for n in range(size)]
    return names


@dataclass(frozen=True)
class Levers:
    """A MultiDiscrete action, or a MultiBinary one, whose buttons are levers of two positions."""

    shape: list[int]
    dtype: str
    starts: list[int]  # each lever's least position
    counts: list[int]  # how many positions each has

    @property
    def combinations(self) -> int:
        return math.prod(self.counts)

    @property
    def combined(self) -> bool:
        """Whether a learner's action is the number of a combination, and not a row of positions."""
        return len(self.counts) == 1 or self.combinations <= MOST_COMBINATIONS

    @cached_property
    def bounds(self) -> tuple[Array, Array]:
        """Each lever's least and greatest position."""
        least = np.array(self.starts, np.float32)
        return least, least + np.array(self.counts, np.float32) - 1

    @cached_property
    def table(self) -> Array:
        """[combinations, levers]: the positions in each. The last lever changes fastest."""
        return np.indices(self.counts).reshape(len(self.counts), -1).T + self.starts

    def nearest(self, positions: Array) -> Array:
        least, greatest = self.bounds
        return np.minimum(np.maximum(np.rint(positions), least), greatest)

    def actions(self, positions: Array) -> Array:
        """A learner's actions, from rows of legal positions."""
        if not self.combined:
            return positions.astype(np.float32)
        offsets = positions.astype(np.int64) - self.starts
        return np.asarray(np.ravel_multi_index(tuple(offsets.T), self.counts), np.int64)

    def positions(self, actions: Array) -> Array:
        """Rows of positions, from a learner's actions."""
        return self.table[actions] if self.combined else self.nearest(actions)

    def native(self, action: Array) -> Array:
        """One action of a learner, in the task's own shape and type."""
        return self.positions(action).reshape(self.shape).astype(self.dtype)

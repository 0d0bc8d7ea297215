"""The types for demonstrations: as a file stores them, and once they have been read."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from engine.data.transitions import Array, Transitions


@dataclass(frozen=True)
class Demos:
    path: Path
    format: str
    steps: Transitions
    metadata: dict[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()  # what was found or assumed, a sentence each, for the user

    @property
    def episodes(self) -> int | None:
        """The number of episodes, or None if the file marks none and holds only unordered steps."""
        count = int(self.steps.ends.sum())
        return None if count == 1 and self.steps.loose else count

    @property
    def mean_return(self) -> float | None:
        rewards, episodes = self.steps.rewards, self.episodes
        return None if rewards is None or episodes is None else float(rewards.sum()) / episodes

    @property
    def summary(self) -> str:
        steps, mean = counted(len(self.steps), "step"), self.mean_return
        if self.episodes is None:
            return f"{steps} with no episode marks"
        worth = "no rewards" if mean is None else f"mean return {mean:.2f}"
        return f"{counted(self.episodes, 'episode')}, {steps}, {worth}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


@dataclass(frozen=True)
class Recording:
    """A file's arrays, with a row a step, in any numeric type. Those that it lacks are None."""

    format: str
    observations: Array  # may have one extra row for each episode, or one extra in all
    actions: Array
    next_observations: Array | None = None
    rewards: Array | None = None
    terminations: Array | None = None
    truncations: Array | None = None
    dones: Array | None = None  # the episode was over, by a termination or a time-out
    stops: Array | None = None  # the last recorded step of an episode, even an unfinished one
    followed: Array | None = None  # whether the next observation is known, as in `Transitions`
    lines: Array | None = None  # each step's line number, in a text file
    names: Sequence[str] = ()  # of each number of an observation, where the format has them
    aliases: Sequence[Sequence[str]] = ()  # other lists of names for the same numbers
    unordered_keys: Sequence[str] = ()  # its keys, if the format keeps them in no order
    metadata: dict[str, Any] = field(default_factory=dict)
    notes: Sequence[str] = ()


def as_rows(values: Array) -> Array:
    """Reshape to [steps, size], whatever shape each step has."""
    return values.reshape(len(values), math.prod(values.shape[1:]))


def last_rows(lengths: Sequence[int] | Array) -> Array:
    """Flags for the last step of each episode, given how long each is."""
    lengths = np.asarray(lengths, np.int64)
    flags = np.zeros(lengths.sum(), bool)
    flags[lengths.cumsum()[lengths > 0] - 1] = True
    return flags

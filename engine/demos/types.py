"""Demonstrations as a format holds them, and what reading them gives."""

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
        """None where nothing marks them: the steps are then loose observations and actions."""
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
    """Arrays with a row a step, in any numeric type. None is for what the format does not say."""

    format: str
    observations: Array  # or with one more row for each episode, or one more in all
    actions: Array
    next_observations: Array | None = None
    rewards: Array | None = None
    terminations: Array | None = None
    truncations: Array | None = None
    dones: Array | None = None  # the episode was over, by a termination or a time-out
    stops: Array | None = None  # the last step recorded of an episode, over or not
    followed: Array | None = None  # as in `Transitions`
    lines: Array | None = None  # where a text file has each step
    names: Sequence[str] = ()  # of each number of an observation, where the format has them
    unordered_keys: Sequence[str] = ()  # its keys, if the format keeps them in no order
    metadata: dict[str, Any] = field(default_factory=dict)
    notes: Sequence[str] = ()


def as_rows(values: Array) -> Array:
    """[steps, size], whatever shape each step has."""
    return values.reshape(len(values), math.prod(values.shape[1:]))


def last_rows(lengths: Sequence[int] | Array) -> Array:
    """Flags for the last step of each episode, given how long each is."""
    lengths = np.asarray(lengths, np.int64)
    flags = np.zeros(lengths.sum(), bool)
    flags[lengths.cumsum()[lengths > 0] - 1] = True
    return flags

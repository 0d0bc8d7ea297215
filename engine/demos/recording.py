"""Demonstrations as a format holds them, before their steps are paired up and checked."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from engine.transitions import Array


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

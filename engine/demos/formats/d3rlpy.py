"""Reads d3rlpy's dumps: flat arrays in its version 1, and arrays for each episode in version 2."""

from itertools import count, takewhile

import numpy as np

from engine.demos.checks import flags
from engine.demos.formats.arrays import Arrays
from engine.demos.types import Recording, as_rows, last_rows


def read_d3rlpy_1(arrays: Arrays) -> Recording | None:
    """Only `episode_terminals` ends an episode, and `terminals` says how it ended."""
    if not arrays.has("observations", "actions", "terminals", "episode_terminals"):
        return None
    columns = arrays.take(
        observations="observations",
        actions="actions",
        rewards="rewards",
        terminals="terminals",
        episode_terminals="episode_terminals",
    )
    steps = len(np.atleast_1d(columns["actions"]))
    stops, terminals = (
        flags(name, columns.pop(name), steps) for name in ("episode_terminals", "terminals")
    )
    return Recording("d3rlpy 1", **columns, stops=stops, terminations=terminals & stops)


def read_d3rlpy_2(arrays: Arrays) -> Recording | None:
    if not arrays.has("num_episodes", "actions_0", "terminated_0"):
        return None
    episodes = range(min(int(arrays.numbers("num_episodes").sum()), len(arrays.headers)))
    # An observation that is a tuple has an array for each of its members.
    members = takewhile(lambda n: arrays.has(f"observations_0_{n}"), count())
    seen = [f"observations_{{}}_{member}" for member in members] or ["observations_{}"]
    patterns = ["actions_{}", "rewards_{}", *seen]
    (actions, rewards, *parts), lengths = arrays.episodes(
        [[pattern.format(episode) for pattern in patterns] for episode in episodes]
    )
    terminated = [arrays.numbers(f"terminated_{episode}").any() for episode in episodes]
    stops = last_rows(lengths)
    return Recording(
        "d3rlpy 2",
        parts[0] if len(parts) == 1 else np.column_stack([as_rows(part) for part in parts]),
        actions,
        rewards=rewards,
        terminations=stops & np.repeat(terminated, lengths),
        stops=stops,
    )

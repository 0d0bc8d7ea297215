"""Steps of experience as flat arrays, the format shared by demonstrations, clips and rollouts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from engine.data.frames import as_observations

Array = NDArray[Any]


@dataclass(frozen=True)
class Transitions:
    """One row for each step. Within an episode, rows are in time order."""

    observations: Array  # [steps, size] float32, or images as `engine.data.frames` holds them
    actions: Array  # [steps] int64 or [steps, size] float32, in the environment's own units
    next_observations: Array
    terminations: Array  # [steps] bool
    truncations: Array  # [steps] bool
    rewards: Array | None = None  # [steps], the true reward; None if unknown or withheld
    # [steps] bool: whether the next observation was recorded. If not, the row repeats its own
    # observation there, and nothing may be learned from that pair. None means all were recorded.
    followed: Array | None = None

    def __len__(self) -> int:
        return len(self.observations)

    def __getitem__(self, rows: slice | Array) -> Self:
        return type(self)(**{name: column[rows] for name, column in self.columns().items()})

    def columns(self) -> dict[str, Array]:
        return {name: column for name, column in vars(self).items() if column is not None}

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """Concatenate the parts. Rewards are kept only if every part has them."""
        tables = [part.columns() for part in parts]
        if any("followed" in table for table in tables):
            for part, table in zip(parts, tables, strict=True):
                table.setdefault("followed", np.ones(len(part), bool))
        shared = [name for name in tables[0] if all(name in table for table in tables)]
        return cls(**{name: np.concatenate([table[name] for table in tables]) for name in shared})

    @classmethod
    def from_rows(cls, rows: Sequence[tuple]) -> Self:
        """Build from one tuple per step, in the fields' order. A reward of None becomes NaN."""
        observations, actions, following, terminations, truncations, rewards = zip(
            *rows, strict=True
        )
        return cls(
            as_observations(observations),
            np.array(actions),
            as_observations(following),
            np.array(terminations, bool),
            np.array(truncations, bool),
            np.array(rewards, np.float64),
        )

    def without_true_reward(self) -> Self:
        """The same steps without the true reward."""
        return replace(self, rewards=None)

    @property
    def ends(self) -> Array:
        return self.terminations | self.truncations

    @property
    def loose(self) -> bool:
        """Whether these are unconnected observation-action pairs, with no next observations."""
        return self.followed is not None and not self.followed.any()

    def episodes(self) -> list[slice]:
        """The rows of each episode. The last may be unfinished."""
        stops = np.union1d(np.flatnonzero(self.ends) + 1, [len(self)]).tolist()
        return [slice(a, b) for a, b in zip([0, *stops], stops, strict=False) if b > a]

    def thinned(self, most: int, rng: np.random.Generator) -> Self:
        """Subsample each episode at random to at most `most` steps, always keeping its last."""
        kept = []
        for rows in self.episodes():
            earlier = rng.permutation(np.arange(rows.start, rows.stop - 1))[: most - 1]
            kept += [*sorted(earlier), rows.stop - 1]
        return self[np.array(kept)]

    def returns(self) -> Array | None:
        """Each episode's true return."""
        if self.rewards is None:
            return None
        starts = [episode.start for episode in self.episodes()]
        return np.add.reduceat(self.rewards.astype(np.float64), starts)

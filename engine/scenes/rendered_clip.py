"""A clip with a scene for each step, ready to be shown."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from engine.data.footage import Footage, Origin, start_of
from engine.data.transitions import Array, Transitions
from engine.feedback.clips import Clip, Source
from engine.feedback.credit import even_credit
from engine.scenes.geometry import Scene


@dataclass(frozen=True)
class RenderedClip:
    """Every field has a row a step. A scene shows the state after its step."""

    steps: Transitions
    poses: Array
    scenes: list[Scene]
    rewards: Array  # the learned rewards when it was rendered; NaN if there are none
    sources: Sequence[Source | None] = ()  # empty for steps that are not to be judged
    played_by: str | None = None  # set for a whole episode: see `Clip`
    start: int | None = None  # the index of its first step within its episode, if that is known
    origins: Sequence[Origin] = ()  # empty if they are unknown
    corrected: Sequence[bool] = ()  # of steps that were just played: which the trainer changed

    def __len__(self) -> int:
        return len(self.scenes)

    def __getitem__(self, rows: slice) -> Self:
        columns = self.steps[rows], self.poses[rows], self.scenes[rows], self.rewards[rows]
        origins, skipped = self.origins[rows], rows.indices(len(self))[0]
        start = None if self.start is None else self.start + skipped
        start = start_of(origins) if origins else start  # Joined clips may span episodes.
        return type(self)(*columns, self.sources[rows], start=start, origins=origins)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(
            Transitions.join([part.steps for part in parts]),
            np.concatenate([part.poses for part in parts]),
            [scene for part in parts for scene in part.scenes],
            np.concatenate([part.rewards for part in parts]),
            [source for part in parts for source in part.sources],
            start=parts[0].start,
            origins=[origin for part in parts for origin in part.origins],
        )

    def clip(self, credit: Array | None = None) -> Clip:
        """The `Clip` to store in a label. The steps share the credit evenly by default."""
        credit = even_credit(len(self)) if credit is None else credit
        source = self.sources[-1] if self.sources else None
        footage = Footage.of(self.origins)
        return Clip(
            self.steps, self.poses, credit, source, self.played_by, None, self.start, footage
        )

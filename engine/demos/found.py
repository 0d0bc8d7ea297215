"""What reading demonstrations gives."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from engine.transitions import Transitions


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

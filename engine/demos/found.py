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
    def episodes(self) -> int:
        return len(self.steps.episodes())

    @property
    def mean_return(self) -> float | None:
        returns = self.steps.returns()
        return None if returns is None else float(returns.mean())

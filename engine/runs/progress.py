"""How a run is getting on: what the loop reports after each update."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Progress:
    phase: str
    steps: int
    total_steps: int
    updates: int
    labels: int
    label_budget: int
    labels_awaited: int  # Above 0, training waits for that many more.
    seconds: float  # of training alone, without start-up and waiting
    recent_return: float | None  # true, of the latest exploring episodes; None while unknown
    metrics: dict[str, float] = field(default_factory=dict)
    finished: bool = False
    stops: dict[str, str] = field(default_factory=dict)  # what ended a phase: "gate" or "budget"

    @property
    def steps_per_second(self) -> float:
        return self.steps / self.seconds if self.seconds else 0.0

    @property
    def seconds_left(self) -> float | None:
        """Of training alone."""
        rate = self.steps_per_second
        return max(0, self.total_steps - self.steps) / rate if rate else None

"""A run's progress, which the training loop reports after each update."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Estimate:
    """A mean over episodes."""

    mean: float
    margin: float | None  # half of its 95% interval; None from a single episode
    episodes: int


@dataclass(frozen=True)
class Progress:
    phase: str
    steps: int
    total_steps: int
    updates: int
    labels: int
    label_budget: int
    labels_awaited: int  # how many more labels training is waiting for
    seconds: float  # of training alone, without start-up and waiting
    recent_return: float | None  # true return of the latest training episodes; None if unknown
    metrics: dict[str, float] = field(default_factory=dict)
    finished: bool = False
    stops: dict[str, str] = field(default_factory=dict)  # what ended a phase: "gate" or "budget"
    checking: bool = False  # whether the labels awaited are on whole episodes
    labels_kept: int = 0  # how many of the labels that are left belong to such checks
    went_back: list[tuple[int, int]] = field(default_factory=list)  # from a step, to a snapshot

    @property
    def steps_per_second(self) -> float:
        return self.steps / self.seconds if self.seconds else 0.0

    @property
    def seconds_left(self) -> float | None:
        """An estimate of the training time left, without any wait for labels."""
        rate = self.steps_per_second
        return max(0, self.total_steps - self.steps) / rate if rate else None

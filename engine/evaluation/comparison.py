"""The outcome of a blind comparison: how often A was preferred to B, and how sure that is."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt
from typing import Self

Z = 1.959964  # of a 95% interval


@dataclass(frozen=True)
class Comparison:
    wins: int  # of A
    losses: int
    ties: int
    win_rate: float | None  # A tie counts half. None with no answers.
    interval: tuple[float, float] | None  # Wilson's 95% interval for that

    @classmethod
    def of(cls, verdicts: Sequence[int]) -> Self:
        """Each is +1 if A was preferred, -1 if B was, and 0 for a tie."""
        wins, losses, ties = (list(verdicts).count(each) for each in (1, -1, 0))
        if not (count := len(verdicts)):
            return cls(0, 0, 0, None, None)
        rate, prior = (wins + ties / 2) / count, Z**2 / count
        centre = (rate + prior / 2) / (1 + prior)
        margin = Z * sqrt((rate * (1 - rate) + prior / 4) / count) / (1 + prior)
        return cls(wins, losses, ties, rate, (max(0.0, centre - margin), min(1.0, centre + margin)))

    @property
    def total(self) -> int:
        return self.wins + self.losses + self.ties

    def words(self, who: str, a: str, b: str) -> list[str]:
        if self.interval is None:
            return ["No pair was judged."]
        low, high = self.interval
        better = a if low > 0.5 else b if high < 0.5 else None
        return [
            f"{who} preferred {a} in {self.wins} of {self.total}, and {b} in {self.losses}"
            + f", with {self.ties} equal" * bool(self.ties)
            + ".",
            f"Win rate: {self.win_rate:.0%} (95% interval {low:.0%} to {high:.0%}). "
            + (f"{better} is better." if better else "That does not show that either is better."),
        ]

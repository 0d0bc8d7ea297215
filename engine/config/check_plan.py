"""When a run checks itself on whole episodes, and how many of its labels that takes."""

from dataclasses import dataclass, replace

from engine.config.pacing import Pacing

MOMENTS = (0.4, 0.7)  # of the steps, besides the end
FEWEST, MOST = 4, 24  # labels for all checks: fewer show nothing, and more add little
INTERIM_SHARE = 1 / 6  # of those, for each check before the end


@dataclass(frozen=True)
class CheckPlan:
    """Of the steps and labels that `pacing` spreads out, which an extension starts anew."""

    pacing: Pacing
    share: float

    @property
    def labels(self) -> int:
        spread = self.pacing.labels - self.pacing.from_labels
        count = min(MOST, spread, max(round(self.share * spread), self.pacing.kept_for_checks))
        return count if count >= FEWEST else 0

    @property
    def interim_labels(self) -> int:
        return int(INTERIM_SHARE * self.labels)

    @property
    def moments(self) -> list[int]:
        """The steps at which the checks before the end fall due."""
        first, span = self.pacing.from_steps, self.pacing.steps - self.pacing.from_steps
        return [first + int(share * span) for share in MOMENTS] if self.interim_labels else []

    @property
    def final_labels(self) -> int:
        return self.labels - self.interim_labels * len(self.moments)

    @property
    def teaching(self) -> Pacing:
        """The pacing of the labels that are left for clips."""
        return replace(self.pacing, labels=self.pacing.labels - self.labels)

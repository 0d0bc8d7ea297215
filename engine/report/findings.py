"""A study's results, gathered over seeds and normalised."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.special import stdtrit

from engine.data.transitions import Array
from engine.study.records import Job, Point, Result

EVALUATION_SEEDS = 10  # Each episode has a seed of its own, so this counts episodes.


def margin(values: Sequence[float] | Array) -> Array:
    """Half the width of Student's 95% interval for the mean along axis 0. NaN for one value."""
    count = len(values)
    if count < 2:
        return np.full(np.shape(values)[1:], np.nan)
    return stdtrit(count - 1, 0.975) * np.std(values, axis=0, ddof=1) / np.sqrt(count)


@dataclass
class Variant:
    """A method with its varied settings, on one task."""

    jobs: list[Job] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)  # of the finished seeds
    curves: list[list[Point]] = field(default_factory=list)
    failures: int = 0
    finished: list[str] = field(default_factory=list)  # the names of those seeds' jobs
    apart: bool = False  # whether it is listed apart from runs with other files or another release

    @property
    def job(self) -> Job:
        return self.jobs[0]

    @property
    def alpha(self) -> float | None:
        """The variant's alpha, or None unless the study varies it."""
        return float(self.job.varied["alpha"]) if "alpha" in self.job.varied else None

    @property
    def means(self) -> list[float]:
        """Each seed's final return. Empty if any is unknown, since the rest would mislead."""
        if not all(result.returns for result in self.results):
            return []
        return [float(np.mean(result.returns)) for result in self.results]

    def band(self) -> tuple[Array, Array, Array] | None:
        """The learning curve: steps, mean over seeds and 95% margin. A second part starts at 0."""
        lines = []
        for curve in self.curves:
            start = curve[0].steps if curve and self.job.source else 0
            points = [(each.steps - start, each.mean) for each in curve if each.mean is not None]
            if len(points) > 1:
                lines.append(np.array(points).T)
        if not lines:
            return None
        steps = min(lines, key=lambda line: line[0, -1])[0]  # as far as every seed went
        returns = np.array([np.interp(steps, *line) for line in lines])
        return steps, returns.mean(axis=0), margin(returns)


@dataclass
class TaskFindings:
    title: str
    stated_optimal: float | None
    variants: list[Variant]

    @property
    def results(self) -> list[Result]:
        return [result for variant in self.variants for result in variant.results]

    @property
    def scored(self) -> list[Variant]:
        return [variant for variant in self.variants if variant.means]

    @cached_property
    def demonstrations(self) -> list[float]:
        """The demonstrations' returns by episode. Empty if unknown, or if they differ by run."""
        sets = {tuple(result.demonstrations) for result in self.results if result.demonstrations}
        return list(sets.pop()) if len(sets) == 1 else []

    @cached_property
    def scale(self) -> tuple[float, float] | None:
        """The returns normalised to 0 and 1: a random policy's, and the stated or best one."""
        random = [each for result in self.results for each in result.random]
        if not (random and self.scored):
            return None
        low, high = float(np.mean(random)), self.stated_optimal
        if high is None:
            rivals = [*(variant.means for variant in self.scored), self.demonstrations or [low]]
            high = max(float(np.mean(each)) for each in rivals)
        return (low, high) if high > low else None

    def normalised(self, returns: Sequence[float]) -> Array:
        assert self.scale is not None
        low, high = self.scale
        return (np.array(returns) - low) / (high - low)

    def variance(self, policies: Sequence[Sequence[float]]) -> float | None:
        """The normalised return's variance over the first evaluation seeds, averaged over runs."""
        samples = [returns[:EVALUATION_SEEDS] for returns in policies if len(returns) > 1]
        if not (samples and self.scale):
            return None
        return float(np.mean([self.normalised(each).var(ddof=1) for each in samples]))

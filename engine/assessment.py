"""How good a run's policy is, beside its demonstrations: by the true reward, or a teacher's."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from scipy.special import stdtrit

from engine.envs.make import Recipe, check_unchanged
from engine.evaluate import play_episodes
from engine.runs import Run
from engine.teachers.tastes import Taste, taste_from_file
from engine.transitions import Array, Transitions


@dataclass(frozen=True)
class Returns:
    returns: list[float]  # one for each episode
    mean: float
    std: float  # between episodes
    interval: tuple[float, float] | None  # Student's 95% for the mean; None for one episode

    @classmethod
    def of(cls, steps: Transitions, rewards: Array | None) -> Self | None:
        if rewards is None or not np.isfinite(rewards).all():
            return None
        returns = np.array([rewards[rows].sum(dtype=np.float64) for rows in steps.episodes()])
        count, mean = len(returns), float(returns.mean())
        if count == 1:
            return cls(returns.tolist(), mean, 0.0, None)
        std = float(returns.std(ddof=1))
        margin = float(stdtrit(count - 1, 0.975) * std / np.sqrt(count))
        return cls(returns.tolist(), mean, std, (mean - margin, mean + margin))


@dataclass(frozen=True)
class Assessment:
    """A `Returns` is None where it is unknown."""

    played: Transitions
    true: Returns | None
    demos_true: Returns | None
    score: Returns | None = None  # by the teacher file
    demos_score: Returns | None = None
    outcomes: dict[str, int] | None = None  # how many episodes it calls a goal, and a failure


def assess(run: Run, episodes: int, seed: int, teacher: Path | None = None) -> Assessment:
    taste = None if teacher is None else taste_from_file(teacher)
    policy, demos = run.load_policy(), run.load_demos()
    check_unchanged(run.settings, policy.spaces)
    processes = 1 if run.settings.workers == 0 else None
    played = play_episodes(Recipe.of(run.settings), policy, episodes, seed, processes)
    if not is_rewarded(run, played, demos):
        played = played.blind()
    if demos is not None and demos.loose:
        demos = None  # There are no episodes to sum over.
    true = Returns.of(played, played.rewards)
    demos_true = None if demos is None or true is None else Returns.of(demos, demos.rewards)
    if taste is None:
        return Assessment(played, true, demos_true)
    score = Returns.of(played, taste.score(played))
    demos_score = None if demos is None else Returns.of(demos, taste.score(demos))
    return Assessment(played, true, demos_true, score, demos_score, _outcomes(played, taste))


def is_rewarded(run: Run, played: Transitions, demos: Transitions | None) -> bool:
    """A task without a reward gives None, NaN or always 0. A sparse one has paid somewhere."""
    assert played.rewards is not None
    return bool(np.isfinite(played.rewards).all()) and bool(
        played.rewards.any()
        or (demos is not None and demos.rewards is not None and demos.rewards.any())
        or any(row["recent_return"] for row in run.read_metrics())
    )


def _outcomes(played: Transitions, taste: Taste) -> dict[str, int]:
    episodes = (played[rows] for rows in played.episodes())
    verdicts = [taste.outcome(episode) for episode in episodes if episode.terminations[-1]]
    return {"goal": verdicts.count(1), "failed": verdicts.count(-1)}

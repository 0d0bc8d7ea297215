"""Scores a run's policy and its demonstrations, by the true reward or by a teacher file."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from scipy.special import stdtrit

from engine.data.transitions import Array, Transitions
from engine.envs.make import EnvFactory, check_unchanged
from engine.evaluation.episodes import evaluate_policy
from engine.runs.folder import Run
from engine.teachers.objectives import TeacherObjective, objective_from_file


@dataclass(frozen=True)
class Returns:
    """Episode returns and their summary statistics."""

    returns: list[float]  # one for each episode
    mean: float
    std: float  # between episodes
    interval: tuple[float, float] | None  # the mean's 95% t-interval; None for one episode

    @classmethod
    def of(cls, steps: Transitions, rewards: Array | None) -> Self | None:
        """Sum `rewards` over each episode. Returns None if they are missing or not finite."""
        if rewards is None or not np.isfinite(rewards).all():
            return None
        return cls.over([rewards[rows].sum(dtype=np.float64) for rows in steps.episodes()])

    @classmethod
    def over(cls, figures: Sequence[float]) -> Self:
        """Summarise one number for each episode."""
        returns = np.array(figures, np.float64)
        count, mean = len(returns), float(returns.mean())
        if count == 1:
            return cls(returns.tolist(), mean, 0.0, None)
        std = float(returns.std(ddof=1))
        margin = float(stdtrit(count - 1, 0.975) * std / np.sqrt(count))
        return cls(returns.tolist(), mean, std, (mean - margin, mean + margin))


@dataclass(frozen=True)
class Scores:
    """A teacher file's scores for some episodes."""

    summed: Returns
    per_step: Returns
    # Summed as if each had lasted the same number of steps: the figure to rank policies by.
    full_length: Returns
    verdicts: list[int]  # for each episode: +1 if it terminated in a goal, -1 in a failure, else 0

    @classmethod
    def of(
        cls,
        steps: Transitions,
        objective: TeacherObjective,
        horizon: int,
        successes: list[bool] | None = None,
    ) -> Self:
        """Score each episode of `steps`.

        A plain sum rewards or penalises an episode for its length, even when a goal ends it. So
        `full_length` treats a termination as an absorbing state, which lasts until `horizon`. Each
        step of it earns the episode's best score (at least 0) after a goal, and its worst score (at
        most 0) after a failure. If the teacher file gives a termination no outcome, the task's own
        success flag decides.
        """
        scores, episodes = objective.score(steps), steps.episodes()
        sums, filled, verdicts = [], [], []
        for number, rows in enumerate(episodes):
            verdict = 0
            if steps.terminations[rows.stop - 1]:
                flag = 0 if successes is None else 1 if successes[number] else -1
                verdict = objective.outcome(steps[rows]) or flag
            # The last step is left out, since it may hold a bonus that is paid only once.
            absorbing_score = verdict * (verdict * scores[rows][:-1]).max(initial=0.0)
            sums.append(scores[rows].sum(dtype=np.float64))
            filled.append(sums[-1] + absorbing_score * max(0, horizon - (rows.stop - rows.start)))
            verdicts.append(verdict)
        means = [scores[rows].mean(dtype=np.float64) for rows in episodes]
        return cls(Returns.over(sums), Returns.over(means), Returns.over(filled), verdicts)


@dataclass(frozen=True)
class Assessment:
    """The results of evaluating a run. A figure is None if it is unknown."""

    played: Transitions
    true: Returns | None
    demos_true: Returns | None
    success_rate: float | None  # the share of episodes in which the task's own flag was raised
    cut: int  # episodes that were stopped, because the task seemed never to end
    faulty_rewards: int  # steps on which a task that gives rewards gave NaN or an infinity
    horizon: int  # the task's time limit, or else the longest episode
    scores: Scores | None = None  # by the teacher file
    demos_scores: Scores | None = None

    @property
    def score(self) -> Returns | None:
        return self.scores.summed if self.scores else None

    @property
    def demos_score(self) -> Returns | None:
        return self.demos_scores.summed if self.demos_scores else None

    @property
    def outcomes(self) -> dict[str, int] | None:
        """How the episodes ended, by the teacher file. Each is counted once."""
        if self.scores is None:
            return None
        goals, failures = self.scores.verdicts.count(1), self.scores.verdicts.count(-1)
        return {
            "goal": goals,
            "failed": failures,
            "neither": int(self.played.terminations.sum()) - goals - failures,
            "timed_out": int(self.played.truncations.sum()),
        }


def assess(run: Run, episodes: int, seed: int, teacher: Path | None = None) -> Assessment:
    """Play `episodes` frozen episodes of a run's policy, and score them and its demonstrations."""
    objective = None if teacher is None else objective_from_file(teacher)
    policy, demos = run.load_policy(), run.load_demos()
    check_unchanged(run.settings, policy.spaces)
    processes = 1 if run.settings.workers == 0 else None
    found = evaluate_policy(EnvFactory.of(run.settings), policy, episodes, seed, processes)
    played = (
        found.steps if is_rewarded(run, found.steps, demos) else found.steps.without_true_reward()
    )
    if demos is not None and demos.loose:
        demos = None  # There are no episodes to sum over.
    true = Returns.of(played, played.rewards)
    assert found.steps.rewards is not None
    finite = np.isfinite(found.steps.rewards)
    horizon = policy.spaces.time_limit or longest_episode(played, demos)
    return Assessment(
        played,
        true,
        demos_true=None if demos is None or true is None else Returns.of(demos, demos.rewards),
        success_rate=None if found.successes is None else float(np.mean(found.successes)),
        cut=found.cut,
        faulty_rewards=int((~finite).sum()) if finite.any() else 0,
        horizon=horizon,
        scores=Scores.of(played, objective, horizon, found.successes) if objective else None,
        demos_scores=Scores.of(demos, objective, horizon) if objective and demos else None,
    )


def longest_episode(*played: Transitions | None) -> int:
    return max(rows.stop - rows.start for steps in played if steps for rows in steps.episodes())


def is_rewarded(run: Run, played: Transitions, demos: Transitions | None) -> bool:
    """Whether the task has a true reward. One without gives None, NaN or always 0.

    A sparse reward counts if it was ever non-zero: in `played`, the demonstrations or training.
    """
    assert played.rewards is not None
    return bool(np.isfinite(played.rewards).all()) and bool(
        played.rewards.any()
        or (demos is not None and demos.rewards is not None and demos.rewards.any())
        or any(row["recent_return"] for row in run.read_metrics())
    )

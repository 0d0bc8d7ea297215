"""Demonstrations of a chosen quality, played by a policy whose training is cut short."""

import tempfile
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from engine.config.settings import Settings
from engine.data.transitions import Array, Transitions
from engine.envs.make import EnvFactory
from engine.errors import RunError
from engine.evaluation.episodes import Episodes, evaluate_policy
from engine.policy.frozen import Policy
from engine.rewards.fixed import EnvironmentReward
from engine.runs.folder import Run
from engine.runs.progress import Progress
from engine.seeds import Stream
from engine.training.loop import Training

BISECTIONS = 8
TOLERANCE = 0.1  # The mean return may lie this share below the one asked for, and never above.


class _MountainCarHint(EnvironmentReward):
    """Reward shaping that pays for swinging, since the true reward is flat until the flag."""

    def score(self, steps: Transitions) -> Array:
        return super().score(steps) + np.abs(steps.next_observations[:, 0] + 0.52)


def generate(
    settings: Settings, target: float, episodes: int, report: Callable[[Progress], None]
) -> Episodes:
    """Train on the true reward until `episodes` frozen episodes average just under `target`."""
    reward = _MountainCarHint() if settings.task == "mountaincar" else EnvironmentReward()
    factory, next_trial = EnvFactory.of(settings), 0

    def trial(policy: Policy, seed: int) -> tuple[Episodes, float]:
        """The episodes, and by how much their mean falls short of the target."""
        played = evaluate_policy(factory, policy, episodes, seed, 1, Stream.DEMONSTRATION)
        returns = played.steps.returns()
        assert returns is not None
        return played, target - float(returns.mean())

    with tempfile.TemporaryDirectory() as scratch:
        run = Run.create(Path(scratch) / "demonstrator", settings)
        with closing(Training(run, None, reward)) as training:
            worse, nearest = training.policy, np.inf
            for progress in training.advance():
                report(progress)
                if progress.steps < next_trial:
                    continue
                better = policy = training.policy
                played, shortfall = trial(policy, settings.seed + progress.steps)
                # One update can overshoot the target, so bisect between the two policies' weights.
                for _ in range(BISECTIONS if shortfall < 0 else 0):
                    worse, better = (worse, policy) if shortfall < 0 else (policy, better)
                    policy = _halfway(worse, better)
                    played, shortfall = trial(policy, settings.seed + progress.steps)
                    if _close(shortfall, target):
                        break
                if _close(shortfall, target):
                    return played
                worse = policy if shortfall > 0 else worse
                nearest = min(nearest, shortfall, key=abs)
                next_trial = progress.steps + 3 * len(played.steps)
    raise RunError(
        f"No policy in {settings.steps:,} steps had a return just under {target:g}; the nearest "
        f"was {target - nearest:.1f}. Try more --steps, or another --seed."
    )


def _close(shortfall: float, target: float) -> bool:
    return 0 <= shortfall <= TOLERANCE * abs(target)


def _halfway(one: Policy, other: Policy) -> Policy:
    """The policy whose weights are the mean of the two policies' weights."""

    def mean(first: list[Array], second: list[Array]) -> list[Array]:
        return [(a + b) / 2 for a, b in zip(first, second, strict=True)]

    return replace(
        one, weights=mean(one.weights, other.weights), biases=mean(one.biases, other.biases)
    )

"""Demonstrations of a chosen quality, played by a policy whose training is cut short."""

import tempfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import numpy as np

from engine.envs.make import Recipe
from engine.errors import RunError
from engine.evaluate import play_episodes
from engine.loop import Training
from engine.progress import Progress
from engine.rewards.fixed import EnvironmentReward
from engine.runs import Run
from engine.seeds import Stream
from engine.settings import Settings
from engine.transitions import Array, Transitions

TOLERANCE = 0.1  # The mean return may lie this share below the one asked for, and never above.


class _MountainCarHint(EnvironmentReward):
    """The true reward is flat until the flag is found, so the demonstrator is paid to swing."""

    def score(self, steps: Transitions) -> Array:
        return super().score(steps) + np.abs(steps.next_observations[:, 0] + 0.52)


def generate(
    settings: Settings, target: float, episodes: int, report: Callable[[Progress], None]
) -> Transitions:
    """Train on the true reward until `episodes` frozen episodes average just under `target`."""
    reward = _MountainCarHint() if settings.task == "mountaincar" else EnvironmentReward()
    recipe, nearest, next_trial = Recipe.of(settings), np.inf, 0
    with tempfile.TemporaryDirectory() as scratch:
        run = Run.create(Path(scratch) / "demonstrator", settings)
        with closing(Training(run, None, reward)) as training:
            for progress in training.advance():
                report(progress)
                if progress.steps < next_trial:
                    continue
                seed = settings.seed + progress.steps
                played = play_episodes(
                    recipe, training.policy, episodes, seed, 1, Stream.DEMONSTRATION
                )
                returns = played.returns()
                assert returns is not None
                shortfall = target - returns.mean()
                if 0 <= shortfall <= TOLERANCE * abs(target):
                    return played
                nearest = min(nearest, shortfall, key=abs)
                # Trials cost steps too, so they are spaced out while the target is far.
                far = min(2.0, abs(shortfall) / (abs(target) or 1))
                next_trial = progress.steps + int(10 * far * len(played))
    raise RunError(
        f"No policy in {settings.steps:,} steps had a return just under {target:g}; the nearest "
        f"was {target - nearest:.1f}. Try more --steps, another --seed or a lower learning_rate."
    )

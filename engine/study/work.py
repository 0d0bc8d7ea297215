"""One job in a process of its own: `python -P -m engine.study.work LIFELINE FOLDER SECONDS`.

The folder holds all that is needed. Training goes on from its last checkpoint, until the run is
finished and scored, the seconds are spent, or the process is told to stop. LIFELINE is the
descriptor of a pipe from the study: when that closes, this process is killed.
"""

import math
import platform
import sys
import time
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from engine.data.transitions import Array
from engine.envs.make import ENDLESS_EPISODE, EnvFactory
from engine.envs.workers import die_with_parent
from engine.errors import InputError, RunError
from engine.evaluation.episodes import Episodes, evaluate_policy
from engine.evaluation.summary import Returns, Scores, is_rewarded
from engine.policy.frozen import Policy
from engine.runs.folder import Run
from engine.runs.progress import Progress
from engine.seeds import Stream, generator
from engine.service.session import Session
from engine.study.provenance import record_release
from engine.study.records import (
    CODE,
    CURVE,
    JOB,
    JUDGE,
    RESULT,
    Job,
    Point,
    Result,
    load,
    load_curve,
    save,
)
from engine.teachers.objectives import objective_from_file

RANDOM_EPISODES = 10


class _Aimless(Policy):
    """A random baseline: it explores even when it is asked for its best action."""

    rng: np.random.Generator

    def act(self, observations: Array) -> Array:
        noise = self.noise(self.rng, len(observations))
        return self.spaces.actions(self.explore(np.zeros_like(noise), noise))


class _Examiner:
    """Evaluates frozen policies in separate environments, so that training is not affected."""

    def __init__(self, run: Run, job: Job) -> None:
        self.run, self.job, self.demos = run, job, run.load_demos()
        self.objective = (
            objective_from_file(run.folder / JUDGE, Path(job.judge)) if job.judge else None
        )
        self.curve = load_curve(run.folder)
        if job.judge and self.curve and not (run.folder / CODE).exists():
            # 0.1.0 stored plain sums, which are on another scale.
            self.curve = [replace(point, mean=None) for point in self.curve]
            save(run.folder / CURVE, self.curve)

    def follow(self, policy: Policy, now: Progress) -> None:
        """Add a point to the curve if one is due. Points past a resumed checkpoint are redone."""
        earlier = [point for point in self.curve if point.steps < now.steps]
        due = not earlier or self._interval(now.steps, now) > self._interval(earlier[-1].steps, now)
        if due or now.finished:
            returns = self._returns(
                self._episodes(policy, self.job.evaluation.curve_episodes), policy
            )
            mean = float(np.mean(returns)) if returns else None
            self.curve = [*earlier, Point(now.steps, now.total_steps, now.labels, mean)]
            save(self.run.folder / CURVE, self.curve)

    def _interval(self, steps: int, now: Progress) -> int:
        first = self.curve[0].steps
        return self.job.evaluation.curve_points * (steps - first) // max(1, now.total_steps - first)

    def conclude(self, policy: Policy, now: Progress) -> None:
        aimless = _Aimless.random(policy.spaces)
        object.__setattr__(aimless, "rng", generator(self.job.seed, Stream.EVALUATION))
        played, demos = self._episodes(policy, self.job.evaluation.episodes), self.demos
        returns = self._returns(played, policy)
        random = self._returns(self._episodes(aimless, RANDOM_EPISODES), policy) if returns else []
        shown = Episodes(demos, None, 0) if demos and not demos.loose else None
        paid = any([*random, *(point.mean for point in self.curve)])
        result = Result(
            returns=returns,
            demonstrations=self._returns(shown, policy) if returns and shown else [],
            random=random,
            discrete=policy.spaces.discrete,
            teacher=self.run.settings.teacher,
            steps=now.steps,
            labels=now.labels,
            seconds=now.seconds,
            paid=paid or bool(self.objective) or is_rewarded(self.run, played.steps, demos),
        )
        save(self.run.folder / RESULT, result)

    def _episodes(self, policy: Policy, count: int) -> Episodes:
        return evaluate_policy(EnvFactory.of(self.run.settings), policy, count, self.job.seed, 1)

    def _returns(self, played: Episodes, policy: Policy) -> list[float]:
        if self.objective is None:
            found = Returns.of(played.steps, played.steps.rewards)
            return found.returns if found else []
        # The horizon must not depend on the policy, or runs could not be compared.
        horizon = policy.spaces.time_limit or ENDLESS_EPISODE
        return Scores.of(
            played.steps, self.objective, horizon, played.successes
        ).full_length.returns


def _check_device(device: str) -> None:
    """Refuse a missing GPU. Training would use the CPU, which is many times slower on images."""
    if device != "cpu":
        import torch

        if (torch.device(device).index or 0) >= torch.cuda.device_count():
            raise RunError(
                f"PyTorch cannot use {device} on {platform.node()}, which was given this run. "
                "It needs a GPU, and a CUDA build."
            )


def work(folder: Path, seconds: float = math.inf) -> None:
    job = load(folder / JOB, Job)
    assert job is not None
    examiner = _Examiner(run := Run(folder), job)
    _check_device(run.settings.device)
    record_release(run)
    with Session(run) as session:
        examiner.run = session.run  # Its paths follow a folder that is moved.
        training, deadline = session.training, time.monotonic() + seconds
        if not examiner.curve:
            examiner.follow(training.policy, training.progress())
        for progress in session:
            examiner.follow(training.policy, progress)
            if time.monotonic() > deadline:
                training.save()
                break
    if training.finished and not session.signal:
        examiner.conclude(training.result()[1], training.progress())


if __name__ == "__main__":
    die_with_parent(int(sys.argv[1]))
    try:
        work(Path(sys.argv[2]), float(sys.argv[3]))
    except (InputError, RunError, OSError) as error:
        sys.exit(" ".join(str(error).split()))

"""One run of learning.py, in a process of its own: EXPERIMENT SEED WORKERS."""

import sys
import tempfile
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
from learning_experiments import EXPERIMENTS, WISHES, Experiment
from pages import save_result
from robots.demonstrators import demonstrations

from engine.config.tasks import find_task
from engine.envs.loading import loading
from engine.envs.make import EnvFactory
from engine.evaluation.episodes import evaluate_policy
from engine.launch.options import Options
from engine.launch.plan import plan_run
from engine.policy.frozen import Policy
from engine.runs.folder import Run
from engine.service.explain import explain
from engine.training.loop import Training

CLONE_EPISODES = 30
CURVE_POINTS = 30
REASONS = 5


def measure(experiment: Experiment, seed: int, workers: int) -> dict:
    """One run, and frozen episodes of its first and last policies. Only training is timed."""
    path, demonstrated = recorded(experiment)
    task = experiment.robot.task if experiment.robot else experiment.task
    values = {**experiment.settings, "workers": workers}
    plan = plan_run(Options(task, demos=path, seed=seed, values=values))
    demos = plan.demos.steps if plan.demos else None
    with tempfile.TemporaryDirectory() as scratch:
        began, spent = time.perf_counter(), _processor_seconds()
        run = Run.create(Path(scratch) / "run", plan.settings)
        with closing(Training(run, demos)) as training:
            clone = training.policy
            history = list(training.advance())
            wall, processor = time.perf_counter() - began, _processor_seconds() - spent
            reasons, (verdict, result) = _reasons(training), training.result()
    factory, episodes = EnvFactory.of(plan.settings), experiment.episodes
    last, teacher = history[-1], training.feedback.simulated
    points = np.unique(np.linspace(0, len(history) - 1, CURVE_POINTS).astype(int))
    return {
        "experiment": experiment.name,
        "seed": seed,
        **figures(experiment, factory, result, episodes, seed),
        "verdict": verdict.words,
        "shown": verdict.shown,
        "last": None
        if verdict.last
        else figures(experiment, factory, training.policy, episodes, seed),
        "went_back": last.went_back,
        "clone": plan.demos
        and figures(experiment, factory, clone, min(CLONE_EPISODES, episodes), seed),
        "demonstrations": None if demos is None else demos.returns().round(1).tolist(),
        "demonstrations_success_rate": demonstrated,
        "steps": last.steps,
        "labels": last.labels,
        "teaching_minutes": teacher and round(teacher.seconds / 60, 1),
        "processor_seconds": round(processor, 1),
        "wall_seconds": round(wall, 1),
        "workers": workers,
        "reasons": reasons,
        "curve": [
            [point.steps, point.labels, round(point.recent_return, 2)]
            for point in (history[index] for index in points)
            if point.recent_return is not None
        ],
    }


def recorded(experiment: Experiment) -> tuple[str | None, float | None]:
    """A robot's demonstrations, and the share of them that succeed."""
    robot = experiment.robot
    if robot is None or robot.demonstrator is None:
        return None, None
    options = robot.settings.get("env", {}) | robot.recording
    with loading(find_task(robot.task), robot.settings.get("module_folder")):
        path, share = demonstrations(experiment.task, robot.task, options, robot.demonstrator)
    return str(path), share


def figures(
    experiment: Experiment, factory: EnvFactory, policy: Policy, episodes: int, seed: int
) -> dict:
    early = experiment.robot and experiment.robot.ends_at_success
    if early:
        factory = replace(factory, options=factory.options | {"terminate_on_success": True})
    played = evaluate_policy(factory, policy, episodes, seed, processes=1)
    wish = WISHES.get(experiment.name)
    return {
        "mean": None if early else round(float(played.steps.returns().mean()), 2),
        "success_rate": played.successes and round(float(np.mean(played.successes)), 3),
        "std": round(float(played.steps.returns().std()), 2),
        "episodes": episodes,
        **(wish.measure(played.steps) if wish else {}),
    }


def _reasons(training: Training) -> list[str]:
    """What the console would say of the final reward."""
    feedback, spaces = training.feedback, training.setup.spaces
    actions = [str(index) for index in range(spaces.action_size)]
    labels, names = training.journal.in_force(), spaces.observation_names
    insight = explain(feedback.human.snapshot(), labels, feedback.recent, names, actions)
    return [
        f"{'likes' if reason.likes else 'dislikes'}: {reason.phrase} ({reason.share:.0%})"
        for reason in insight.reasons[:REASONS]
    ]


def _processor_seconds() -> float:
    """Of this process and its workers."""
    own = psutil.Process()
    return sum(sum(each.cpu_times()[:2]) for each in (own, *own.children(recursive=True)))


def main(name: str, seed: str, workers: str) -> None:
    experiment = next(each for each in EXPERIMENTS if each.name == name)
    row = measure(experiment, int(seed), int(workers))
    save_result("learning", row)
    shown = ("mean", "success_rate", "processor_seconds", "wall_seconds")
    figures = ", ".join(f"{key} {row[key]}" for key in shown if row[key] is not None)
    print(f"{name}, seed {seed}: {figures}", *row["reasons"], sep="\n    ", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Every learning result in docs/how-it-works/results.md, with simulated teachers.

    python benchmarks/learning.py            run what is missing, then write the tables and plots
    python benchmarks/learning.py 'hopper/*' only the experiments that match

Each result is saved as it ends, so the command can be stopped and given again. After a change
to the method, delete benchmarks/results/learning.jsonl.
"""

import argparse
import tempfile
from concurrent.futures import ProcessPoolExecutor, as_completed
from contextlib import closing
from fnmatch import fnmatch
from pathlib import Path

import numpy as np
from learning_experiments import EXPERIMENTS, WISHES, Experiment
from learning_report import write_report
from pages import save_result, saved_results

from engine.envs.make import EnvFactory
from engine.envs.workers import allowed_cores
from engine.evaluation.episodes import play_episodes
from engine.launch.options import Options
from engine.launch.plan import plan_run
from engine.runs.folder import Run
from engine.training.loop import Training

EPISODES = 100
CURVE_POINTS = 30


def measure(experiment: Experiment, seed: int) -> dict:
    """One run on one core, and its frozen episodes."""
    plan = plan_run(
        Options(experiment.task, seed=seed, values={**experiment.settings, "workers": 0})
    )
    demos = plan.demos.steps if plan.demos else None
    with tempfile.TemporaryDirectory() as scratch:
        run = Run.create(Path(scratch) / "run", plan.settings)
        with closing(Training(run, demos)) as training:
            history = list(training.advance())
    played = play_episodes(
        EnvFactory.of(plan.settings), training.policy, EPISODES, seed, processes=1
    )
    last, teacher = history[-1], training.feedback.simulated
    points = np.linspace(0, len(history) - 1, CURVE_POINTS).astype(int)
    wish = WISHES.get(experiment.name)
    return {
        "experiment": experiment.name,
        "seed": seed,
        "mean": round(float(played.returns().mean()), 1),
        "demonstrations": None if demos is None else demos.returns().round(1).tolist(),
        **(wish.measure(played) if wish else {}),
        "steps": last.steps,
        "labels": last.labels,
        "teaching_minutes": teacher and round(teacher.seconds / 60, 1),
        "curve": [
            [point.steps, point.labels, round(point.recent_return, 1)]
            for point in (history[index] for index in points)
            if point.recent_return is not None
        ],
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("patterns", nargs="*", default=["*"], help="run in the order given")
    parser.add_argument("--seeds", type=int, help="at most this many of each experiment's")
    parser.add_argument("--jobs", type=int, default=allowed_cores())
    given = parser.parse_args()
    done = {(row["experiment"], row["seed"]) for row in saved_results("learning")}
    missing = {
        (experiment.name, seed): experiment
        for pattern in given.patterns
        for experiment in EXPERIMENTS
        if fnmatch(experiment.name, pattern)
        for seed in experiment.seeds[: given.seeds]
        if (experiment.name, seed) not in done
    }
    with ProcessPoolExecutor(given.jobs) as pool:
        runs = [pool.submit(measure, experiment, seed) for (_, seed), experiment in missing.items()]
        for number, run in enumerate(as_completed(runs), start=1):
            row = run.result()
            save_result("learning", row)
            summary = f"{row['experiment']}, seed {row['seed']}: {row['mean']}"
            print(f"{number}/{len(runs)} {summary}", flush=True)
    write_report()


if __name__ == "__main__":
    main()

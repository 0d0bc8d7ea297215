"""The results in docs/how-it-works/dqfd.md.

    python benchmarks/dqfd.py                    run what is missing, then write the tables
    python benchmarks/dqfd.py 'mountaincar/*'    only the experiments that match

Each result is saved as it ends, so the command can be stopped and given again.
"""

import argparse
import tempfile
import time
from contextlib import closing
from fnmatch import fnmatch
from itertools import product
from pathlib import Path

import numpy as np
from pages import NOT_RUN, RESULT_PAGES, save_result, saved_results, write_tables

from engine.envs.make import EnvFactory
from engine.evaluation.episodes import play_episodes
from engine.launch.options import Options
from engine.launch.plan import plan_run
from engine.runs.folder import Run
from engine.training.loop import Training

SEEDS, POINTS = 5, 10
EPISODES, FINAL_EPISODES = 10, 50
TASKS = ("lunarlander", "mountaincar")
ALONE = "no demonstrations"
VARIANTS = {
    "dqfd": {},
    ALONE: {"initial_epsilon": 1.0, "learning_starts": 1000},
    "no margin loss": {"margin_weight": 0},
    "no ten-step loss": {"n_step_weight": 0},
}


def measure(task: str, variant: str, seed: int, **changes: object) -> dict:
    """One run on one core, with frozen episodes before any play and after each tenth of it."""
    values = {**VARIANTS[variant], "workers": 0, **changes}
    plan = plan_run(Options(task, method="dqfd", seed=seed, values=values))
    demos, curve, began = None if variant == ALONE else plan.demos.steps, [], time.process_time()

    def note(training: Training, episodes: int) -> None:
        played = play_episodes(EnvFactory.of(plan.settings), training.policy, episodes, seed, 1)
        curve.append([training.steps, round(float(played.returns().mean()), 1)])

    with tempfile.TemporaryDirectory() as scratch:
        run = Run.create(Path(scratch) / "run", plan.settings)
        with closing(Training(run, demos)) as training:
            note(training, EPISODES)
            for progress in training.advance():
                if (
                    len(curve) < POINTS
                    and progress.steps >= len(curve) * plan.settings.steps / POINTS
                ):
                    note(training, EPISODES)
            note(training, FINAL_EPISODES)
    return {
        "demonstrations": round(plan.demos.mean_return, 1),
        "curve": curve,
        "up_sampling": training.metrics.get("up_sampling"),
        "seconds": round(time.process_time() - began),
    }


def _cells(rows: list[dict]) -> list[str]:
    if not rows:
        return ["0", NOT_RUN, "", "", ""]
    steps, returns = np.array([row["curve"] for row in rows]).T  # each [points, seeds]
    means, finals = returns.mean(axis=1), ", ".join(f"{each:,.0f}" for each in returns[-1])
    reached = np.flatnonzero(means >= rows[0]["demonstrations"])
    first = f"{steps[reached[0], 0]:,.0f}" if len(reached) else f"more than {steps[-1, 0]:,.0f}"
    return [
        str(len(rows)),
        f"{means[0]:z,.0f}",
        f"{means[1:].min():,.0f}",
        f"**{means[-1]:,.0f}** ({finals})",
        first,
    ]


def write_pages() -> None:
    results = sorted(saved_results("dqfd"), key=lambda row: row["seed"])
    head = [
        "",
        "seeds",
        "before play",
        "lowest later",
        "final",
        "steps to the demonstrations' return",
    ]
    tables = {
        task: [head]
        + [
            [variant, *_cells([row for row in results if row["experiment"] == f"{task}/{variant}"])]
            for variant in VARIANTS
        ]
        for task in TASKS
    }
    write_tables(RESULT_PAGES / "dqfd.md", tables)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("patterns", nargs="*", default=["*"])
    parser.add_argument("--seeds", type=int, default=SEEDS)
    given = parser.parse_args()
    for seed, task, variant in product(range(given.seeds), TASKS, VARIANTS):
        name = f"{task}/{variant}"
        done = any(
            (row["experiment"], row["seed"]) == (name, seed) for row in saved_results("dqfd")
        )
        if not done and any(fnmatch(name, each) for each in given.patterns):
            result = measure(task, variant, seed)
            save_result("dqfd", {"experiment": name, "seed": seed, **result})
            print(f"{name}, seed {seed}: {result['curve'][-1][1]}", flush=True)
            write_pages()
    write_pages()


if __name__ == "__main__":
    main()

"""Every learning result in docs/how-it-works/results.md, with simulated teachers.

    python benchmarks/learning.py            run what is missing, then write the tables and plots
    python benchmarks/learning.py 'hopper/*' only the experiments that match
    python benchmarks/learning.py push/default --seeds 1 --workers 2    time a run on two cores

Each result is saved as it ends, so the command can be stopped and given again. Several commands
at once share out the runs. After a change to the method, delete benchmarks/results/learning.jsonl.
The robots' simulators and demonstrations are made on first use, in the user's cache folder.
"""

import argparse
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatch
from pathlib import Path

from filelock import Timeout
from learning_experiments import EXPERIMENTS, Experiment
from learning_report import write_report
from overlays import environment_with
from pages import lock, saved_results

from engine.envs.workers import allowed_cores

ONE_RUN = Path(__file__).with_name("learning_run.py")


def run_if_missing(experiment: Experiment, seed: int, workers: int) -> bool:
    """Returns False if the run failed. One that another command is running is left to it."""
    try:
        with lock(f"{experiment.name}/{seed}").acquire(blocking=False):
            if _is_saved(experiment, seed, workers):
                return True
            command = [sys.executable, ONE_RUN, experiment.name, str(seed), str(workers)]
            variables = environment_with(experiment.robot and experiment.robot.overlay)
            return subprocess.run(command, env=variables).returncode == 0
    except Timeout:
        return True


def _is_saved(experiment: Experiment, seed: int, workers: int) -> bool:
    """Workers change only the time, so a run is repeated only to time it with them."""
    return any(
        (row["experiment"], row["seed"]) == (experiment.name, seed)
        and workers in (0, row.get("workers"))
        for row in saved_results("learning")
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("patterns", nargs="*", default=["*"], help="run in the order given")
    parser.add_argument("--seeds", type=int, help="at most this many of each experiment's")
    parser.add_argument("--jobs", type=int, help="runs at once; by default, enough for the cores")
    parser.add_argument("--workers", type=int, default=0, help="simulator processes of each run")
    given = parser.parse_args()
    for pattern in given.patterns:
        if not any(fnmatch(experiment.name, pattern) for experiment in EXPERIMENTS):
            parser.error(f"No experiment matches '{pattern}'. Their names are TASK/VARIANT.")
    wanted = {
        f"{experiment.name}, seed {seed}": (experiment, seed, given.workers)
        for pattern in given.patterns
        for experiment in EXPERIMENTS
        if fnmatch(experiment.name, pattern)
        for seed in experiment.seeds[: given.seeds]
    }
    with ThreadPoolExecutor(given.jobs or max(1, allowed_cores() // (given.workers or 1))) as pool:
        fine = list(pool.map(lambda run: run_if_missing(*run), wanted.values()))
    with lock("learning report"):
        write_report()
    if failed := [name for name, ended in zip(wanted, fine, strict=True) if not ended]:
        sys.exit(f"These runs failed: {'; '.join(failed)}.")


if __name__ == "__main__":
    main()

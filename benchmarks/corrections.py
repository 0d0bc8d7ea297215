"""Ten corrections against the same time spent on ratings. Both teachers are simulated.

python benchmarks/corrections.py    run what is missing, then write the table
"""

import math
import subprocess
import sys
import tempfile
from collections import deque
from contextlib import closing
from pathlib import Path

import numpy as np
from learning_experiments import Experiment
from learning_run import figures, recorded
from overlays import environment_with
from pages import RESULT_PAGES, save_result, saved_results, write_tables
from robots.catalogue import ROBOTS
from robots.correctors import CORRECTORS, NUDGE, Corrector

from engine.config.pacing import LAST_SHARE
from engine.data.transitions import Transitions
from engine.envs.make import EnvFactory
from engine.envs.plain import success_flags
from engine.launch.options import Options
from engine.launch.plan import plan_run
from engine.runs.folder import Run
from engine.teachers.simulated import SHOWN_PER_SECOND
from engine.training.loop import Training

SEEDS = {4000: (101, 102, 103), 20_000: (101,)}  # for each budget of steps
CORRECTIONS = 10
PATIENCE = 150  # steps, after which the corrector starts another episode


class Correcting:
    """Watches episodes until they succeed or end. One that it nudged is one correction."""

    def __init__(self, training: Training, corrector: Corrector) -> None:
        self.training, self.corrector = training, corrector
        self.env = EnvFactory.of(training.settings).make()
        self.rng = np.random.default_rng(training.settings.seed)
        self.given: list[Transitions] = []
        self.seconds = 0.0

    def correct_once(self) -> None:
        while not (rows := self._watch()):
            pass
        self.given.append(Transitions.from_rows(rows))
        self.training.add_demonstrations(Transitions.join(self.given))

    def _watch(self) -> list[tuple]:
        seen = self.env.reset(seed=int(self.rng.integers(2**31)))[0]
        rows, noticed = [], deque([0] * self.corrector.reaction_steps)
        for _ in range(PATIENCE):
            action = self.training.policy.act(np.float32([seen]))[0]
            noticed.append(self.corrector.directions(seen, action))
            directions = noticed.popleft()
            action = np.float32(action + NUDGE * directions).clip(-1, 1)
            following, reward, *ends, info = self.env.step(action)
            if np.any(directions):
                rows.append((seen, action, following, *ends, reward))
            seen = following
            self.seconds += 1 / self.corrector.steps_per_second
            if any(ends) or any(success_flags(info)):
                break
        self.seconds += 1
        return rows


def teach(task: str, steps: int, seed: int, labels: int) -> tuple[dict, float]:
    """With no labels it is corrected. Also returns the seconds that a rating would cost."""
    robot, experiment = ROBOTS[task], Experiment(task, "corrections")
    values = robot.settings | {"labels": labels, "steps": steps, "workers": 0}
    plan = plan_run(Options(robot.task, demos=recorded(experiment)[0], seed=seed, values=values))
    with tempfile.TemporaryDirectory() as scratch:
        run = Run.create(Path(scratch) / "run", plan.settings)
        with closing(Training(run, plan.demos.steps)) as training:
            policies = {} if labels else {"clone": training.policy}
            correcting = Correcting(training, CORRECTORS[task])
            for now in training.advance():  # Corrections are spread as labels would be.
                share = min(1, now.steps / ((1 - LAST_SHARE) * steps))
                if not labels and len(correcting.given) < share * CORRECTIONS:
                    correcting.correct_once()
            policies["result"] = training.result()[1]
    factory = EnvFactory.of(plan.settings)
    found = {
        name: figures(experiment, factory, policy, robot.episodes, seed)["success_rate"]
        for name, policy in policies.items()
    }
    seconds = (training.feedback.simulated or correcting).seconds
    return found | {"seconds": round(seconds)}, plan.settings.clip_steps / SHOWN_PER_SECOND + 1


def measure(task: str, steps: int, seed: int) -> dict:
    corrected, seconds_a_rating = teach(task, steps, seed, labels=0)
    labels = math.ceil(corrected["seconds"] / seconds_a_rating)
    rated = teach(task, steps, seed, labels)[0] | {"labels": labels}
    return {"task": task, "steps": steps, "seed": seed, "corrected": corrected, "rated": rated}


def write_pages() -> None:
    table = [["task", "steps", "seed", "clone", "ten corrections", "ratings, for as long"]]
    for row in saved_results("corrections"):
        corrected, rated = row["corrected"], row["rated"]
        cells = [
            f"{corrected['clone']:.0%}",
            f"{corrected['result']:.0%} ({corrected['seconds']} s)",
            f"{rated['result']:.0%} ({rated['labels']} keys, {rated['seconds']} s)",
        ]
        table.append([row["task"], f"{row['steps']:,}", str(row["seed"]), *cells])
    write_tables(RESULT_PAGES / "results.md", {"corrections": table})


def main() -> None:
    done = {(row["task"], row["steps"], row["seed"]) for row in saved_results("corrections")}
    for task in CORRECTORS:
        for run in ((task, steps, seed) for steps in SEEDS for seed in SEEDS[steps]):
            if run not in done:
                command = [sys.executable, __file__, *map(str, run)]
                subprocess.run(command, env=environment_with(ROBOTS[task].overlay), check=True)
    write_pages()


if __name__ == "__main__":
    if len(sys.argv) == 4:  # One run, in a process that can import the task's simulator.
        save_result("corrections", measure(sys.argv[1], *map(int, sys.argv[2:])))
    else:
        main()

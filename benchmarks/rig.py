"""The peg as a rig, taught in real time by a simulated teacher who rates it and corrects it.

python benchmarks/rig.py [SEED]               about 20 minutes, mostly asleep; saves the result
python benchmarks/rig.py SEED --no-clock      as fast as it can, for tuning; saves nothing
"""

import argparse
import json
import os
import tempfile
import threading
import time
from collections import deque
from contextlib import suppress
from pathlib import Path

import numpy as np
from learning_experiments import Experiment
from learning_run import figures, recorded
from pages import ROOT, save_result, saved_results, write_tables
from robots.catalogue import FOLDER, ROBOTS
from robots.correctors import CORRECTORS, Corrector

from engine.config.pacing import LAST_SHARE
from engine.config.tasks import find_task
from engine.data.transitions import Transitions
from engine.envs.make import EnvFactory
from engine.envs.teleoperation import PAIRS, Steering
from engine.errors import RunError
from engine.ipc import protocol, showing
from engine.ipc.client import Client
from engine.launch.options import Options
from engine.launch.plan import plan_run
from engine.runs.folder import Run
from engine.scenes.rendered_clip import RenderedClip
from engine.service.session import Session

SEED, EPISODES = 101, 200
TURNS = 20  # times that the corrector takes the controls, each until the episode ends
GLANCE_SECONDS = 0.025  # as often as the console asks for a rig's steps
HURRY = 4  # times the corrector's speed, with no clock


class Correcting:
    """Corrects a rig with a console's commands: it watches, presses keys, and hands steps in."""

    def __init__(self, client: Client, corrector: Corrector, speed: float) -> None:
        self.client, self.corrector, self.speed = client, corrector, speed
        self.controls = client.ask(showing.Drive())
        self.spells: list[tuple[float, float]] = []  # for which it had the controls
        self.episodes = self.steps = self._next = 0

    def teach(self, steps: int) -> None:
        """Corrections are spread over the run, as labels are."""
        with suppress(RunError):  # The run has ended.
            for number in range(TURNS):
                due = (1 - LAST_SHARE) * steps * number / TURNS
                self.client.wait_until(
                    lambda now, due=due: now.progress.steps >= due and not now.progress.checking
                )
                self._correct_an_episode()

    def _correct_an_episode(self) -> None:
        began, held, changed = time.monotonic(), self.controls.free, []
        self._steer(held)
        self._next = showing.NEWEST
        noticed = deque([held] * self.corrector.reaction_steps)
        while True:
            seen = self._watch()
            changed += [seen.steps[[row]] for row in np.flatnonzero(seen.corrected)]
            if seen.steps.ends[-1]:
                break
            noticed.append(self._keys_for(seen.steps))
            if (wanted := noticed.popleft()) != held:
                self._steer(held := wanted)
        self._steer(None)
        self.spells.append((began, time.monotonic()))
        if changed:
            self.client.ask(protocol.AddDemonstration(Transitions.join(changed)))
            self.episodes, self.steps = self.episodes + 1, self.steps + len(changed)

    def _keys_for(self, steps: Transitions) -> Steering:
        held = self.controls.free
        directions = self.corrector.directions(steps.next_observations[-1], steps.actions[-1])
        for pair, direction in zip(PAIRS, directions, strict=False):
            if direction:
                held = self.controls.press(pair[int(direction > 0)], held)
        return held

    def _steer(self, held: Steering | None) -> None:
        self.client.ask(showing.Steer(held, self.speed))

    def _watch(self) -> RenderedClip:
        while not (found := self.client.ask(showing.Watch(self._next))):
            time.sleep(GLANCE_SECONDS / (self.speed / self.corrector.steps_per_second))
        self._next = found[0] + len(found[1])
        return found[1]


def lateness(timings: list, spells: list[tuple[float, float]]) -> dict:
    """In milliseconds, of the steps that the corrector did not slow on purpose."""
    timed = np.array([row for row in timings if row[1] is not None])
    for began, ended in spells:
        timed = timed[(timed[:, 0] < began) | (timed[:, 1] > ended + 1 / 5)]
    late = 1000 * (timed[:, 0] - timed[:, 1])
    return {
        "timed_steps": len(late),
        "late_steps": int((late > 0).sum()),
        "latest_ms": round(float(late.max()), 1),
        "percentiles_ms": {p: round(float(np.percentile(late, p)), 1) for p in (50, 99, 99.9)},
    }


def measure(seed: int, clock: bool, overrides: list[str]) -> dict:
    peg, experiment, corrector = ROBOTS["peg"], Experiment("peg", "rig"), CORRECTORS["peg"]
    with tempfile.TemporaryDirectory() as scratch:
        log = Path(scratch) / "timings.json"
        values = {key: peg.settings[key] for key in ("teacher", "module_folder")}
        values |= {"env": {"clock": clock, "log": str(log)}, "variant_of": peg.task}
        demos = recorded(experiment)[0]
        plan = plan_run(
            Options("peg_rig:PegRig-v0", demos=demos, seed=seed, values=values, overrides=overrides)
        )
        run = Run.create(Path(scratch) / "run", plan.settings, plan.demos.steps)
        began, loads = time.monotonic(), []
        with Session(run) as session, Client(run.folder) as client:
            training, speed = session.training, corrector.steps_per_second * (1 if clock else HURRY)
            clone, correcting = training.policy, Correcting(client, corrector, speed)
            threading.Thread(
                target=correcting.teach, args=[run.settings.steps], daemon=True
            ).start()
            for _ in session:
                loads.append(os.getloadavg()[0])
            verdict, result = training.result()
        minutes, timings = (time.monotonic() - began) / 60, json.loads(log.read_text())
    ordinary = EnvFactory(find_task(peg.task), module_folder=str(FOLDER))
    policies = {"clone": clone, "result": result, "last": training.policy}
    return {
        "seed": seed,
        **{
            name: figures(experiment, ordinary, policy, EPISODES, seed)["success_rate"]
            for name, policy in policies.items()
        },
        "episodes": EPISODES,
        "verdict": verdict.words,
        "budget": run.settings.steps,
        "steps_counted": training.steps,
        "steps_taken": len(timings),
        "labels": len(training.journal),
        "corrected_episodes": correcting.episodes,
        "corrected_steps": correcting.steps,
        "minutes": round(minutes, 1),
        "load": round(float(np.mean(loads)), 1),
        **(lateness(timings, correcting.spells) if clock else {}),
    }


def write_pages() -> None:
    table = [["seed", "clone", "result", "steps", "labels", "corrections", "minutes", "late steps"]]
    for row in saved_results("rig"):
        late = f"{row['late_steps']} of {row['timed_steps']:,}"
        late += f", by at most {row['latest_ms']:.0f} ms" * bool(row["late_steps"])
        rates = [f"{row[name]:.1%}" for name in ("clone", "result")]
        taught = [f"{row[name]:,}" for name in ("steps_taken", "labels", "corrected_episodes")]
        table.append([str(row["seed"]), *rates, *taught, f"{row['minutes']:.0f}", late])
    write_tables(ROOT / "docs" / "teaching" / "rigs.md", {"rig": table})


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("seed", type=int, nargs="?", default=SEED)
    parser.add_argument("--no-clock", action="store_true")
    parser.add_argument("--set", action="append", default=[], help="KEY=VALUE; saves nothing")
    given = parser.parse_args()
    print(json.dumps(row := measure(given.seed, not given.no_clock, given.set)), flush=True)
    if not (given.no_clock or given.set):
        save_result("rig", row)
        write_pages()


if __name__ == "__main__":
    main()

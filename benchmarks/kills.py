"""SIGKILL at random moments: `python benchmarks/kills.py [--kills 100]`. Linux only.

Each trial teaches a new run through the real console, and kills the console, the engine or a
worker. Every label that the screen acknowledged must be in force, no process may be left, and
the run must resume to its end.
"""

import argparse
import ctypes
import itertools
import random
import re
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil

from engine import api
from engine.feedback.journal import Journal
from engine.ipc.client import Client
from engine.runs.address import is_live
from engine.runs.folder import Run

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
from terminal import Terminal, wait_for

VICTIMS = {
    "console": "gairl_tui.cli",
    "engine": "engine.service.daemon",
    "worker": "engine.envs.workers",
}
SETTINGS = ("envs=4", "workers=2", "rollout_steps=64", "clone_updates=50")
STEPS = 2000
DURING_START = 0.25  # the share of kills that do not wait for a first label
KEY_SECONDS = 0.2
GRACE_SECONDS = 30  # for processes to notice that they are alone
PR_SET_CHILD_SUBREAPER = 36


def descendants(marker: str = "") -> list[psutil.Process]:
    found = []
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            if process.status() != psutil.STATUS_ZOMBIE and marker in " ".join(process.cmdline()):
                found.append(process)
    return found


class Trainer:
    """Presses good and bad in turn, so that no key is taken for a held one."""

    def __init__(self, terminal: Terminal) -> None:
        self.terminal, self._keys, self._due = terminal, itertools.cycle("+-"), 0.0

    def acknowledged(self) -> set[int]:
        shown = b"".join(data for _, data in self.terminal.received)
        return {int(number) for number in re.findall(rb"#(\d+) ", shown)}

    def press(self) -> None:
        if time.monotonic() > self._due and self.terminal.received:
            self._due = time.monotonic() + KEY_SECONDS
            self.terminal.press(next(self._keys))

    def press_until(self, done: Callable[[], object]) -> None:
        wait_for(lambda: self.press() or done(), self.terminal.text)

    def press_for(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        self.press_until(lambda: time.monotonic() > end)


def teach_and_kill(folder: Path, victim: str, rng: random.Random) -> set[int]:
    """Returns the ids of the labels that were acknowledged."""
    options = ["--steps", STEPS, "--labels", 24, "--mode", rng.choice(["live", "clips"])]
    options += [f"--set={setting}" for setting in SETTINGS]
    with Terminal("teach", "cartpole", "--out", folder, *options) as terminal:
        trainer = Trainer(terminal)
        wait_for(lambda: descendants(VICTIMS["engine"]), terminal.text)
        if rng.random() > DURING_START:
            trainer.press_until(trainer.acknowledged)
        targets = wait_for(lambda: descendants(VICTIMS[victim]), terminal.text)
        trainer.press_for(rng.uniform(0, 3))
        rng.choice(targets).kill()
        trainer.press_for(1)
    # An engine outlives its console by design, so it is stopped as a trainer would stop it.
    wait_for(lambda: is_live(folder) or not descendants(VICTIMS["engine"]))
    with suppress(api.InputError):
        Client(folder).stop()
    return trainer.acknowledged()


def orphans() -> int:
    _, left = psutil.wait_procs(descendants(), GRACE_SECONDS)
    for process in left:
        process.kill()
    return len(left)


def resumes(run: Run) -> bool:
    try:
        api.resume(run.folder, finish=True)
    except (api.InputError, api.RunError) as error:
        print(error)
        return False
    return run.read_metrics()[-1]["finished"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # Orphans become our children.
    rng, totals = random.Random(given.seed), Counter()
    for _, victim in zip(range(given.kills), itertools.cycle(VICTIMS)):
        with tempfile.TemporaryDirectory() as scratch:
            run = Run(Path(scratch) / "run")
            try:
                acknowledged = teach_and_kill(run.folder, victim, rng)
            finally:
                left = orphans()
            resumed = resumes(run)
            kept = {label.id for label in Journal(run.journal_path).in_force()}
        trial = {
            "acknowledged": len(acknowledged),
            "lost": len(acknowledged - kept),
            "orphans": left,
            "unresumed": int(not resumed),
        }
        totals.update(trial)
        print(f"{victim:8}", *(f"{name} {count}" for name, count in trial.items()), flush=True)
    print(f"{given.kills} kills:", ", ".join(f"{name} {count}" for name, count in totals.items()))
    sys.exit(any(totals[name] for name in ("lost", "orphans", "unresumed")))


if __name__ == "__main__":
    main()

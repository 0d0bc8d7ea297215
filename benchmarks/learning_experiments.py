"""The runs behind docs/how-it-works/results.md. None has a seed that its task was tuned on."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from engine.config.tasks import TASKS
from engine.data.transitions import Transitions

TEACHERS = Path(__file__).parents[1] / "examples" / "teachers"
SMALL = ("cartpole", "mountaincar", "lunarlander")
TARGETS = dict(zip(TASKS, (490, -110, 240, 9000, 2400, 2600), strict=True))
OTHER_TASKS = ("Acrobot-v1", "Pendulum-v1", "InvertedPendulum-v5")


@dataclass(frozen=True)
class Experiment:
    task: str
    variant: str
    settings: dict[str, object] = field(default_factory=dict)
    count: int = 5

    @property
    def name(self) -> str:
        return f"{self.task}/{self.variant}"

    @property
    def seeds(self) -> range:
        first = 301 if self.task == "lunarlander" else 101
        return range(first, first + self.count)


@dataclass(frozen=True)
class Wish:
    file: str
    quantity: str
    aim: float
    column: int  # of the observations
    unit: float = 1.0

    def measure(self, played: Transitions) -> dict[str, float]:
        """By the quantity's mean over the last 200 steps of each episode."""
        values = played.observations[:, self.column] / self.unit
        reached = np.array([values[rows][-200:].mean() for rows in played.episodes()], float)
        return {
            "wish": reached.mean().round(3),
            "wish_error": abs(reached - self.aim).mean().round(3),
        }


WISHES = {
    "cartpole/wish": Wish("cartpole_right.py", "cart position", 1.0, column=0),
    "lunarlander/wish": Wish("lunarlander_hover.py", "height", 0.7, column=1),
    "halfcheetah/wish": Wish("halfcheetah_half_speed.py", "m/s", 0.8, column=3, unit=0.3),
}


def _of_task(task: str) -> list[Experiment]:
    runs, controls = (5, 3) if task in SMALL else (3, 1)
    experiments = [
        Experiment(task, "default", {}, runs),
        Experiment(task, "shuffled", {"control": "shuffled"}, controls),
        Experiment(task, "no-labels", {"labels": 0}, controls),
        Experiment(task, "constant", {"control": "constant", "teacher": "none"}, controls),
        Experiment(task, "half-labels", {"labels": TASKS[task].labels // 2}, runs),
    ]
    if task in SMALL:
        experiments += [
            Experiment(task, "live", {"mode": "live"}, 3),
            Experiment(task, "careless", {"teacher": "simulated:careless"}, 3),
            Experiment(task, "lopsided", {"teacher": "simulated:lopsided"}, 3),
            Experiment(task, "20-labels", {"labels": 20}, 3),
        ]
    if wish := WISHES.get(f"{task}/wish"):
        experiments.append(Experiment(task, "wish", {"teacher": str(TEACHERS / wish.file)}, 3))
    return experiments


EXPERIMENTS = [experiment for task in TASKS for experiment in _of_task(task)] + [
    Experiment(task, "untuned", {"teacher": "simulated"}, 3) for task in OTHER_TASKS
]

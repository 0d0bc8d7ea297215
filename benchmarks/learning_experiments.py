"""The runs behind docs/how-it-works/results.md."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from robots.catalogue import HELD_OUT, ROBOTS, TUNED_ON, Robot

from engine.config.tasks import TASKS
from engine.data.transitions import Transitions

TEACHERS = Path(__file__).parents[1] / "examples" / "teachers"
SMALL = ("cartpole", "mountaincar", "lunarlander")
TARGETS = dict(zip(TASKS, (490, -110, 240, 9000, 2500, 2800), strict=True))
BUDGETS = {
    "double-pendulum": {"labels": 100, "steps": 100_000},
    "hopper": {"labels": 300, "steps": 500_000},
    "halfcheetah": {"labels": 300, "steps": 500_000},
}


@dataclass(frozen=True)
class Experiment:
    task: str
    variant: str
    settings: dict[str, object] = field(default_factory=dict)
    count: int = 1

    @property
    def name(self) -> str:
        return f"{self.task}/{self.variant}"

    @property
    def robot(self) -> Robot | None:
        return ROBOTS.get(self.task)

    @property
    def episodes(self) -> int:
        return self.robot.episodes if self.robot else 100

    @property
    def seeds(self) -> range:
        first = 401 if self.task == "lunarlander" else 101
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


def _wish(task: str) -> dict[str, object]:
    return {"teacher": str(TEACHERS / WISHES[f"{task}/wish"].file)}


def _with_control(task: str, settings: dict[str, object]) -> list[Experiment]:
    return [
        Experiment(task, "default", settings, 3),
        Experiment(task, "shuffled", settings | {"control": "shuffled"}),
    ]


_VARIANTS = {  # of the discrete tasks
    "no-labels": {"labels": 0},
    "constant": {"control": "constant", "teacher": "none"},
    "live": {"mode": "live"},
    "careless": {"teacher": "simulated:careless"},
    "lopsided": {"teacher": "simulated:lopsided"},
    "20-labels": {"labels": 20},
}
HUMAN_LIKE = ("fixed", "forgetful", "slipping", "strict", "praising", "tiring", "changing")
# The tasks that those teachers teach: the standard teacher's variant, further settings, and seeds.
# Most of them differ in how they rate, so the walker is rated here, and not compared in pairs.
TRIED_BY_PEOPLE = {
    "lunarlander": ("default", {}, 4),
    "peg": ("default", ROBOTS["peg"].settings, 1),
    "walker-walk": ("rated", ROBOTS["walker-walk"].settings | {"mode": "clips"}, 1),
}


def _human_like(task: str, settings: dict[str, object], seeds: int) -> list[Experiment]:
    teacher = settings.get("teacher", "simulated")
    never_ends = task == "walker-walk"
    return [
        Experiment(task, name, settings | {"teacher": f"{teacher}:{name}"}, seeds)
        for name in HUMAN_LIKE
        if not (never_ends and name in ("slipping", "strict"))
    ]


REASONED_AIMS = {"lunarlander": 240, "peg": 0.9}


def _reasoning(task: str) -> Experiment:
    settings = ROBOTS[task].settings if task in ROBOTS else {}
    teacher = f"{settings.get('teacher', 'simulated')}:reasoning"
    return Experiment(task, "reasoning", settings | {"teacher": teacher, "labels": 50}, 3)


EXPERIMENTS = [
    *(each for task in TASKS for each in _with_control(task, BUDGETS.get(task, {}))),
    *(Experiment(task, *variant) for task in SMALL for variant in _VARIANTS.items()),
    Experiment("double-pendulum", "no-labels", BUDGETS["double-pendulum"] | {"labels": 0}),
    *(Experiment(task, "wish", _wish(task), 3) for task in ("cartpole", "lunarlander")),
    Experiment("halfcheetah", "wish", _wish("halfcheetah") | {"steps": 250_000}),
    *(each for name in TUNED_ON for each in _with_control(name, ROBOTS[name].settings)),
    Experiment("walker-walk", "rated", TRIED_BY_PEOPLE["walker-walk"][1]),
    *(each for task, (_, *own) in TRIED_BY_PEOPLE.items() for each in _human_like(task, *own)),
    *(_reasoning(task) for task in REASONED_AIMS),
    *(Experiment(name, "held-out", ROBOTS[name].settings) for name in HELD_OUT),
]

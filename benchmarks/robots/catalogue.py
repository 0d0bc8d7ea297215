"""Robots that are not built into gairl, each with its teacher, demonstrator and budget."""

from dataclasses import dataclass, field
from pathlib import Path

from robots.demonstrators import Demonstrator, Drifting, Pusher, lower_peg

FOLDER = Path(__file__).parent


@dataclass(frozen=True)
class Robot:
    task: str  # as gairl is given it
    overlay: str | None  # a key of `overlays.OVERLAYS`
    settings: dict[str, object]
    aim: float | None  # None for a robot that was held out while the method was tuned
    demonstrator: Demonstrator | None = None
    figure: str = "success_rate"  # which part of a result is published
    episodes: int = 100
    recording: dict = field(default_factory=dict)  # the task's further options, for demonstrations
    ends_at_success: bool = False  # in evaluation, which then has no return to report


def _taught(labels: int, steps: int, teacher_file: str | None = None) -> dict[str, object]:
    teacher = str(FOLDER / teacher_file) if teacher_file else "simulated"
    return {"teacher": teacher, "labels": labels, "steps": steps}


def _meta_world(script: Drifting, labels: int, steps: int, aim: float | None) -> Robot:
    return Robot(
        "metaworld:Meta-World/MT1",
        "farama",
        _taught(labels, steps) | {"env": {"env_name": script.name}},
        aim,
        script,
        episodes=50,
        recording={"seed": 1},
        ends_at_success=True,
    )


def _dm_control(name: str, aim: float | None) -> Robot:
    settings = _taught(100, 250_000) | {"mode": "pairs", "clip_steps": 50}
    task = f"shimmy:dm_control/{name}-v0"
    return Robot(task, "dm_control", settings, aim, figure="mean", episodes=20)


ROBOTS = {
    "peg": Robot(
        "peg:Peg-v0",
        None,
        _taught(100, 150_000, "peg.py") | {"module_folder": str(FOLDER)},
        0.95,
        lower_peg,
    ),
    "door-open": _meta_world(Drifting("door-open-v3", gain=0.5, noise=1.5), 100, 100_000, 0.95),
    "push": _meta_world(Drifting("push-v3", gain=0.8, noise=0.3), 300, 300_000, 0.85),
    "panda-push": Robot(
        "panda_gym:PandaPush-v3", "panda", _taught(300, 300_000, "pushing.py"), 0.85, Pusher(0.7)
    ),
    "walker-walk": _dm_control("walker-walk", 900),
    "drawer-open": _meta_world(Drifting("drawer-open-v3", gain=0.5, noise=1.5), 100, 100_000, None),
    "cheetah-run": _dm_control("cheetah-run", None),
    "fetch-push": Robot(
        "gymnasium_robotics:FetchPush-v4",
        "farama",
        _taught(300, 150_000, "pushing.py"),
        None,
        Pusher(1.1, table=0.41, run_up=0.07, fingers=1),
    ),
}
HELD_OUT = [name for name, robot in ROBOTS.items() if robot.aim is None]
TUNED_ON = [name for name in ROBOTS if name not in HELD_OUT]

"""Studies that take seconds."""

import time
from pathlib import Path

SMALL = {"steps": 600, "envs": 4, "rollout_steps": 50, "hidden": [16]}
BRIEF = "\n".join(
    [
        *(f"settings.{key} = {value}" for key, value in SMALL.items()),
        "evaluation = { episodes = 3, curve_points = 2, curve_episodes = 1 }\n",
    ]
)


def write(text, name="trial.toml"):
    Path(name).write_text(text)
    return name


def until(condition):
    deadline = time.monotonic() + 240
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found

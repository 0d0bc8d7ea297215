"""Maps the arrow keys to actions while a trainer drives.

Terminals report no key release, so an action is latched: it holds until the next press.
"""

from dataclasses import dataclass, replace

import numpy as np

from engine.config.tasks import find_task
from engine.data.spaces import Spaces
from engine.errors import InputError
from engine.policy.frozen import Policy

NOTCH = 0.1  # of a continuous action's half-range, for each press
_ARROWS = ("left", "right", "up", "down")

# For each task: the steps a second at which a person can keep up, and the arrows' actions.
_LAYOUTS: dict[str, tuple[float, dict[str, tuple[str, float]]]] = {
    "cartpole": (5, {"left": ("push left", 0), "right": ("push right", 1)}),
    "mountaincar": (
        20,
        {"left": ("push left", 0), "down": ("coast", 1), "right": ("push right", 2)},
    ),
    "lunarlander": (
        10,
        {
            "left": ("turn left", 1),
            "up": ("main engine", 2),
            "right": ("turn right", 3),
            "down": ("coast", 0),
        },
    ),
}
_NUDGES = {"left": ("more left", -NOTCH), "down": ("no force", 0.0), "right": ("more right", NOTCH)}


@dataclass(frozen=True)
class Controls:
    """A task's arrow keys. Actions are in a policy's units: an index from 0, or -1 to 1."""

    steps_per_second: float
    arrows: dict[str, tuple[str, float]]
    discrete: bool = True
    rest: int | None = None  # the action that pressing the held arrow again goes back to

    def latch(self, arrow: str, held: float | None) -> float:
        """The action that holds after `arrow` is pressed."""
        value = self.arrows[arrow][1]
        if self.rest is not None and value == held:
            return self.rest
        if self.discrete or value == 0:
            return value
        return round(min(1.0, max(-1.0, (held or 0.0) + value)), 6)

    def name(self, action: float) -> str:
        if not self.discrete:
            return f"force {action:+z.1f}"
        return next((name for name, value in self.arrows.values() if value == action), "nothing")


def controls_for(task: str, spaces: Spaces) -> Controls:
    if not spaces.discrete and spaces.action_size == 1:
        return Controls(2.5, _NUDGES, discrete=False)
    if spaces.discrete and (layout := _LAYOUTS.get(find_task(task).name)):
        return Controls(*layout)
    if spaces.action_names and "NOOP" in spaces.action_names:
        return _joystick(spaces.action_names)
    if spaces.discrete and spaces.action_size <= len(_ARROWS):
        first, arrows = int(spaces.low[0]), _ARROWS[: spaces.action_size]
        return Controls(5, {key: (f"action {first + i}", i) for i, key in enumerate(arrows)})
    what = "actions" if spaces.discrete else "action dimensions"
    raise InputError(f"Four arrows cannot drive {task}, which has {spaces.action_size} {what}.")


def _joystick(names: list[str]) -> Controls:
    """An Atari game's controls. Only one key acts at a time, so fire is held wherever it can be."""
    wanted = {
        "left": ("LEFTFIRE", "LEFT"),
        "right": ("RIGHTFIRE", "RIGHT"),
        "up": ("UPFIRE", "UP", "FIRE"),
        "down": ("DOWNFIRE", "DOWN") if "UPFIRE" in names else ("DOWN",),
    }
    chosen = {key: next((x for x in wanted[key] if x in names), "NOOP") for key in wanted}
    arrows: dict[str, tuple[str, float]] = {
        key: (
            name.lower().replace("fire", " fire").replace("noop", "nothing").strip(),
            names.index(name),
        )
        for key, name in chosen.items()
    }
    return Controls(10, arrows, rest=names.index("NOOP"))


def steady_policy(spaces: Spaces, action: float) -> Policy:
    """A policy that takes `action` whatever it sees, even while it explores."""
    blank = Policy.random(spaces)
    if spaces.discrete:
        return replace(blank, biases=[1e4 * np.eye(spaces.action_size, dtype="f")[int(action)]])
    return replace(blank, biases=[np.full(1, action, "f")], log_std=np.full(1, -40, "f"))

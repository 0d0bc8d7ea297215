"""Maps keys to changes in an action, while a trainer drives a task or corrects its agent.

Terminals report no key release, so a change is latched: it holds until another key undoes it.
"""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from engine.config.tasks import find_task
from engine.data.spaces import Spaces
from engine.errors import InputError

NUDGE, FURTHEST = 0.5, 2.0  # half-ranges: of each press, and in all, which overrules any action
NOTCH = 0.1  # half-ranges, for each press, where the trainer sets a lone action outright
SLOWED = 5  # steps a second
LET_GO = "backspace"
_ARROWS = ("left", "right", "up", "down")
# For each of eight axes, the keys for less and for more. Further axes come in banks of eight.
PAIRS = (
    *(("left", "right"), ("down", "up"), ("1", "2"), ("3", "4")),
    *(("5", "6"), ("7", "8"), ("9", "0"), ("minus", "equals_sign")),
)
_CHOICES = (*_ARROWS, *"1234567890")  # likewise for discrete actions

# What the trainer holds on each axis of an action. None leaves that axis to the agent.
Steering = tuple[float | None, ...]

# For each task: the steps a second at which a person can keep up, and the arrows' actions.
_LAYOUTS: dict[str, tuple[float, dict[str, tuple[str, int]]]] = {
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


@dataclass(frozen=True)
class Legend:
    """What some keys do, for the screen."""

    keys: tuple[str, ...]
    name: str
    held: str = ""  # what they hold now, if anything


@dataclass(frozen=True)
class Controls:
    """A task's keys. Actions are in the environment's flat units."""

    spaces: Spaces
    steps_per_second: float

    @property
    def free(self) -> Steering:
        """The steering that changes nothing."""
        return (None,)

    @property
    def banks(self) -> int:
        """How many sets of actions take turns on the same keys."""
        return 1

    @property
    def resting(self) -> Any:
        """The action that stands in for the agent's, where there is no agent."""
        return self.spaces.actions(np.zeros((1, self.spaces.action_size), np.float32))[0]

    def press(self, key: str, held: Steering, bank: int = 0) -> Steering | None:
        """What holds after a key, or None if it is not one of these controls."""
        return self.free if key == LET_GO else self._press(key, held, bank)

    def check(self, steering: object) -> None:
        """Raise InputError for steering that no keys could give. A client may have made it."""
        if not (
            isinstance(steering, tuple)
            and len(steering) == len(self.free)
            and all(
                held is None or (isinstance(held, int | float) and self._allows(axis, held))
                for axis, held in enumerate(steering)
            )
        ):
            raise InputError(f"This task's controls cannot hold {steering!r}.")

    def legends(self, held: Steering, bank: int = 0) -> list[Legend]:
        raise NotImplementedError

    def steered(self, action: Any, held: Steering) -> Any:
        """The agent's action, as the trainer changes it."""
        raise NotImplementedError

    def _press(self, key: str, held: Steering, bank: int) -> Steering | None:
        raise NotImplementedError

    def _allows(self, axis: int, held: float) -> bool:
        raise NotImplementedError


@dataclass(frozen=True)
class Choices(Controls):
    """A key for each discrete action, which replaces the agent's."""

    layouts: list[dict[str, tuple[str, int]]] = field(default_factory=list)  # one for each bank
    rest: int | None = None  # the action that pressing the held key again goes back to

    @property
    def banks(self) -> int:
        return len(self.layouts)

    @property
    def resting(self) -> Any:
        first = self.layouts[0]
        index = first.get("down", first["left"])[1] if self.rest is None else self.rest
        return self.spaces.actions(np.array([index]))[0]

    def name(self, action: int) -> str:
        named = (name for keys in self.layouts for name, each in keys.values() if each == action)
        return next(named, "nothing")

    def legends(self, held: Steering, bank: int = 0) -> list[Legend]:
        keys = self.layouts[bank].items()
        return [Legend((key,), name, "held" * (held[0] == each)) for key, (name, each) in keys]

    def steered(self, action: Any, held: Steering) -> Any:
        return action if held[0] is None else self.spaces.actions(np.array([int(held[0])]))[0]

    def _press(self, key: str, held: Steering, bank: int) -> Steering | None:
        if key not in self.layouts[bank]:
            return None
        action = self.layouts[bank][key][1]
        return (self.rest if self.rest is not None and action == held[0] else action,)

    def _allows(self, axis: int, held: float) -> bool:
        return held in range(self.spaces.action_size)


class Force(Controls):
    """A lone continuous action that is too touchy to nudge, so the arrows set it outright."""

    def legends(self, held: Steering, bank: int = 0) -> list[Legend]:
        force = "" if held[0] is None else f"{held[0]:+z.1f}"
        return [Legend(("left", "right"), "force", force), Legend(("down",), "no force")]

    def steered(self, action: Any, held: Steering) -> Any:
        return action if held[0] is None else self.spaces.actions(np.array([held], np.float32))[0]

    def _press(self, key: str, held: Steering, bank: int) -> Steering | None:
        if key in PAIRS[0]:
            return (_moved(held[0], NOTCH if key == "right" else -NOTCH, 1.0),)
        return (0.0,) if key == "down" else None

    def _allows(self, axis: int, held: float) -> bool:
        return abs(held) <= 1


class Nudges(Controls):
    """A pair of keys for each continuous action, which add to the agent's."""

    @property
    def free(self) -> Steering:
        return (None,) * len(self._names)

    @property
    def banks(self) -> int:
        return math.ceil(len(self._names) / len(PAIRS))

    def legends(self, held: Steering, bank: int = 0) -> list[Legend]:
        return [
            Legend(pair, self._names[axis], "" if (x := held[axis]) is None else self._reading(x))
            for axis, pair in self._axes(bank)
        ]

    def steered(self, action: Any, held: Steering) -> Any:
        nudges = np.array([each or 0 for each in held], np.float32)
        nudged = self.spaces.actions(self.spaces.samples(action[None]) + nudges)[0]
        return np.where(nudges != 0, nudged, action)

    @property
    def _names(self) -> list[str]:
        size, own = self.spaces.action_size, self.spaces.action_names
        return own if own and len(own) == size else [f"action_{axis}" for axis in range(size)]

    def _axes(self, bank: int) -> list[tuple[int, tuple[str, str]]]:
        return list(zip(range(bank * len(PAIRS), len(self._names)), PAIRS, strict=False))

    def _press(self, key: str, held: Steering, bank: int) -> Steering | None:
        for axis, pair in self._axes(bank):
            if key in pair:
                moved = self._move(axis, held[axis], 1 if key == pair[1] else -1)
                return (*held[:axis], moved, *held[axis + 1 :])
        return None

    def _move(self, axis: int, held: float | None, direction: int) -> float | None:
        return _moved(held, direction * NUDGE, FURTHEST) or None

    def _reading(self, held: float) -> str:
        return f"{held:+.1f}"

    def _allows(self, axis: int, held: float) -> bool:
        return abs(held) <= FURTHEST


class Positions(Nudges):
    """A pair of keys for each lever or button, which hold it. Past its end, they let it go."""

    @property
    def resting(self) -> Any:
        least, greatest = self._levers.bounds
        return self._levers.actions(((least + greatest) // 2)[None])[0]

    def steered(self, action: Any, held: Steering) -> Any:
        own = self._levers.positions(np.asarray(action)[None])[0].tolist()
        positions = [a if b is None else b for a, b in zip(own, held, strict=True)]
        return self._levers.actions(np.array([positions]))[0]

    @property
    def _levers(self) -> Any:
        return self.spaces.levers

    @property
    def _names(self) -> list[str]:
        return [f"action_{axis}" for axis in range(len(self._levers.counts))]

    def _move(self, axis: int, held: float | None, direction: int) -> float | None:
        if held is None:  # The first press takes it to that side of its middle.
            middle = self._levers.starts[axis] + (self._levers.counts[axis] - 1) / 2
            held = math.floor(middle) if direction > 0 else math.ceil(middle)
        return held + direction if self._allows(axis, held + direction) else None

    def _reading(self, held: float) -> str:
        return f"at {held:g}"

    def _allows(self, axis: int, held: float) -> bool:
        return held - self._levers.starts[axis] in range(self._levers.counts[axis])


def _moved(held: float | None, by: float, furthest: float) -> float:
    return round(min(furthest, max(-furthest, (held or 0.0) + by)), 6)


def controls_for(task: str, spaces: Spaces) -> Controls:
    found, slowed = find_task(task), min(SLOWED, 1 / spaces.step_seconds)
    if spaces.levers:
        return Positions(spaces, slowed)
    if not spaces.discrete:
        lone = found.built_in and spaces.action_size == 1
        return Force(spaces, 2.5) if lone else Nudges(spaces, slowed)
    if layout := _LAYOUTS.get(found.name):
        return Choices(spaces, layout[0], [layout[1]])
    if spaces.action_names and "NOOP" in spaces.action_names:
        return _joystick(spaces, spaces.action_names)
    count, first = spaces.action_size, int(spaces.low[0])
    names = spaces.action_names or [f"action {first + index}" for index in range(count)]
    actions = list(zip(names, range(count), strict=False))
    starts = range(0, count, len(_CHOICES))
    return Choices(spaces, slowed, [dict(zip(_CHOICES, actions[n:], strict=False)) for n in starts])


def action_names(task: str, spaces: Spaces) -> list[str]:
    """What to call each action in a sentence."""
    numbers = range(spaces.action_size)
    if spaces.action_names:
        return spaces.action_names
    if isinstance(controls := controls_for(task, spaces), Choices):
        return [f"'{controls.name(each)}'" for each in numbers]
    return list(map(str, numbers))


def _joystick(spaces: Spaces, names: list[str]) -> Controls:
    """An Atari game's controls. Only one key acts at a time, so fire is held wherever it can be."""
    wanted = {
        "left": ("LEFTFIRE", "LEFT"),
        "right": ("RIGHTFIRE", "RIGHT"),
        "up": ("UPFIRE", "UP", "FIRE"),
        "down": ("DOWNFIRE", "DOWN") if "UPFIRE" in names else ("DOWN",),
    }
    chosen = {key: next((x for x in wanted[key] if x in names), "NOOP") for key in wanted}
    arrows = {
        key: (
            name.lower().replace("fire", " fire").replace("noop", "nothing").strip(),
            names.index(name),
        )
        for key, name in chosen.items()
    }
    return Choices(spaces, 10, [arrows], rest=names.index("NOOP"))

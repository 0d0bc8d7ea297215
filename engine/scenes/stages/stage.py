"""The interface to a simulator, and the search for one inside an environment."""

import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any, Protocol

import gymnasium as gym
import numpy as np

from engine.data.transitions import Array
from engine.envs.bullet import client_of
from engine.scenes.shading.shots import ABOVE, HIGH, LOW, SIDE, Frame

FLOOR_SIZE = 20.0  # metres. Anything fixed and wider than this is taken for the floor.
ENDLESS = 1000.0  # metres, to the edge of a floor that has none
_DEEPEST, _MOST_MEMBERS = 4, 16


class Stage(Protocol):
    def begin(self) -> None:
        """Called after each reset."""

    def capture(self) -> tuple[bytes, bytes]:
        """What moves, and the scenery, which seldom changes. It never disturbs the simulation."""

    def frame(self, capture: bytes, scenery: bytes) -> Frame | None:
        """Any instance's capture, or None if it shows a model that this instance does not hold."""


def stage_of(env: gym.Env) -> Stage | None:
    """The simulator that is fewest attributes away from the environment, if there is one."""
    if not {"mujoco", "pybullet"} & sys.modules.keys():
        return None
    for path, held in _holders(env.unwrapped):
        if _simulation(held):
            from engine.scenes.stages.mujoco_stage import MujocoStage

            return MujocoStage(env.unwrapped, lambda: _simulation(_at(env.unwrapped, path)))  # noqa: B023
        if _client(held) is not None:
            from engine.scenes.stages.bullet_stage import BulletStage

            return BulletStage(lambda: _client(_at(env.unwrapped, path)))  # noqa: B023
    return None


def elevation_for(hinges: Array, free: bool, roams: bool) -> float:
    """A model whose `hinges` [hinges, 3] all turn in one plane is seen square on."""
    if not free and len(hinges):
        for axis, elevation in ((1, SIDE), (2, ABOVE)):
            if np.abs(hinges[:, axis]).min() > 0.99:
                return elevation
    return LOW if roams else HIGH


def _members(holder: Any) -> dict[Any, Any]:
    if isinstance(holder, dict | list | tuple):
        if len(holder) > _MOST_MEMBERS:
            return {}
        return holder if isinstance(holder, dict) else dict(enumerate(holder))
    return {} if isinstance(holder, type | ModuleType) else getattr(holder, "__dict__", {})


def _holders(core: object) -> Iterator[tuple[tuple, Any]]:
    """Breadth first, each object with the attribute names, keys and indices that lead to it."""
    level: list[tuple[tuple, Any]] = [((), core)]
    met = {id(core)}
    for _ in range(_DEEPEST):
        yield from level
        found = [((*path, k), v) for path, held in level for k, v in _members(held).items()]
        level = [each for each in found if _members(each[1]) and id(each[1]) not in met]
        met |= {id(held) for _, held in level}


def _at(holder: Any, path: tuple) -> Any:
    for key in path:
        holder = _members(holder)[key]
    return holder


def _simulation(holder: Any) -> Any:
    """The MuJoCo model and data that an object holds, or None."""
    mujoco = sys.modules.get("mujoco")
    if mujoco is None:
        return None
    held = _members(holder).values()
    data = next((each for each in held if type(each) is mujoco.MjData), None)
    return data and (data.model, data)


def _client(holder: Any) -> int | None:
    return client_of(_Holder(holder)) if hasattr(holder, "__dict__") else None


class _Holder(gym.Env):
    """Lets any object be asked for its PyBullet connection, as an environment can be."""

    def __init__(self, holder: Any) -> None:
        vars(self).update(_members(holder))

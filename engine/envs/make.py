"""Making a task's environment, with flat float32 observations and flat actions."""

import warnings
from dataclasses import dataclass, field
from typing import Any, Self

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Discrete

from engine.envs import bullet
from engine.errors import InputError
from engine.settings import Settings
from engine.spaces import Spaces
from engine.tasks import TASKS, Task, find_task


@dataclass(frozen=True)
class Recipe:
    """All that another process needs to make the same environment."""

    task: Task
    options: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, settings: Settings) -> Self:
        return cls(find_task(settings.task), settings.env)

    def make(self) -> gym.Env:
        try:
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                env = gym.make(self.task.env_id, disable_env_checker=True, **self.options)
        except (gym.error.Error, ImportError, TypeError) as error:
            raise InputError(self._explain(error)) from error
        if bullet.is_bullet(env):
            env = bullet.prepare(env)
        return _flatten(env, self.task.name)

    def _explain(self, error: Exception) -> str:
        name = self.task.name
        if isinstance(error, ImportError) and "pybullet" in str(error):
            return f"{name} needs PyBullet. Install it with: pip install pybullet-envs-gymnasium"
        if isinstance(error, gym.error.NameNotFound):
            return f"Unknown task '{name}'. Use one of {', '.join(TASKS)}, or a Gymnasium id."
        return f"Could not make the task '{name}': {str(error).partition(' was raised from')[0]}"


def _flatten(env: gym.Env, name: str) -> gym.Env:
    observed, acted = env.observation_space, env.action_space
    if not isinstance(acted, Box | Discrete):
        raise InputError(f"{name} acts in {acted}. Wrap it so that it takes a Box or a Discrete.")
    if not observed.is_np_flattenable or len(observed.shape or ()) > 2:
        raise InputError(f"{name} observes {observed}. Wrap it so that it gives a flat Box.")
    if not (isinstance(observed, Box) and len(observed.shape) == 1):
        env = gym.wrappers.FlattenObservation(env)
    if isinstance(acted, Box) and len(acted.shape) != 1:
        flat = gym.spaces.flatten_space(acted)
        env = gym.wrappers.TransformAction(env, lambda a: a.reshape(acted.shape), flat)
    return env


def describe(env: gym.Env, settings: Settings) -> Spaces:
    """The spaces of an environment that a `Recipe` made."""
    task, core, acted = find_task(settings.task), env.unwrapped, env.action_space
    size = gym.spaces.flatdim(env.observation_space)
    names = settings.observation_names or getattr(core, "observation_names", None)
    if names is not None and len(names) != size:
        raise InputError(f"{task.name} has {size} observations but {len(names)} names for them.")
    if names is None and len(task.observation_names) == size:
        names = task.observation_names
    seconds = (
        settings.step_seconds
        or task.step_seconds
        or getattr(core, "dt", None)
        or 1 / (env.metadata.get("render_fps") or 30)
    )
    if isinstance(acted, Discrete):
        low, high = np.array([acted.start]), np.array([acted.start + acted.n - 1])
    else:
        assert isinstance(acted, Box)
        low, high = acted.low.astype(np.float32), acted.high.astype(np.float32)
    names = list(names or (f"obs_{index}" for index in range(size)))
    return Spaces(names, float(seconds), isinstance(acted, Discrete), low, high)

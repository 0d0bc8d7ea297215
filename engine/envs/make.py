"""Making a task's environment, with flat observations and flat float32 or integer actions."""

import difflib
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from numbers import Real
from pathlib import Path
from typing import Any, Self

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import find_highest_version, parse_env_id
from gymnasium.spaces import Box, Dict, Discrete, Tuple

from engine.config.settings import Settings
from engine.config.tasks import TASKS, Task, find_task
from engine.data.frames import STACK
from engine.data.spaces import Spaces, true_bounds
from engine.data.transitions import Array
from engine.envs import bullet, images
from engine.envs.loading import BULLET_TASKS, loading
from engine.envs.plain import Plain, exited
from engine.envs.workers import Worker
from engine.errors import InputError, describe_exception

ENDLESS_EPISODE = 10_000  # steps, at which every episode of an endless task is cut


@dataclass(frozen=True)
class EnvFactory:
    """Makes a task's environment. It can be sent to another process, to make the same one there."""

    task: Task
    options: dict[str, Any] = field(default_factory=dict)
    module_folder: str | None = None

    @classmethod
    def of(cls, settings: Settings) -> Self:
        return cls(find_task(settings.task), settings.env, settings.module_folder)

    def make(self) -> gym.Env:
        try:
            with loading(self.task, self.module_folder):
                if images.is_atari(self.task.env_id):
                    env = images.make_atari(self.task.env_id, self.options)
                else:
                    env = gym.make(self.task.env_id, disable_env_checker=True, **self.options)
            if bullet.is_bullet(env):
                env = bullet.prepare(env)
        except InputError:
            raise
        except SystemExit as error:
            raise exited(error) from error
        except Exception as error:
            raise InputError(self._explain(error)) from error
        return env if self.task.built_in else _flatten(env, self.task.name)

    def is_registered(self) -> bool:
        return self.task.env_id in gym.registry

    def is_private(self) -> bool:
        """Whether this program registered the task itself, so that no other process can make it."""
        if self.task.built_in or images.is_atari(self.task.env_id) or not self.is_registered():
            return False
        with closing(Worker(partial(EnvFactory, self.task))) as other:
            other.ask("is_registered")
            return not other.answer()

    def _explain(self, error: Exception) -> str:
        name, module = self.task.name, self.task.module
        env_id = self.task.env_id.rpartition(":")[2]
        if "BulletEnv" in env_id and module in ("", "pybullet_envs"):
            return f"PyBullet's tasks are named with their module: {BULLET_TASKS}:{env_id}"
        if isinstance(error, ImportError) and "pybullet" in str(error):
            return f"{name} needs PyBullet. Install it with: pip install pybullet-envs-gymnasium"
        if (file := Path(module or name)).suffix == ".py" or "/" in module:
            where = f", with --set module_folder={file.parent}" if file.parent.name else ""
            wanted = f"{file.stem}:{env_id if module else 'Id-v0'}"
            return f"A task names a module and an id that it registers, not a file: {wanted}{where}"
        if isinstance(error, gym.error.NameNotFound | gym.error.NamespaceNotFound):
            return _unknown(env_id, module)
        if isinstance(error, gym.error.DeprecatedEnv) or "gymnasium-robotics" in str(error):
            newest = find_highest_version(*parse_env_id(env_id)[:2])
            return f"{env_id} is retired. Use {name.rpartition('-v')[0]}-v{newest}."
        if isinstance(error, ModuleNotFoundError) and f"'{module}'" in str(error).split(". ")[0]:
            return f"There is no module '{module}', installed or in the working folder."
        if isinstance(error, gym.error.Error | TypeError | SyntaxError):
            return f"Could not make the task '{name}': {str(error).split(' was raised from')[0]}"
        cause = error.__cause__ if isinstance(error, ImportError) else None
        return f"Making the task '{name}' raised {describe_exception(cause or error)}."


def _unknown(env_id: str, module: str) -> str:
    close = difflib.get_close_matches(env_id, [*TASKS, *gym.registry], n=1, cutoff=0.7)
    guess = f" Did you mean '{close[0]}'?" if close else ""
    if module:
        return f"The module {module} registers no environment '{env_id}'.{guess}"
    return (
        f"Unknown task '{env_id}'.{guess} A task is one of {', '.join(TASKS)}, "
        "a Gymnasium id, or module:Id-v0 for your own."
    )


def _is_state(space: gym.Space) -> bool:
    """Whether a space is a state vector of modest size, and not an image, a text or a graph."""
    if isinstance(space, Dict):
        return all(map(_is_state, space.values()))
    if isinstance(space, Tuple):
        return all(map(_is_state, space))
    return space.shape is not None and len(space.shape) <= 2


def _flatten(env: gym.Env, name: str) -> gym.Env:
    for needed in ("observation_space", "action_space"):
        if not isinstance(getattr(env, needed, None), gym.Space):
            raise InputError(f"{name} must set its {needed} to a space from gymnasium.spaces.")
    observed, acted = env.observation_space, env.action_space
    if not isinstance(acted, Box | Discrete):
        raise InputError(
            f"{name} acts in {acted}, but actions must be a Box or a Discrete. "
            "Register it inside a gymnasium.ActionWrapper that takes one of those."
        )
    if images.is_image(observed):
        env = images.Stacked(env)
    elif _is_state(observed):
        env = _Flat(env)
    else:
        raise InputError(
            f"{name} observes {observed}, but observations must be a state (a Box of one or two "
            "dimensions, a Discrete, or a Dict of those) or an image (uint8, "
            f"{images.SIDES[0]} to {images.SIDES[-1]} high and wide, then 1 or 3 channels). "
            "Register it inside a gymnasium.ObservationWrapper that gives one."
        )
    env = Plain(env)
    if isinstance(acted, Box):
        low, high = (x.ravel().astype(np.float32) for x in true_bounds(acted.low, acted.high))
        same = np.array_equal(low, acted.low) and np.array_equal(high, acted.high)
        if not same or acted.dtype != np.float32:
            env = gym.wrappers.TransformAction(env, partial(native_action, acted), Box(low, high))
    return env


def native_action(space: Box, action: Array) -> Array:
    """Convert a flat float32 action to the space's own shape and type."""
    # Clipped again, since a bound can move outwards when it is rounded to float32.
    action = np.clip(action.reshape(space.shape).astype(float), space.low, space.high)
    whole = not np.issubdtype(space.dtype, np.floating)
    return np.asarray(action.round() if whole else action, space.dtype)


class _Flat(gym.wrappers.FlattenObservation):
    @property
    def flat_observation_names(self) -> list[str]:
        return _names(self.env.observation_space, "")


def _names(space: gym.Space, stem: str) -> list[str]:
    if isinstance(space, Dict):
        return [n for key in space for n in _names(space[key], f"{stem} {key}".lstrip())]
    size = gym.spaces.flatdim(space)
    return [stem] if stem and size == 1 else [f"{stem or 'obs'}_{n}" for n in range(size)]


def describe(env: gym.Env, settings: Settings) -> Spaces:
    """The spaces of an environment that an `EnvFactory` made."""
    task, core, acted = find_task(settings.task), env.unwrapped, env.action_space
    frame = getattr(env.observation_space, "frame", None)
    names = [f"frame {n}" for n in range(STACK)] if frame else _observation_names(env, settings)
    dt = getattr(core, "dt", None)
    seconds = (
        settings.step_seconds
        or task.step_seconds
        or (isinstance(dt, Real) and dt)
        or 1 / (env.metadata.get("render_fps") or 30)
    )
    if isinstance(acted, Discrete):
        low, high = np.array([acted.start]), np.array([acted.start + acted.n - 1])
    else:
        assert isinstance(acted, Box)
        low, high = acted.low.astype(np.float32), acted.high.astype(np.float32)
    limit = env.spec.max_episode_steps if env.spec else None
    meanings = core.get_action_meanings() if hasattr(core, "get_action_meanings") else None
    discrete, frame = isinstance(acted, Discrete), frame and list(frame)
    return Spaces(names, float(seconds), discrete, low, high, limit, frame, meanings)


def _observation_names(env: gym.Env, settings: Settings) -> list[str]:
    task, size = find_task(settings.task), gym.spaces.flatdim(env.observation_space)
    names = settings.observation_names or getattr(env.unwrapped, "observation_names", None)
    if names is not None and len(names) != size:
        raise InputError(f"{task.name} has {size} observations but {len(names)} names for them.")
    if names is None and len(task.observation_names) == size:
        names = task.observation_names
    if names is None and not task.built_in:
        names = env.get_wrapper_attr("flat_observation_names")
    return [str(name) for name in names or _names(env.observation_space, "")]


def check_unchanged(settings: Settings, trained: Spaces) -> None:
    """Refuse an environment whose spaces have changed since the run was trained on it."""
    if not find_task(settings.task).own_module:
        return
    with closing(EnvFactory.of(settings).make()) as env:
        now, then = (
            f"{s.raw_size} observations and {s.action_size} "
            + ("discrete actions" if s.discrete else "action dimensions")
            for s in (describe(env, settings), trained)
        )
    if now != then:
        raise InputError(f"{settings.task} now has {now}, but the run was trained with {then}.")

"""Making a task's environment, with flat observations and flat float32 or integer actions."""

import difflib
import sys
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from functools import partial
from numbers import Real
from pathlib import Path
from typing import Any, Self

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import find_highest_version, parse_env_id
from gymnasium.spaces import Box, Discrete

from engine.config.settings import Settings
from engine.config.tasks import TASKS, Task, find_task
from engine.data.frames import STACK
from engine.data.gym_spaces import Observed
from engine.data.parts import column_names
from engine.data.spaces import Spaces
from engine.envs import bullet, images
from engine.envs.flat import flatten
from engine.envs.loading import BULLET_TASKS, loading
from engine.envs.plain import exited
from engine.envs.rig_lock import Locked, RigLock, declares_one_instance
from engine.envs.simulators import missing_simulator
from engine.envs.workers import Worker
from engine.errors import InputError, describe_exception

ENDLESS_EPISODE = 10_000  # steps, at which every episode of an endless task is cut
_PORT = (
    "Write `import gymnasium as gym`, give `reset` the keywords `seed` and `options` and have it "
    "return (observation, info), and have `step` return (observation, reward, terminated, "
    "truncated, info)."
)


@dataclass(frozen=True)
class EnvFactory:
    """Makes a task's environment. It can be sent to another process, to make the same one there."""

    task: Task
    options: dict[str, Any] = field(default_factory=dict)
    module_folder: str | None = None
    one_instance: bool | None = None  # as the setting
    holder: str = ""  # the run whose engine makes it, which a rig's lock names

    @classmethod
    def of(cls, settings: Settings) -> Self:
        return cls(
            find_task(settings.task), settings.env, settings.module_folder, settings.one_instance
        )

    def make(self) -> gym.Env:
        """A rig is locked until it is closed. InputError if another command has it open."""
        lock = RigLock(self.task, self.options)
        with ExitStack() as stack:
            stack.callback(lock.release)
            if self.one_instance or (self.one_instance is None and lock.known):
                lock.acquire(self.holder)
            env = self._open()
            if not (
                self.one_instance or (self.one_instance is None and declares_one_instance(env))
            ):
                return env
            stack.callback(env.close)
            lock.acquire(self.holder)
            stack.pop_all()
        return Locked(env, lock)

    def _open(self) -> gym.Env:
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
        return env if self.task.built_in else flatten(env, self.task.name)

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
        if _is_old_gym(env_id, error):
            return f"{name} is written for the old `gym` package, and gairl uses Gymnasium. {_PORT}"
        if "BulletEnv" in env_id and module in ("", "pybullet_envs"):
            return f"PyBullet's tasks are named with their module: {BULLET_TASKS}:{env_id}"
        if simulator := missing_simulator(error):
            return f"{simulator.name} is not installed, and {name} needs it. {simulator.remedy}"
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


def _is_old_gym(env_id: str, error: Exception) -> bool:
    """Whether a task imports the old `gym`, is registered with it, or subclasses its Env."""
    if any(
        isinstance(x, ModuleNotFoundError) and x.name == "gym" for x in (error, error.__cause__)
    ):
        return True
    if isinstance(error, TypeError):
        return "gymnasium.Env" in str(error) and "gym.Env" in str(error)
    registry = getattr(sys.modules.get("gym.envs.registration"), "registry", ())
    return env_id not in gym.registry and env_id in getattr(registry, "env_specs", registry)


def _unknown(env_id: str, module: str) -> str:
    close = difflib.get_close_matches(env_id, [*TASKS, *gym.registry], n=1, cutoff=0.7)
    guess = f" Did you mean '{close[0]}'?" if close else ""
    if module:
        return f"The module {module} registers no environment '{env_id}'.{guess}"
    return (
        f"Unknown task '{env_id}'.{guess} A task is one of {', '.join(TASKS)}, "
        "a Gymnasium id, or module:Id-v0 for your own."
    )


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
    spaces = Spaces(names, float(seconds), discrete, low, high, limit, frame, meanings)
    if env.has_wrapper_attr("flat_observed"):
        observed = env.get_wrapper_attr("flat_observed")
        spaces = replace(spaces, parts=observed.states, unseen=observed.unseen)
    if env.has_wrapper_attr("flat_levers"):
        levers = env.get_wrapper_attr("flat_levers")
        meanings = [str(row) for row in levers.table.tolist()] if levers.combined else None
        spaces = replace(spaces, levers=levers, action_names=meanings)
    return spaces


def _observation_names(env: gym.Env, settings: Settings) -> list[str]:
    task, size = find_task(settings.task), gym.spaces.flatdim(env.observation_space)
    names = settings.observation_names or getattr(env.unwrapped, "observation_names", None)
    if names is not None and len(names) != size:
        raise InputError(f"{task.name} has {size} observations but {len(names)} names for them.")
    if names is None and len(task.observation_names) == size:
        names = task.observation_names
    if names is None and not task.built_in:
        names = column_names(env.get_wrapper_attr("flat_observed").states)
    return [str(name) for name in names or column_names(Observed.of(env.observation_space).states)]


def check_unchanged(settings: Settings, trained: Spaces, present: Spaces | None = None) -> None:
    """Refuse an environment whose spaces have changed since the run was trained on it."""
    if not find_task(settings.task).own_module:
        return
    if present is None:
        with closing(EnvFactory.of(settings).make()) as env:
            present = describe(env, settings)
    now, then = (
        f"{s.raw_size} observations and {s.action_size} "
        + ("discrete actions" if s.discrete else "action dimensions")
        for s in (present, trained)
    )
    if now != then:
        raise InputError(f"{settings.task} now has {now}, but the run was trained with {then}.")

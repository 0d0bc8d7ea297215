"""Decides whether a task is shown in its simulator's own viewer."""

from contextlib import closing
from functools import partial

import gymnasium as gym

from engine.envs.bullet import is_bullet
from engine.envs.make import EnvFactory
from engine.envs.sharing import shares_world
from engine.envs.workers import Worker
from engine.scenes.cameras.select import camera_kind, is_mujoco
from engine.scenes.cameras.solids import ModelCamera


class _Inspector:
    """Inspects a task inside a worker, since its instances would use up PyBullet's connections."""

    def __init__(self, factory: EnvFactory) -> None:
        self._factory = factory

    def draws_one_model(self) -> bool:
        if shares_world(self._factory):
            return False
        with closing(self._factory.make()) as env:
            return issubclass(camera_kind(env), ModelCamera)


def has_own_viewer(env: gym.Env, factory: EnvFactory) -> bool:
    """Whether the task's scenes hold poses that the simulator's own viewer can show."""
    if not (is_mujoco(env) or is_bullet(env)):
        return False
    if not factory.task.own_module:
        return True
    with closing(Worker(partial(_Inspector, factory))) as inspector:
        inspector.ask("draws_one_model")
        return inspector.answer()

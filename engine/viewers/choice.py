"""Decides whether a task is shown in its simulator's own viewer."""

import gymnasium as gym

from engine.scenes.cameras.select import camera_for
from engine.scenes.cameras.solids import ModelCamera


def has_own_viewer(env: gym.Env) -> bool:
    """Whether the task's scenes hold poses that are enough for the simulator's own viewer."""
    return isinstance(camera_for(env), ModelCamera)

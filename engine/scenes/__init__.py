"""Cameras: what to record of a simulator's state, and the plain geometry to draw from it.

The console imports `geometry` and `painting`, so this module loads no simulator until asked.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import gymnasium as gym

    from engine.scenes.camera import Camera


def camera_for(env: gym.Env, names: Sequence[str] = ()) -> Camera:
    """The best camera for an environment that a `Recipe` made. `names` are its observations'."""
    from engine.scenes.choice import camera_kind

    return camera_kind(env)(env, names)

"""The default camera, which works for any task: it shows observations and actions as gauges."""

import warnings
from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from engine.data.frames import frame_of, pixels
from engine.data.transitions import Array, Transitions
from engine.scenes.geometry import Gauge, Scene

_UNBOUNDED = 1e6  # Environments write the largest float32 where they mean no bound.
# Gamma correction, as games look dark in grey.
_BRIGHTER = (255 * np.linspace(0, 1, 256) ** 0.6).astype(np.uint8)


class Camera:
    """Records poses of one environment, and draws poses from any instance of the same task."""

    def __init__(self, env: gym.Env, names: Sequence[str] = ()) -> None:
        self.env, self.names = env, names
        self.core: Any = env.unwrapped
        self._reach: dict[str, float] = {}
        self._copies: list[gym.Env] = []

    def pose(self) -> Sequence[float] | Array:
        """The simulator's state that a drawing needs, beyond the observation and the action.

        It is taken after every training step and stored in labels: it must be quick, and its layout
        may never change.
        """
        return ()

    def scene(self, pose: Array, observation: Array, action: Array) -> Scene:
        """Draw the state that `action` led to, without changing the camera's own environment."""
        names = self.names or [f"obs_{index}" for index in range(len(observation))]
        efforts = np.ravel(action)
        verbs = [f"action_{i}" for i in range(len(efforts))] if len(efforts) > 1 else ["action"]
        return Scene(
            gauges=(
                *self._gauges(verbs, efforts, self.env.action_space),
                *self._gauges(names, observation, self.env.observation_space),
            )
        )

    def infer_poses(self, episode: Transitions) -> Array:
        """Infer the poses of an episode recorded without them. Empty if that is not possible."""
        return np.empty((len(episode), 0))

    def close(self) -> None:
        while self._copies:
            self._copies.pop().close()

    def spare(self, **options: Any) -> gym.Env:
        """Make another instance of the task, whose state this camera may set. `close` closes it."""
        with warnings.catch_warnings(action="ignore"):
            self._copies.append(gym.make(self.core.spec, disable_env_checker=True, **options))
        return self._copies[-1]

    def _gauges(self, names: Sequence[str], values: Array, space: Any) -> list[Gauge]:
        if isinstance(space, gym.spaces.Discrete):
            lows, highs = [float(space.start)], [float(space.start + space.n - 1)]
        else:
            lows, highs = space.low.tolist(), space.high.tolist()
        gauges = []
        for name, value, low, high in zip(names, values.tolist(), lows, highs, strict=True):
            if high - low > _UNBOUNDED:
                high = self._reach[name] = max(self._reach.get(name, 1.0), abs(value))
                low = -high
            reading = str(value) if isinstance(value, int) else f"{value:+z.2f}"
            gauges.append(Gauge(name, value, low, high, reading))
        return gauges


class FrameCamera(Camera):
    """Shows the newest image that the agent has seen."""

    def scene(self, pose: Array, observation: Array, action: Array) -> Scene:
        image = pixels(observation[-1:])[0]
        return Scene(picture=frame_of(_BRIGHTER[image] if image.shape[2] == 1 else image))

"""The default camera, which works for any task: it shows observations and actions as gauges."""

import logging
import warnings
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import gymnasium as gym
import numpy as np

from engine.data.frames import frame_of, pixels
from engine.data.transitions import Array, Transitions
from engine.feedback.clips import Clip
from engine.feedback.credit import even_credit
from engine.scenes.geometry import Gauge, Scene
from engine.scenes.reel import Reel
from engine.scenes.replay import Replay
from engine.scenes.view import OUTLINE, OWN_RENDER, SHADED

log = logging.getLogger(__name__)

_UNBOUNDED = 1e6  # Environments write the largest float32 where they mean no bound.
# Gamma correction, as games look dark in grey.
_BRIGHTER = (255 * np.linspace(0, 1, 256) ** 0.6).astype(np.uint8)


_NOTHING = (b"", b"")


def bare_clip(steps: Transitions, poses: Array) -> Clip:
    return Clip(steps, poses, even_credit(len(steps)))


class Camera:
    """Records the steps of one environment, and draws those of any instance of the same task.

    Drawing may replay an episode in the camera's environment, unless the camera is `alone`.
    """

    most_scenes = 500  # In a longer clip, neighbouring steps share a scene.
    batch = 250  # steps that are quick enough to draw while a viewer waits
    captures = False  # whether `look` must be recorded after every step
    keeps_takes = True  # whether steps record their episode's seed and actions
    task, alone, offers_render = "", False, False
    prefers_outline = False

    def __init__(self, env: gym.Env, names: Sequence[str] = ()) -> None:
        self.env, self.names = env, names
        self.core: Any = env.unwrapped
        self._reach: dict[str, float] = {}
        self._copies: list[gym.Env] = []

    @cached_property
    def replay(self) -> Replay:
        return Replay(self.env, self.begin)

    def begin(self) -> None:
        """Call it after each reset."""
        self.replay.forget()

    def look(self) -> tuple[bytes, bytes]:
        """The present capture and scenery, for a camera that needs more than a pose."""
        return _NOTHING

    def capture(self) -> tuple[bytes, bytes]:
        return self.look() if self.captures else _NOTHING

    def scenes(self, clip: Clip, before: Scene | None = None) -> list[Scene]:
        """A scene for each step. `before` is that of the step before, if it has been shown."""
        count, steps = len(clip.steps), clip.steps
        stride = -(-count // self.most_scenes)
        rows = np.arange((count - 1) % stride, count, stride)
        drawn = self._scenes(clip.picked(rows) if stride > 1 else clip, before)
        scenes = [
            scene or self.scene(np.empty(0), steps.next_observations[row], steps.actions[row])
            for row, scene in zip(rows, drawn, strict=True)
        ]
        scenes = [scenes[index] for index in np.searchsorted(rows, np.arange(count))]
        if not (reel := self._reel(clip, scenes[0])):
            return scenes
        return [scene._replace(reel=reel, row=row) for row, scene in enumerate(scenes)]

    def recovered(self, episode: Transitions) -> Clip:
        """An episode that was recorded with no states, with what can be found of them."""
        clip = bare_clip(episode, np.empty((len(episode), 0)))
        if type(self).look is not Camera.look and not self.alone:
            try:
                if found := self.replay.recovered(clip, self.look):
                    return found
            except Exception as error:
                log.warning("The task raised %r while a demonstration was replayed.", error)
        return bare_clip(episode, self.infer_poses(episode))

    def pose(self) -> Sequence[float] | Array:
        """The simulator's state that a drawing needs, beyond the observation and the action.

        It is taken after every training step and stored in labels: it must be quick, and its layout
        may never change.
        """
        return ()

    def scene(self, pose: Array, observation: Array, action: Array) -> Scene:
        """Draw the state that `action` led to, without changing the camera's own environment."""
        names = self.names or [f"obs_{index}" for index in range(len(observation))]
        efforts, acted = np.ravel(action), self.env.action_space
        if self.env.has_wrapper_attr("flat_levers"):
            levers = self.env.get_wrapper_attr("flat_levers")
            efforts, acted = levers.positions(action).astype(int), gym.spaces.Box(*levers.bounds)
        verbs = [f"action_{i}" for i in range(len(efforts))] if len(efforts) > 1 else ["action"]
        return Scene(
            gauges=(
                *self._gauges(verbs, efforts, acted),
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

    def _scenes(self, clip: Clip, before: Scene | None) -> list[Scene | None]:
        """None stands for a step that cannot be drawn truly."""
        return list(map(self.scene, clip.poses, clip.steps.next_observations, clip.steps.actions))

    def _looks(self, clip: Clip) -> list[tuple[bytes, bytes]]:
        """For each step, what was captured at the time, or else what a replay gives."""
        looks = [_NOTHING] * len(clip.steps)
        if clip.footage and any(clip.footage.captures):
            return [(origin.capture, origin.scenery) for origin in clip.footage.origins()]
        if clip.footage and not self.alone:
            try:
                for row in self.replay.rows(clip):
                    looks[row] = self.look()
            except Exception as error:
                log.warning("The task raised %r while a clip was replayed.", error)
            if looks[-1] == _NOTHING:
                log.warning("A clip could not be drawn by replaying it, so it is shown as gauges.")
        return looks

    def _reel(self, clip: Clip, first: Scene) -> Reel | None:
        replayable = self.offers_render and clip.footage and clip.footage.take
        if not (first.shot or replayable):
            return None
        cameras = [SHADED, *first.shot.frame.model.cameras] if first.shot else [OUTLINE]
        if first.shot and first.window:
            cameras.insert(0 if self.prefers_outline else 1, OUTLINE)
        if replayable:
            return Reel(self.task, (*cameras, OWN_RENDER), clip)
        return Reel(self.task, tuple(cameras), None)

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

    most_scenes, keeps_takes = 10_000, False

    def scene(self, pose: Array, observation: Array, action: Array) -> Scene:
        image = pixels(observation[-1:])[0]
        return Scene(picture=frame_of(_BRIGHTER[image] if image.shape[2] == 1 else image))

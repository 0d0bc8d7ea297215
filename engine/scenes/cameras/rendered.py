"""Pictures from an environment's own `rgb_array` renderer, with no rendering during training.

A pose holds the episode's seed and the numbers in the environment's attributes. To show a step,
a spare instance is reset with that seed, given those numbers, and asked to render.
"""

import io
import logging
import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import gymnasium as gym
import numpy as np
from PIL import Image

from engine.data.spaces import true_bounds
from engine.data.transitions import Array
from engine.scenes.camera import Camera
from engine.scenes.cameras.snapshots import Layout, survey
from engine.scenes.geometry import Scene

log = logging.getLogger(__name__)

POSE_SIZE = 128  # the same for every layout, so that no environment can make a rollout ragged
_HEAD = 3  # header: the layout's hash, and the seed in two halves that float32 holds exactly
_HALF = 2**16
_TRIAL_STEPS = 30
_LARGEST = (400, 300)
_QUIET_PYGAME = {
    "PYGAME_HIDE_SUPPORT_PROMPT": "1",
    "SDL_AUDIODRIVER": "dummy",
    "SDL_VIDEODRIVER": "dummy",
    "SDL_NO_SIGNAL_HANDLERS": "1",
}
_layouts: dict[str, Layout | None] = {}


class RenderedCamera(Camera):
    """Uses the task's renderer, or gauges if that fails or needs more than a pose can hold."""

    def __init__(self, env: gym.Env, names: Sequence[str] = ()) -> None:
        super().__init__(env, names)
        kind = repr((type(self.core), self.core.spec.kwargs))
        if kind not in _layouts:
            _layouts[kind] = self._find_layout()
        self._layout = _layouts[kind]
        self._seed: int | None = None

    def pose(self) -> Array:
        return self._pose_of(self.core)

    def scene(self, pose: Array, observation: Array, action: Array) -> Scene:
        layout = self._layout
        if layout and len(pose) == POSE_SIZE and pose[0] == layout.mark:
            try:
                if self._faithful:
                    return Scene(picture=_compress(self._render(pose)))
            except Exception as error:
                log.warning("The task could not render (%r), so it is shown as gauges.", error)
                self._faithful = False
        return super().scene(pose, observation, action)

    def _pose_of(self, core: Any) -> Array:
        pose = np.zeros(POSE_SIZE, np.float32)
        if self._layout and self._layout.read(core, pose[_HEAD:]):
            seed = (core._np_random_seed or 0) % _HALF**2
            pose[:_HEAD] = self._layout.mark, *divmod(seed, _HALF)
        return pose

    def _find_layout(self) -> Layout | None:
        try:
            surveys = [survey(core) for core in _random_play(self.spare(), seed=0)]
            return Layout(surveys, POSE_SIZE - _HEAD)
        except Exception:  # Training meets the same error, and reports it.
            return None
        finally:
            self.close()

    @cached_property
    def _studio(self) -> gym.Env:
        return self._renderer()

    def _renderer(self) -> gym.Env:
        os.environ.update(_QUIET_PYGAME | dict(os.environ))
        return self.spare(render_mode="rgb_array")

    @cached_property
    def _faithful(self) -> bool:
        """Whether rendering from a pose gives the same picture as the original instance does."""
        played = self._renderer()
        *_, core = _random_play(played, seed=1)
        pose, truth = self._pose_of(core), np.array(played.render())
        posed = self._render(pose)
        played.reset(seed=self._seed)
        moved = _unlike(np.array(played.render()), truth)
        faithful = _unlike(posed, truth) <= moved / 4
        if not faithful:
            log.warning("The task draws from more than its numbers, so it is shown as gauges.")
        return faithful

    def _render(self, pose: Array) -> Array:
        assert self._layout is not None
        seed = int(pose[1]) * _HALF + int(pose[2])
        if seed != self._seed:  # The reset brings back what is fixed for an episode, such as a map.
            self._studio.reset(seed=seed)
            self._seed = seed
        self._layout.write(self._studio.unwrapped, pose[_HEAD:])
        return np.asarray(self._studio.render(), np.uint8)


def _random_play(env: gym.Env, seed: int) -> Iterator[object]:
    """Take a few random steps, and yield the unwrapped environment after each."""
    actions = env.action_space
    if isinstance(actions, gym.spaces.Box) and actions.dtype.kind == "f":
        actions = gym.spaces.Box(*true_bounds(actions.low, actions.high), dtype=actions.dtype.type)
    actions.seed(seed)
    over = True
    for step in range(_TRIAL_STEPS):
        if over:
            env.reset(seed=seed + step)
        over = any(env.step(actions.sample())[2:4])
        yield env.unwrapped


def _unlike(one: Array, other: Array) -> int:
    return int(np.count_nonzero(np.abs(one.astype(np.int16) - other) > 32))


def _compress(pixels: Array) -> bytes:
    image, file = Image.fromarray(pixels), io.BytesIO()
    image.thumbnail(_LARGEST, Image.Resampling.BOX)
    image.save(file, "PNG", compress_level=1)
    return file.getvalue()

"""MuJoCo tasks that compile a model of another size at each reset."""

from contextlib import closing
from functools import cached_property
from typing import Any

import gymnasium as gym
import numpy as np

from engine.data.transitions import Array
from engine.scenes.camera import Camera
from engine.scenes.cameras.mujoco_models import MujocoCamera, pose_of
from engine.scenes.geometry import Scene

POSE_SIZE = 256  # the same for every model, so that a rollout is never ragged
_HEAD = 3  # header: the pose's length, and the seed in two halves that float32 holds exactly
_HALF = 2**16
_TRIAL_RESETS = 8
_kinds: dict[str, type[Camera]] = {}


def mujoco_camera_kind(env: gym.Env) -> type[Camera]:
    """Choose the camera class for a MuJoCo task, once, by resetting a spare instance."""
    core: Any = env.unwrapped
    if core.spec is None:
        return MujocoCamera
    if (task := repr((type(core), core.spec.kwargs))) not in _kinds:
        try:
            with closing(Camera(env)) as owner:
                _kinds[task] = _try_resets(owner.spare())
        except Exception:  # Training meets the same error, and reports it.
            return MujocoCamera
    return _kinds[task]


def _try_resets(env: gym.Env) -> type[Camera]:
    core: Any = env.unwrapped
    first = core.model

    def build(seed: int) -> tuple[int, bytes]:
        env.reset(seed=seed)
        return len(
            pose_of(core.data)
        ), core.model.body_pos.tobytes() + core.model.geom_size.tobytes()

    models = [build(0)]
    if core.model is first:
        return MujocoCamera
    models += map(build, range(1, _TRIAL_RESETS))
    if len({size for size, _ in models}) == 1:
        return MujocoCamera
    # If the same seed does not rebuild the same model, past episodes cannot be drawn.
    return RebuiltCamera if models == list(map(build, range(_TRIAL_RESETS))) else Camera


class RebuiltCamera(Camera):
    """A pose holds the episode's seed, from which a spare instance compiles the same model."""

    _shown: tuple[int, MujocoCamera] | None = None

    def pose(self) -> Array:
        pose, numbers = np.zeros(POSE_SIZE, np.float32), pose_of(self.core.data)
        if len(numbers) <= POSE_SIZE - _HEAD:
            pose[:_HEAD] = len(numbers), *divmod((self.core._np_random_seed or 0) % _HALF**2, _HALF)
            pose[_HEAD:][: len(numbers)] = numbers
        return pose

    def scene(self, pose: Array, observation: Array, action: Array) -> Scene:
        if len(pose) != POSE_SIZE or not pose[0]:
            return super().scene(pose, observation, action)
        camera = self._camera_of(int(pose[1]) * _HALF + int(pose[2]))
        # The scene gets no pose, since a pop-out viewer holds one model and could not show it.
        return camera.scene(pose[_HEAD:][: int(pose[0])], observation, action)._replace(pose=())

    @cached_property
    def _builder(self) -> gym.Env:
        return self.spare()

    def _camera_of(self, seed: int) -> MujocoCamera:
        if self._shown is None or self._shown[0] != seed:
            self._builder.reset(seed=seed)
            self._shown = seed, MujocoCamera(self.env, self.names)
            self._shown[1].core = self._builder.unwrapped
        return self._shown[1]

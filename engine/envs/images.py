"""Tasks that observe images, including Atari games with Gymnasium's standard preprocessing."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box

from engine.data.frames import CHANNELS, STACK, frame_of
from engine.data.gym_spaces import LEAST_SIDE
from engine.data.transitions import Array
from engine.envs.loading import silenced
from engine.errors import InputError

SIDES = range(LEAST_SIDE, 257)  # pixels; the encoder's two layers need at least 20
ATARI_FRAME_SKIP = 4
ATARI_WAIT = 30  # frames at most


def is_atari(env_id: str) -> bool:
    return env_id.rpartition(":")[2].startswith("ALE/")


def make_atari(env_id: str, options: dict[str, Any]) -> gym.Env:
    """Make a game with 84x84 grey frames and a frame skip of 4, or plain with `obs_type=ram`."""
    try:
        import ale_py  # noqa: F401
        import cv2  # noqa: F401
    except ImportError as error:
        raise InputError(
            f"{env_id} needs the atari extra. In gairl's folder: pip install '.[atari]'"
        ) from error
    options = {"frameskip": ATARI_FRAME_SKIP, **options}
    skip, limit = options.pop("frameskip"), options.pop("max_episode_steps", None)
    ram = options.get("obs_type") == "ram"
    if not ram:  # The preprocessing reads the screen itself, so colouring each frame is wasted.
        options["obs_type"] = "grayscale"
    with silenced():  # The emulator prints a banner from C.
        env = gym.make(env_id, disable_env_checker=True, frameskip=skip if ram else 1, **options)
    env.unwrapped.dt = skip / 60  # type: ignore[attr-defined]
    if not ram:
        # An episode starts with a random wait, in games that have an action for waiting.
        waits = env.get_wrapper_attr("get_action_meanings")()[0] == "NOOP"
        env = gym.wrappers.AtariPreprocessing(
            env, noop_max=ATARI_WAIT if waits else 0, frame_skip=skip, grayscale_newaxis=True
        )
    return gym.wrappers.TimeLimit(env, limit) if limit else env


def is_image(space: gym.Space) -> bool:
    """Whether it is bytes shaped [height, width, channels], of a size that can be encoded."""
    if not (isinstance(space, Box) and space.dtype == np.uint8 and len(space.shape) == 3):
        return False
    return space.shape[0] in SIDES and space.shape[1] in SIDES and space.shape[2] in CHANNELS


def side_by_side(cameras: Sequence[Array]) -> Array:
    """One uint8 picture, [height, width, 3], with the shorter cameras padded below."""
    pictures = [_rgb(np.asarray(camera)) for camera in cameras]
    height = max(map(len, pictures))
    return np.hstack([np.pad(x, ((0, height - len(x)), (0, 0), (0, 0))) for x in pictures])


def _rgb(image: Array) -> Array:
    image = np.atleast_3d(image)
    if image.shape[2] >= LEAST_SIDE:  # The channels come first.
        image = np.moveaxis(image, 0, 2)
    image = image[..., :3]
    if image.dtype != np.uint8:
        # Colours run to 1 or to 255. A depth map has no such range, and is stretched to its own.
        image = np.nan_to_num(image.astype(np.float32), posinf=0, neginf=0)
        low, high = min(0, image.min()), max(1, image.max())
        high = 255 if image.shape[2] == 3 and 1 < high <= 255 else high
        image = np.rint((image - low) * (255 / (high - low))).astype(np.uint8)
    return np.broadcast_to(image, (*image.shape[:2], 3))


class FrameSpace(gym.Space):
    def __init__(self, frame: tuple[int, ...]) -> None:
        super().__init__((STACK,), object)
        self.frame = frame


class Stacked(gym.ObservationWrapper):
    """Frame stacking: observes the last few images, in the form that `engine.data.frames` uses."""

    def __init__(self, env: gym.Env) -> None:
        super().__init__(env)
        assert env.observation_space.shape is not None
        self._shape = env.observation_space.shape
        self.observation_space = FrameSpace(self._shape)
        self._frames: list[bytes] = []

    def reset(self, **options: Any) -> tuple[Array, dict[str, Any]]:
        self._frames = []
        return super().reset(**options)

    def observation(self, observation: Array) -> Array:
        if (found := np.shape(observation)) != self._shape:
            raise ValueError(f"an image must have the shape {self._shape}, not {found}")
        frame = frame_of(np.asarray(observation, np.uint8))
        self._frames = [*self._frames[1:], frame] if self._frames else [frame] * STACK
        return np.array(self._frames, object)

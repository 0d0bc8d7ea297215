"""Pictures that the environment makes itself: by its `render()`, or by a camera that it observes.

They are made when a clip is shown, by replaying its episode. A task that does not replay has them
captured at every step instead.
"""

import io
import logging
import os
from collections.abc import Callable, Sequence
from functools import cached_property

import gymnasium as gym
import numpy as np
from PIL import Image

from engine.data.transitions import Array
from engine.feedback.clips import Clip
from engine.scenes.camera import Camera
from engine.scenes.geometry import Scene

log = logging.getLogger(__name__)

_LARGEST = (400, 300)
_PNG = b"\x89PNG"
_QUIET_PYGAME = {
    "PYGAME_HIDE_SUPPORT_PROMPT": "1",
    "SDL_AUDIODRIVER": "dummy",
    "SDL_NO_SIGNAL_HANDLERS": "1",
}


def can_render(env: gym.Env) -> bool:
    return "rgb_array" in (env.metadata.get("render_modes") or ())


def hide_windows() -> None:
    os.environ.update(_QUIET_PYGAME | dict(os.environ))
    if os.environ.get("SDL_VIDEODRIVER", "dummy") == "dummy":
        os.environ["SDL_VIDEODRIVER"] = "offscreen"  # Under "dummy", highway-env draws nothing.


class RenderedCamera(Camera):
    """Shows the task's `render()`, or gauges if that fails."""

    most_scenes, batch = 80, 4

    def __init__(self, env: gym.Env, names: Sequence[str] = ()) -> None:
        super().__init__(env, names)
        self.replays: Callable[[], bool] = lambda: False
        self.failure: Exception | None = None

    @cached_property
    def captures(self) -> bool:  # type: ignore[override]
        return not self.replays()

    def look(self) -> tuple[bytes, bytes]:
        if self.failure is None:
            try:
                return _compress(self._pixels()), b""
            except Exception as error:
                log.warning("The task could not render (%r), so it is shown as gauges.", error)
                self.failure = error
        return b"", b""

    def _pixels(self) -> Array:
        hide_windows()
        if self.core.render_mode is None:
            self.core.render_mode = "rgb_array"
        return np.asarray(self.env.render(), np.uint8)

    def _scenes(self, clip: Clip, before: Scene | None) -> list[Scene | None]:
        if self.captures and not (clip.footage and any(clip.footage.captures)):
            return [None] * len(clip.steps)  # A replay might differ in what is not observed.
        pictures = [capture for capture, _ in self._looks(clip)]
        return [Scene(picture=each) if each.startswith(_PNG) else None for each in pictures]


class ObservedCamera(RenderedCamera):
    """Shows the camera of a task that observes both images and states."""

    most_scenes = 250

    def _pixels(self) -> Array:
        return self.env.get_wrapper_attr("camera_image")


def _compress(pixels: Array) -> bytes:
    image, file = Image.fromarray(pixels), io.BytesIO()
    image.thumbnail(_LARGEST, Image.Resampling.BOX)
    image.save(file, "PNG", compress_level=1)
    return file.getvalue()

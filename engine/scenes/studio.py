"""A task's own `render()`, in a process of its own: one that needs OpenGL can end its process."""

import os
import time
from dataclasses import replace
from functools import partial

from engine.envs.make import EnvFactory
from engine.envs.workers import Worker
from engine.errors import RunError, describe_exception
from engine.feedback.clips import Clip
from engine.scenes.cameras.rendered import RenderedCamera
from engine.scenes.episodes import make_rendering

# A slow renderer draws fewer of a clip's steps, so that it takes about this long.
_SECONDS, _FEWEST = 2.0, 8


class Studio:
    """Its process starts on first use."""

    def __init__(self, factory: EnvFactory) -> None:
        self._factory = factory
        self._worker: Worker | None = None

    def pictures(self, clip: Clip) -> list[bytes | None]:
        """One for each step, or a RunError that says why there are none."""
        self._worker = self._worker or Worker(partial(_Host, self._factory))
        try:
            self._worker.ask("pictures", clip)
            pictures = self._worker.answer()
        except RunError as error:
            self.close()
            raise RunError(f"The task's own render() does not work here. {error}") from error
        if not any(pictures):
            raise RunError("The task's own render() cannot draw this clip, as it does not replay.")
        return pictures

    def close(self) -> None:
        if self._worker:
            self._worker.close()
        self._worker = None


class _Host:
    def __init__(self, factory: EnvFactory) -> None:
        os.dup2(1, 2)  # A console may be drawn there.
        self._camera = RenderedCamera(make_rendering(factory))
        self._camera.most_scenes, self._camera.captures = _FEWEST, False

    def pictures(self, clip: Clip) -> list[bytes | None]:
        if clip.footage:
            clip = replace(clip, footage=clip.footage.without_captures())
        camera, began = self._camera, time.monotonic()
        pictures = [scene.picture for scene in camera.scenes(clip)]
        rate = min(len(pictures), camera.most_scenes) / (time.monotonic() - began)
        camera.most_scenes = min(RenderedCamera.most_scenes, max(_FEWEST, int(_SECONDS * rate)))
        if failure := self._camera.failure:
            raise RunError(f"It raised {describe_exception(failure)}.")
        return pictures

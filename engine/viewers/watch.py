"""What `gairl watch` shows: a run's episodes, or a file's demonstrations."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from engine.config.settings import Settings
from engine.config.tasks import TASKS, find_task
from engine.data.spaces import Spaces
from engine.demos.reading import read_demos
from engine.envs.make import EnvFactory, check_unchanged
from engine.envs.one_instance import recognised
from engine.errors import InputError, RunError, describe_exception
from engine.evaluation.summary import is_rewarded
from engine.feedback.clips import Clip
from engine.launch.options import bundled_demos, task_alone
from engine.paths import user_path
from engine.runs.folder import find_run
from engine.runs.permissions import open_run
from engine.scenes.camera import Camera
from engine.scenes.episodes import film_episode, open_camera
from engine.scenes.geometry import Scene
from engine.scenes.reel import camera_of
from engine.scenes.studio import Studio
from engine.scenes.view import OWN_RENDER
from engine.seeds import Stream, integer


class Episode:
    """Its steps are drawn a batch at a time, when they are first shown."""

    def __init__(self, clip: Clip, camera: Camera) -> None:
        self.steps, self.clip, self._camera = clip.steps, clip, camera
        self._batches: dict[int, list[Scene]] = {}

    def scene(self, step: int) -> Scene:
        size = self._camera.batch
        batch, row = divmod(step, size)
        if batch not in self._batches:
            rows = np.arange(batch * size, min(len(self.steps), (batch + 1) * size))
            before = self._batches.get(batch - 1, [None])[-1]
            self._batches[batch] = self._camera.scenes(self.clip.picked(rows), before)
        return self._batches[batch][row]

    def scenes(self) -> Iterator[Scene]:
        return map(self.scene, range(len(self.steps)))


@dataclass(frozen=True)
class Playlist:
    settings: Settings
    spaces: Spaces
    camera: Camera
    count: int | None  # the number of episodes; None for a policy, which never runs out
    _take: Callable[[int], Clip]

    def episode(self, index: int) -> Episode:
        return Episode(self._take(index), self.camera)

    def completed(self, scene: Scene) -> Scene:
        """The scene, with its picture from the task's own `render()` if that is the chosen view."""
        reel = scene.reel
        if reel and reel.clip and reel.own_pictures is None and camera_of(scene) == OWN_RENDER:
            reel.own_pictures = []  # If it fails, it is not asked again.
            reel.own_pictures = self._studio.pictures(reel.clip)
        return scene

    @cached_property
    def _studio(self) -> Studio:
        return Studio(EnvFactory.of(self.settings))

    def close(self) -> None:
        self._studio.close()
        self.camera.close()
        self.camera.env.close()


def open_playlist(
    source: str, task: str | None, seed: int, trust: bool, overrides: Sequence[str] = ()
) -> Playlist:
    """Open a run, a path of demonstrations, or a built-in task's bundled demonstrations."""
    try:
        find_run(source)
    except InputError:
        path = user_path(source)
        if path.exists():
            return _demonstrations(path, task, overrides)
        if source in TASKS and (bundled := bundled_demos(TASKS[source])):
            return _demonstrations(bundled, source, overrides)
        raise InputError(f"There is no run or file of demonstrations '{source}'.") from None
    if task is not None or overrides:
        raise InputError("--task and --set are for demonstrations: a run knows its own task.")
    run = open_run(source, trust)
    policy, demos = run.load_policy(), run.load_demos()
    check_unchanged(run.settings, policy.spaces)
    spaces, camera = open_camera(run.settings)

    def take(index: int) -> Clip:
        try:
            filmed = film_episode(camera, policy, integer(seed, Stream.EVALUATION, index))
        except RunError:
            raise
        except Exception as error:
            raise RunError(f"The environment raised {describe_exception(error)}.") from error
        if is_rewarded(run, filmed.steps, demos):
            return filmed
        return replace(filmed, steps=filmed.steps.without_true_reward())

    return Playlist(run.settings, spaces, camera, None, take)


def _demonstrations(path: Path, task: str | None, overrides: Sequence[str]) -> Playlist:
    if task is None:
        task = read_demos(path).metadata.get("task")
        if not isinstance(task, str):
            raise InputError(f"{path} does not say which task it shows. Name it with --task.")
        if find_task(task).own_module:
            raise InputError(
                f"{path} names a task that runs a module's code. "
                f"If you trust that code, add --task {task}"
            )
    settings = recognised(task_alone(task, overrides))
    spaces, camera = open_camera(settings)
    steps = read_demos(path, spaces).steps
    episodes = steps.episodes()

    def take(index: int) -> Clip:
        return camera.recovered(steps[episodes[index]])

    return Playlist(settings, spaces, camera, len(episodes), take)

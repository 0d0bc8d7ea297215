"""What `gairl watch` shows: a run's episodes, or a file's demonstrations."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from engine.config.settings import Settings
from engine.config.tasks import TASKS, find_task
from engine.data.spaces import Spaces
from engine.data.transitions import Array, Transitions
from engine.demos.reading import read_demos
from engine.envs.make import check_unchanged
from engine.errors import InputError, RunError, describe_exception
from engine.evaluation.summary import is_rewarded
from engine.launch.options import bundled_demos, task_alone
from engine.paths import user_path
from engine.runs.folder import find_run
from engine.runs.permissions import open_run
from engine.scenes.camera import Camera
from engine.scenes.episodes import episode_scenes, film_episode, open_camera
from engine.scenes.geometry import Scene
from engine.seeds import Stream, integer


@dataclass(frozen=True)
class Episode:
    steps: Transitions
    poses: Array
    camera: Camera

    def scene(self, step: int) -> Scene:
        steps = self.steps
        return self.camera.scene(
            self.poses[step], steps.next_observations[step], steps.actions[step]
        )

    def scenes(self) -> Iterator[Scene]:
        return episode_scenes(self.camera, self.steps, self.poses)


@dataclass(frozen=True)
class Playlist:
    settings: Settings
    spaces: Spaces
    camera: Camera
    count: int | None  # the number of episodes; None for a policy, which never runs out
    _take: Callable[[int], tuple[Transitions, Array]]

    def episode(self, index: int) -> Episode:
        return Episode(*self._take(index), self.camera)

    def close(self) -> None:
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

    def take(index: int) -> tuple[Transitions, Array]:
        try:
            filmed = film_episode(camera, policy, integer(seed, Stream.EVALUATION, index))
        except RunError:
            raise
        except Exception as error:
            raise RunError(f"The environment raised {describe_exception(error)}.") from error
        steps, poses = filmed.steps, filmed.poses
        return steps if is_rewarded(run, steps, demos) else steps.without_true_reward(), poses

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
    settings = task_alone(task, overrides)
    spaces, camera = open_camera(settings)
    steps = read_demos(path, spaces).steps
    episodes = steps.episodes()

    def take(index: int) -> tuple[Transitions, Array]:
        return steps[episodes[index]], camera.infer_poses(steps[episodes[index]])

    return Playlist(settings, spaces, camera, len(episodes), take)

"""Whole episodes as scenes: a policy's, or those of a file of demonstrations."""

from collections.abc import Iterator

from engine.scenes.camera import Camera
from engine.scenes.geometry import Scene
from engine.transitions import Array, Transitions


def episode_scenes(
    camera: Camera, episode: Transitions, poses: Array | None = None
) -> Iterator[Scene]:
    """A scene for each step. Poses that were not recorded are inferred from the observations."""
    if poses is None:
        poses = camera.infer_poses(episode)
    return map(camera.scene, poses, episode.next_observations, episode.actions)

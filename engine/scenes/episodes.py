"""Whole episodes as scenes: a policy's, or those of a file of demonstrations."""

from collections.abc import Iterator

import numpy as np

from engine.config.settings import Settings
from engine.data.frames import as_observations
from engine.data.spaces import Spaces
from engine.data.transitions import Array, Transitions
from engine.envs.check import check_observed
from engine.envs.make import ENDLESS_EPISODE, EnvFactory, describe
from engine.envs.plain import success_flags
from engine.envs.remote import kept_apart
from engine.feedback.clips import Clip
from engine.feedback.credit import even_credit
from engine.policy.frozen import Policy
from engine.scenes.camera import Camera
from engine.scenes.cameras.select import camera_for
from engine.scenes.geometry import Scene


def open_camera(settings: Settings) -> tuple[Spaces, Camera]:
    """Return a task's spaces, and a camera on a new instance. Close both camera and instance."""
    factory = EnvFactory.of(settings)
    apart = kept_apart(factory)
    env = factory.make()
    spaces = describe(env, settings)
    if apart is not factory:
        env.close()
        env = apart.make()
    return spaces, camera_for(env, spaces.observation_names)


def episode_scenes(
    camera: Camera, episode: Transitions, poses: Array | None = None
) -> Iterator[Scene]:
    """A scene for each step. Poses that were not recorded are inferred from the observations."""
    if poses is None:
        poses = camera.infer_poses(episode)
    return map(camera.scene, poses, episode.next_observations, episode.actions)


def film_episode(
    camera: Camera, policy: Policy, seed: int, most_steps: int = ENDLESS_EPISODE
) -> Clip:
    """Play one frozen episode in the camera's environment."""
    rows, poses, flags = [], [], []
    seen = as_observations(camera.env.reset(seed=seed)[0])
    for _ in range(most_steps):
        action = policy.act(seen[None])[0]
        following, reward, *ends, info = camera.env.step(action if action.ndim else int(action))
        following = as_observations(following)
        rows.append((seen, action, following, *ends, reward))
        poses.append(camera.pose())
        flags += success_flags(info)
        seen = following
        if any(ends):
            break
    steps = Transitions.from_rows(rows)
    check_observed(steps.observations, steps.next_observations)
    succeeded = any(flags) if flags else None
    credit = even_credit(len(steps))
    return Clip(steps, np.array(poses, np.float32), credit, succeeded=succeeded, start=0)

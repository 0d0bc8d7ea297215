"""Opening a camera on a task, and filming whole episodes with it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import gymnasium as gym
import numpy as np

from engine.config.settings import Settings
from engine.data.footage import Footage, Origin, Take
from engine.data.frames import as_observations
from engine.data.spaces import Spaces
from engine.data.transitions import Array, Transitions
from engine.envs.check import check_observed
from engine.envs.make import ENDLESS_EPISODE, EnvFactory, describe
from engine.envs.plain import success_flags
from engine.envs.remote import kept_apart
from engine.errors import InputError
from engine.feedback.clips import Clip
from engine.feedback.credit import even_credit
from engine.policy.frozen import Policy
from engine.scenes.camera import Camera, bare_clip
from engine.scenes.cameras.rendered import RenderedCamera, can_render, hide_windows
from engine.scenes.cameras.select import camera_for
from engine.scenes.geometry import Scene
from engine.scenes.replay import replays


def make_rendering(factory: EnvFactory) -> gym.Env:
    """An instance that is told from the start to render, if it takes that option."""
    hide_windows()
    try:
        return replace(factory, options=factory.options | {"render_mode": "rgb_array"}).make()
    except InputError:
        return factory.make()


def new_camera(factory: EnvFactory, names: Sequence[str] = (), draws: bool = True) -> Camera:
    """A camera on a new instance. One that only records training steps need not `draw`.

    On a rig every step is captured at the time, and no other instance is ever open.
    """
    alone = bool(factory.one_instance)
    camera = camera_for(factory.make(), names, alone)
    if type(camera) is RenderedCamera and (draws or alone or not replays(factory)):
        camera.env.close()
        camera = camera_for(make_rendering(factory), names, alone)
    if isinstance(camera, RenderedCamera) and not alone:
        camera.replays = partial(replays, factory)
    camera.task, camera.alone = factory.task.name, alone
    camera.keeps_takes &= not (alone or factory.task.built_in)
    camera.offers_render = (
        camera.keeps_takes and can_render(camera.env) and type(camera) is not RenderedCamera
    )
    return camera


def unwatched_camera(factory: EnvFactory) -> Camera:
    """For play that no person will judge. It never renders, which can cost a hundred steps' time.

    Such play is drawn later only if it replays.
    """
    camera = camera_for(factory.make())
    if isinstance(camera, RenderedCamera):
        camera.captures = False
    camera.keeps_takes &= not factory.task.built_in
    return camera


def open_camera(settings: Settings) -> tuple[Spaces, Camera]:
    """Return a task's spaces, and a camera on a new instance. Close both camera and instance."""
    factory = EnvFactory.of(settings)
    apart = kept_apart(factory)
    camera = new_camera(factory)
    spaces = describe(camera.env, settings)
    if apart is not factory:
        camera.env.close()
        camera = new_camera(apart)
    camera.names = spaces.observation_names
    return spaces, camera


def episode_scenes(
    camera: Camera, episode: Transitions, poses: Array | None = None
) -> Iterator[Scene]:
    """A scene for each step. With no poses, its states are recovered where that is possible."""
    clip = camera.recovered(episode) if poses is None else bare_clip(episode, poses)
    return iter(camera.scenes(clip))


def film_episode(
    camera: Camera, policy: Policy, seed: int, most_steps: int = ENDLESS_EPISODE
) -> Clip:
    """Play one frozen episode in the camera's environment."""
    rows, poses, flags, captures = [], [], [], []
    seen = camera.replay.reset(seed)
    for _ in range(most_steps):
        action = policy.act(seen[None])[0]
        following, reward, *ends, info = camera.env.step(action if action.ndim else int(action))
        following = as_observations(following)
        rows.append((seen, action, following, *ends, reward))
        poses.append(camera.pose())
        captures.append(camera.capture())
        flags += success_flags(info)
        seen = following
        if any(ends):
            break
    steps = Transitions.from_rows(rows)
    check_observed(steps.observations, steps.next_observations)
    take = Take(seed, steps.actions) if camera.keeps_takes else None
    return Clip(
        steps,
        np.array(poses, np.float32),
        even_credit(len(steps)),
        succeeded=any(flags) if flags else None,
        start=0,
        footage=Footage.of([Origin(place, take, *each) for place, each in enumerate(captures)]),
    )

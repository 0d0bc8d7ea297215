"""Renders clips, and plays a display environment for each attached console. It needs no torch."""

import secrets
import threading
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np

from engine.collection.display_env import DisplayEnv
from engine.config.settings import Settings
from engine.data.transitions import Array, Transitions
from engine.envs.make import EnvFactory, describe
from engine.envs.teleoperation import Controls, controls_for, steady_policy
from engine.errors import InputError
from engine.feedback.clips import Clip
from engine.ipc.protocol import Command
from engine.ipc.showing import Act, WindBack
from engine.ipc.viewing import OwnPictures
from engine.policy.frozen import Policy
from engine.scenes.camera import Camera, bare_clip
from engine.scenes.episodes import film_episode, open_camera
from engine.scenes.geometry import Scene
from engine.scenes.rendered_clip import RenderedClip
from engine.scenes.studio import Studio
from engine.seeds import Stream, integer

PREVIEW_STEPS = 200  # of a demonstration
LONGEST_SHOWING = 1000  # steps of an episode that is shown whole


class _ClientEnv:
    """One client's display environment, with the actions played on it so that it can be rewound."""

    def __init__(self, settings: Settings) -> None:
        self.display_env = DisplayEnv(settings)
        self.display_env.slot.begin(
            secrets.randbits(31)
        )  # A trainer who comes back sees new episodes.
        self.trail: list[tuple[int, Array]] = []  # each step's episode and action
        self.shown: Scene | None = None  # of the newest step

    def wind_back(self, keep: int) -> None:
        if keep < len(self.trail):
            episode = self.trail[keep][0]
            del self.trail[keep:]
            self.shown = None
            actions = np.array([action for number, action in self.trail if number == episode])
            self.display_env.restore(
                self.display_env.state() | {"episode": episode, "actions": actions}
            )


class ClipRenderer:
    """Turns steps into scenes. Any thread may render, but only one the other methods."""

    def __init__(self, settings: Settings, camera: Camera | None = None) -> None:
        """With no `camera`, it opens an instance of the task for one."""
        self.settings, self._studio = settings, Studio(EnvFactory.of(settings))
        self.spaces, self._camera = (
            (describe(camera.env, settings), camera) if camera else open_camera(settings)
        )
        self._lock = threading.Lock()
        self._client_envs: dict[str, _ClientEnv] = {}

    def render(self, steps: Transitions, poses: Array | None = None) -> RenderedClip:
        """Render steps that have no footage, such as a demonstration's."""
        return self.render_clip(
            bare_clip(steps, np.empty((len(steps), 0)) if poses is None else poses)
        )

    def render_clip(self, clip: Clip, before: Scene | None = None) -> RenderedClip:
        """`before` is the scene of the step before, so that the camera can stay where it is."""
        with self._lock:
            drawn = clip if clip.footage or clip.poses.size else self._camera.recovered(clip.steps)
            scenes = self._camera.scenes(drawn, before)
        return RenderedClip(
            clip.steps,
            drawn.poses,
            scenes,
            np.full(len(scenes), np.nan, np.float32),
            played_by=clip.played_by,
            start=clip.start,
            origins=drawn.footage.origins() if drawn.footage else (),
        )

    def handle(self, watcher: str, command: Command[Any]) -> object:
        if isinstance(command, OwnPictures):
            return self._studio.pictures(command.clip)
        raise InputError(f"This engine does not know the command {type(command).__name__}.")

    def preview(self, demos: Transitions, episode: int) -> RenderedClip:
        """Render the start of a demonstration. `episode` wraps round after the last one."""
        episodes = demos.episodes()
        return self.render(demos[episodes[episode % len(episodes)]][:PREVIEW_STEPS])

    def play(self, watcher: str, policy: Policy, steps: int) -> RenderedClip:
        client_env = self._client_env(watcher)
        episode = client_env.display_env.slot.episode
        played = client_env.display_env.play(policy, steps)
        client_env.trail += [(episode, action) for action in played.steps.actions]
        clip = Clip.cut(played, slice(None))
        rendered = self.render_clip(clip, client_env.shown if clip.start else None)
        client_env.shown = rendered.scenes[-1]
        return replace(rendered, origins=played.origins)

    def controls(self) -> Controls:
        return controls_for(self.settings.task, self.spaces)

    def drive(self, watcher: str, command: Command[Any]) -> RenderedClip | None:
        if isinstance(command, Act):
            return self.play(watcher, steady_policy(self.spaces, command.action), 1)
        assert isinstance(command, WindBack)
        self._client_env(watcher).wind_back(command.keep)
        return None

    def best_effort(self, policy: Policy, episode: int) -> RenderedClip:
        """Render one of the evaluation's frozen episodes, played with no exploration."""
        with self._lock:
            seed = integer(0, Stream.EVALUATION, episode)
            filmed = film_episode(self._camera, policy, seed, LONGEST_SHOWING)
        return self.render_clip(filmed)

    def keep_only(self, watchers: Collection[str]) -> None:
        for watcher in self._client_envs.keys() - watchers:
            self._client_envs.pop(watcher).display_env.close()

    def close(self) -> None:
        self.keep_only(())
        self._studio.close()
        with self._lock:
            self._camera.close()
            self._camera.env.close()

    def _client_env(self, watcher: str) -> _ClientEnv:
        if watcher not in self._client_envs:
            self._client_envs[watcher] = _ClientEnv(self.settings)
        return self._client_envs[watcher]

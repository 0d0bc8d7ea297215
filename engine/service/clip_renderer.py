"""Renders clips, and plays a display environment for each attached console. It needs no torch."""

import secrets
import threading
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np

from engine.collection.display_env import DisplayEnv
from engine.collection.rig import Rig
from engine.config.settings import Settings
from engine.data.frames import as_observations
from engine.data.rollout import Rollout
from engine.data.transitions import Array, Transitions
from engine.envs.make import EnvFactory, describe
from engine.envs.teleoperation import Controls, controls_for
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

    def __init__(self, settings: Settings, rig: Camera | None) -> None:
        self.display_env, self._replays = DisplayEnv(settings, rig), rig is None
        if self._replays:  # A trainer who comes back sees new episodes.
            self.display_env.slot.begin(secrets.randbits(31))
        self.trail: list[tuple[int, Array]] = []  # each step's episode and action
        self.shown: Scene | None = None  # of the newest step

    def wind_back(self, keep: int) -> None:
        """A rig cannot be wound back, so it is reset."""
        if keep < len(self.trail):
            episode = self.trail[keep][0]
            del self.trail[keep:]
            self.shown = None
            if not self._replays:
                return self.display_env.slot.begin(episode + 1)
            actions = np.array([action for number, action in self.trail if number == episode])
            self.display_env.restore(
                self.display_env.state() | {"episode": episode, "actions": actions}
            )


class ClipRenderer:
    """Turns steps into scenes. Any thread may render, but only one the other methods."""

    def __init__(self, settings: Settings, camera: Camera | Rig | None = None) -> None:
        """With no `camera`, it opens an instance of the task for one. A `Rig` is only drawn."""
        self.settings, self._studio = settings, Studio(EnvFactory.of(settings))
        self._opened: Camera | None = None
        if camera is None:
            self.spaces, camera = open_camera(settings)
            self._opened = camera
        else:
            self.spaces = (
                camera.spaces if isinstance(camera, Rig) else describe(camera.env, settings)
            )
        self._camera = camera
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
        return self._follow(client_env, episode, client_env.display_env.play(policy, steps))

    def _follow(self, client_env: _ClientEnv, episode: int, played: Rollout) -> RenderedClip:
        client_env.trail += [(episode, action) for action in played.steps.actions]
        clip = Clip.cut(played, slice(None))
        rendered = self.render_clip(clip, client_env.shown if clip.start else None)
        client_env.shown = rendered.scenes[-1]
        return replace(rendered, origins=played.origins)

    def controls(self) -> Controls:
        return controls_for(self.settings.task, self.spaces)

    def drive(
        self, watcher: str, command: Command[Any], agent: Policy | None = None
    ) -> RenderedClip | None:
        """With no `agent`, whatever the trainer does not steer is at rest."""
        client_env, controls = self._client_env(watcher), self.controls()
        if isinstance(command, WindBack):
            client_env.wind_back(command.keep)
            return None
        assert isinstance(command, Act)
        controls.check(command.steering)
        slot = client_env.display_env.slot
        own = agent.act(as_observations([slot.observation]))[0] if agent else controls.resting
        action, episode = controls.steered(own, command.steering), slot.episode
        played = client_env.display_env.act(agent or Policy.random(self.spaces), action)
        rendered = self._follow(client_env, episode, played)
        return replace(rendered, corrected=[bool(np.any(action != own))])

    def best_effort(self, policy: Policy, episode: int) -> RenderedClip:
        """Render one of the evaluation's frozen episodes, played with no exploration."""
        assert isinstance(self._camera, Camera)
        with self._lock:
            seed = integer(0, Stream.EVALUATION, episode)
            filmed = film_episode(self._camera, policy, seed, LONGEST_SHOWING)
        return self.render_clip(filmed)

    def keep_only(self, watchers: Collection[str]) -> None:
        for watcher in self._client_envs.keys() - watchers:
            self._client_envs.pop(watcher).display_env.close()

    def close(self) -> None:
        if not self.settings.one_instance:  # A rig's one instance is the camera's.
            self.keep_only(())
        self._studio.close()
        with self._lock:
            if self._opened:
                self._opened.close()
                self._opened.env.close()

    def _client_env(self, watcher: str) -> _ClientEnv:
        if watcher not in self._client_envs:
            rig = self._opened if self.settings.one_instance else None
            self._client_envs[watcher] = _ClientEnv(self.settings, rig)
        return self._client_envs[watcher]

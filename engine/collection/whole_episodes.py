"""Plays whole episodes of frozen policies, for a trainer to judge."""

import threading
from dataclasses import replace

import numpy as np

from engine.collection.rig import Rig
from engine.config.settings import Settings
from engine.data.spaces import Spaces
from engine.envs.make import EnvFactory
from engine.envs.remote import kept_apart
from engine.feedback.clips import Clip
from engine.policy.frozen import Policy
from engine.scenes.camera import Camera
from engine.scenes.episodes import film_episode, open_camera, unwatched_camera

USUAL_LIMIT, LONGEST = 1000, 5000  # steps: where the task has no time limit, and whatever it has


def longest_episode(spaces: Spaces) -> int:
    return min(LONGEST, spaces.time_limit or USUAL_LIMIT)


class Halted(Exception):
    """Raised for an episode that was not finished, because the rig was halted."""


class EpisodePlayer:
    """Any thread may use it. Unless it is given a `rig`, its environment is made on first use."""

    def __init__(self, settings: Settings, rig: Rig | None = None, watched: bool = True) -> None:
        self._settings, self._rig, self._lock = settings, rig, threading.RLock()
        self._watched = watched  # by a person, who needs pictures
        self._camera: Camera | None = None

    @property
    def camera(self) -> Camera:
        with self._lock:
            if self._camera is None and self._watched:
                self._camera = open_camera(self._settings)[1]
            elif self._camera is None:
                self._camera = unwatched_camera(kept_apart(EnvFactory.of(self._settings)))
            return self._camera

    def play(self, policy: Policy, seed: int) -> Clip:
        """An episode with no exploration. One that is cut short ends in a time-out."""
        most, rig = longest_episode(policy.spaces), self._rig
        with self._lock:
            clip = (
                rig.episode(policy, seed, most)
                if rig
                else film_episode(self.camera, policy, seed, most)
            )
        if clip is None:
            raise Halted
        clip.steps.truncations[-1] = not clip.terminated
        return replace(clip, played_by=policy.fingerprint)

    def pair(self, policies: tuple[Policy, Policy], rng: np.random.Generator) -> tuple[Clip, ...]:
        """An episode of each from one start, in a random order."""
        seed = int(rng.integers(2**31))
        return tuple(self.play(policies[side], seed) for side in rng.permutation(2))

    def close(self) -> None:
        if self._camera:
            self._camera.close()
            self._camera.env.close()

"""Plays whole episodes of frozen policies, for a trainer to judge."""

import threading
from dataclasses import replace

import numpy as np

from engine.config.settings import Settings
from engine.feedback.clips import Clip
from engine.policy.frozen import Policy
from engine.scenes.camera import Camera
from engine.scenes.episodes import film_episode, open_camera

USUAL_LIMIT, LONGEST = 1000, 5000  # steps: where the task has no time limit, and whatever it has


class EpisodePlayer:
    """Any thread may use it. Its environment is made on first use."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._lock = settings, threading.Lock()
        self._camera: Camera | None = None

    def play(self, policy: Policy, seed: int) -> Clip:
        """An episode with no exploration. One that is cut short ends in a time-out."""
        with self._lock:
            self._camera = self._camera or open_camera(self._settings)[1]
            most = min(LONGEST, policy.spaces.time_limit or USUAL_LIMIT)
            clip = film_episode(self._camera, policy, seed, most)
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

"""Chooses a speed that suits the task and what is playing."""

import math

from engine.ipc import showing
from gairl_tui.playback.mode import Loop
from gairl_tui.screens.playing import SPEEDS, Playing, Send

CLIP_SECONDS, EPISODE_SECONDS = 2.0, 4.0  # how long each should take to watch
# The most that each is sped up, against the task's own speed.
CLIP_SPEED_UP, EPISODE_SPEED_UP = 2, 4
SLOWEST_CLIP = 5  # steps a second. Any slower, and one question would take ten seconds.


def clip_speed(steps: int, step_seconds: float) -> float:
    return max(SLOWEST_CLIP, _speed(steps / CLIP_SECONDS, CLIP_SPEED_UP / step_seconds))


def episode_speed(steps: int, step_seconds: float) -> float:
    return _speed(steps / EPISODE_SECONDS, EPISODE_SPEED_UP / step_seconds)


def _speed(wanted: float, most: float) -> float:
    allowed = [speed for speed in SPEEDS if speed <= most + 1e-6] or SPEEDS[:1]
    return min(allowed, key=lambda speed: abs(math.log(speed / wanted)))


class Paced(Playing):
    """A speed that the trainer chooses holds for whatever would have played at the same speed."""

    def __init__(self, send: Send, reward_name: str = "") -> None:
        super().__init__(send, reward_name)
        self.step_seconds: float | None = None
        self._suited: float | None = None
        self._chosen: dict[float | None, float] = {}

    def ask_step_seconds(self) -> None:
        def arrived(seconds: float) -> None:
            self.step_seconds = seconds

        self.request(showing.StepSeconds(), arrived)

    def suited_speed(self, step_seconds: float) -> float | None:
        """In steps a second, or None to leave the speed alone. By default, for whole episodes."""
        if isinstance(self.playback, Loop) and self.playback.length:
            return episode_speed(self.playback.length, step_seconds)
        return None

    def tick(self) -> None:
        suited = self.step_seconds and self.suited_speed(self.step_seconds)
        if suited and suited != self._suited:
            self._chosen[self._suited] = self.speed
            self._suited, self.speed = suited, self._chosen.get(suited, suited)
        super().tick()

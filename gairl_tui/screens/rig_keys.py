"""Stopping a rig from the console, and saying what it is doing."""

import math
import time

from textual.content import Content

from engine.ipc.protocol import Status
from engine.ipc.showing import Pause
from gairl_tui.playback.mode import Request

# A second press this soon is taken for the same alarm, and does not start the rig again.
ALARM_SECONDS = 1.0
STALLED_SECONDS = 2.0  # of delay on the link, at which the trainer can no longer see the rig


class StopKey:
    """Space stops the rig on every screen. Only on the main one does it let the rig go on."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self.paused = False
        self._pressed_at = -math.inf

    def hear(self, status: Status) -> None:
        if time.monotonic() > self._pressed_at + ALARM_SECONDS:  # or the status may be older
            self.paused = status.rig == "paused"

    def press(self, may_go_on: bool) -> None:
        before, self._pressed_at = self._pressed_at, time.monotonic()
        deliberate = self._pressed_at > before + ALARM_SECONDS
        self.paused = not (self.paused and may_go_on and deliberate)
        self._request(Pause(self.paused), lambda _: None)


def rig_words(status: Status | None, paused: bool) -> Content:
    if paused:
        return Content.styled("‖ rig paused", "bold $accent")
    if status and status.rig == "moving":
        return Content.styled("● rig moving", "bold $warning")
    return Content.styled("○ rig at rest", "$success")

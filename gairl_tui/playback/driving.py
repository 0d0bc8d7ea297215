"""Lets the trainer drive the task. Each segment driven is kept as a demonstration."""

import time
from collections.abc import Callable

from engine.data.transitions import Transitions
from engine.envs.teleoperation import Controls
from engine.feedback.clips import Clip
from engine.feedback.labels import Key
from engine.ipc.showing import Act, WindBack
from gairl_tui.playback.live_buffer import LiveBuffer
from gairl_tui.playback.mode import Declined, Hint, Picture, PlaybackMode, Request

ARROWS = {"left": "←", "up": "↑", "down": "↓", "right": "→"}
SETTLE_SECONDS = 1.0  # Arrows this soon after an episode's end were meant for that episode.


class Driving(PlaybackMode):
    """Driving starts from the step on screen, and is paused until an arrow is pressed."""

    def __init__(
        self,
        request: Request,
        live_buffer: LiveBuffer,
        controls: Controls,
        keep: Callable[[Transitions], object],
    ) -> None:
        self.live_buffer, self.controls = live_buffer, controls
        self._request, self._keep = request, keep
        self._ended_at = 0.0
        self._steps: list[Transitions] = []
        self._action: float | None = None  # the action that holds until the next arrow
        self._begin(live_buffer.position + 1)

    @property
    def version(self) -> int:
        return self.live_buffer.version

    def pictures(self) -> list[Picture]:
        return self.live_buffer.pictures("You are driving")

    def prompt(self, paused: bool) -> tuple[str, list[Hint]]:
        if self.live_buffer.at_end and self._steps:
            return "It ended. An arrow keeps it and starts again.", [("u", "discard it")]
        hints = [(ARROWS[arrow], name) for arrow, (name, _) in self.controls.arrows.items()]
        if self._action is None:
            return "An arrow starts:", hints
        return f"Holding {self.controls.name(self._action)}:", hints

    def steer(self, arrow: str) -> None:
        if arrow not in self.controls.arrows or time.monotonic() < self._ended_at + SETTLE_SECONDS:
            return
        if self.live_buffer.at_end:
            self.hand_in()
        self._action = self.controls.latch(arrow, self._action)
        self._steered = True

    def step(self, by: int) -> bool:
        if by < 0 or self._action is None or self.live_buffer.fetching:
            return False
        self.live_buffer.fetch(Act(self._action), self._stepped)
        return True

    def judge(self, key: Key, seen: float, paused: bool) -> tuple[Clip, ...]:
        raise Declined("You are driving. Press t to give the controls back.")

    def hand_in(self) -> None:
        """Save the steps driven since the last call, as a demonstration."""
        if self._steps and self._steered:
            steps = Transitions.join(self._steps)
            steps.truncations[-1] = not steps.terminations[-1]
            self._keep(steps)
        self._start, self._steps, self._steered = self.live_buffer.position + 1, [], False

    def discard(self) -> int:
        """Rewind to where this segment began. Returns how many steps were discarded."""
        count = len(self._steps) if self._steered else 0
        self._begin(self._start)
        return count

    def _begin(self, start: int) -> None:
        self._start, self._steered = start, False
        self._steps, self._action = [], None
        self.live_buffer.cut(start)
        self._request(WindBack(start), lambda _: None)
        if not self.live_buffer.pictures(
            ""
        ):  # Take one step, since a picture shows the state after a step.
            arrows = self.controls.arrows
            self.live_buffer.fetch(Act(arrows.get("down", arrows["left"])[1]), self._stepped)

    def _stepped(self) -> None:
        self.live_buffer.seek(self.live_buffer.stop - 1)
        self._steps.append(self.live_buffer.at(self.live_buffer.position).steps)
        if self.live_buffer.at_end:
            self._action, self._ended_at = None, time.monotonic()

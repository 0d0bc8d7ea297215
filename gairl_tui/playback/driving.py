"""Lets the trainer change the agent's actions, or drive a task that has no agent."""

import time
from collections.abc import Callable
from dataclasses import replace

from engine.data.transitions import Transitions
from engine.envs.teleoperation import Controls, Legend, Steering
from engine.feedback.clips import Clip
from engine.feedback.labels import Key
from engine.ipc.showing import Act, WindBack
from engine.scenes.rendered_clip import RenderedClip
from gairl_tui.playback.live_buffer import LiveBuffer
from gairl_tui.playback.mode import Declined, Hint, Picture, PlaybackMode, Request

SETTLE_SECONDS = 1.0  # Keys this soon after an episode's end were meant for that episode.

Keep = Callable[[Transitions], object]


class Driving(PlaybackMode):
    """The keys that the trainer holds, and the steps of this episode that are to be kept."""

    title, let_go = "You are correcting", "let go"

    def __init__(
        self, request: Request, live_buffer: LiveBuffer, controls: Controls, keep: Keep
    ) -> None:
        self.live_buffer, self.controls = live_buffer, controls
        self._request, self._keep = request, keep
        self._held = self._held_before = controls.free
        self._bank, self._ended_at = 0, 0.0
        self._steps: list[Transitions] = []

    @property
    def version(self) -> int:
        return self.live_buffer.version

    @property
    def legends(self) -> list[Legend]:
        return self.controls.legends(self._held, self._bank)

    def pictures(self) -> list[Picture]:
        return self.live_buffer.pictures(self.title)

    def prompt(self, paused: bool) -> tuple[str, list[Hint]]:
        hints = [("backspace", self.let_go)] + [("tab", "more actions")] * (self.controls.banks > 1)
        return "A key holds until you undo it.", hints

    def takes(self, key: str) -> bool:
        if key == "tab":
            return self.controls.banks > 1
        return self.controls.press(key, self._held, self._bank) is not None

    def steer(self, key: str) -> None:
        self._held_before = self._held
        if (held := self.controls.press(key, self._held, self._bank)) is None:
            self._bank = (self._bank + 1) % self.controls.banks
        elif time.monotonic() > self._ended_at + SETTLE_SECONDS:
            self._latch(held)

    def take_back(self) -> None:
        """Undo the last press, which has proved to be a held key's first repeat."""
        if self._held != self._held_before:
            self._latch(self._held_before)

    def judge(self, key: Key, seen: float, paused: bool) -> tuple[Clip, ...]:
        raise Declined("You have the controls. Press t to give them back.")

    def hand_in(self) -> None:
        """Save the steps that have been gathered since the last call."""
        if self._steps:
            self._keep(Transitions.join(self._steps))
        self._steps = []

    def leave(self) -> None:
        self.hand_in()

    def discard(self) -> int:
        """Forget the steps that are not saved yet. Returns how many they were."""
        count, self._steps = len(self._steps), []
        self._release()
        return count

    def _latch(self, held: Steering) -> None:
        self._held = held

    def _release(self) -> None:
        self._held = self._held_before = self.controls.free

    def _gather(self, played: RenderedClip) -> None:
        """Only the steps that the trainer changed are corrections."""
        self._steps += [played.steps[n : n + 1] for n, own in enumerate(played.corrected) if own]
        if played.steps.ends[-1]:
            self._release()
            self._ended_at = time.monotonic()


class Correcting(Driving):
    """On the console's own copy of a task. It starts from the step on screen, at the first key."""

    def __init__(
        self, request: Request, live_buffer: LiveBuffer, controls: Controls, keep: Keep
    ) -> None:
        super().__init__(request, live_buffer, controls, keep)
        self._going = False
        self._begin(live_buffer.position + 1)

    def prompt(self, paused: bool) -> tuple[str, list[Hint]]:
        question, hints = super().prompt(paused)
        if self.live_buffer.at_end and self._steps:
            return "It ended. A key below keeps it and starts again.", [("u", "discard it")]
        if self._going:
            return question, hints
        return "A key below starts.", [("backspace", "start with none"), *hints[1:]]

    def step(self, by: int) -> bool:
        if by < 0 or not self._going or self.live_buffer.fetching:
            return False
        self.live_buffer.fetch(Act(self._held), self._gather)
        return True

    def hand_in(self) -> None:
        super().hand_in()
        self._start = self.live_buffer.position + 1

    def discard(self) -> int:
        """It also rewinds to where those steps began."""
        count = super().discard()
        self._begin(self._start)
        return count

    def _latch(self, held: Steering) -> None:
        if self.live_buffer.at_end and not self._going:
            self.hand_in()
        self._held, self._going = held, True

    def _begin(self, start: int) -> None:
        self._start, self._going = start, False
        self.live_buffer.cut(start)
        self._request(WindBack(start), lambda _: None)
        if not self.pictures():
            self._show_start()

    def _show_start(self) -> None:
        """Take one step, since a picture shows the state after a step."""
        self.live_buffer.fetch(Act(self.controls.free), self._gather)

    def _gather(self, played: RenderedClip) -> None:
        super()._gather(played)
        self.live_buffer.seek(self.live_buffer.stop - 1)
        self._going &= not self.live_buffer.at_end


class Recording(Correcting):
    """With no agent, so every step is kept. A `rig` takes no step until a key is pressed."""

    title, let_go = "You are driving", "all at rest"

    def __init__(self, request: Request, controls: Controls, keep: Keep, rig: bool) -> None:
        self._rig, self._steered = rig, False
        super().__init__(request, LiveBuffer(request), controls, keep)

    def hand_in(self) -> None:
        if not self._steered:
            self._steps = []
        super().hand_in()
        self._steered = False

    def discard(self) -> int:
        count, self._steered = super().discard() * self._steered, False
        return count

    def _latch(self, held: Steering) -> None:
        super()._latch(held)
        self._steered = True

    def _show_start(self) -> None:
        if not self._rig:
            super()._show_start()

    def _gather(self, played: RenderedClip) -> None:
        super()._gather(replace(played, corrected=[True]))

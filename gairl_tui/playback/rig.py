"""A rig's live play. The rig keeps the time, so the console only follows its steps."""

from collections.abc import Callable

from engine.envs.teleoperation import Controls, Steering
from engine.feedback.clips import Clip
from engine.feedback.labels import Key
from engine.ipc.showing import Steer
from engine.scenes.rendered_clip import RenderedClip
from gairl_tui.playback.driving import Driving, Keep
from gairl_tui.playback.live import Live, Waiting
from gairl_tui.playback.live_buffer import LiveBuffer
from gairl_tui.playback.mode import Declined, Hint, Request


class RigLive(Live):
    """`held` says whether the trainer has stopped the picture, to step through it."""

    def __init__(
        self,
        live_buffer: LiveBuffer,
        held: Callable[[], bool],
        judged_seconds: float = 0.0,
        blind: bool = False,
    ) -> None:
        super().__init__(live_buffer, judged_seconds, blind)
        self._held = held

    def advance(self, seconds: float, speed: float) -> None:
        self.live_buffer.follow_rig()
        if not self._held() and self.live_buffer.position != self.live_buffer.stop - 1:
            self.live_buffer.seek(self.live_buffer.stop - 1)


class RigWaiting(RigLive, Waiting):
    pass


class RigOpening(RigLive):
    """The rig's first play, from which the first questions will be cut."""

    def prompt(self, paused: bool) -> tuple[str, list[Hint]]:
        return "First, watch how the agent plays now. Questions follow.", [("t", "correct it")]

    def judge(self, key: Key, seen: float, paused: bool) -> tuple[Clip, ...]:
        raise Declined("This play is only to watch. Questions follow in a moment.")


class RigCorrecting(Driving):
    """The rig goes on, slowed. Each episode's corrections are saved as it ends."""

    def __init__(
        self, request: Request, live_buffer: LiveBuffer, controls: Controls, keep: Keep
    ) -> None:
        super().__init__(request, live_buffer, controls, keep)
        self._speed = controls.steps_per_second
        self._sent: Steer | None = None
        self._steering, self._left = False, False

    def advance(self, seconds: float, speed: float) -> None:
        self._speed = speed
        self._send()
        self.live_buffer.follow_rig(self._gather)

    def leave(self) -> None:
        super().leave()
        self._left = True
        self._request(Steer(None), lambda _: None, lambda _: None)

    def _latch(self, held: Steering) -> None:
        self._held, self._steering = held, True
        self._send()

    def _send(self) -> None:
        if (command := Steer(self._held, self._speed)) != self._sent:
            self._sent = command
            self._request(command, lambda _: None)

    def _gather(self, played: RenderedClip) -> None:
        self.live_buffer.seek(self.live_buffer.stop - 1)
        if self._steering and not self._left:  # Before its first key, changes are another's.
            super()._gather(played)
            if played.steps.ends[-1]:
                self.hand_in()

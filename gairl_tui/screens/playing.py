"""The base of screens that play clips: the clock, the playback keys, and the bottom lines."""

import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, ClassVar, TypeVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.getters import app
from textual.screen import Screen

from engine.errors import InputError, RunError
from engine.ipc.protocol import Command
from gairl_tui import wording
from gairl_tui.app import Console
from gairl_tui.playback.mode import Hint, Picture, PlaybackMode
from gairl_tui.presses import Press
from gairl_tui.widgets.lines import KeyBar, Lines
from gairl_tui.widgets.monitors import Monitors

TICKS = 40  # ticks a second; each speed divides it or is a multiple of it, so that motion is even
SPEEDS = (1.25, 2.5, 5, 10, 20, 40, 80, 160)  # steps a second
WATCHABLE = 20
LONGEST_TICK = 10  # After a stall, playback skips at most this many ticks' worth.
SLOW_LINK_SECONDS = 0.08
PLAYBACK_HINTS = [("space", "pause"), (", .", "step"), ("[ ]", "speed")]

Answer = TypeVar("Answer")
Send = Callable[[Command[Any]], Future[Any]]


def keys(**actions: str) -> list[BindingType]:
    """Bindings that run as their key arrives, whatever has the focus: `undo="u"`."""
    return [Binding(names, action, priority=True) for action, names in actions.items()]


def verdict_keys() -> list[BindingType]:
    named = {"good": "plus,equals_sign", "bad": "minus", "goal": "g", "failed": "x"}
    return [Binding(names, f"judge('{key}')", priority=True) for key, names in named.items()]


def arrow_keys(*arrows: str) -> list[BindingType]:
    return [Binding(arrow, f"arrow('{arrow}')", priority=True) for arrow in arrows]


class Playing(Screen[Any]):
    """A screen with a `playback`, which subclasses set. It pauses under another screen."""

    AUTO_FOCUS = ""
    ALLOW_SELECT = False
    BINDINGS: ClassVar = keys(
        pause="space",
        step_on="full_stop",
        step_back="comma",
        slower="left_square_bracket",
        faster="right_square_bracket",
    )
    app = app(Console)

    def __init__(self, send: Send, reward_name: str = "") -> None:
        super().__init__()
        self.send, self.reward_name = send, reward_name
        self.playback = PlaybackMode()
        self.paused, self.speed = False, float(WATCHABLE)
        self.top, self.monitors = Lines(id="top"), Monitors()
        self.prompt, self.notice, self.key_bar = Lines(id="prompt"), Lines(id="notice"), KeyBar()
        self.still_until = 0.0  # Until then nothing is painted but the notice.
        self._drawn: object = None
        self._captioned: object = None
        self._ticked = time.monotonic()

    def compose(self) -> ComposeResult:
        yield self.top
        yield from self.body()
        yield self.prompt
        yield self.notice
        yield self.key_bar

    def body(self) -> ComposeResult:
        yield self.monitors

    def heading(self) -> Content:
        return Content()

    def question(self) -> tuple[str, list[Hint]]:
        return self.playback.prompt(self.paused)

    def offered(self) -> tuple[list[Hint], list[Hint]]:
        """Two lists of key hints: those that may be dropped to fit, and those that always show."""
        return PLAYBACK_HINTS, []

    def mirror(self, pictures: list[Picture]) -> None:
        """Called with whatever has just been drawn."""

    def on_mount(self) -> None:
        self.set_interval(1 / TICKS, self.tick)

    def request(
        self,
        command: Command[Answer],
        then: Callable[[Answer], object],
        otherwise: Callable[[str], object] | None = None,
    ) -> None:
        def deliver(future: Future[Answer]) -> None:
            try:
                answer = future.result()
            except (InputError, RunError) as error:
                (otherwise or self.complain)(str(error))
            else:
                then(answer)

        self.send(command).add_done_callback(lambda future: self.call_later(deliver, future))

    def say(self, *parts: Content | str) -> None:
        self.notice.put(wording.assemble(*parts))

    def confirm(self, *parts: Content | str) -> None:
        self.say(Content.styled("✓ ", "bold $success"), *parts)

    def complain(self, message: str) -> None:
        self.say(wording.assemble(("✗ ", "bold"), message).stylize("$warning"))

    @property
    def repeating(self) -> bool:
        return self.app.press is not Press.DELIBERATE

    def tick(self) -> None:
        if (now := time.monotonic()) < self.still_until:
            return
        ticks, self._ticked = round((now - self._ticked) * TICKS), now
        if self.app.screen is self:
            seconds = 0 if self.paused else min(max(1, ticks), LONGEST_TICK) / TICKS
            self.playback.advance(seconds, self.speed)
            self.draw()
            self.after_drawing(now)

    def after_drawing(self, now: float) -> None:
        """Called at each tick in which this screen may paint."""

    def draw(self, urgent: bool = False) -> None:
        """Draw a frame. If the link is congested it is dropped, unless a key asked for it."""
        now, state = time.monotonic(), (self.playback, self.playback.version)
        if state != self._drawn and self.app.claim_frame(now, urgent):
            self._drawn, pictures = state, self.playback.pictures()
            self.monitors.show(pictures, self.reward_name)
            self.playback.drawn(now)
            self.mirror(pictures)
        self._caption()

    def action_pause(self) -> None:
        if not self.repeating:
            self.paused = not self.paused

    def action_step_on(self) -> None:
        self._step(1)

    def action_step_back(self) -> None:
        self._step(-1)

    def action_slower(self) -> None:
        self.speed = max((speed for speed in SPEEDS if speed < self.speed), default=SPEEDS[0])

    def action_faster(self) -> None:
        self.speed = min((speed for speed in SPEEDS if speed > self.speed), default=SPEEDS[-1])

    def _step(self, by: int) -> None:
        self.paused = True
        self.playback.step(by)
        self.draw(urgent=not self.repeating)

    def _caption(self) -> None:
        clock = "‖ paused" if self.paused else f"▶ {self.speed:g} steps/s"
        if (delay := self.app.link.delay) > SLOW_LINK_SECONDS:
            clock = f"link {round(delay * 20) * 50} ms  {clock}"
        heading, (question, answers), offered = self.heading(), self.question(), self.offered()
        state = (clock, heading, question, answers, offered, self.top.size.width)
        if state != self._captioned:
            self._captioned = state
            right = Content.styled(clock, "bold $accent" if self.paused else wording.MUTED)
            left = wording.assemble(("gairl  ", "bold $primary"), heading)
            self.top.put(wording.spread(left, right, self.top.size.width))
            self.prompt.put(wording.assemble((question, "bold"), "  ", wording.hints(answers)))
            self.key_bar.offer(*offered)

"""The base of screens that play clips: the clock, the playback keys, and the bottom lines."""

import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any, ClassVar, TypeVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.getters import app
from textual.screen import Screen

from engine.errors import InputError, RunError
from engine.ipc.protocol import Command
from engine.ipc.viewing import OwnPictures
from engine.scenes.reel import Reel, camera_of
from engine.scenes.view import OWN_RENDER
from gairl_tui import wording
from gairl_tui.app import Console
from gairl_tui.playback.driving import Driving
from gairl_tui.playback.mode import Hint, Picture, PlaybackMode
from gairl_tui.presses import Press
from gairl_tui.widgets.controls import ControlPad
from gairl_tui.widgets.lines import KeyBar, Lines
from gairl_tui.widgets.monitors import Monitors
from gairl_tui.widgets.scene_camera import CAMERA_KEYS, ByteBudget, move_camera
from gairl_tui.widgets.scene_view import SceneView

TICKS = 40  # ticks a second; each speed divides it or is a multiple of it, so that motion is even
SPEEDS = (1.25, 2.5, 5, 10, 20, 40, 80, 160)  # steps a second
WATCHABLE = 20
LONGEST_TICK = 10  # After a stall, playback skips at most this many ticks' worth.
SLOW_LINK_SECONDS = 0.08
PLAYBACK_HINTS = [("space", "pause"), (", .", "step"), ("[ ]", "speed")]
CAMERA_HINTS = [
    ("j l", "turn"),
    ("i k", "tilt"),
    ("z Z", "zoom"),
    ("m", "camera"),
    ("p", "second view"),
    ("o", "reset view"),
]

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
    BINDINGS: ClassVar = CAMERA_KEYS + keys(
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
        self.pad = ControlPad()
        self.still_until = 0.0  # Until then nothing is painted but the notice.
        self._drawn: object = None
        self._captioned: object = None
        self._ticked = time.monotonic()
        self._budget, self._asking = ByteBudget(), False

    def compose(self) -> ComposeResult:
        yield self.top
        yield from self.body()
        yield self.prompt
        yield self.pad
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

    def camera_hints(self) -> list[Hint]:
        """`CAMERA_HINTS`, if the picture on screen has a choice of view."""
        return CAMERA_HINTS if any(view.scene and view.scene.reel for view in self._views) else []

    @property
    def _views(self) -> list[SceneView]:
        return self.monitors.walk_children(SceneView)

    def mirror(self, pictures: list[Picture]) -> None:
        """Called with whatever has just been drawn."""

    def on_mount(self) -> None:
        self.set_interval(1 / TICKS, self.tick)

    def steer(self, key: str) -> bool:
        """Give a key to the controls, if the trainer has them. Returns whether it is theirs."""
        driving = self.playback
        if not (isinstance(driving, Driving) and self.app.screen is self and driving.takes(key)):
            return False
        if not self.repeating:
            driving.steer(key)
        elif self.app.press is Press.HELD:
            driving.take_back()
        return True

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
        due = state != self._drawn and (self._budget.allows(self._views, now) or urgent)
        if due and self.app.claim_frame(now, urgent):
            self._drawn, pictures = state, self.playback.pictures()
            self.monitors.show(pictures, self.reward_name)
            self.playback.drawn(now)
            self.mirror(pictures)
        self._ask_for_own_pictures()
        self._caption()

    def action_camera(self, move: str) -> None:
        scenes = [view.scene for view in self._views if view.scene]
        self.say(move_camera(scenes[0] if scenes else None, move))
        self._redraw_views()

    def _redraw_views(self) -> None:
        for view in self._views:
            view.show(view.scene)

    def _ask_for_own_pictures(self) -> None:
        """One clip at a time, so that a slow `render()` never has a queue."""

        def arrived(reel: Reel, pictures: list[bytes | None], failure: str = "") -> None:
            reel.own_pictures, self._asking = pictures, False
            if failure:
                self.complain(f"{failure} Press m for another camera.")
            self._redraw_views()

        for scene in (view.scene for view in self._views):
            if self._asking or not (scene and (reel := scene.reel) and reel.clip):
                continue
            if reel.own_pictures is None and camera_of(scene) == OWN_RENDER:
                self._asking = True
                self.request(
                    OwnPictures(reel.clip), partial(arrived, reel), partial(arrived, reel, [])
                )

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

    def clock(self) -> Content:
        if self.paused:
            return Content.styled("‖ paused", "bold $accent")
        return Content.styled(f"▶ {self.speed:g} steps/s", wording.MUTED)

    def _caption(self) -> None:
        clock = self.clock()
        driving = self.playback
        self.pad.show(driving.legends if isinstance(driving, Driving) else [], self.size.width)
        if (delay := self.app.link.delay) > SLOW_LINK_SECONDS:
            clock = wording.assemble((f"link {round(delay * 20) * 50} ms  ", wording.MUTED), clock)
        heading, (question, answers), offered = self.heading(), self.question(), self.offered()
        state = (clock, heading, question, answers, offered, self.top.size.width)
        if state != self._captioned:
            self._captioned = state
            left = wording.assemble(("gairl  ", "bold $primary"), heading)
            self.top.put(wording.spread(left, clock, self.top.size.width))
            self.prompt.put(wording.assemble((question, "bold"), "  ", wording.hints(answers)))
            self.key_bar.offer(*offered)

"""The screen of `gairl compare`: two whole episodes side by side, with no word of whose."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import ClassVar

from textual.content import Content

from engine.feedback.labels import VERDICTS, Key
from engine.scenes.rendered_clip import RenderedClip
from gairl_tui import wording
from gairl_tui.playback.mode import Hint, Loop
from gairl_tui.screens.paced import Paced
from gairl_tui.screens.playing import PLAYBACK_HINTS, Send, arrow_keys, keys

_ARROWS: dict[str, Key] = {"left": "left", "right": "right", "down": "equal"}

Showing = Future[tuple[RenderedClip, ...]]


class Comparing(Paced):
    """`fetch` starts to render a pair. `answers` gets a verdict on the left episode of each."""

    DEFAULT_CSS = "Comparing Monitor Timeline { max-height: 1; }"
    BINDINGS: ClassVar = [*arrow_keys(*_ARROWS), *keys(undo="u", quit="q", finish="enter")]

    def __init__(
        self,
        send: Send,
        fetch: Callable[[int], Showing],
        count: int,
        step_seconds: float,
        answers: list[int],
    ) -> None:
        super().__init__(send)
        self.fetch, self.count, self.answers = fetch, count, answers
        self.playback = self.loop = Loop()
        self.step_seconds = step_seconds
        self._pairs: dict[int, Showing] = {}
        self._loaded: int | None = None
        self._since = float("inf")  # when the pair that is asked about was first drawn

    @property
    def index(self) -> int:
        return len(self.answers)

    def heading(self) -> Content:
        return Content(f"Blind comparison: pair {min(self.index + 1, self.count)} of {self.count}")

    def question(self) -> tuple[str, list[Hint]]:
        if self.index == self.count:
            return "That was the last pair.", [("enter", "see the result")]
        if self._loaded != self.index:
            return "Playing the next pair…", []
        return "Which is better?", [("←", "left"), ("→", "right"), ("↓", "equal")]

    def offered(self) -> tuple[list[Hint], list[Hint]]:
        return [*PLAYBACK_HINTS, *self.camera_hints()], [("u", "undo"), ("q", "stop")]

    def after_drawing(self, now: float) -> None:
        if self._loaded == self.index or self.index == self.count:
            return
        wanted = range(max(0, self.index - 1), min(self.count, self.index + 2))
        order = sorted(wanted, key=lambda each: each != self.index)
        self._pairs = {each: self._pairs.get(each) or self.fetch(each) for each in order}
        if not (pair := self._pairs[self.index]).done():
            return
        if failure := pair.exception():
            return self.app.leave(failure)
        self.loop.load(pair.result(), ["← Left", "Right →"])
        self._loaded, self._since, self.paused = self.index, now, False

    def action_arrow(self, arrow: str) -> None:
        if self.repeating or self._loaded != self.index or self.app.pressed_at < self._since:
            return
        self.answers.append(VERDICTS[_ARROWS[arrow]][1])
        self.confirm(f"Pair {self.index}: ", wording.verdict(_ARROWS[arrow]))

    def action_undo(self) -> None:
        if self.repeating:
            return
        if not self.answers:
            return self.complain("There is no answer to undo.")
        self.answers.pop()
        self._loaded = None
        self.say(f"Undid your answer on pair {self.index + 1}.")

    def action_finish(self) -> None:
        if self.index == self.count:
            self.action_quit()

    def action_quit(self) -> None:
        self.app.leave(None)

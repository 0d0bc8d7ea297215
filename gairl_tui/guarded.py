"""The base of both Textual apps. It stops pasted text acting as keys, and shown text as escapes."""

import asyncio
import math
from collections.abc import Sequence
from typing import TypeVar

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.app import App
from textual.color import Color
from textual.filter import LineFilter
from textual.widgets import Input

from engine.text import CONTROLS
from gairl_tui.bursts import TOGETHER_SECONDS, Bursts

Result = TypeVar("Result")


class _Plain(LineFilter):
    """Takes control characters out of every line that is drawn, and keeps its width.

    It also styles the blanks of a plot that is not sized yet, on which NO_COLOR's filter fails.
    """

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [
            Segment(CONTROLS.sub(lambda c: " " * cell_len(c[0]), text), style or Style.null())
            for text, style, _ in segments
        ]


class GuardedApp(App[Result]):
    ENABLE_COMMAND_PALETTE = False

    def __init__(self) -> None:
        super().__init__()
        self._bursts, self._plain = Bursts(), _Plain()
        self._newest: events.Key | None = None
        self._bursts_told, self._typed_at = 0, -math.inf

    def get_line_filters(self) -> Sequence[LineFilter]:
        return [self._plain, *super().get_line_filters()]

    async def on_event(self, event: events.Event) -> None:
        if not isinstance(event, events.Key) or event.is_forwarded:
            await super().on_event(event)
        elif isinstance(self.focused, Input):
            await self._type(event)
        else:
            self._newest = event
            await self._let_through(self._bursts.take(event))
            if self._bursts.holding:
                # Go through the message queue, so that keys which have already arrived are seen
                # first.
                loop = asyncio.get_running_loop()
                loop.call_later(self._bursts.patience, self.call_later, self._release, event)

    async def handle_press(self, key: events.Key) -> None:
        """Act on a key that a person pressed. The event carries the time at which it arrived."""
        await super().on_event(key)

    async def _type(self, key: events.Key) -> None:
        """Type pasted text into a text box, without the tabs and line ends that would leave it."""
        gap, self._typed_at = key.time - self._typed_at, key.time
        if gap > TOGETHER_SECONDS or key.key not in ("enter", "tab"):
            await self.handle_press(key)

    async def _release(self, key: events.Key) -> None:
        if key is self._newest:
            await self._let_through(self._bursts.release())

    async def _let_through(self, presses: list[events.Key]) -> None:
        for key in presses:
            await self.handle_press(key)
        if self._bursts_told != self._bursts.count:
            self._bursts_told = self._bursts.count
            self.notify("Ignored pasted text, or keys that came all at once.", timeout=3)

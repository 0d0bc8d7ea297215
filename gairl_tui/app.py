"""The Textual app under every screen: its looks, its link to the terminal, and how it ends."""

import asyncio
import os
import signal
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.app import App
from textual.binding import Binding
from textual.color import Color
from textual.filter import LineFilter
from textual.screen import Screen
from textual.theme import Theme

from gairl_tui.link import Link
from gairl_tui.presses import Press, Presses

THEME = Theme(
    name="gairl",
    primary="#5fafff",
    secondary="#626880",
    accent="#ffaf5f",
    success="#87d787",
    error="#ff7878",
    warning="#ffd75f",
    foreground="#dadada",
    background="#121212",
    surface="#1c1c1c",
    panel="#262626",
)
WIDTHS = [(0, "-tiny"), (70, "-narrow"), (100, "-medium"), (130, "-wide")]
HEIGHTS = [(0, "-short"), (34, "-tall")]
LAST_ANSWERS_SECONDS = 2.0


class _Styled(LineFilter):
    """A plot that is not sized yet has blanks with no style, on which NO_COLOR's filter fails."""

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [Segment(text, style or Style.null()) for text, style, _ in segments]


class Console(App[Any]):
    """`run` returns whatever a screen gave to `leave`, or None if a signal ended it."""

    CSS_PATH = "console.tcss"
    TITLE = "gairl"
    ENABLE_COMMAND_PALETTE = False
    HORIZONTAL_BREAKPOINTS = WIDTHS
    VERTICAL_BREAKPOINTS = HEIGHTS
    BINDINGS: ClassVar = [Binding("ctrl+c", "quit", priority=True)]

    def __init__(self, first: Callable[[], Screen[Any]]) -> None:
        super().__init__()
        self.first = first
        self.link = Link()
        self.pressed_at = time.monotonic()  # of the key being handled, however late that is
        self.press = Press.DELIBERATE
        self.leaving = False
        self._presses, self._styled = Presses(), _Styled()
        self.register_theme(THEME)
        self.theme = THEME.name
        self.animation_level = "none"  # Every byte counts on a slow link.

    def get_line_filters(self) -> Sequence[LineFilter]:
        filters = super().get_line_filters()
        return [self._styled, *filters] if self.no_color else filters

    def on_mount(self) -> None:
        self.push_screen(self.first())
        if not self.is_headless:
            asyncio.get_running_loop().add_signal_handler(
                signal.SIGTERM, self.call_later, self.leave, None
            )
            threading.Thread(target=_exit_with_terminal, daemon=True).start()

    async def on_event(self, event: events.Event) -> None:
        # Bindings with priority run within this call, so they see this key's time and no other's.
        if isinstance(event, events.Key) and not event.is_forwarded:
            self.pressed_at, self.press = event.time, self._presses.classify(event.key, event.time)
        elif isinstance(event, events.CursorPosition):
            self.link.answered(event.time)
        await super().on_event(event)

    def claim_frame(self, now: float, urgent: bool = False) -> bool:
        """Whether the link can take a frame now. If so, the frame is timed."""
        if self.leaving or not (urgent or self.link.has_room(now)):
            return False
        if self._driver and not self.is_headless:
            self._driver.write(self.link.probe(now))
        return True

    async def action_quit(self) -> None:
        """Each first screen knows what must be saved."""
        await self.run_action("quit", self.screen_stack[1])

    def leave(self, result: object) -> None:
        """Exit once the terminal has answered every probe, or the shell would get the answers."""

        async def drain() -> None:
            deadline = time.monotonic() + LAST_ANSWERS_SECONDS
            while self.link.awaiting_answers and time.monotonic() < deadline:
                await asyncio.sleep(0.01)
            self.exit(result)

        if not self.leaving:
            self.leaving = True
            self.run_worker(drain())


def _exit_with_terminal() -> None:
    """Where no SIGHUP comes, Textual would spin for ever on the end of its input."""
    while os.isatty(0):
        time.sleep(0.2)
    os._exit(128 + signal.SIGHUP)

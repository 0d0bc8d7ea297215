"""The Textual app that hosts every screen: its theme, its link to the terminal, and its exit."""

import asyncio
import os
import signal
import threading
import time
from collections.abc import Callable
from typing import Any, ClassVar

from textual import events
from textual.binding import Binding
from textual.screen import Screen
from textual.theme import Theme

from gairl_tui.guarded import GuardedApp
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


class Console(GuardedApp[Any]):
    """The console app. `run` returns what a screen passed to `leave`, or None after a signal."""

    CSS_PATH = "console.tcss"
    TITLE = "gairl"
    HORIZONTAL_BREAKPOINTS = WIDTHS
    VERTICAL_BREAKPOINTS = HEIGHTS
    BINDINGS: ClassVar = [Binding("ctrl+c", "quit", priority=True)]

    def __init__(self, first: Callable[[], Screen[Any]]) -> None:
        super().__init__()
        self.first = first
        self.link = Link()
        self.pressed_at = time.monotonic()  # when the key being handled arrived
        self.press = Press.DELIBERATE
        self.leaving = False
        # Each may take a key before any binding does, on any screen, by returning True.
        self.key_takers: list[Callable[[str], bool]] = []
        # Called at once, even if the space proves to be part of a paste or a fistful of keys.
        self.at_any_space: Callable[[], object] = lambda: None
        self._presses = Presses()
        self.register_theme(THEME)
        self.theme = THEME.name
        self.animation_level = "none"  # Every byte counts on a slow link.

    def on_mount(self) -> None:
        self.push_screen(self.first())
        if not self.is_headless:
            asyncio.get_running_loop().add_signal_handler(
                signal.SIGTERM, self.call_later, self.leave, None
            )
            threading.Thread(target=_exit_with_terminal, daemon=True).start()

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.CursorPosition):
            self.link.answered(event.time)
        elif isinstance(event, events.Key) and event.key == "space" and not event.is_forwarded:
            self.at_any_space()
        await super().on_event(event)

    async def handle_press(self, key: events.Key) -> None:
        # Bindings with priority run within this call, so they see this key's time and no other's.
        self.pressed_at, self.press = key.time, self._presses.classify(key.key, key.time)
        if not any(take(key.key) for take in reversed(self.key_takers)):
            await super().handle_press(key)

    def claim_frame(self, now: float, urgent: bool = False) -> bool:
        """Whether the link can take a frame now. If so, the frame's round trip is measured."""
        if self.leaving or not (urgent or self.link.has_room(now)):
            return False
        if self._driver and not self.is_headless:
            self._driver.write(self.link.probe(now))
        return True

    async def action_quit(self) -> None:
        """Let the first screen handle quitting, since it knows what must be saved."""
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
    """Exit when the terminal closes. With no SIGHUP, Textual would spin on the end of input."""
    while os.isatty(0):
        time.sleep(0.2)
    os._exit(128 + signal.SIGHUP)

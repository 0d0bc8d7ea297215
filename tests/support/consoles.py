"""A console under Textual's Pilot, and a trainer to press its keys."""

import asyncio
import time
from contextlib import asynccontextmanager, closing
from functools import partial

from serving import cartpole_run, served
from terminal import PATIENCE
from textual import events

from engine.feedback.journal import Journal
from gairl_tui.app import Console
from gairl_tui.connection import Connection
from gairl_tui.screens.teach import Teach

AGENT_TITLES = ("Clip", "Live")  # Before these comes a demonstration, and then an empty frame.


class Trainer:
    def __init__(self, app, run=None):
        self.app, self.run = app, run

    @property
    def text(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    def colour_of(self, words):
        strips = self.app.screen._compositor.render_strips()
        found = next(piece for strip in strips for piece in strip if words in piece.text)
        return found.style.color.get_truecolor().hex

    @property
    def labels(self):
        return Journal(self.run.journal_path).in_force()

    @property
    def picture(self):
        return self.app.screen.monitors.left.picture

    async def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not (condition in self.text if isinstance(condition, str) else condition()):
            assert time.monotonic() < deadline and self.app.return_code is None, self.text
            await asyncio.sleep(0.02)

    async def press(self, key, then=None, at=None):
        """With `at`, the key bears that time. Without, it is never taken for a repeat."""
        if at is None:
            self.app.post_message(events.Key("f12", None))
        event = events.Key(key, None)
        event.time = at or event.time
        self.app.post_message(event)
        if then:
            await self.until(then)

    async def answer_check(self, key):
        """Press a key on a check's next question, as if it had been watched for a while."""
        screen = self.app.screen
        await self.until(lambda: screen.question()[0].startswith("Check:"))
        screen.draw(urgent=True)
        await self.press(key, at=time.monotonic() + 5)


@asynccontextmanager
async def opened(screen, run=None, size=(80, 24)):
    app = Console(screen)
    async with app.run_test(size=size):
        yield Trainer(app, run)


@asynccontextmanager
async def teaching(size=(80, 24), **settings):
    run = cartpole_run(**{"folder": "[b]run", **settings})
    with served(run, attended=True), closing(Connection(run)) as connection:
        async with opened(partial(Teach, connection), run, size) as trainer:
            await trainer.until(lambda: trainer.app.screen.live_buffer)
            if trainer.app.screen.stage == "opening":
                await trainer.press("s")
            await trainer.until(lambda: trainer.picture and trainer.picture.title in AGENT_TITLES)
            yield trainer

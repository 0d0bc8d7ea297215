"""The main screen: the agent, the run's figures, and the keys that steer the run."""

import asyncio
import math
import time
from collections.abc import Sequence
from typing import ClassVar, Literal

from textual import events
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.widgets import Static

from engine.errors import InputError, RunError
from engine.ipc import protocol
from engine.ipc.protocol import Ended, Insight, Status, Welcome
from engine.viewers.handle import Viewer
from gairl_tui import wording
from gairl_tui.connection import Connection
from gairl_tui.playback.demo import DemoPlayback
from gairl_tui.playback.driving import Driving
from gairl_tui.playback.live_buffer import LiveBuffer
from gairl_tui.playback.mode import Hint, Picture, PlaybackMode
from gairl_tui.screens.closing import Closing
from gairl_tui.screens.history import History
from gairl_tui.screens.judging import MODES, Judging
from gairl_tui.screens.overlays import Help
from gairl_tui.screens.playing import PLAYBACK_HINTS, keys
from gairl_tui.screens.reasons import WantsOverlay
from gairl_tui.widgets.returns import Returns
from gairl_tui.widgets.vitals import Vitals
from gairl_tui.widgets.wants import Wants

Departure = Literal["detach", "quit"]

VITALS_SECONDS = 0.5
FIGURES_SECONDS = 1.5
# The seconds after a key in which the next is likely. Plots are not painted then, as they would
# delay it.
KEY_DUE = (0.15, 3.0)
EXPLAIN_SECONDS = 3.0
UNWATCHED_SECONDS = 300.0  # without a key, after which a waiting run's picture pauses
ANSWER_SECONDS = 5.0  # how long quitting waits for an engine that does not answer
EXTENSION = 0.25  # extending a run adds this share of its original budgets
_RUN_HINTS = [("f", "finish"), ("e", "extend"), ("t", "drive"), ("v", "viewer")]


class Teach(Judging):
    BINDINGS: ClassVar = keys(
        history="h",
        wants="w",
        viewer="v",
        finish="f",
        extend="e",
        detach="d",
        quit="q",
        restart="r",
        help="question_mark",
    )

    def __init__(self, connection: Connection, notes: Sequence[str] = ()) -> None:
        """`notes` say how the demonstrations were read. They are shown until teaching begins."""
        super().__init__(connection.send, connection.run.settings)
        self.connection, self.run_name = connection, connection.run.folder.resolve().name
        self.status: Status | None = None
        self.welcome: Welcome | None = None
        self.ended: Ended | None = None
        self.viewer: Viewer | None = None
        self.vitals, self.returns, self.wants = Vitals(), Returns(), Wants()
        self.notes = Static(wording.assemble("\n".join(notes)), id="notes")
        self.notes.border_title, self.notes.display = (
            "How the demonstrations were read",
            bool(notes),
        )
        self._agent_since = math.inf  # when the agent first came on screen
        self._insight: Insight | None = None
        self._explained, self._explained_at = -1, 0.0
        self._scored, self._scoring = -1, False
        self._vitals_at = self._figures_at = 0.0  # when each is next due
        self._revision = 0  # counts changes to the labels

    def body(self) -> ComposeResult:
        yield self.notes
        with Horizontal(id="body"):
            yield self.monitors
            with Vertical(id="side"):
                yield self.vitals
                yield self.returns
                if self.method.uses_labels:
                    yield self.wants

    def heading(self) -> Content:
        modes = [
            (f"[{mode}]", "bold $accent") if mode == self.mode else (f" {mode} ", wording.MUTED)
            for mode in (MODES if self.method.uses_labels else ())
        ]
        progress = self.status and self.method.uses_labels and self.status.progress
        labels = f"  {progress.labels}/{progress.label_budget} labels" if progress else ""
        return wording.assemble(self.run_name[-20:], "  ", *modes, (labels, wording.MUTED))

    def question(self) -> tuple[str, list[Hint]]:
        if self.ended:
            return "The engine has stopped. Your labels are safe.", [
                ("r", "restart"),
                ("q", "quit"),
            ]
        return super().question()

    def offered(self) -> tuple[list[Hint], list[Hint]]:
        always = [("d", "detach"), ("q", "quit"), ("?", "help")]
        if isinstance(self.playback, Driving):
            return [("t", "give back"), ("u", "discard"), *PLAYBACK_HINTS[::2]], always
        if not self.method.uses_labels:
            return PLAYBACK_HINTS + _RUN_HINTS[1:], always
        judging = [("u", "undo"), ("tab", "mode"), ("h", "history"), ("w", "wants")]
        return judging + _RUN_HINTS[:1] + PLAYBACK_HINTS + [*_RUN_HINTS[1:], ("U", "redo")], always

    def on_mount(self) -> None:
        self.run_worker(self._connect())

    def on_unmount(self) -> None:
        if self.viewer:
            self.viewer.close()

    def on_screen_resume(self) -> None:
        self.labels_changed()

    def labels_changed(self) -> None:
        self._revision += 1
        self._vitals_at = 0.0

    def tick(self) -> None:
        self._hear_viewer()
        super().tick()

    def after_drawing(self, now: float) -> None:
        super().after_drawing(now)
        if self.ended:
            return
        if self.notes.display and self.app.pressed_at > self._agent_since:
            self.notes.display = False
        if self.live_buffer and not self._scoring:
            self._rescore()
        if now > self._vitals_at:
            self._vitals_at = now + VITALS_SECONDS
            self.vitals.show(self.status, self.seconds_a_key)
        elif now > self._figures_at and not KEY_DUE[0] < now - self.app.pressed_at < KEY_DUE[1]:
            self._figures_at = now + FIGURES_SECONDS
            self._show_figures(now)

    def mirror(self, pictures: list[Picture]) -> None:
        self.set_class(len(pictures) > 1, "-paired")
        if self.viewer and pictures:
            self.viewer.show(pictures[0].scene)

    def action_help(self) -> None:
        self.app.push_screen(Help())

    def action_history(self) -> None:
        if self._has_labels():
            self.app.push_screen(History(self.send))

    def action_wants(self) -> None:
        if self._has_labels():
            self.app.push_screen(WantsOverlay(self.request))

    def action_viewer(self) -> None:
        if self.repeating:
            return
        if self.viewer:
            self.viewer.close()
            self.viewer = None
            self.say("Closed the viewer.")
            return
        try:
            self.viewer = Viewer(self.settings)
        except InputError as error:
            self.notify(str(error), title="No viewer", severity="warning", timeout=10, markup=False)
            return
        self.mirror(self.playback.pictures())
        self.say("Opening the viewer. Your keys work in it too, and v closes it.")

    def action_finish(self) -> None:
        if self.status and self.status.progress.finished:
            self._close_the_run()
        else:
            words = "Finishing with the labels so far. Press e to teach more after all."
            self.request(protocol.Finish(), lambda _: self.confirm(words))

    def action_extend(self) -> None:
        if self.repeating:
            return
        steps = max(self.settings.envs, math.ceil(EXTENSION * self.settings.steps))
        labels = math.ceil(EXTENSION * self.settings.labels) * self.settings.asks_for_labels
        words = f"Extended by {steps:,} steps" + f" and {labels} labels" * bool(labels)
        self.request(protocol.Extend(steps, labels), lambda _: self.confirm(words))

    def action_restart(self) -> None:
        if self.ended:
            self.ended = None
            self.say("Restarting from the last checkpoint.")
            self.run_worker(self._connect())

    def action_detach(self) -> None:
        self._depart("detach")

    def action_quit(self) -> None:
        self._depart("quit")

    def _depart(self, how: Departure) -> None:
        self.hand_back()
        # Keys are answered in order, so this answer means that all before it are on disk.
        self.request(protocol.Hello(), lambda _: self.app.leave(how), lambda _: self.app.leave(how))
        self.set_timer(ANSWER_SECONDS, lambda: self.app.leave(how))

    def _has_labels(self) -> bool:
        if not self.method.uses_labels:
            self.complain(f"The method {self.method.name} takes no labels.")
        elif self.live_buffer is None:
            self.complain("The engine is not running." if self.ended else "The engine is starting.")
        return self.method.uses_labels and self.live_buffer is not None

    async def _connect(self) -> None:
        try:
            await asyncio.to_thread(
                self.connection.open, lambda news: self.call_later(self._hear, news)
            )
        except (InputError, RunError) as error:
            self._hear(Ended("failed", str(error)))
            return
        self.request(protocol.Hello(), self._welcomed)
        if self.live_buffer is None:
            self.playback = DemoPlayback(self.request)

    def _welcomed(self, welcome: Welcome) -> None:
        self.welcome = welcome
        self.mode = welcome.mode or self.mode
        if self.status:
            self._hear_status(self.status, None)
        self._figures_at = 0.0

    def _hear(self, news: Status | Ended) -> None:
        if isinstance(news, Ended):
            self._lose_engine(news)
        else:
            before, self.status = self.status, news
            self._hear_status(news, before)

    def _hear_status(self, news: Status, before: Status | None) -> None:
        if self.welcome is None:
            return
        progress, returns = news.progress, self.welcome.returns
        if progress.recent_return is not None and (not returns or returns[-1][0] < progress.steps):
            returns.append((progress.steps, progress.recent_return))
        if before is None or before.progress.labels != progress.labels:
            self.labels_changed()
        if self.live_buffer is None and (news.open or progress.finished):
            self.live_buffer, self._agent_since = LiveBuffer(self.request), time.monotonic()
            self.enter(self.mode if news.open else "live")
            self.say("Press ? for how to teach well." * (news.patient and not progress.labels))
        if progress.finished and not (before and before.progress.finished):
            self._close_the_run()

    def _lose_engine(self, ended: Ended) -> None:
        if isinstance(self.playback, Driving):
            self.speed = self._watching_speed
        self.ended, self.live_buffer, self.status, self.playback = ended, None, None, PlaybackMode()
        self.welcome, self._scoring, self._explained_at = None, False, 0.0
        self.pop_until_active()
        if ended.reason == "finished":  # A headless engine does not stay for the closing screen.
            self.action_restart()
        elif ended.reason == "failed":
            self.app.leave(ended)
        else:
            self.call_later(self.say, ended.message or "It saved the run.")

    def _close_the_run(self) -> None:
        def closed(choice: str | None) -> None:
            if choice == "extend":
                self.action_extend()
            elif choice:
                self._depart("quit")

        if isinstance(self.playback, Driving) or self.app.screen is not self:
            self.confirm("Training has finished. Press f for the result.")
        else:
            self.app.push_screen(Closing(self.send, self.run_name, self.reward_name), closed)

    def _rescore(self) -> None:
        def done() -> None:
            self._scoring = False

        if self._scored != self._revision and self.method.uses_labels:
            self._scored, self._scoring = self._revision, True
            self.playback.rescore(self.request, done)

    def _show_figures(self, now: float) -> None:
        status = self.status
        if self.welcome:
            steps = status.progress.total_steps if status else self.settings.steps
            self.returns.show(self.welcome.returns, self.welcome.demos_return, steps)
        if self.wants.is_mounted and self.wants.display:
            self.wants.show(self._insight)
            due = self._explained != self._revision and now > self._explained_at + EXPLAIN_SECONDS
            if due and status and status.open:
                self._explained, self._explained_at = self._revision, math.inf
                self.request(protocol.Explain(), self._explain)
        resting = status and (status.progress.labels_awaited or status.progress.finished)
        if resting and not self.paused and now > self.app.pressed_at + UNWATCHED_SECONDS:
            self.paused = True
            self.say("Paused while you are away. Press space to go on.")

    def _explain(self, insight: Insight) -> None:
        self._insight, self._explained_at = insight, time.monotonic()
        self._figures_at = 0.0

    def _hear_viewer(self) -> None:
        if not self.viewer:
            return
        presses = self.viewer.keys()
        for press in presses:
            if self.app.screen is self:
                event = events.Key(press.key, None)
                event.time = press.time
                self.app.post_message(event)
        if not self.viewer.open:
            if failure := self.viewer.failure:
                self.complain(failure)
            self.viewer.close()
            self.viewer = None

"""The main screen: the agent, the run's figures, and the keys that steer the run."""

import asyncio
import math
import time
from collections.abc import Sequence
from typing import ClassVar, Literal

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.content import Content
from textual.widgets import Input, Static

from engine.errors import InputError, RunError
from engine.ipc import protocol
from engine.ipc.protocol import Ended, Status, Welcome
from gairl_tui import wording
from gairl_tui.connection import Connection
from gairl_tui.playback.demo import DemoPlayback
from gairl_tui.playback.driving import Driving
from gairl_tui.playback.live_buffer import LiveBuffer
from gairl_tui.playback.mode import Hint, Picture, PlaybackMode
from gairl_tui.playback.rig import RigCorrecting
from gairl_tui.screens.closing import Choice, Closing
from gairl_tui.screens.dashboard import Dashboard
from gairl_tui.screens.history import History
from gairl_tui.screens.judging import MODES
from gairl_tui.screens.overlays import Help
from gairl_tui.screens.playing import PLAYBACK_HINTS, keys
from gairl_tui.screens.popping_out import PoppingOut
from gairl_tui.screens.reasons import WantsOverlay
from gairl_tui.screens.rig_keys import STALLED_SECONDS, StopKey, rig_words
from gairl_tui.screens.snapshots import Snapshots

Departure = Literal["detach", "quit"]

UNWATCHED_SECONDS = 300.0  # without a key, after which a waiting run's picture pauses
ANSWER_SECONDS = 5.0  # how long quitting waits for an engine that does not answer
EXTENSION = 0.25  # extending a run adds this share of its original budgets
COMPARISONS = 10  # how many more the closing screen offers at a time
_RUN_HINTS = [
    ("f", "finish"),
    ("b", "snapshots"),
    ("e", "extend"),
    ("t", "correct"),
    ("v", "viewer"),
]


class Teach(PoppingOut):
    BINDINGS: ClassVar = keys(
        history="h",
        wants="w",
        snapshots="b",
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
        self.ended: Ended | None = None
        self.stop_key = StopKey(self.request) if self.settings.one_instance else None
        self.dashboard = Dashboard(self.request, self.settings, self.method.uses_labels)
        self.notes = Static(wording.assemble("\n".join(notes)), id="notes")
        self.notes.border_title, self.notes.display = (
            "Before you begin" if self.stop_key else "How the demonstrations were read",
            bool(notes),
        )
        self._agent_since = math.inf  # when the agent first came on screen
        self._scored, self._scoring = -1, False
        self._revision = 0  # counts changes to the labels

    def body(self) -> ComposeResult:
        yield from self.dashboard.lines()
        yield self.notes
        with Horizontal(id="body"):
            yield self.monitors
            yield self.dashboard.side

    def heading(self) -> Content:
        modes = [
            (f"[{mode}]", "bold $accent") if mode == self.mode else (f" {mode} ", wording.MUTED)
            for mode in (MODES if self.method.uses_labels else ())
        ]
        if self.stage == "checking" and self.live_buffer:
            modes = [(f"[check: {self.awaited} left]", "bold $accent")]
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
        watching = PLAYBACK_HINTS
        if self.stop_key:
            always.insert(0, ("space", "go on" if self.stop_key.paused else "STOP"))
            watching = [(", .", "step")]
        if isinstance(self.playback, Driving):
            slowing = PLAYBACK_HINTS[2:] if self.stop_key else PLAYBACK_HINTS[::2]
            return [("t", "give back"), ("u", "discard"), *slowing, *self.camera_hints()], always
        if not self.method.uses_labels:
            return watching + self.camera_hints() + _RUN_HINTS[1:], always
        judging = [("u", "undo"), ("tab", "mode"), ("h", "history"), ("w", "wants")]
        if self.stop_key:
            judging.insert(2, ("t", "correct"))
        seldom = [
            *watching,
            *(hint for hint in _RUN_HINTS[2:] if hint not in judging),
            ("U", "redo"),
        ]
        return judging + self.camera_hints() + _RUN_HINTS[:2] + seldom, always

    def on_mount(self) -> None:
        self.app.key_takers += [self.steer, self._stop_rig]
        self.app.at_any_space = self._raise_alarm
        self.run_worker(self._connect())

    def clock(self) -> Content:
        if not self.stop_key:
            return super().clock()
        rig = rig_words(self.status, self.stop_key.paused)
        slowed = isinstance(self.playback, Driving) and not self.stop_key.paused
        return wording.assemble((f"{self.speed:g}/s  " * slowed, wording.MUTED), rig)

    def _raise_alarm(self) -> None:
        if self.stop_key and not self.stop_key.paused:
            self._stop_rig("space")

    def _stop_rig(self, key: str) -> bool:
        if not (self.stop_key and key == "space") or self.ended:
            return False
        if self.status and self.status.progress.finished:
            return False
        main, was_paused = self.app.screen is self, self.stop_key.paused
        self.stop_key.press(may_go_on=main)
        if self.stop_key.paused:
            self.say("The rig is paused. Space lets it go on.")
            if not (main or was_paused):
                self.notify("The rig is paused.", timeout=3)
        else:
            self.paused = False
            self.say("The rig goes on.")
        return not isinstance(self.app.focused, Input)

    def on_screen_suspend(self) -> None:
        if isinstance(self.playback, RigCorrecting):  # No nudge may hold out of sight.
            self.enter(self.mode)

    def on_screen_resume(self) -> None:
        self.labels_changed()

    def labels_changed(self) -> None:
        self._revision += 1
        self.dashboard.labels_changed()

    def after_drawing(self, now: float) -> None:
        super().after_drawing(now)
        if self.ended:
            return
        if self.stop_key and self.status:
            self.stop_key.hear(self.status)
            if self.status.rig == "moving" and self.app.link.silent_for(now) > STALLED_SECONDS:
                self.stop_key.press(may_go_on=False)
                self.say("The link stalled, so the rig was paused. Space lets it go on.")
        if self.notes.display and self.app.pressed_at > self._agent_since:
            self.notes.display = False
        if self.live_buffer and not self._scoring:
            self._rescore()
        self.dashboard.paint(now, self.app.pressed_at, self.status, self.seconds_a_key)
        # On a narrow screen, the panels give way to a second picture, or until there is a plot.
        unplotted = self.method.uses_labels and not self.dashboard.returns.plotted
        self.set_class(unplotted or self.has_class("-paired"), "-crowded")
        progress = self.status and self.status.progress
        resting = progress and (progress.labels_awaited or progress.finished)
        if (
            resting
            and not (self.paused or self.stop_key)
            and now > self.app.pressed_at + UNWATCHED_SECONDS
        ):
            self.paused = True
            self.say("Paused while you are away. Press space to go on.")

    def mirror(self, pictures: list[Picture]) -> None:
        if pictures:
            self.set_class(len(pictures) > 1, "-paired")
        super().mirror(pictures)

    def action_help(self) -> None:
        self.app.push_screen(Help())

    def action_history(self) -> None:
        if self._has_labels():
            self.app.push_screen(History(self.send))

    def action_wants(self) -> None:
        if self._has_labels():
            self.app.push_screen(WantsOverlay(self.request))

    def action_snapshots(self) -> None:
        def closed(returned: bool | None) -> None:
            if self.status and self.status.progress.finished and (returned or finished):
                self._close_the_run()

        if self.status is None:
            self.complain("The engine is not running." if self.ended else "The engine is starting.")
        elif self.stage == "checking":
            self.complain("Finish the check first, so that it stays blind.")
        else:
            finished = self.status.progress.finished
            self.app.push_screen(Snapshots(self.send, self.connection.run.folder, finished), closed)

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
        self.ask_step_seconds()
        if self.live_buffer is None:
            self.playback = DemoPlayback(self.request)

    def _welcomed(self, welcome: Welcome) -> None:
        self.dashboard.reset(welcome)
        self.mode = welcome.mode or self.mode
        if self.status:
            self._hear_status(self.status, None)

    def _hear(self, news: Status | Ended) -> None:
        if isinstance(news, Ended):
            self._lose_engine(news)
        else:
            before, self.status = self.status, news
            self._hear_status(news, before)

    def _hear_status(self, news: Status, before: Status | None) -> None:
        if self.dashboard.welcome is None:
            return
        progress = news.progress
        self.dashboard.note(news)
        if before is None or before.progress.labels != progress.labels:
            self.labels_changed()
        if self.live_buffer is None and (news.open or progress.finished or news.rig):
            self.live_buffer, self._agent_since = LiveBuffer(self.request), time.monotonic()
            self.enter(self.mode if news.open or (news.rig and news.patient) else "live")
            self.say("Press ? for how to teach well." * (news.patient and not progress.labels))
        self.follow_stage()
        if before:
            self.tell_changes(before.progress, progress)
        told = (
            before and before.progress.finished and before.progress.went_back == progress.went_back
        )
        if progress.finished and not told:
            self._close_the_run()

    def _lose_engine(self, ended: Ended) -> None:
        if isinstance(self.playback, Driving):
            self.speed = self._watching_speed
        self.ended, self.live_buffer, self.status, self.playback = ended, None, None, PlaybackMode()
        self._scoring = False
        self.dashboard.reset(None)
        self.pop_until_active()
        if ended.reason == "finished":  # A headless engine does not stay for the closing screen.
            self.action_restart()
        elif ended.reason == "failed":
            self.app.leave(ended)
        else:
            self.call_later(self.say, ended.message or "It saved the run.")

    def _close_the_run(self) -> None:
        def closed(choice: Choice | None) -> None:
            if choice == "extend":
                self.action_extend()
            elif choice == "compare":
                self.request(protocol.CheckNow(COMPARISONS), lambda _: None)
            elif choice == "snapshots":
                self.action_snapshots()
            elif choice == "quit":
                self._depart("quit")

        if isinstance(self.playback, Driving) or self.app.screen is not self:
            self.confirm("Training has finished. Press f for the result.")
        else:
            settings = self.settings
            checks = settings.teacher_spec.kind == "person" and settings.check_share > 0
            self.app.push_screen(
                Closing(self.send, self.run_name, checks, bool(self.stop_key)), closed
            )

    def _rescore(self) -> None:
        def done() -> None:
            self._scoring = False

        if self._scored != self._revision and self.method.uses_labels:
            self._scored, self._scoring = self._revision, True
            self.playback.rescore(self.request, done)

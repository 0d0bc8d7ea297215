"""Handles the trainer's keys: labels in the three modes, undo and redo, and driving."""

import time
from collections import deque
from itertools import pairwise
from statistics import median
from typing import ClassVar, get_args

from engine.config.methods import method_of
from engine.config.settings import Mode, Settings
from engine.data.transitions import Transitions
from engine.envs.teleoperation import Controls
from engine.feedback.labels import Key
from engine.feedback.outgrown import needs_pairs
from engine.ipc import protocol, showing
from engine.ipc.protocol import Entry
from gairl_tui import wording
from gairl_tui.playback.driving import Correcting, Driving
from gairl_tui.playback.live import Live
from gairl_tui.playback.live_buffer import LiveBuffer
from gairl_tui.playback.mode import Declined, Hint, PlaybackMode
from gairl_tui.playback.questions import Asking, Question, Questions
from gairl_tui.playback.rig import RigCorrecting, RigLive
from gairl_tui.presses import REPEAT_SECONDS, Press
from gairl_tui.screens.paced import Paced
from gairl_tui.screens.playing import Send, arrow_keys, keys, verdict_keys

MODES: tuple[Mode, ...] = get_args(Mode)
USUAL_SECONDS_A_KEY = 3.0
ACKNOWLEDGEMENT_SECONDS = 0.05  # the picture pauses this long, so that the ✓ is painted first
PAINT_SECONDS = 0.01
ASKED_AGAIN = 20  # Undoing one of this many newest labels shows its clip again.
_ARROW_RATINGS: dict[str, Key] = {"up": "good", "down": "bad"}
_ARROW_CHOICES: dict[str, Key] = {"left": "left", "right": "right", "down": "equal"}


class Judging(Paced):
    BINDINGS: ClassVar = [
        *verdict_keys(),
        *arrow_keys("up", "down", "left", "right"),
        *keys(skip="s", undo="u", redo="U,shift+u", next_mode="tab", drive="t"),
    ]

    def __init__(self, send: Send, settings: Settings) -> None:
        self.method = method_of(settings)
        true = self.method.uses_true_reward and not self.method.uses_labels
        super().__init__(send, "true" if true else "learned")
        self.settings = settings
        # Taking clips from the query pool would change what a simulated teacher is asked.
        self.mode: Mode = settings.mode if settings.teacher_spec.kind == "person" else "live"
        self.live_buffer: LiveBuffer | None = None  # None until there is an agent to show
        self._watching_speed = self.speed
        self._asked: dict[int, Question] = {}  # each label's question, to ask again after undo
        self._key_times: deque[float] = deque(maxlen=21)
        self._doubtful: list[tuple[Key, float]] = []  # keys that may prove to be auto-repeats
        self._keys: dict[int, Key] = {}  # those saved in this sitting, by their label's id
        self._was_led_to_pairs = False
        self._last_was_sent = False
        self.unsaved = 0  # keys that are on their way to the engine

    @property
    def seconds_a_key(self) -> float:
        gaps = [later - earlier for earlier, later in pairwise(self._key_times)]
        return median(gaps) if len(gaps) >= 5 else USUAL_SECONDS_A_KEY

    def labels_changed(self) -> None:
        """Called once a change to the labels is on disk."""

    def question(self) -> tuple[str, list[Hint]]:
        if isinstance(self.playback, Live) and not self.method.uses_labels:
            return f"The method {self.method.name} takes no labels, so just watch.", []
        return super().question()

    def after_drawing(self, now: float) -> None:
        if now > self.app.pressed_at + 2 * REPEAT_SECONDS:
            self.settle_doubts()

    def settle_doubts(self) -> None:
        """Record the doubtful keys: they came close together, but too few to be auto-repeats."""
        while self._doubtful:
            self._record(*self._doubtful.pop(0))

    def enter(self, mode: Mode) -> None:
        self.hand_back()
        self.mode, self.paused, self.playback = mode, False, self.playback_for(mode)

    def playback_for(self, mode: Mode) -> PlaybackMode:
        assert self.live_buffer is not None
        if mode != "live":
            return Questions(self.request, mode == "pairs")
        judged = self.settings.teacher_spec.kind == "person" and self.method.uses_labels
        if self.settings.one_instance:
            return RigLive(
                self.live_buffer, lambda: self.paused, self.settings.judged_seconds, judged
            )
        return Live(self.live_buffer, self.settings.judged_seconds, blind=judged)

    def hand_back(self) -> None:
        """Send the engine whatever the present playback mode has not sent yet."""
        self.settle_doubts()
        if isinstance(self.playback, Driving):
            self.playback.leave()
            self.speed = self._watching_speed

    def action_next_mode(self) -> None:
        if self.repeating or self.live_buffer is None:
            return
        if self.method.uses_labels:
            self.enter(MODES[(MODES.index(self.mode) + 1) % len(MODES)])
        else:
            self.complain(f"The method {self.method.name} takes no labels, so it is only live.")

    def action_arrow(self, arrow: str) -> None:
        if isinstance(self.playback, Driving):
            return
        if key := (_ARROW_CHOICES if self.playback.choosing else _ARROW_RATINGS).get(arrow):
            self.action_judge(key)
        elif self.playback.choosing:
            self.action_judge("good")

    def action_judge(self, key: Key) -> None:
        seen = self.app.pressed_at - self.app.link.delay
        match self.app.press:
            case Press.DELIBERATE:
                self.settle_doubts()
                self._last_was_sent = self._record(key, seen)
            case Press.DOUBTFUL:
                self._doubtful.append((key, seen))
            case press:
                self._doubtful.clear()
                if press is Press.HELD and self._last_was_sent:
                    self._undo(" taken back: a held key counts once")

    def action_skip(self) -> None:
        if not self.repeating and self.playback.skip():
            self.paused = False
            self.say("Skipped.")

    def action_undo(self) -> None:
        if self.repeating:
            return
        if isinstance(self.playback, Driving):
            self.say(f"Discarded {wording.plural(self.playback.discard(), 'corrected step')}.")
        else:
            self.settle_doubts()
            self._undo(" undone. U brings it back.")

    def action_redo(self) -> None:
        def restored(entry: Entry) -> None:
            self.confirm(wording.label(entry), " is back")
            if isinstance(self.playback, Asking) and (question := self._asked.get(entry.id)):
                self.playback.withdraw(question)
            self.labels_changed()

        if not self.repeating:
            self.settle_doubts()
            self.request(protocol.Restore(), restored)

    def action_drive(self) -> None:
        if self.repeating or (live_buffer := self.live_buffer) is None:
            return
        if isinstance(self.playback, Driving):
            self.enter(self.mode)
            return

        def begin(controls: Controls) -> None:
            if isinstance(self.playback, Driving) or live_buffer is not self.live_buffer:
                return
            self._watching_speed = self.speed
            self.paused, self.speed = False, controls.steps_per_second
            kind = RigCorrecting if self.settings.one_instance else Correcting
            self.playback = kind(self.request, live_buffer, controls, self._keep_driven)
            self.say("The agent does the rest, and learns from the steps that you change.")

        self.request(showing.Drive(), begin)

    def _keep_driven(self, steps: Transitions) -> None:
        def kept(used: bool) -> None:
            use = (
                "for the agent to copy"
                if used
                else "in driven.npz; this run is not learning from it"
            )
            self.confirm(f"{wording.plural(len(steps), 'corrected step')} saved {use}")

        self.request(protocol.AddDemonstration(steps), kept, self._not_saved)

    def _record(self, key: Key, seen: float) -> bool:
        try:
            if self.playback.choosing and key not in _ARROW_CHOICES.values():
                raise Declined("Use ← or → for the better one, or ↓ if they are equal.")
            clips = self.playback.judge(key, seen, self.paused)
        except Declined as reason:
            self._not_saved(str(reason))
            return False
        question = self.playback.judged if isinstance(self.playback, Asking) else ()
        expectation = wording.expectation(key, self.playback.expected())

        def failed(reason: str) -> None:
            self.unsaved -= 1
            self._not_saved(reason)

        def saved(entry: Entry) -> None:
            self.unsaved -= 1
            self.confirm(wording.label(entry), " saved", expectation)
            self.still_until = time.monotonic() + PAINT_SECONDS
            self._asked[entry.id] = question
            self._asked.pop(entry.id - ASKED_AGAIN, None)
            self._keys[entry.id] = key
            self._lead_to_pairs()
            self.labels_changed()

        self.unsaved += 1
        self.request(protocol.AddLabel(key, clips, self.mode), saved, failed)
        self._key_times.append(now := time.monotonic())
        self.still_until = now + ACKNOWLEDGEMENT_SECONDS
        if question:
            self.paused = False
        return True

    def _lead_to_pairs(self) -> None:
        """Only once, so a trainer who goes back to clips stays there."""
        rating = isinstance(self.playback, Questions) and self.mode == "clips"
        keys = list(self._keys.values())
        if rating and not self._was_led_to_pairs and needs_pairs(keys, self.settings):
            self._was_led_to_pairs = True
            self.enter("pairs")
            self.say("Saved. Nearly all are good now, so pairs will teach more. Tab changes mode.")

    def _undo(self, words: str) -> None:
        def undone(entry: Entry) -> None:
            self._keys.pop(entry.id, None)
            self.confirm(wording.label(entry), words)
            if isinstance(self.playback, Asking):
                self.playback.ask_again(self._asked.get(entry.id, ()))
            self.labels_changed()

        self.request(protocol.Remove(), undone)

    def _not_saved(self, reason: str) -> None:
        self.complain(f"Not saved. {reason}")

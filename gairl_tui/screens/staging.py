"""Follows the run through its stages, and puts on screen what each one asks of the trainer."""

from typing import Literal

from textual.content import Content

from engine.config.settings import Mode, Settings
from engine.ipc.protocol import Status
from engine.runs.progress import Progress
from gairl_tui import wording
from gairl_tui.outlook import went_back
from gairl_tui.playback.driving import Driving
from gairl_tui.playback.episodes import Check, Opening
from gairl_tui.playback.live import Live, Waiting
from gairl_tui.playback.mode import PlaybackMode
from gairl_tui.playback.questions import Questions
from gairl_tui.playback.rig import RigCorrecting, RigOpening, RigWaiting
from gairl_tui.screens.judging import Judging
from gairl_tui.screens.paced import clip_speed
from gairl_tui.screens.playing import WATCHABLE, Send

Stage = Literal["opening", "teaching", "checking", "waiting"]


def stage_of(status: Status | None, introduced: bool) -> Stage:
    """`introduced` says whether the trainer has seen the agent play."""
    if not (status and status.patient) or (progress := status.progress).finished:
        return "teaching"
    if status.rig and not status.open:
        return "opening"
    if progress.checking:
        return "checking"
    if progress.labels_kept and progress.label_budget - progress.labels <= progress.labels_kept:
        return "waiting"
    return "teaching" if introduced or progress.labels or status.rig else "opening"


def _due(progress: Progress) -> int:
    return progress.labels + progress.labels_awaited


class Staging(Judging):
    def __init__(self, send: Send, settings: Settings) -> None:
        super().__init__(send, settings)
        self.status: Status | None = None
        self.stage: Stage = "teaching"
        self._introduced = False

    @property
    def awaited(self) -> int:
        """How many more keys training waits for, counting those on their way to it."""
        return max(0, self.status.progress.labels_awaited - self.unsaved) if self.status else 0

    def playback_for(self, mode: Mode) -> PlaybackMode:
        assert self.live_buffer is not None
        self.stage = stage_of(self.status, self._introduced or mode == "live")
        self._introduced = self.stage != "opening"
        rig = self.settings.one_instance
        match self.stage:
            case "opening" if rig:
                return RigOpening(self.live_buffer, lambda: self.paused)
            case "waiting" if rig:
                return RigWaiting(self.live_buffer, lambda: self.paused)
            case "opening":
                return Opening(self.request)
            case "checking":
                return Check(self.request, lambda: self.awaited)
            case "waiting":
                return Waiting(self.live_buffer)
        return super().playback_for(mode)

    def follow_stage(self) -> None:
        """Switch at once if the stage has changed. Questions fetched ahead are dropped."""
        if isinstance(self.playback, RigCorrecting) and self.status:
            if self.status.progress.checking or self.status.progress.finished:
                self.enter(self.mode)
                self.say("The rig has finished this stretch of training, so it has the controls.")
            return
        if self.live_buffer is None or isinstance(self.playback, Driving):
            return
        if isinstance(self.playback, Opening) and self.playback.done:
            self._introduced = True
        if (before := self.stage) == stage_of(self.status, self._introduced):
            return
        self.playback, self.paused = self.playback_for(self.mode), False
        if self.stage == "checking":
            self.say(f"A check begins: {wording.plural(self.awaited, 'question')}.")
        elif before == "opening":
            self.say("Press ? for how to teach well.")

    def tell_changes(self, before: Progress, now: Progress) -> None:
        """Say what the engine has made of a check's answers, or of a return to a snapshot."""
        if len(now.went_back) > len(before.went_back):
            why = "The check showed that training had gone wrong. " * before.checking
            self.say(Content.styled(why + went_back(now.went_back[-1][1]), "$warning"))
        elif before.checking and now.checking and _due(now) > _due(before):
            self.say("Your answers leave some doubt, so the check has one more question.")

    def suited_speed(self, step_seconds: float) -> float | None:
        if isinstance(self.playback, Questions):
            return clip_speed(self.settings.clip_steps, step_seconds)
        if isinstance(self.playback, Live):
            return WATCHABLE
        return super().suited_speed(step_seconds)

    def tick(self) -> None:
        self.follow_stage()
        super().tick()

    def action_drive(self) -> None:
        progress = self.status and self.status.progress
        busy = self.settings.one_instance and progress and (progress.checking or progress.finished)
        if busy and not isinstance(self.playback, Driving):
            self.complain("A rig can be corrected only while it trains, and not during a check.")
        else:
            super().action_drive()

    def action_next_mode(self) -> None:
        if self.stage == "checking" and not isinstance(self.playback, Driving):
            self.complain("Modes are for clips, which come back after this check.")
        else:
            self._introduced = True
            super().action_next_mode()

"""The figures around the main screen's picture, and when each is fetched and painted."""

import math
from collections.abc import Iterator

from textual.containers import Vertical
from textual.content import Content
from textual.widget import Widget

from engine.config.settings import Settings
from engine.feedback.standings import Tally
from engine.ipc import protocol, showing
from engine.ipc.protocol import Insight, Status, Welcome
from engine.ipc.showing import Evidence
from gairl_tui import wording
from gairl_tui.outlook import outlook
from gairl_tui.playback.mode import Request
from gairl_tui.widgets.lines import Lines
from gairl_tui.widgets.returns import Returns
from gairl_tui.widgets.vitals import Vitals
from gairl_tui.widgets.wants import Wants
from gairl_tui.wording import MUTED

VITALS_SECONDS = 0.5
FIGURES_SECONDS = 1.5
EXPLAIN_SECONDS = 3.0
# The seconds after a key in which the next is likely. Plots are not painted then, as they would
# delay it.
KEY_DUE = (0.15, 3.0)
LONGEST_UNPAINTED = 10.0  # seconds, however quickly the keys come


class Dashboard:
    """`side` holds the panels. Where it has no room, `brief` gives the main figures in a line."""

    def __init__(self, request: Request, settings: Settings, taught: bool) -> None:
        self._request, self._settings, self._taught = request, settings, taught
        self.vitals, self.returns, self.wants = Vitals(), Returns(), Wants()
        self.outlook, self.brief = Lines(id="outlook"), Lines(id="brief")
        self.side = Vertical(self.vitals, self.returns, *[self.wants] * taught, id="side")
        self._insight: Insight | None = None
        self._evidence = Evidence(None, Tally())
        self._vitals_at = self._figures_at = 0.0  # when each is next due
        self.reset(None)

    def lines(self) -> Iterator[Widget]:
        if self._taught:
            yield self.outlook
        yield self.brief

    def reset(self, welcome: Welcome | None) -> None:
        """Called when an engine has been reached, or lost."""
        self.welcome, self._figures_at = welcome, 0.0
        self._explain_at, self._unexplained = 0.0, True
        self._weighed: object = None  # the state of the run when the evidence was asked for
        self._weighing = False

    def labels_changed(self) -> None:
        self._vitals_at, self._unexplained = 0.0, True

    def note(self, status: Status) -> None:
        progress, returns = status.progress, self.welcome.returns if self.welcome else []
        if progress.recent_return is not None and (not returns or returns[-1][0] < progress.steps):
            returns.append((progress.steps, progress.recent_return))

    def paint(self, now: float, pressed_at: float, status: Status | None, pace: float) -> None:
        """`pace` is the trainer's, in seconds a key."""
        key_due = KEY_DUE[0] < now - pressed_at < KEY_DUE[1]
        if now > self._vitals_at:
            self._vitals_at = now + VITALS_SECONDS
            self.vitals.show(status, pace)
            self.brief.put(wording.spread(self.vitals.brief, self._return(), self.brief.size.width))
            if status and status.open:
                self._weigh(status)
        elif now > self._figures_at + LONGEST_UNPAINTED * key_due:
            self._figures_at = now + FIGURES_SECONDS
            self._paint_figures(now, status)

    def _return(self) -> Content:
        if (recent := self._evidence.recent_return) is None:
            return Content()
        demos = self.welcome.demos_return if self.welcome else None
        against = "" if demos is None else f", demos {wording.figure(demos)}"
        return Content.styled(f"return {wording.estimate(recent)}{against}", MUTED)

    def _weigh(self, status: Status) -> None:
        progress = status.progress

        def arrived(evidence: Evidence) -> None:
            self._evidence, self._weighing = evidence, False
            self.outlook.put(outlook(progress, evidence))

        state = progress.updates, progress.steps, progress.labels, progress.checking
        if state != self._weighed and not self._weighing:
            self._weighed, self._weighing = state, True
            self._request(showing.ShowEvidence(), arrived)

    def _paint_figures(self, now: float, status: Status | None) -> None:
        def explained(insight: Insight) -> None:
            self._insight, self._explain_at = insight, now + EXPLAIN_SECONDS
            self._figures_at = 0.0

        if welcome := self.welcome:
            steps = status.progress.total_steps if status else self._settings.steps
            recent = self._evidence.recent_return
            self.returns.show(welcome.returns, recent, welcome.demos_return, steps)
        if self.wants.is_mounted and self.wants.display:
            self.wants.show(self._insight)
            if self._unexplained and now > self._explain_at and status and status.open:
                self._unexplained, self._explain_at = False, math.inf
                self._request(protocol.Explain(), explained)

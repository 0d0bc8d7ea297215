"""Says in words whether teaching is working yet. The true reward has no part in it."""

from textual.content import Content

from engine.feedback.standings import Tally
from engine.ipc.showing import Evidence
from engine.runs.progress import Progress
from engine.runs.verdict import Verdict
from gairl_tui import wording
from gairl_tui.wording import MUTED

PATTERN = 0.5  # the confidence from which the keys are said to follow a pattern
OVERDUE = 40  # labels, by which a pattern should have shown


def outlook(progress: Progress, evidence: Evidence) -> Content:
    if progress.checking:  # A running tally would tell which policy had played.
        return _line(
            "A check:",
            MUTED,
            "you are not told which policy plays. Your answers choose the result.",
        )
    if evidence.latest_check.total:
        since = [snapshot for step, snapshot in progress.went_back if step >= evidence.checked_at]
        return _checked(evidence.latest_check, progress.steps, since[-1] if since else None)
    if progress.metrics.get("trust", 0.0) >= PATTERN:
        return _line("Promising:", "$primary", "it sees a pattern in the keys. Not yet checked.")
    if progress.labels < OVERDUE:
        return _line("Too early to tell:", MUTED, "it sees no clear pattern in the keys yet.")
    return _line("Not working yet:", "$warning", "it sees no clear pattern in the keys.")


def went_back(snapshot: int) -> str:
    return f"It went back to {f'step {snapshot:,}' if snapshot else 'the start'}."


def _checked(check: Tally, step: int, returned_to: int | None) -> Content:
    count = f"it beat the start in {check.wins} of {check.total}"
    count += f", with {check.ties} equal" * bool(check.ties)
    if returned_to is not None:
        return _line("Trying again:", "$warning", f"{count}. {went_back(returned_to)}")
    if Verdict(step, against_start=check).shown:
        return _line("Working:", "$success", f"when last checked, {count}.")
    if check.wins > check.losses:
        return _line("Promising:", "$primary", f"{count}, which could be chance.")
    if check.wins == check.losses:
        return _line("No difference yet:", MUTED, f"when last checked, {count}.")
    return _line("Not working yet:", "$warning", f"when last checked, {count}.")


def _line(summary: str, colour: str, reason: str) -> Content:
    return wording.assemble((summary, f"bold {colour}"), " ", reason)

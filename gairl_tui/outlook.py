"""Says in words whether teaching is working yet. The true reward has no part in it."""

from textual.content import Content

from engine.feedback.standings import Tally
from engine.runs.progress import Progress
from engine.runs.verdict import Verdict
from gairl_tui import wording
from gairl_tui.wording import MUTED

PATTERN = 0.5  # the confidence from which the keys are said to follow a pattern
OVERDUE = 40  # labels, by which a pattern should have shown


def outlook(progress: Progress, check: Tally) -> Content:
    """`check` is the latest check's tally against the start."""
    if progress.checking:  # A running tally would tell which policy had played.
        return _line("A check:", MUTED, "your answers decide which policy is kept.")
    if check.total:
        return _checked(progress, check)
    if progress.metrics.get("trust", 0.0) >= PATTERN:
        return _line("Promising:", "$primary", "it sees a pattern in the keys. Not yet checked.")
    if progress.labels < OVERDUE:
        return _line("Too early to tell:", MUTED, "it sees no clear pattern in the keys yet.")
    return _line("Not working yet:", "$warning", "it sees no clear pattern in the keys.")


def went_back(snapshot: int) -> str:
    return f"It went back to {f'step {snapshot:,}' if snapshot else 'the start'}."


def _checked(progress: Progress, check: Tally) -> Content:
    count = f"it beat the start in {check.wins} of {check.total}"
    count += f", with {check.ties} equal" * bool(check.ties)
    if Verdict(progress.steps, against_start=check).shown:
        return _line("Working:", "$success", f"when last checked, {count}.")
    if check.wins > check.losses:
        return _line("Promising:", "$primary", f"{count}, which could be chance.")
    after = f" {went_back(progress.went_back[-1][1])}" if progress.went_back else ""
    return _line("Not working yet:", "$warning", f"{count}.{after}")


def _line(summary: str, colour: str, reason: str) -> Content:
    return wording.assemble((summary, f"bold {colour}"), " ", reason)

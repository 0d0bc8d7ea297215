"""The panel of figures on a run's progress."""

from collections import deque

from textual.content import Content

from engine.config.pacing import LAST_SHARE
from engine.ipc.protocol import Status
from engine.runs.progress import Progress
from gairl_tui import wording
from gairl_tui.widgets.lines import Lines
from gairl_tui.wording import MUTED


def activity(status: Status) -> Content:
    progress = status.progress
    if progress.finished:
        return Content.styled("finished", "bold")
    if progress.checking:
        return Content.styled("checking", "$accent")
    if progress.labels_awaited:
        return Content.styled(f"needs {wording.plural(progress.labels_awaited, 'key')}", "$accent")
    return Content.styled("training", "$success")


def seconds_left(status: Status, rate: float | None, seconds_a_key: float) -> float | None:
    """Estimate the time left. Paced training keeps up with the keys, then runs its last share."""
    progress = status.progress
    teaching = max(0, progress.label_budget - progress.labels) * status.patient * seconds_a_key
    if progress.finished or not rate:
        return None if progress.finished else teaching or None
    training = max(0, progress.total_steps - progress.steps) / rate
    return max(training, teaching + min(training, LAST_SHARE * progress.total_steps / rate))


class Vitals(Lines):
    BORDER_TITLE = "Run"

    def __init__(self) -> None:
        super().__init__()
        self.brief = Content()  # the same in one line, for when the panel has no room
        self._recent: deque[Progress] = deque(maxlen=10)

    def show(self, status: Status | None, seconds_a_key: float) -> None:
        if status is None:
            self._recent.clear()
            self.brief = Content.styled("loading and cloning…", MUTED)
            self.put(self.brief)
            return
        progress, metrics = status.progress, status.progress.metrics
        rate = self._rate(progress) if status.open or status.rig else None
        left = seconds_left(status, rate, seconds_a_key)
        steps = f"  {wording.count(progress.steps)}/{wording.count(progress.total_steps)} steps"
        time_left = "" if left is None else f"  ~{wording.duration(left)} left"
        self.brief = wording.assemble(activity(status), (steps + time_left, MUTED))
        lines = [self._line(f"phase {progress.phase}", activity(status))]
        if progress.label_budget or progress.labels:
            lines.append(self._gauge("labels", progress.labels, progress.label_budget))
        lines += [
            self._gauge("steps", progress.steps, progress.total_steps),
            self._line("steps/s", f"{rate:,.0f}" if rate else "-"),
            self._line("time left", "-" if left is None else f"about {wording.duration(left)}"),
        ]
        if "expert_accuracy" in metrics:
            expert, agent = metrics["expert_accuracy"], metrics.get("agent_accuracy", 0.0)
            lines.append(self._line("discriminator is right on", ""))
            lines.append(self._line("", f"expert {expert:.0%}  agent {agent:.0%}"))
        if "up_sampling" in metrics:
            lines.append(self._line("demos up-sampled", f"{metrics['up_sampling']:.1f}x"))
        self.put(*lines)

    def _rate(self, progress: Progress) -> float | None:
        """Recent steps a second, if known. Early on, the overall rate mostly measures cloning."""
        if not self._recent or self._recent[-1].steps < progress.steps:
            self._recent.append(progress)
        first, last = self._recent[0], self._recent[-1]
        if last.seconds > first.seconds:
            return (last.steps - first.steps) / (last.seconds - first.seconds)
        return progress.steps_per_second if progress.steps > progress.total_steps / 10 else None

    def _line(self, name: str, value: Content | str) -> Content:
        return wording.spread(Content.styled(name, MUTED), wording.assemble(value), self.size.width)

    def _gauge(self, name: str, done: int, total: int) -> Content:
        figures = f"{wording.count(done)}/{wording.count(total)}".rjust(11)
        bar = wording.bar(done / total if total else 1, max(0, self.size.width - 18))
        return self._line(name, bar + figures)

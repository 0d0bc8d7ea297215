"""A run's progress on standard error: a bar on a terminal, and plain lines anywhere else."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from datetime import timedelta

from engine.runs.progress import Progress
from gairl_tui.cli.output import drawing

LINE_SECONDS = 5.0

Show = Callable[[Progress], None]


def _say(line: str) -> None:
    with suppress(OSError):  # At logout the stream may close before the run has saved.
        print(line, file=sys.stderr, flush=True)


class _Warnings(logging.Handler):
    """Shows the engine's warnings. Errors are left out, since the command reports them on exit."""

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno == logging.WARNING:
            _say(f"Warning: {record.getMessage()}")


@contextmanager
def progress_display() -> Iterator[Show]:
    logging.raiseExceptions = False  # On a full disk, each line of the log would be a traceback.
    log, handler = logging.getLogger("engine"), _Warnings()
    log.addHandler(handler)
    try:
        with _bar() if sys.stderr.isatty() else nullcontext(_Lines()) as show:
            yield show
    finally:
        log.removeHandler(handler)


@contextmanager
def _bar() -> Iterator[Show]:
    from rich import progress as bars
    from rich.console import Console

    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(bar_width=None),
        bars.TaskProgressColumn(),
        bars.TextColumn("{task.fields[facts]}", markup=False),
    )
    console = Console(file=sys.stderr)
    bar = bars.Progress(*columns, console=console, expand=True, refresh_per_second=4)
    with drawing(bar):
        row = bar.add_task("starting", total=None, facts="")
        yield lambda now: bar.update(
            row,
            description=now.phase,
            completed=now.total_steps if now.finished else now.steps,
            total=now.total_steps,
            facts=_facts(now),
        )


class _Lines:
    """A line every few seconds, and whenever the run's situation changes."""

    def __init__(self) -> None:
        self._situation: tuple | None = None
        self._due = 0.0

    def __call__(self, now: Progress) -> None:
        situation = (now.phase, now.finished, now.labels_awaited)
        if situation != self._situation or (
            time.monotonic() > self._due and not now.labels_awaited
        ):
            self._situation, self._due = situation, time.monotonic() + LINE_SECONDS
            steps = f"step {now.steps:,}/{now.total_steps:,}"
            _say(f"{now.phase}  {steps}  {_facts(now)}")


def _facts(now: Progress) -> str:
    facts = ["return " + ("unknown" if now.recent_return is None else f"{now.recent_return:.1f}")]
    if now.label_budget:
        facts.append(f"labels {now.labels}/{now.label_budget}")
    if "up_sampling" in now.metrics:
        facts.append(f"demos up-sampled {now.metrics['up_sampling']:.1f}x")
    if now.labels_awaited:
        facts.append(f"waiting for {now.labels_awaited} more")
    elif now.seconds_left is not None:
        facts.append(f"{now.steps_per_second:,.0f} steps/s")
        if not now.finished:
            facts.append(f"{timedelta(seconds=round(now.seconds_left))} left")
    return "  ".join(facts)

"""Training a run in this process, with no console: what `train` and `resume` do."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from engine.errors import InputError
from engine.ipc.protocol import Ended
from engine.runs.folder import Run
from engine.runs.progress import Progress
from engine.service.session import Session
from engine.service.watchdog import Abandoned

if TYPE_CHECKING:
    from engine.training.loop import Training


@dataclass(frozen=True)
class Result:
    folder: Path  # where the run is now
    progress: Progress | None  # None if a fit was abandoned
    ended: Ended
    signal: int | None  # the one that stopped it


def train_headless(
    run: Run,
    report: Callable[[Progress], object],
    steps: int | None = None,
    labels: int | None = None,
    finish: bool = False,
) -> Result:
    """Train until the run is finished or stopped. `steps` and `labels` are its new totals."""
    if labels is not None and (finish or not run.settings.asks_for_labels):
        reason = "--finish asks for no more" if finish else "this run has no teacher to ask"
        raise InputError(f"--labels would have no effect: {reason}.")
    session, reached = Session(run), None
    with suppress(Abandoned), session:
        _rebudget(session.training, steps, labels)
        if finish:
            session.training.finish()
        for progress in session:
            report(progress)
        reached = session.training.progress()
    return Result(Path(os.fspath(session.run.folder)), reached, session.ended, session.signal)


def _rebudget(training: "Training", steps: int | None, labels: int | None) -> None:
    now = training.progress()
    if steps in (None, now.total_steps) and labels in (None, now.label_budget):
        return
    if not training.method.plays:
        raise InputError(f"The method {training.method.name} takes no steps. Leave out --steps.")
    steps = now.total_steps if steps is None else steps
    if steps < (least := now.steps + training.settings.envs + training.reserved[0]):
        raise InputError(
            f"The run has taken {now.steps:,} steps already. "
            f"Give --steps, its new total, of {least:,} or more."
        )
    more_steps = steps - max(now.total_steps, now.steps)
    if labels is None:  # Extend only the steps: a teacher who has finished is not asked again.
        training.rebudget(more_steps, 0)
    elif labels < now.labels:
        raise InputError(f"--labels is the run's new total, and it has {now.labels} already.")
    else:
        training.extend(more_steps, labels - max(now.label_budget, now.labels))

"""Summarises a run's state from its folder alone."""

from dataclasses import dataclass
from typing import Literal

from engine.config.methods import METHODS
from engine.errors import InputError
from engine.feedback.journal import Journal
from engine.runs.folder import Run
from engine.runs.holder import find_holder


@dataclass(frozen=True)
class Overview:
    run: str  # its folder
    name: str
    state: Literal["live", "finished", "stopped", "unreadable"]
    task: str = ""
    method: str = ""
    teacher: str = ""
    created: float = 0.0
    steps: int = 0
    total_steps: int = 0
    labels: int = 0
    recent_return: float | None = None
    problem: str | None = None  # why it is unreadable
    host: str | None = None  # of its engine, while it is live


def overview(run: Run) -> Overview:
    try:
        settings, labels = run.settings, len(Journal(run.journal_path))
        last = (run.read_metrics() or [{}])[-1]
    except (InputError, OSError) as error:
        return Overview(str(run.folder), run.folder.name, "unreadable", problem=str(error))
    # A method that never plays has no metrics, and is done when it first saves.
    plays = METHODS[settings.method].plays
    finished = last.get("finished") if plays else run.policy_path.exists()
    holder = find_holder(run.folder)
    return Overview(
        str(run.folder),
        run.folder.name,
        "live" if holder else "finished" if finished else "stopped",
        settings.task,
        settings.method,
        settings.teacher,
        run.manifest.created,
        last.get("steps", 0),
        last.get("total_steps", settings.steps if plays else 0),
        labels,
        last.get("recent_return"),
        host=holder.host if holder else None,
    )

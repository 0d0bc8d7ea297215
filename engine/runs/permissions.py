"""Records which runs the user trusts to execute code. The record is kept outside the run."""

import hashlib
import json
from pathlib import Path

import platformdirs

from engine.config.tasks import find_task
from engine.errors import InputError
from engine.runs.folder import Run, find_run


def open_run(name: str | Path, trust: bool = False) -> Run:
    """Find a run in order to play or train it. `trust` is remembered until its code changes."""
    run = find_run(name)
    if trust:
        grant_trust(run)
    elif (code := _code(run)) and not _mark(run).exists():
        raise InputError(
            f"{run.folder} was made or changed elsewhere, and would run {' and '.join(code)}. "
            "If you trust that code, add --trust."
        )
    return run


def may_make_task(run: Run) -> bool:
    """Whether making the run's environment would execute no code that the user has not trusted."""
    return not find_task(run.settings.task).own_module or _mark(run).exists()


def grant_trust(run: Run) -> None:
    if _code(run):
        mark = _mark(run)
        try:
            mark.parent.mkdir(parents=True, exist_ok=True)
            mark.touch()
        except OSError as error:
            raise InputError(f"Could not write to {mark.parent}: {error.strerror}.") from error


def _code(run: Run) -> list[str]:
    task, code = find_task(run.settings.task), []
    if task.own_module:
        code.append(f"the module {task.module}")
    if run.settings.teacher_spec.kind == "file":
        code.append(f"the teacher file {run.teacher_copy}")
    return code


def _mark(run: Run) -> Path:
    """The file that marks a run as trusted, named by a hash of what it executes, not its path."""
    settings = run.settings
    named = [run.manifest.created, settings.task, settings.module_folder, settings.env]
    digest = hashlib.sha256(json.dumps([*named, settings.teacher]).encode())
    if run.teacher_copy.is_file():
        digest.update(run.teacher_copy.read_bytes())
    return platformdirs.user_state_path("gairl") / "trusted" / digest.hexdigest()

"""A run's checkpoints. The one before the newest is kept, in case the newest is damaged."""

import hashlib
import logging
import os
import shlex
from pathlib import Path

import numpy as np

from engine.data.serialisation import State, load_state, save_state, write_atomically
from engine.errors import InputError
from engine.policy.frozen import Policy
from engine.runs.folder import Run

log = logging.getLogger(__name__)


def _newest_first(folder: Path) -> list[Path]:
    found = Path(os.fspath(folder)).glob("[0-9]*.safetensors")  # `fspath` follows a moved run.
    return sorted((folder / path.name for path in found), reverse=True)


def save_checkpoint(folder: Path, steps: int, state: State) -> None:
    folder.mkdir(exist_ok=True)
    path = folder / f"{steps:012d}.safetensors"
    save_state(path, state)
    earlier = [other for other in _newest_first(folder) if other < path]
    for stale in earlier[1:]:
        stale.unlink()


def load_checkpoint(folder: Path) -> State | None:
    paths = _newest_first(folder)
    for path in paths:
        try:
            return load_state(path)
        except ValueError as error:
            log.warning("%s. Going back to the checkpoint before it.", error)
    if paths:
        raise InputError(
            f"Every checkpoint in {folder} is damaged. The labels are not: "
            f"train a new run on them with --teacher {folder.parent}"
        )
    return None


def check_resumable(run: Run) -> None:
    """Refuse to resume a trained run that has no checkpoint: it would overwrite its policy."""
    settings, name = run.whole("train").settings, shlex.quote(str(run.folder))
    trained = [run.policy_path, *([] if settings.origin else [run.first_part_path])]
    kept = [path.name for path in trained if path.exists()]
    if kept and not _newest_first(run.checkpoints_path):
        reuse = f" --teacher {name}" if run.journal_path.exists() else ""
        raise InputError(
            f"{run.checkpoints_path} is missing or empty, so training cannot go on, and starting "
            f"again would overwrite {' and '.join(kept)}. Put the checkpoints back, score the "
            f"policy as it is with `gairl eval {name}`, or start a new run"
            f"{reuse and ' on its labels'}: gairl train {shlex.quote(settings.task)}{reuse}"
        )


def keep_other_policy(run: Run, resumed: Policy) -> None:
    """Back up the saved policy if it differs from the checkpoint's, as when the newest was lost."""
    try:
        saved = run.load_policy()
    except InputError:
        return
    if not all(map(np.array_equal, saved.weights, resumed.weights)):
        content = run.policy_path.read_bytes()
        copy = run.path(f"policy-{hashlib.sha256(content).hexdigest()[:8]}.safetensors")
        write_atomically(copy, content)
        log.warning("The saved policy is not that of the checkpoint, so it is kept as %s.", copy)

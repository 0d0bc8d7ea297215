"""A run's checkpoints. The one before the newest is kept, in case the newest is damaged."""

import logging
from pathlib import Path

from engine.errors import InputError
from engine.storage import State, load_state, save_state

log = logging.getLogger(__name__)


def _newest_first(folder: Path) -> list[Path]:
    return sorted(folder.glob("[0-9]*.safetensors"), reverse=True)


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

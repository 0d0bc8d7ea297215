"""Lets a task's module be imported, and keeps simulators quiet as they load."""

import ctypes
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from engine.config.tasks import Task

BULLET_TASKS = "pybullet_envs_gymnasium"


@contextmanager
def loading(task: Task, module_folder: str | None) -> Iterator[None]:
    """Import or make a task inside this context, so that its module can be found."""
    if task.own_module:
        # Last on the path, so that a stray engine.py or random.py there shadows nothing.
        folders = filter(None, (module_folder, str(Path.cwd())))
        sys.path += [folder for folder in folders if folder not in sys.path]
    with (
        warnings.catch_warnings(action="ignore", category=DeprecationWarning),
        silenced() if task.module == BULLET_TASKS else nullcontext(),
    ):
        yield


@contextmanager
def silenced() -> Iterator[None]:
    """Discard both output streams. PyBullet prints to them from C, which would corrupt `--json`."""
    saved = {stream: os.dup(stream) for stream in (1, 2)}
    with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
        for stream in saved:
            os.dup2(nowhere.fileno(), stream)
    try:
        yield
    finally:
        ctypes.CDLL(None).fflush(None)
        for stream, original in saved.items():
            os.dup2(original, stream)
            os.close(original)

"""Keeps a rig, a task that opens only once, from being opened by two commands at a time."""

import fcntl
import hashlib
import json
import os
import time
from pathlib import Path
from typing import Any

import gymnasium as gym
import platformdirs

from engine.config.tasks import Task
from engine.errors import InputError

HANDOVER_SECONDS = 1.0  # how long to wait for a command that is letting go


class RigLock:
    """One user's lock on a task with these options. The kernel frees it if its holder dies."""

    def __init__(self, task: Task, options: dict[str, Any]) -> None:
        own = {key: value for key, value in options.items() if key != "render_mode"}
        named = json.dumps([task.env_id.rpartition(":")[2], own], sort_keys=True, default=repr)
        digest = hashlib.sha256(named.encode()).hexdigest()[:16]
        self._path: Path = platformdirs.user_state_path("gairl") / "rigs" / digest
        self._name = task.name
        self._file: int | None = None

    @property
    def known(self) -> bool:
        """Whether the task has ever been opened as a rig."""
        return os.path.exists(self._path)  # noqa: PTH110, since `Path.exists` can raise

    def acquire(self, run: str = "") -> None:
        """`run` is the folder of the run whose engine wants it, if one does."""
        if self._file is not None:
            return
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            file = os.open(self._path, os.O_RDWR | os.O_CREAT, 0o600)
        except OSError as error:
            raise InputError(f"Could not write {self._path}: {error.strerror}.") from error
        deadline = time.monotonic() + HANDOVER_SECONDS
        while not _locked(file):
            if time.monotonic() > deadline:
                os.close(file)
                raise self._refusal()
            time.sleep(0.02)
        os.ftruncate(file, 0)
        os.write(file, os.fsencode(run))
        self._file = file

    def release(self) -> None:
        if self._file is not None:
            os.close(self._file)
        self._file = None

    def _refusal(self) -> InputError:
        opening = f"{self._name} opens only once, and"
        if run := os.fsdecode(self._path.read_bytes()):
            return InputError(f"{opening} the run {run} holds it. Free it with gairl stop.")
        return InputError(f"{opening} another gairl command has it open.")


def _locked(file: int) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def declares_one_instance(env: gym.Env) -> bool:
    return bool(env.metadata.get("one_instance") or env.unwrapped.metadata.get("one_instance"))


class Locked(gym.Wrapper):
    """Frees the lock when it is closed."""

    def __init__(self, env: gym.Env, lock: RigLock) -> None:
        super().__init__(env)
        self._lock = lock

    def close(self) -> None:
        try:
            super().close()
        finally:
            self._lock.release()

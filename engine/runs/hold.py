"""An engine's exclusive lock on a run's folder, which follows the folder if it is moved."""

import fcntl
import os
import shlex
import socket
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path, PosixPath, PurePath
from typing import Any

import msgspec

from engine.data.links import unshare
from engine.errors import InputError, RunError
from engine.runs.address import elsewhere, private_folder
from engine.runs.holder import LOCK_NAME, Holder, find_holder, identity, try_lock

HEARTBEAT_SECONDS = 2.0


class Hold:
    """Locks a run, waiting up to `patience` seconds for an engine that is on its way out.

    `folder`, and every path made from it, leads to the run wherever it now is. Once the run is
    deleted, using such a path raises RunError, so nothing is written to whatever takes its place.
    """

    def __init__(self, folder: Path, patience: float) -> None:
        self._name, self._place = folder, folder.resolve()
        self._held, self._next_beat = True, 0.0
        with ExitStack() as stack:
            try:
                self._directory = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
                stack.callback(os.close, self._directory)
                self._lock = _acquire(folder, patience)
                stack.callback(os.close, self._lock)
                me = Holder(
                    identity(folder), socket.gethostname(), os.getpid(), str(private_folder())
                )
                os.ftruncate(self._lock, 0)
                os.write(self._lock, msgspec.json.encode(me))
            except OSError as error:
                raise InputError(f"Cannot write to {folder}: {error.strerror}.") from error
            self._open = stack.pop_all()
        self.folder = _following(folder, self)

    def locate(self) -> Path:
        """The run's present path. That is the one it was opened by, as long as it still works."""
        if not self._held:
            return self._place
        for place in (self._name, self._place):
            if self._is_at(place):
                return place
        with suppress(OSError):
            if self._is_at(place := _path_of(self._directory)):
                self._place = place
                return place
        raise RunError(
            f"{self._name} was deleted, moved to another disk or lost its {LOCK_NAME} while it "
            "was running, so its engine stopped. If you still have the run, resume it there."
        )

    def is_lost(self) -> bool:
        try:
            self.locate()
        except RunError:
            return True
        return False

    def beat(self) -> None:
        """Send a heartbeat, to show other hosts that this engine is alive."""
        if time.monotonic() > self._next_beat:
            self._next_beat = time.monotonic() + HEARTBEAT_SECONDS
            with suppress(OSError):
                os.utime(self._lock)

    def close(self) -> None:
        with suppress(RunError):
            self._place = self.locate()
        self._held = False
        with suppress(OSError):
            os.ftruncate(self._lock, 0)
        self._open.close()

    def _is_at(self, place: Path) -> bool:
        # Both stay open, so that their inode numbers cannot be reused.
        try:
            return os.path.samestat(place.stat(), os.fstat(self._directory)) and os.path.samestat(
                (place / LOCK_NAME).stat(), os.fstat(self._lock)
            )
        except OSError:
            return False


def _acquire(folder: Path, patience: float) -> int:
    path, deadline = folder / LOCK_NAME, time.monotonic() + patience
    while True:
        if not (holder := find_holder(folder)):
            unshare(path)
            lock = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
            if try_lock(lock, fcntl.LOCK_EX) is not False:
                return lock
            os.close(lock)
        if time.monotonic() > deadline:
            name = shlex.quote(str(folder))
            raise elsewhere(folder) or InputError(
                f"Another engine is running {folder}{f', as {holder}' if holder else ''}. "
                f"Watch it with `gairl attach {name}`, or end it with `gairl stop {name}`."
            )
        time.sleep(0.05)


def _path_of(descriptor: int) -> Path:
    if sys.platform == "darwin":
        found = fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(1024))
        return Path(os.fsdecode(found.rstrip(b"\0")))
    return Path(f"/proc/self/fd/{descriptor}").readlink()


def _following(folder: Path, hold: Hold) -> Path:
    """A path that prints as `folder`, but resolves to wherever the run now is."""

    class Following(PosixPath):  # A class for each hold, since derived paths keep only the class.
        def __fspath__(self) -> str:
            path = PurePath(str(self))
            if path.is_relative_to(folder):
                path = hold.locate() / path.relative_to(folder)
            return str(path)

        def __reduce__(self) -> tuple[Any, ...]:
            return Path, (os.fspath(self),)

    return Following(str(folder))

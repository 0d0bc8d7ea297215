"""Which run a folder holds, and which engine is running it, as seen from any host."""

import fcntl
import os
import socket
import time
from contextlib import suppress
from pathlib import Path

import msgspec

RECORD_NAME = "run.json"
LOCK_NAME = "engine.lock"
# With no heartbeat for this long, another host's engine counts as dead, unless it holds the lock.
SILENCE_SECONDS = 30.0


class _Identity(msgspec.Struct):
    created: float
    id: str = ""


def identity(folder: Path) -> str | None:
    """An id for the run that survives a move, but differs for a copy or a new run in its place.

    A run with no stored id is identified by the time at which it was made.
    """
    with suppress(OSError, msgspec.DecodeError):
        if (path := folder / RECORD_NAME).is_file():
            found = msgspec.json.decode(path.read_bytes(), type=_Identity)
            return f"{found.id or found.created}:{folder.stat().st_ino}"
    return None


class Holder(msgspec.Struct, frozen=True):
    """What an engine writes in its lock file."""

    run: str | None  # the run's `identity`
    host: str
    pid: int
    runtime: str  # the folder of its socket

    def __str__(self) -> str:
        return f"process {self.pid} on the host {self.host}"


def try_lock(descriptor: int, kind: int) -> bool | None:
    """Whether the lock was taken, or None on a file system that has no locks."""
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except OSError:
        return None
    return True


def find_holder(folder: Path) -> Holder | None:
    """The engine that is running this run, if any is."""
    path = folder / LOCK_NAME
    with suppress(OSError, msgspec.DecodeError):
        if path.is_symlink() or not path.is_file():
            return None
        with path.open("rb") as file:
            holder = msgspec.json.decode(file.read(), type=Holder)
            if holder.run != identity(folder):  # The file was copied with the run.
                return None
            free = try_lock(file.fileno(), fcntl.LOCK_SH)
            if free is False:
                return holder
            # Some shared file systems keep each host's locks apart, so engines also touch the file.
            silence = abs(time.time() - os.fstat(file.fileno()).st_mtime)
            unsure = free is None or holder.host != socket.gethostname()
            if unsure and silence < SILENCE_SECONDS:
                return holder
    return None

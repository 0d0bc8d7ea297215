"""Where a run's engine listens.

Messages are pickled, so the socket and its key are in a folder that only this user can open.
Nothing about them is read from the run's folder, which may have come from someone else.
"""

import hashlib
import os
import secrets
import shlex
import socket
import stat
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from engine.data.serialisation import write_atomically
from engine.errors import InputError, RunError
from engine.runs.holder import find_holder, identity


def private_folder() -> Path:
    # Not XDG_RUNTIME_DIR, which is emptied at logout, nor TMPDIR, which differs between
    # terminals and can be too long for a socket's path.
    folder = Path(os.environ.get("GAIRL_RUNTIME_DIR") or f"/tmp/gairl-{os.getuid()}")
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
        found = folder.lstat()
    except OSError as error:
        problem = f"cannot be made ({error.strerror})"
    else:
        if stat.S_ISDIR(found.st_mode) and found.st_uid == os.getuid() and not found.st_mode & 0o77:
            return folder
        problem = "is not a folder that only you can open"
    raise RunError(f"{folder} {problem}. Set GAIRL_RUNTIME_DIR to a short path of your own.")


def _key_path(run_folder: Path) -> Path:
    """Raises OSError if there is no such folder."""
    name = f"{identity(run_folder)}:{run_folder.stat().st_dev}"
    return private_folder() / f"{hashlib.sha256(name.encode()).hexdigest()[:16]}.key"


@dataclass(frozen=True)
class Address:
    key_path: Path
    key: bytes

    @property
    def socket_path(self) -> Path:
        # The socket's path. It is new for each engine, as `multiprocessing` caches by address.
        return self.key_path.with_suffix(f".{hashlib.sha256(self.key).hexdigest()[:8]}")

    @classmethod
    def of(cls, run_folder: Path) -> Self | None:
        """The address that the run's last engine published. That engine may have died since."""
        try:
            path = _key_path(run_folder)
            return cls(path, path.read_bytes())
        except FileNotFoundError:
            return None

    @classmethod
    def new(cls, run_folder: Path) -> Self:
        """Make an address, clearing what a killed engine left. Hold the run's lock first."""
        if stale := cls.of(run_folder):
            stale.withdraw()
        return cls(_key_path(run_folder), secrets.token_bytes(32))

    def publish(self) -> None:
        write_atomically(self.key_path, self.key)

    def withdraw(self) -> None:
        self.key_path.unlink(missing_ok=True)
        self.socket_path.unlink(missing_ok=True)

    def answers(self) -> bool:
        with socket.socket(socket.AF_UNIX) as probe:
            probe.settimeout(1.0)
            return probe.connect_ex(str(self.socket_path)) == 0


def is_listening(run_folder: Path) -> bool:
    """Whether the run has an engine that can be reached from here."""
    address = Address.of(run_folder)
    return address is not None and address.answers()


def elsewhere(run_folder: Path) -> InputError | None:
    """The error to raise if the run's engine is out of reach, as on another host."""
    holder = find_holder(run_folder)
    if holder is None or is_listening(run_folder):
        return None
    if holder.host != socket.gethostname():
        remedy = f"Log in to {holder.host}"
    elif holder.runtime != str(private_folder()):
        remedy = f"As its user, set GAIRL_RUNTIME_DIR={shlex.quote(holder.runtime)}"
    else:
        return None  # The engine is starting or exiting.
    return InputError(
        f"Another engine is running {run_folder}, as {holder}. {remedy} to attach to it or stop it."
    )


def is_live(run_folder: Path) -> bool:
    """Whether an engine is running the run, on this host or another."""
    return is_listening(run_folder) or elsewhere(run_folder) is not None

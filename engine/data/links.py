"""Keeping reads and writes inside a folder that may have come from someone else."""

import os
import shlex
from pathlib import Path

from engine.data.serialisation import write_atomically
from engine.errors import InputError


def check_contained(folder: Path) -> None:
    """Raise InputError if the folder holds a special file, a broken link or a link out of it."""
    root = Path(os.path.realpath(folder))
    waiting = [root]
    while waiting:
        try:
            with os.scandir(place := waiting.pop()) as listing:
                entries = list(listing)
        except FileNotFoundError:
            continue
        except OSError as error:  # What cannot be listed could hide a link.
            raise InputError(f"Could not read {place}: {error.strerror}.") from error
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                waiting.append(Path(entry))
            elif problem := _problem(entry, root):
                name = shlex.quote(str(folder / Path(entry).relative_to(root)))
                raise InputError(
                    f"{name} {problem}, so {folder} was not opened. "
                    "Delete it, or put a copy of what belongs there in its place."
                )


def _problem(entry: os.DirEntry[str], root: Path) -> str | None:
    if not entry.is_symlink():
        # A live run's temporary files may vanish between the listing and this check.
        plain = entry.is_file() or not os.path.lexists(entry)
        return None if plain else "is a pipe, a socket or a device"
    try:
        target = Path(os.path.realpath(entry, strict=True))
    except OSError:
        return "is a link that leads nowhere"
    return None if target.is_relative_to(root) else "is a link that leaves the folder"


def unshare(path: Path) -> None:
    """Replace a hard link with a copy, so that writing to it changes no other file."""
    if path.is_file() and path.stat().st_nlink > 1:
        write_atomically(path, path.read_bytes())

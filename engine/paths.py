"""Paths as users type them."""

import os
from pathlib import Path


def user_path(typed: str | Path) -> Path:
    """With `~` expanded, which no shell does after `=`. Path.expanduser raises on `~old.csv`."""
    return Path(os.path.expanduser(typed))  # noqa: PTH111

"""Paths as users type them."""

import os
from pathlib import Path


def user_path(typed: str | Path) -> Path:
    """Expand a leading `~`, which a shell leaves alone in `--option=~/file`.

    `Path.expanduser` is not used, because it raises on a name such as `~old.csv`.
    """
    return Path(os.path.expanduser(typed))  # noqa: PTH111

"""A run's metrics, for TensorBoard."""

import importlib.util
import os
from pathlib import Path
from typing import Any

from engine.errors import InputError


def require_tensorboard() -> None:
    if importlib.util.find_spec("tensorboard") is None:
        raise InputError("This run writes to TensorBoard. Install it: pip install tensorboard")


class TensorBoardLog:
    def __init__(self, folder: Path) -> None:
        require_tensorboard()
        from tensorboard.summary import Writer

        self._writer = Writer(os.fspath(folder))

    def add(self, row: dict[str, Any]) -> None:
        scalars = {f"run/{name}": row[name] for name in ("recent_return", "labels", "updates")}
        scalars |= {f"learning/{name}": value for name, value in row["metrics"].items()}
        for tag, value in scalars.items():
            if value is not None:
                self._writer.add_scalar(tag, value, row["steps"])
        self._writer.flush()

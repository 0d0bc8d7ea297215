"""The project's own demonstration file: an .npz of flat arrays with a row a step."""

import contextlib
import io
import json
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from engine.demos.arrays import Arrays
from engine.demos.recording import Recording
from engine.storage import write_atomically
from engine.transitions import Transitions


def read_native(arrays: Arrays) -> Recording | None:
    if not arrays.has("observations", "actions"):
        return None
    columns = arrays.take(dones="dones", **{each.name: each.name for each in fields(Transitions)})
    metadata: dict[str, Any] = {}
    with contextlib.suppress(ValueError, TypeError):  # The steps are of use without it.
        metadata = dict(json.loads(arrays.text("metadata") or "{}"))
    unread = sorted(arrays.headers.keys() - {*columns, "metadata"})
    notes = [f"Arrays not read: {', '.join(unread)}."] if unread else []
    return Recording("gairl", **columns, metadata=metadata, notes=notes)


def write_native(path: Path, steps: Transitions, metadata: dict[str, Any]) -> None:
    content = io.BytesIO()
    arrays: dict[str, Any] = {**steps.columns(), "metadata": np.array(json.dumps(metadata))}
    np.savez_compressed(content, **arrays)
    write_atomically(path, content.getvalue())

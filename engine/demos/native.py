"""The project's own demonstration file: an .npz of flat arrays with a row a step."""

import io
import json
from pathlib import Path
from typing import Any

import numpy as np

from engine.storage import write_atomically
from engine.transitions import Transitions


def write_native(path: Path, steps: Transitions, metadata: dict[str, Any]) -> None:
    content = io.BytesIO()
    arrays: dict[str, Any] = {**steps.columns(), "metadata": np.array(json.dumps(metadata))}
    np.savez_compressed(content, **arrays)
    write_atomically(path, content.getvalue())

"""The one way in for demonstrations, whatever their format."""

import json
import zipfile
from dataclasses import fields, replace
from pathlib import Path

import numpy as np

from engine.demos.found import Demos
from engine.errors import InputError
from engine.spaces import Spaces
from engine.transitions import Transitions


def read_demos(path: Path, spaces: Spaces | None = None) -> Demos:
    """Read a file or a dataset folder. Given a task's spaces, check it and give it their types."""
    try:
        with np.load(path) as file:
            names = [each.name for each in fields(Transitions) if each.name in file]
            steps = Transitions(**{name: file[name] for name in names})
            metadata = json.loads(str(file["metadata"])) if "metadata" in file else {}
    except (OSError, ValueError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"Could not read demonstrations from {path}: {error}") from error
    if spaces is not None:
        if steps.observations.shape[1:] != (spaces.observation_size,):
            raise InputError(
                f"{path} has observations of shape {steps.observations.shape[1:]}, "
                f"but the task has {spaces.observation_size}."
            )
        kind = np.int64 if spaces.discrete else np.float32
        steps = replace(steps, actions=steps.actions.astype(kind))
    return Demos(path, "gairl", steps, metadata)

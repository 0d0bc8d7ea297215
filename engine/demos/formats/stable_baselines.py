"""Stable-Baselines' expert files, which flag each episode's start and lack its last observation."""

import numpy as np

from engine.demos.checks import flags
from engine.demos.formats.arrays import Arrays
from engine.demos.types import Recording


def read_stable_baselines(arrays: Arrays) -> Recording | None:
    if not arrays.has("obs", "actions", "episode_starts"):
        return None
    columns = arrays.take(
        observations="obs", actions="actions", rewards="rewards", starts="episode_starts"
    )
    starts = flags("episode_starts", columns.pop("starts"), len(np.atleast_1d(columns["actions"])))
    return Recording("Stable-Baselines", **columns, dones=np.append(starts, True)[1:])

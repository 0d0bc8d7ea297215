"""D4RL's layout: flat arrays, with `terminals` and perhaps `timeouts` and next observations."""

from engine.demos.formats.arrays import Arrays
from engine.demos.types import Recording


def read_d4rl(arrays: Arrays) -> Recording | None:
    if not arrays.has("observations", "actions", "terminals"):
        return None
    columns = arrays.take(
        observations="observations",
        actions="actions",
        next_observations=arrays.named_for("next_observations"),
        rewards="rewards",
        terminations="terminals",
        truncations=arrays.named_for("truncated"),
    )
    return Recording("D4RL", **columns)

"""How long demonstrations take to read, small and large, and to refuse past the limit.

python benchmarks/reading.py [STEPS]
"""

import gzip
import sys
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.csv

from engine.demos.limits import MOST_STEPS
from engine.demos.reading import read_demos
from engine.errors import InputError

OBSERVATIONS, ACTIONS, EPISODE = 8, 2, 1000


def write_samples(folder: Path, steps: int) -> list[Path]:
    rng = np.random.default_rng(0)
    seen = rng.standard_normal((steps, OBSERVATIONS), np.float32)
    actions, rewards = rng.random((steps, ACTIONS), np.float32), rng.random(steps, np.float32)
    episode, step = np.divmod(np.arange(steps), EPISODE)
    arrays = {"observations": seen, "actions": actions, "rewards": rewards}
    never, last = np.zeros(steps, bool), step == EPISODE - 1
    np.savez_compressed(folder / "demos.npz", **arrays, terminations=never, truncations=last)
    with h5py.File(folder / "demos.hdf5", "w") as file:
        file.update(arrays | {"terminals": never, "timeouts": last})
    columns = {"episode": episode, "reward": rewards}
    for stem, values in (("obs", seen), ("action", actions)):
        columns |= {f"{stem}_{number}": column for number, column in enumerate(values.T)}
    pyarrow.csv.write_csv(pa.table(columns), folder / "demos.csv")
    return [folder / f"demos.{suffix}" for suffix in ("npz", "hdf5", "csv")]


def write_oversized(folder: Path) -> list[Path]:
    steps = MOST_STEPS + 1000
    zeros = np.zeros(steps, np.int8)
    np.savez_compressed(folder / "over.npz", observations=zeros, actions=zeros)
    (folder / "over.csv.gz").write_bytes(gzip.compress(b"obs,action\n" + b"0.125,1\n" * steps, 1))
    return [folder / "over.npz", folder / "over.csv.gz"]


def measure(path: Path) -> None:
    began = time.process_time()
    try:
        outcome = f"{len(read_demos(path).steps):,} steps"
    except InputError:
        outcome = "refused"
    seconds = time.process_time() - began
    print(f"{path.name:<12}{path.stat().st_size / 1e6:8.1f} MB{outcome:>18}{seconds:9.3f} CPU s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for steps in (5000, int(sys.argv[1]) if sys.argv[1:] else 2_000_000):
            for path in write_samples(Path(scratch), steps):
                measure(path)
        for path in write_oversized(Path(scratch)):
            measure(path)

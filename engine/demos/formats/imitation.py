"""The imitation library's trajectories: its older .npz files, and its dataset folders.

Their `infos` are pickled, and are never touched. Their `terminal` is true for time-outs too.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np

from engine.data.transitions import Array
from engine.demos.checks import flags
from engine.demos.formats.arrays import Arrays
from engine.demos.formats.nested import arrow_rows
from engine.demos.limits import check_size, unpacking
from engine.demos.types import Recording, last_rows
from engine.errors import InputError

_NAMES = {"observations": "obs", "actions": "acts", "rewards": "rews"}


def read_imitation(arrays: Arrays) -> Recording | None:
    if not arrays.has("obs", "acts", "indices", "terminal"):
        return None
    columns = arrays.take(**_NAMES, indices="indices", terminal="terminal")
    steps = len(np.atleast_1d(columns["actions"]))
    lengths = np.diff(columns.pop("indices").ravel(), prepend=0, append=steps)
    if not (lengths >= 0).all():
        raise InputError(f"Its indices must rise, and lie within its {steps:,} actions.")
    return _recording(lengths.astype(np.int64), **columns)


def read_imitation_folder(folder: Path) -> Recording | None:
    if not (folder / "state.json").is_file():
        return None
    with unpacking("Its state.json"):
        listed = json.loads((folder / "state.json").read_bytes())["_data_files"]
        paths = [folder / Path(entry["filename"]).name for entry in listed]
    table = _read_shards(paths)
    columns, lengths = {"terminal": table["terminal"].to_numpy()}, {}
    for key, name in _NAMES.items():
        if name in table.column_names:
            lengths[key], columns[key] = _flattened(name, table[name].combine_chunks())
    steps = lengths["actions"]
    for key, found in lengths.items():
        more = int(key == "observations" and found[0] > steps[0])
        if len(wrong := np.flatnonzero(found != steps + more)):
            raise InputError(
                f"Episode {wrong[0]} has {found[wrong[0]]:,} {key} for {steps[wrong[0]]:,} actions."
            )
    return _recording(steps, **columns)


def _recording(lengths: Array, terminal: Array, **columns: Any) -> Recording:
    stops = last_rows(lengths)
    dones = stops & np.repeat(flags("terminal flags", terminal, len(lengths), "episode"), lengths)
    if len(empty := np.flatnonzero(lengths == 0)) and lengths.any():
        raise InputError(f"Episode {empty[0]} has no steps.")
    return Recording("imitation", **columns, stops=stops, dones=dones)


def _read_shards(paths: list[Path]) -> Any:
    import pyarrow as pa

    batches, steps, size = [], 0, 0
    for path in paths:
        with unpacking(f"Its file {path.name}"):
            for batch in pa.ipc.open_stream(pa.memory_map(str(path))):
                if not {"obs", "acts", "terminal"} <= set(names := batch.schema.names):
                    raise InputError(
                        f"This dataset has the columns {', '.join(names)}. One of imitation's "
                        "has obs, acts and terminal, and a row for each episode."
                    )
                batches.append(batch.select([n for n in names if n != "infos"]))
                batch.validate(full=True)
                steps, size = steps + len(batch["acts"].flatten()), size + batches[-1].nbytes
                check_size(steps, size)
    if not steps:
        raise InputError("It holds no steps.")
    with unpacking():
        return pa.Table.from_batches(batches)


def _flattened(name: str, episodes: Any) -> tuple[Array, Array]:
    """Flatten a list for each episode into the episodes' lengths and all their rows."""
    import pyarrow.compute as pc

    with unpacking(f"Its column {name}"):
        lengths = pc.list_value_length(episodes).fill_null(0)
        return lengths.to_numpy(), arrow_rows(name, episodes.flatten())

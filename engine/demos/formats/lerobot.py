"""LeRobot's datasets: Parquet files with a row a step.

Version 2 has a file for each episode and version 3 many episodes in a file, with the same columns.
"""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np

from engine.data.transitions import Array
from engine.demos.checks import flags
from engine.demos.formats.nested import arrow_rows
from engine.demos.keys import Wanted, side_by_side
from engine.demos.limits import check_size, unpacking
from engine.demos.types import Recording
from engine.errors import InputError

_REQUIRED = ("action", "episode_index", "frame_index")
_OPTIONAL = ("next.reward", "next.done", "next.truncated")


def read_lerobot(folder: Path, wanted: Wanted) -> Recording | None:
    if not (folder / "meta" / "info.json").is_file():
        return None
    with unpacking("Its meta/info.json"):
        info = json.loads((folder / "meta" / "info.json").read_bytes())
        version, total = info["codebase_version"].lstrip("v").split(".")[0], info["total_frames"]
        shapes = {
            name: tuple(feature["shape"])
            for name, feature in info["features"].items()
            if name.startswith("observation.") and feature["dtype"] != "string"
        }
    if version not in ("2", "3"):
        raise InputError(f"Only versions 2 and 3 of LeRobot's format are read, not {version}.")
    keys, notes = wanted.keys(shapes)
    columns = _read_files(sorted(folder.glob("data/*/*.parquet")), keys)
    order = np.lexsort((columns["frame_index"][:, 0], columns["episode_index"][:, 0]))
    columns = {name: column[order] for name, column in columns.items()}
    stops = np.append(np.diff(columns["episode_index"][:, 0]) != 0, True)
    if len(twice := np.flatnonzero((np.diff(columns["frame_index"][:, 0]) == 0) & ~stops[:-1])):
        episode = columns["episode_index"][twice[0], 0]
        raise InputError(f"Its files hold the frames of episode {episode} more than once.")
    if len(stops) != total:
        notes.append(f"Its files hold {len(stops):,} steps of the {total} in meta/info.json.")
    # Some datasets set a flag on the last two frames of an episode.
    done, truncated = (
        flags(name, columns[name], len(stops)) & stops if name in columns else None
        for name in ("next.done", "next.truncated")
    )
    observations, names = side_by_side({key: columns[key] for key in keys})
    return Recording(
        f"LeRobot {version}",
        observations,
        columns["action"],
        rewards=columns.get("next.reward"),
        dones=done,
        truncations=truncated,
        stops=stops,
        names=names,
        aliases=[
            # LeRobot stores a Gymnasium task's `agent_pos` as `observation.state`.
            [re.sub(r"^observation\.state(?=_\d+$|$)", "agent_pos", name) for name in names],
            [name for key in keys for name in _member_names(info["features"][key], columns[key])],
        ],
        unordered_keys=() if wanted.given else keys,
        notes=notes,
    )


def _member_names(feature: dict[str, Any], column: Array) -> list[str]:
    """A feature's names for its numbers, such as an arm's motors. Blank where it has none."""
    names = feature.get("names")
    if isinstance(names, dict):  # as in {"motors": [...]}
        names = next(iter(names.values()), None)
    named = isinstance(names, list) and len(names) == column.shape[1]
    return [str(name) for name in names or ()] if named else [""] * column.shape[1]


def _read_files(paths: list[Path], keys: list[str]) -> dict[str, Array]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    tables, steps, size = [], 0, 0
    for path in paths:
        with unpacking(f"Its file {path.name}"), pq.ParquetFile(path) as file:
            held = file.schema_arrow.names
            if missing := [name for name in (*_REQUIRED, *keys) if name not in held]:
                raise InputError(f"Its file {path.name} has no column '{missing[0]}'.")
            check_size(steps := steps + file.metadata.num_rows)
            tables.append(file.read([*_REQUIRED, *keys, *(n for n in _OPTIONAL if n in held)]))
            check_size(size=(size := size + tables[-1].nbytes))
    if not steps:
        raise InputError("It holds no steps in data/*/*.parquet. Is the download complete?")
    with unpacking():
        table = pa.concat_tables(tables, promote_options="permissive")
    return {name: arrow_rows(name, table[name].combine_chunks()) for name in table.column_names}

"""Reads demonstrations in any format. All other code goes through `read_demos`."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from engine.data.parts import column_names
from engine.data.spaces import Spaces
from engine.demos.checks import check_finite, fitted, places, standardised
from engine.demos.formats.arrays import HOW_TO_SAVE, npy_header, open_hdf5, open_npz, unknown_layout
from engine.demos.formats.columns import NO_ACTIONS, USUAL, Names
from engine.demos.formats.d3rlpy import read_d3rlpy_1, read_d3rlpy_2
from engine.demos.formats.d4rl import read_d4rl
from engine.demos.formats.headerless import read_headerless, read_headerless_folder
from engine.demos.formats.imitation import read_imitation, read_imitation_folder
from engine.demos.formats.lerobot import read_lerobot
from engine.demos.formats.minari import read_minari
from engine.demos.formats.native import read_native
from engine.demos.formats.robomimic import read_robomimic
from engine.demos.formats.stable_baselines import read_stable_baselines
from engine.demos.formats.table import read_table
from engine.demos.keys import Naming, Wanted, in_task_order
from engine.demos.limits import unpacking
from engine.demos.names import is_flat
from engine.demos.pairing import pair_steps
from engine.demos.target import Target
from engine.demos.types import Demos, Recording
from engine.errors import InputError

# The readers are tried in this order. Each returns None for a layout that is not its own.
_LAYOUTS = (
    read_d3rlpy_1,
    read_d3rlpy_2,
    read_d4rl,
    read_native,
    read_imitation,
    read_stable_baselines,
)
_CONTAINERS = {".npz": open_npz, ".hdf5": open_hdf5, ".h5": open_hdf5, ".hdf": open_hdf5}
_DATASET_PARTS = ("main_data.hdf5", "metadata.json", "state.json", "dataset_info.json")
_PICKLES = {".pkl", ".pickle", ".p", ".pt", ".pth", ".joblib"}
_NOT_TEXT = (".xlsx", ".xls", ".ods", ".numbers", ".parquet", ".json", ".jsonl")


@dataclass(frozen=True)
class Hints:
    """What the user tells us about a file whose layout cannot be detected."""

    columns: Names = field(default_factory=dict)
    actions_file: Path | None = None  # If given, the main file holds headerless observations.
    clip_actions: bool = False


def read_demos(
    path: Path,
    spaces: Spaces | None = None,
    hints: Hints | None = None,
    target: Target | None = None,
) -> Demos:
    """Read a file or a dataset folder. Given `spaces`, check it against them and use their types.

    Given the task itself too, refuse demonstrations that name another task.
    """
    hints = hints or Hints()
    for each in filter(None, (path, hints.actions_file)):
        if not each.exists():
            raise InputError(f"There are no demonstrations at {each}: no such file or folder.")
    try:
        namings, parts = _namings(spaces), spaces.parts if spaces else []
        wanted = Wanted(hints.columns.get("observations", ()), parts)
        recording = standardised(
            _read(path, hints, namings, wanted, images=not spaces or bool(spaces.frame)),
            stacks=all(len(part.shape) < 3 for part in parts),
        )
        _check_options(recording.format, hints.columns)
        if spaces is not None:
            recording = in_task_order(recording, namings)
        steps, notes = pair_steps(recording, spaces.time_limit if spaces else None)
        place = places(steps, recording.lines)
        check_finite(steps, place)
        if spaces is not None:
            steps = fitted(steps, spaces, place, hints.clip_actions, recording.format == "gairl")
        if target is not None:
            _check_task(recording.metadata.get("task"), target)
    except InputError as error:
        raise InputError(f"Could not use {path}. {error}") from error
    except OSError as error:
        raise InputError(f"Could not read {error.filename or path}: {error.strerror}.") from error
    except MemoryError as error:
        raise InputError(f"{path} does not fit in memory. Save fewer episodes.") from error
    return Demos(path, recording.format, steps, recording.metadata, (*recording.notes, *notes))


def _namings(spaces: Spaces | None) -> list[Naming]:
    """The task's names for its observations: its Dict's keys, and the displayed ones."""
    if spaces is None:
        return []
    keyed = any(part.name for part in spaces.parts)
    keys = [column_names(spaces.parts, one_hot) for one_hot in (True, False)] if keyed else []
    return [*keys] if is_flat(spaces.observation_names) else [*keys, spaces.observation_names]


def _check_options(format: str, columns: Names) -> None:
    keyed = format.startswith(("robomimic", "LeRobot"))
    if format != "table" and columns.keys() - ({"observations"} if keyed else set()):
        raise InputError("Column options are for a table with a header. Leave them out.")


def _check_task(named: object, target: Target) -> None:
    if isinstance(named, str) and not target.accepts(named):
        raise InputError(
            f"It was recorded on {named}, not on {target.name}. If that is a variant of the same "
            f"task, convert it with `gairl demos import --variant-of {named}`."
        )


def _read(
    path: Path, hints: Hints, namings: list[Naming], wanted: Wanted, images: bool
) -> Recording:
    suffix = path.suffix.lower()
    if hints.actions_file:
        return read_headerless(path, hints.actions_file)
    if path.is_dir():
        return _read_folder(path, wanted, images)
    if not path.is_file():
        raise InputError("It is not an ordinary file. Save it as one first.")
    if path.name in _DATASET_PARTS or suffix == ".arrow":
        return _read_folder(path.parent, wanted, images)
    _refuse_unreadable(path, suffix)
    if suffix not in _CONTAINERS:
        return read_table(path, hints.columns, namings)
    with _CONTAINERS[suffix](path) as arrays:
        for layout in (*_LAYOUTS, partial(read_robomimic, wanted=wanted)):
            if recording := layout(arrays):
                return recording
        roles = {role for role in USUAL if arrays.named_for(role)}
        if len(roles) == len(arrays.headers) and "observations" in roles and "actions" not in roles:
            raise InputError(NO_ACTIONS)
        raise unknown_layout(arrays.headers)


def _read_folder(folder: Path, wanted: Wanted, images: bool) -> Recording:
    if recording := (
        read_minari(folder, images)
        or read_lerobot(folder, wanted)
        or read_imitation_folder(folder)
        or read_headerless_folder(folder)
    ):
        return recording
    names = sorted(path.name for path in folder.iterdir())
    held = ", ".join(names[:12]) + ("…" if len(names) > 12 else "") or "nothing"
    raise InputError(
        "A folder must be a dataset of Minari, LeRobot or imitation, or a headerless "
        f"observations.csv and actions.csv. This one holds {held}."
    )


def _refuse_unreadable(path: Path, suffix: str) -> None:
    with path.open("rb") as file:
        start = file.read(6)
        if not start:
            raise InputError("It is empty.")
        if start == b"\x93NUMPY":
            file.seek(0)
            with unpacking():
                raise unknown_layout({path.stem: npy_header(file)})
    if start.startswith(b"\x80") or _PICKLES.intersection(map(str.lower, path.suffixes[-2:])):
        raise InputError(
            "It is a pickle, and opening one can run any code. If you trust it, convert it:\n"
            "    import pickle, numpy as np\n"
            f"    data = pickle.load(open({str(path)!r}, 'rb'))\n{HOW_TO_SAVE}"
        )
    if suffix in _NOT_TEXT:
        whole = ", or give a LeRobot dataset's whole folder" if suffix == ".parquet" else ""
        raise InputError(f"{suffix} files are not read. Save the table as CSV{whole}.")

"""The one way in for demonstrations, whatever their format."""

from dataclasses import dataclass, field
from pathlib import Path

from engine.demos.arrays import (
    HOW_TO_SAVE,
    npy_header,
    open_hdf5,
    open_npz,
    unknown_layout,
)
from engine.demos.checks import check_finite, fitted, places, standardised
from engine.demos.columns import Names
from engine.demos.d4rl import read_d4rl
from engine.demos.found import Demos
from engine.demos.headerless import read_headerless, read_headerless_folder
from engine.demos.imitation import read_imitation, read_imitation_folder
from engine.demos.limits import unpacking
from engine.demos.minari import read_minari
from engine.demos.native import read_native
from engine.demos.pairing import pair_steps
from engine.demos.recording import Recording
from engine.demos.stable_baselines import read_stable_baselines
from engine.demos.table import read_table
from engine.errors import InputError
from engine.spaces import Spaces

# Each reader gives None for what is not its own. The first to give more is believed.
_LAYOUTS = (read_d4rl, read_native, read_imitation, read_stable_baselines)
_FOLDERS = (read_minari, read_imitation_folder, read_headerless_folder)
_CONTAINERS = {".npz": open_npz, ".hdf5": open_hdf5, ".h5": open_hdf5, ".hdf": open_hdf5}
_DATASET_PARTS = ("main_data.hdf5", "metadata.json", "state.json", "dataset_info.json")
_PICKLES = {".pkl", ".pickle", ".p", ".pt", ".pth", ".joblib"}
_NOT_TEXT = (".xlsx", ".xls", ".ods", ".numbers", ".parquet", ".json", ".jsonl")


@dataclass(frozen=True)
class Hints:
    """What the user says of a file that does not explain itself."""

    columns: Names = field(default_factory=dict)
    actions_file: Path | None = None  # The path read is then that of headerless observations.
    clip_actions: bool = False


def read_demos(path: Path, spaces: Spaces | None = None, hints: Hints | None = None) -> Demos:
    """Read a file or a dataset folder. Given a task's spaces, check it and give it their types."""
    hints = hints or Hints()
    for each in filter(None, (path, hints.actions_file)):
        if not each.exists():
            raise InputError(f"There are no demonstrations at {each}: no such file or folder.")
    try:
        recording = standardised(_read(path, hints))
        if hints.columns and recording.format != "table":
            raise InputError("Column options are for a table with a header. Leave them out.")
        steps, notes = pair_steps(recording, spaces.time_limit if spaces else None)
        place = places(steps, recording.lines)
        check_finite(steps, place)
        if spaces is not None:
            steps = fitted(steps, spaces, place, hints.clip_actions)
    except InputError as error:
        raise InputError(f"Could not use {path}. {error}") from error
    except OSError as error:
        raise InputError(f"Could not read {error.filename or path}: {error.strerror}.") from error
    except MemoryError as error:
        raise InputError(f"{path} does not fit in memory. Save fewer episodes.") from error
    return Demos(path, recording.format, steps, recording.metadata, (*recording.notes, *notes))


def _read(path: Path, hints: Hints) -> Recording:
    suffix = path.suffix.lower()
    if hints.actions_file:
        return read_headerless(path, hints.actions_file)
    if path.is_dir():
        return _read_folder(path)
    if not path.is_file():
        raise InputError("It is not an ordinary file. Save it as one first.")
    if path.name in _DATASET_PARTS or suffix == ".arrow":
        return _read_folder(path.parent)
    _refuse_unreadable(path, suffix)
    if suffix not in _CONTAINERS:
        return read_table(path, hints.columns)
    with _CONTAINERS[suffix](path) as arrays:
        for layout in _LAYOUTS:
            if recording := layout(arrays):
                return recording
        raise unknown_layout(arrays.headers)


def _read_folder(folder: Path) -> Recording:
    for reader in _FOLDERS:
        if recording := reader(folder):
            return recording
    names = sorted(path.name for path in folder.iterdir())
    held = ", ".join(names[:12]) + ("…" if len(names) > 12 else "") or "nothing"
    raise InputError(
        "A folder must be a Minari dataset, one of imitation's, or a headerless observations.csv "
        f"and actions.csv. This one holds {held}."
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
        raise InputError(f"{suffix} files are not read. Save the table as CSV.")

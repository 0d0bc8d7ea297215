"""Two text files without headers, of observations and of actions, with a row a step."""

from pathlib import Path

from engine.demos.formats.csv_rows import SEPARATORS, Cells, Sheet, as_actions, check_filled, split
from engine.demos.types import Recording
from engine.errors import InputError


def read_headerless(observations: Path, actions: Path) -> Recording:
    notes: list[str] = []
    seen, acted = _read(observations, notes), _read(actions, notes)
    if len(seen.lines) - len(acted.lines) not in (0, 1):
        raise InputError(
            f"{observations.name} has {len(seen.lines):,} rows, "
            f"but {actions.name} has {len(acted.lines):,}."
        )
    return Recording(
        "headerless pair", seen.numbers, as_actions(acted.numbers), lines=acted.lines, notes=notes
    )


def read_headerless_folder(folder: Path) -> Recording | None:
    observations, actions = (
        [path for path in folder.iterdir() if path.name.lower().startswith(f"{stem}.")]
        for stem in ("observations", "actions")
    )
    if len(observations) == len(actions) == 1:
        return read_headerless(observations[0], actions[0])
    return None


def _read(path: Path, notes: list[str]) -> Cells:
    try:
        sheet = Sheet(path)
        # A title may precede the numbers, so detect the layout from a later line.
        sample = next((line for line in sheet.top[::-1] if any(map(str.isdigit, line))), "")
        separator = next((each for each in SEPARATORS if each in sample.strip()), " ")
        widths = [len(split(line, separator)) for line in sheet.top if line.strip()]
        names = [f"column {n + 1}" for n in range(max(widths, key=widths.count, default=0))]
        cells = sheet.read(separator, 0, names, range(len(names)))
        check_filled(cells, names)
    except InputError as error:
        raise InputError(f"In {path.name}: {error}") from error
    notes += [f"In {path.name}: {note}" for note in sheet.notes]
    return cells

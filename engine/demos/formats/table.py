"""A CSV or TSV file with named columns and a row a step."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path

import numpy as np

from engine.data.transitions import Array
from engine.demos.formats.columns import FLAGS, Names, assign, likeness
from engine.demos.formats.csv_cells import is_number
from engine.demos.formats.csv_rows import SEPARATORS, Sheet, as_actions, check_filled, split
from engine.demos.formats.ordering import before_gaps, check_clock, episode_stops, in_time_order
from engine.demos.keys import Naming
from engine.demos.names import locate
from engine.demos.types import Recording
from engine.errors import InputError


def read_table(path: Path, given: Names, namings: Sequence[Naming] = ()) -> Recording:
    sheet = Sheet(path)
    line, separator, header = _find_header(sheet.top, given)
    roles = assign(header, given, namings)
    clock = roles.pop("clock", [])
    notes = [_describe(header, roles)]
    names = [header[index] for index in roles["observations"]]
    if "next_observations" in roles:
        roles["next_observations"] = _paired(names, roles["next_observations"], header)
    (label,) = roles.pop("episode", None) or (None,)
    counter = roles.pop("step", [])
    wanted = [index for indices in roles.values() for index in indices]
    cells = sheet.read(separator, line, header, wanted, label, counter or clock)
    counts = cells.numbers[:, -1] if counter else None
    episode, step = "" if label is None else header[label], header[counter[0]] if counter else ""
    if "step" in given and len(blank := cells.lines[np.isnan(cells.numbers[:, -1])]):
        raise InputError(f"On line {blank[0]}, {step} is neither a number nor an ISO 8601 time.")
    if clock and not counter:
        check_clock(cells.numbers[:, -1], cells, header[clock[0]])
    cells = replace(cells, numbers=cells.numbers[:, : len(wanted)])
    if counts is not None and (order := in_time_order(cells, counts, episode, step)) is not None:
        cells, counts = cells[order], counts[order]
        notes.append(f"Its rows were put in the order of {episode} and {step}.")
    stops = episode_stops(cells, counts, episode)
    role_of = np.repeat(list(roles), [len(indices) for indices in roles.values()])
    values = {role: cells.numbers[:, role_of == role] for role in roles}
    flags = {
        name: _flags(values[role][:, 0], header[roles[role][0]], cells.lines)
        for role, name in FLAGS.items()
        if role in roles
    }
    closing = _closing_rows(values, stops, flags)
    may_be_empty = np.isin(role_of, list(FLAGS)) | (closing[:, None] & (role_of != "observations"))
    if "reward" in values and np.isnan(values["reward"]).all():
        may_be_empty |= role_of == "reward"
    check_filled(cells, [header[index] for index in wanted], may_be_empty)
    if "reward" in values and len(paid := cells.lines[closing & (abs(values["reward"][:, 0]) > 0)]):
        raise InputError(f"Line {paid[0]} has a reward but no action. Put each beside its action.")

    # Move the flags of a final-observation row to the step before it.
    marks = {
        name: (column | np.roll(column & closing, -1))[~closing]
        for name, column in (flags | ({} if stops is None else {"stops": stops})).items()
    }
    lines = cells.lines[~closing]
    _check_ends(marks, lines)
    steps = {role: column[~closing] for role, column in values.items()}
    gaps = None if counts is None or "next_observations" in steps else before_gaps(counts, stops)
    return Recording(
        "table",
        observations=(steps if "next_observations" in steps else values)["observations"],
        actions=as_actions(steps["actions"]),
        next_observations=steps.get("next_observations"),
        rewards=steps.get("reward"),
        followed=None if gaps is None else ~gaps[~closing],
        lines=lines,
        names=names,
        notes=notes + sheet.notes,
        **marks,  # type: ignore[arg-type]
    )


def _find_header(top: list[str], given: Names) -> tuple[int, str, list[str]]:
    """The header's line number, separator and cells. Titles and notes may precede it."""
    readings = [
        (number, separator, split(text.lstrip("# "), separator))
        for number, text in enumerate(top, start=1)
        for separator in SEPARATORS
    ]
    if not any(cells for _, _, cells in readings):
        raise InputError("It is empty.")
    # If no line has a known name, the error quotes the first of the widest lines.
    best = max(readings, key=lambda each: (likeness(each[2], given), each[1] != " ", len(each[2])))
    if "\0" in "".join(best[2]):
        raise InputError("It is not UTF-8 text. Save it as CSV UTF-8.")
    if not likeness(best[2], given) and is_number(re.split(r"[\s,;|]", top[0].strip())[0]):
        raise InputError(
            "It has no header. Add one (episode, obs_0, obs_1…, action), or if its actions are "
            "in a second file, use `gairl demos import --actions-file FILE`."
        )
    return best


def _paired(names: list[str], following: list[int], header: list[str]) -> list[int]:
    """Order the next observation's columns like the observation's, if their names allow it."""
    places = locate(names, [header[index] for index in following], "next")
    found = [following[place] for place in places if place is not None]
    return found if sorted(found) == sorted(following) else following


def _describe(header: list[str], roles: dict[str, list[int]]) -> str:
    def span(indices: list[int]) -> str:
        names = [header[index] for index in indices]
        return ", ".join(names) if len(names) < 3 else f"{names[0]} … {names[-1]}"

    used = {index for indices in roles.values() for index in indices}
    ignored = [name for index, name in enumerate(header) if index not in used and name]
    read = "; ".join(map(span, roles.values()))
    return f"Columns read: {read}." + (f" Not read: {', '.join(ignored)}." if ignored else "")


def _flags(values: Array, name: str, lines: Array) -> Array:
    """Read a column as booleans. An empty cell is false."""
    if len(wrong := np.flatnonzero(~np.isin(values, (0, 1)) & ~np.isnan(values))):
        raise InputError(
            f"On line {lines[wrong[0]]}, {name} is {values[wrong[0]]:g}, but must be true or false."
        )
    return values == 1


def _closing_rows(values: dict[str, Array], stops: Array | None, flags: dict[str, Array]) -> Array:
    """The rows that hold only an episode's last observation, if every episode has one."""
    idle = np.asarray(np.isnan(values["actions"]).all(axis=1))
    if stops is None:
        flagged = reduce(np.logical_or, flags.values(), np.zeros_like(idle))
        stops = (flagged & idle) | np.roll(flagged & ~idle, 1)
        stops[-1] = True
    alone = stops & np.roll(stops, 1)
    return stops if idle[stops].all() and not alone.any() else np.zeros_like(idle)


def _check_ends(marks: dict[str, Array], lines: Array) -> None:
    for role, name in FLAGS.items():
        if {"stops", name} <= marks.keys() and len(early := lines[marks[name] & ~marks["stops"]]):
            raise InputError(
                f"Line {early[0]} is marked {role}, but its episode goes on below. "
                "Start a new episode there, or delete the rows after its end."
            )

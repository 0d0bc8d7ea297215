"""Sorts a table's rows into time order, and finds where its episodes end."""

import numpy as np

from engine.data.transitions import Array
from engine.demos.formats.csv_rows import Cells
from engine.errors import InputError


def in_time_order(cells: Cells, steps: Array, episode: str, step: str) -> Array | None:
    """The order that sorts the rows by episode and step, or None if they are sorted already.

    `episode` and `step` are the names of those columns. `episode` is empty if there is none.
    """
    changes = np.diff(cells.labels)
    falls = (np.diff(steps) < 0) & (changes == 0)
    if not episode:
        if len(back := cells.lines[1:][falls & (steps[1:] > np.fmin.reduce(steps))]):
            raise InputError(
                f"On line {back[0]}, {step} runs backwards, and nothing says which episode a row "
                "belongs to. Put the rows in time order, or add a column named episode."
            )
        return None
    if not (falls | (changes < 0)).any() or np.isnan(steps).all():
        return None
    if len(empty := cells.lines[np.isnan(steps)]):
        raise InputError(f"Its rows are out of order, and on line {empty[0]}, {step} is empty.")
    order = np.lexsort((steps, cells.labels))
    repeats = (np.diff(steps[order]) == 0) & (np.diff(cells.labels[order]) == 0)
    if len(twice := np.flatnonzero(repeats)):
        first, second = cells.lines[order[twice[0] : twice[0] + 2]]
        raise InputError(
            f"Lines {first} and {second} have the same {episode} and {step}. "
            "Give each episode a number of its own."
        )
    return order


def episode_stops(cells: Cells, steps: Array | None, episode: str) -> Array | None:
    """Flag each episode's last row: where the episode column changes, or else `step` restarts."""
    if episode:
        if len(empty := cells.lines[cells.labels < 0]):
            raise InputError(f"On line {empty[0]}, {episode} is empty.")
        changes = np.diff(cells.labels)
        if len(back := cells.lines[1:][changes < 0]):
            raise InputError(
                f"Line {back[0]} goes back to an earlier {episode}. Keep each episode's rows "
                "together and in time order, or number them in a column named step."
            )
        return np.append(changes > 0, True)
    if steps is not None and (np.diff(steps) < 0).any():
        return np.append(steps[1:] == np.fmin.reduce(steps), True)
    return None


def before_gaps(steps: Array, stops: Array | None) -> Array:
    """Flag the rows that are followed by missing rows, if `step` mostly counts by one."""
    strides = np.diff(steps, append=np.nan)
    if stops is not None:
        strides[stops] = np.nan
    gaps = strides > 1
    return gaps & (np.count_nonzero(strides == 1) >= np.count_nonzero(gaps))


def check_clock(times: Array, cells: Cells, name: str) -> None:
    """Refuse a log with its newest row first. It is not sorted, since a clock may count down."""
    ticks = np.diff(times)[np.diff(cells.labels) == 0]
    if np.count_nonzero(ticks < 0) > np.count_nonzero(ticks >= 0):
        raise InputError(
            f"Its column '{name}' runs backwards. To order the rows by it, use `gairl demos import "
            "--step NAME`. If it counts down, rename it."
        )

"""Reads the rows of a CSV or TSV file, as people and spreadsheets save them."""

import csv
import gzip
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np

from engine.data.transitions import Array
from engine.demos.formats.csv_cells import NumberReader, is_number, moments
from engine.demos.limits import check_size, unpacking
from engine.demos.types import counted
from engine.errors import InputError

SEPARATORS = ("\t", ";", ",", "|", " ")
TOP_LINES = 100  # lines at the top of a file that are searched for a header
ROWS_AT_ONCE = 2048

_TOTALS = {"total", "totals", "grand total", "sum"}
_SUSPECT = {"", *_TOTALS}  # a row that starts with one of these may not be a step


@dataclass(frozen=True)
class Cells:
    lines: Array  # [rows], from 1
    numbers: Array  # [rows, columns]; NaN where a cell is empty
    labels: Array  # [rows]: the text column's values, numbered in order of appearance; -1 if empty

    def __getitem__(self, rows: Array) -> "Cells":
        return Cells(self.lines[rows], self.numbers[rows], self.labels[rows])


class Sheet:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.notes: list[str] = []
        with unpacking():
            self._check_length()
            with self._text() as file:
                self.top = list(islice(file, TOP_LINES))

    def read(
        self,
        separator: str,
        skip: int,
        names: Sequence[str],
        wanted: Sequence[int],
        label: int | None = None,
        optional: Sequence[int] = (),
    ) -> Cells:
        """The rows below the first `skip` lines: the `wanted` columns, and one column of text.

        The `optional` columns follow the wanted ones, as numbers or times, or else NaN.
        """
        import pyarrow as pa

        lines, numbers, labels = [], [], []
        reader, codes = NumberReader(), {"": -1}
        with unpacking(), self._text() as file:
            for places, cells in self._blocks(file, separator, skip, len(names), wanted):
                texts = pa.array(cells, pa.string())
                column = partial(_column, texts, len(names))
                found = [reader.convert(column(i), names[i], places) for i in wanted]
                numbers.append(np.column_stack(found + [moments(column(i)) for i in optional]))
                own = [""] * len(places) if label is None else cells[label :: len(names)]
                labels.append(_numbered(own, codes))
                lines.append(np.array(places))
        if not lines:
            raise InputError("It holds no steps.")
        reader.check_commas(separator)
        return Cells(np.concatenate(lines), np.concatenate(numbers), np.concatenate(labels))

    def _open(self, mode: str, **options: Any) -> IO[Any]:
        opener: Any = gzip.open if self.path.suffix.lower() == ".gz" else open
        return opener(self.path, mode, **options)

    def _text(self) -> IO[str]:
        return self._open("rt", encoding="utf-8-sig", errors="replace")

    def _check_length(self) -> None:
        """Refuse a file that is too long before parsing it: counting lines is far quicker."""
        lines, size = 0, 0
        with self._open("rb") as file:
            while block := file.read(2**22):
                found = block.count(b"\n") or block.count(b"\r")
                if b"\0\0" in block[:1024] or (not found and len(block) == 2**22):
                    raise InputError("It is not a table, nor a file of any other known format.")
                lines, size = lines + found, size + len(block)
                check_size(lines - TOP_LINES, size)

    def _blocks(
        self, file: IO[str], separator: str, skip: int, width: int, wanted: Sequence[int]
    ) -> Iterator[tuple[list[int], list[str]]]:
        """Yield blocks of steps: their line numbers, and a flat list of `width` cells a step."""
        # Strict, or a quote that is never closed would swallow the rest of the file unseen.
        below = islice(file, skip, None)
        reader = csv.reader(below, delimiter=separator, skipinitialspace=True, strict=True)
        lines, cells, line, begun = list[int](), list[str](), skip + 1, False
        try:
            for row in reader:
                usual = begun and len(row) == width and row[0].strip().lower() not in _SUSPECT
                if usual or self._is_step(line, row, width, () if begun else wanted):
                    begun = True
                    lines.append(line)
                    cells += row if usual else row[:width]
                    if len(lines) == ROWS_AT_ONCE:
                        yield lines, cells
                        lines, cells = [], []
                line = skip + reader.line_num + 1
        except csv.Error as error:
            raise InputError(f"Line {line} has a stray or unclosed quote ({error}).") from error
        if lines:
            yield lines, cells

    def _is_step(self, line: int, row: list[str], width: int, numeric: Sequence[int]) -> bool:
        """Whether a row is a step. One with no number in the `numeric` columns is a heading."""
        first = row[0].strip().lower() if row else ""
        if not "".join(row).strip() or (first.startswith(("#", "```")) and len(row) < width):
            return False
        heading = numeric and not any(is_number(row[i]) for i in numeric if i < len(row))
        if heading or first in _TOTALS:
            self.notes.append(f"Line {line} is no step, and was passed over.")
            return False
        if len(row) < width or "".join(row[width:]).strip():
            cause = "Is it cut short?" if len(row) < width else "Is a separator unquoted?"
            raise InputError(f"Line {line} has {counted(len(row), 'cell')}, not {width}. {cause}")
        return True


def _column(cells: Any, width: int, index: int) -> Any:
    return cells.take(np.arange(index, len(cells), width))


def _numbered(texts: Sequence[str], codes: dict[str, int]) -> Array:
    own = {text: codes.setdefault(text.strip(), len(codes)) for text in dict.fromkeys(texts)}
    return np.fromiter(map(own.__getitem__, texts), int, len(texts))


def split(line: str, separator: str) -> list[str]:
    """A line's cells, without the empty ones that trail it."""
    with unpacking():
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    while cells and not cells[-1].strip():
        cells.pop()
    return [cell.strip() for cell in cells]


def check_filled(cells: Cells, names: Sequence[str], exempt: Array | bool = False) -> None:
    faults = np.argwhere(~(np.isfinite(cells.numbers) | exempt))
    if len(faults):
        row, column = faults[0]
        value = "empty or NaN" if np.isnan(cells.numbers[row, column]) else "infinite"
        raise InputError(f"On line {cells.lines[row]}, {names[column]} is {value}.")


def as_actions(numbers: Array) -> Array:
    """Text has no types, so a single column of whole numbers is read as discrete actions."""
    whole = numbers.shape[1] == 1 and np.all((numbers % 1 == 0) & (np.abs(numbers) < 2**31))
    return numbers.astype(np.int64) if whole else numbers

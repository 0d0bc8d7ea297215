"""Rows of text as people and spreadsheets save them, and the numbers in their cells."""

import csv
import gzip
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np

from engine.demos.limits import check_size, unpacking
from engine.errors import InputError
from engine.transitions import Array

SEPARATORS = ("\t", ";", ",", "|", " ")
TOP_LINES = 100  # within which a header is looked for
ROWS_AT_ONCE = 512

_WORDS = {"": np.nan, "true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
_TOTALS = {"total", "totals", "grand total", "sum"}
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


@dataclass(frozen=True)
class Cells:
    lines: Array  # [rows], from 1
    numbers: Array  # [rows, columns]; NaN where a cell is empty
    labels: Array  # [rows]: the text column's values, numbered in order of appearance; -1 if empty


class Sheet:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.notes: list[str] = []
        self._points = False  # whether any number has a decimal point
        self._first_comma: str | None = None
        self._commas_are_decimal = False
        with unpacking():
            self._check_size()
            with self._text() as file:
                self.top = list(islice(file, TOP_LINES))

    def read(
        self,
        separator: str,
        skip: int,
        names: Sequence[str],
        wanted: Sequence[int],
        label: int | None = None,
    ) -> Cells:
        """The rows below the first `skip` lines: the `wanted` columns, and one column of text."""
        lines, numbers, labels = [], [], []
        codes = {"": -1}
        with unpacking(), self._text() as file:
            rows = self._rows(file, separator, skip, len(names), wanted)
            while chunk := list(islice(rows, ROWS_AT_ONCE)):
                places, cells = zip(*chunk, strict=True)
                columns = list(zip(*cells, strict=False))
                lines.append(np.array(places))
                numbers.append(
                    np.array([self._parse(columns[i], names[i], places) for i in wanted])
                )
                texts = [] if label is None else map(str.strip, columns[label])
                labels.append(np.array([codes.setdefault(text, len(codes)) for text in texts]))
        if not lines:
            raise InputError("It holds no steps.")
        if self._first_comma and (
            self._points or not (self._commas_are_decimal or separator == ";")
        ):
            raise InputError(
                f"{self._first_comma}, whose comma may mark decimals or thousands. "
                "Write every number with a decimal point, and without grouping."
            )
        return Cells(np.concatenate(lines), np.hstack(numbers).T, np.concatenate(labels))

    def _open(self, mode: str, **options: Any) -> IO[Any]:
        opener: Any = gzip.open if self.path.suffix.lower() == ".gz" else open
        return opener(self.path, mode, **options)

    def _text(self) -> IO[str]:
        return self._open("rt", encoding="utf-8-sig", errors="replace")

    def _check_size(self) -> None:
        """Counting lines is a hundred times as fast as reading them."""
        lines = size = 0
        with self._open("rb") as file:
            while block := file.read(2**22):
                found = block.count(b"\n") or block.count(b"\r")
                if b"\0\0" in block[:1024] or (not found and len(block) == 2**22):
                    raise InputError("It is not a table, nor a file of any other known format.")
                lines, size = lines + found, size + len(block)
                check_size(lines - TOP_LINES, size)

    def _rows(
        self, file: IO[str], separator: str, skip: int, width: int, wanted: Sequence[int]
    ) -> Iterator[tuple[int, list[str]]]:
        reader = csv.reader(islice(file, skip, None), delimiter=separator, skipinitialspace=True)
        begun = False
        for row in reader:
            line, first = skip + reader.line_num, row[0].strip().lower() if row else ""
            if len(row) != width or not first or first in _TOTALS or not begun:
                if not "".join(row).strip() or (first.startswith("#") and len(row) < width):
                    continue
                heading = not begun and not any(is_number(row[i]) for i in wanted if i < len(row))
                if heading or first in _TOTALS:
                    self.notes.append(f"Line {line} is no step, and was passed over.")
                    continue
                if len(row) < width or "".join(row[width:]).strip():
                    cause = "Is it cut short?" if len(row) < width else "Is a separator unquoted?"
                    raise InputError(f"Line {line} has {len(row)} cells, not {width}. {cause}")
                begun = True
            yield line, row

    def _parse(self, cells: Sequence[str], name: str, lines: Sequence[int]) -> Array:
        self._points = self._points or "." in "".join(cells)
        try:
            return np.fromiter(map(float, cells), float, len(cells))
        except ValueError:
            pass
        values = {}
        for cell in dict.fromkeys(cells):
            readable = is_number(cell) or not cell.strip()
            if not readable or ("," in cell and not self._first_comma):
                said = f"On line {lines[cells.index(cell)]}, {name} is {cell[:40]!r}"
                if not readable:
                    raise InputError(f"{said}, which is not a number.")
                self._first_comma = said
            if "," in cell and not _GROUPED.fullmatch(cell.strip()):
                self._commas_are_decimal = True
            values[cell] = _number(cell)
        return np.array([values[cell] for cell in cells])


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
    """Text has no types: one column of whole numbers is taken to be discrete."""
    whole = numbers.shape[1] == 1 and np.all((numbers % 1 == 0) & (np.abs(numbers) < 2**31))
    return numbers.astype(np.int64) if whole else numbers


def _number(cell: str) -> float:
    text = cell.strip().lower()
    return _WORDS[text] if text in _WORDS else float(text.replace("−", "-").replace(",", "."))


def is_number(cell: str) -> bool:
    try:
        _number(cell)
    except ValueError:
        return False
    return bool(cell.strip())

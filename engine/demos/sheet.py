"""Rows of text as people and spreadsheets save them, and the numbers in their cells."""

import contextlib
import csv
import gzip
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np

from engine.demos.found import counted
from engine.demos.limits import check_size, unpacking
from engine.errors import InputError
from engine.transitions import Array

SEPARATORS = ("\t", ";", ",", "|", " ")
TOP_LINES = 100  # within which a header is looked for
ROWS_AT_ONCE = 512
LONG = 20_000  # lines, from which Arrow's reader repays the time that it takes to import

_WORDS = {"": np.nan, "true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
_TOTALS = {"total", "totals", "grand total", "sum"}
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([,. '])\d{3}(?:\1\d{3})*((?!\1)[.,]\d+)?")
_EITHER = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")  # 1,234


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
            self.length = self._count_lines()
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
        long = self.length - skip > LONG
        if long and (clean := self._read_clean(separator, skip, len(names), wanted, label)):
            return clean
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
                labels.append(_numbered(() if label is None else columns[label], codes))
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

    def _count_lines(self) -> int:
        """Far quicker than reading them, so a file that is too large is refused at once."""
        lines, size, unended = 0, 0, False
        with self._open("rb") as file:
            while block := file.read(2**22):
                found = block.count(b"\n") or block.count(b"\r")
                if b"\0\0" in block[:1024] or (not found and len(block) == 2**22):
                    raise InputError("It is not a table, nor a file of any other known format.")
                lines, size, unended = lines + found, size + len(block), block[-1] not in b"\r\n"
                check_size(lines - TOP_LINES, size)
        return lines + unended

    def _read_clean(
        self, separator: str, skip: int, width: int, wanted: Sequence[int], label: int | None
    ) -> Cells | None:
        """The same cells through Arrow, or None unless each line is a step in plain numbers."""
        import pyarrow as pa
        import pyarrow.csv as arrow

        names = [str(index) for index in range(width)]
        texts = [names[index] for index in {0, label} - {*wanted} if index is not None]
        try:
            table = arrow.read_csv(
                self.path,
                arrow.ReadOptions(skip_rows=skip, column_names=names),
                arrow.ParseOptions(delimiter=separator),
                arrow.ConvertOptions(
                    include_columns=[names[index] for index in wanted] + texts,
                    column_types=dict.fromkeys(texts, pa.string()),
                    null_values=[""],
                ),
            )
            columns = [table[names[index]].cast(pa.float64()).to_numpy() for index in wanted]
        except pa.ArrowException:
            return None
        numbers, labels = np.array(columns).T, np.empty(0)
        if len(table) != self.length - skip or np.isnan(numbers).all(axis=1).any():
            return None
        for name in texts:
            coded = table[name].combine_chunks().dictionary_encode()
            words = coded.dictionary.to_pylist()
            if any(word.strip().lower() in _TOTALS for word in words):
                return None
            if int(name) == label:
                labels = _numbered(words, {"": -1})[coded.indices.to_numpy()]
        return Cells(np.arange(skip, self.length) + 1, numbers, labels)

    def _rows(
        self, file: IO[str], separator: str, skip: int, width: int, wanted: Sequence[int]
    ) -> Iterator[tuple[int, list[str]]]:
        begun = False
        for line, row in _split_lines(file, separator, skip):
            first = row[0].strip().lower() if row else ""
            if len(row) != width or not first or first in _TOTALS or not begun:
                if not "".join(row).strip() or (
                    first.startswith(("#", "```")) and len(row) < width
                ):
                    continue
                heading = not begun and not any(is_number(row[i]) for i in wanted if i < len(row))
                if heading or first in _TOTALS:
                    self.notes.append(f"Line {line} is no step, and was passed over.")
                    continue
                if len(row) < width or "".join(row[width:]).strip():
                    cause = "Is it cut short?" if len(row) < width else "Is a separator unquoted?"
                    raise InputError(
                        f"Line {line} has {counted(len(row), 'cell')}, not {width}. {cause}"
                    )
                begun = True
            yield line, row

    def _parse(self, cells: Sequence[str], name: str, lines: Sequence[int]) -> Array:
        with contextlib.suppress(ValueError):
            numbers = np.fromiter(map(float, cells), float, len(cells))
            self._points = self._points or "." in "".join(cells)
            return numbers

        def said(cell: str) -> str:
            return f"On line {lines[cells.index(cell)]}, {name} is {cell[:40]!r}"

        values = {}
        for cell in dict.fromkeys(cells):
            text = _plain(cell)
            try:
                values[cell] = _number(text)
            except ValueError:
                raise InputError(f"{said(cell)}, which is not a number.") from None
            self._points = self._points or "." in text
            if "," in text:
                self._first_comma = self._first_comma or said(cell)
                self._commas_are_decimal = self._commas_are_decimal or not _EITHER.fullmatch(text)
        return np.array([values[cell] for cell in cells])


def _numbered(texts: Sequence[str], codes: dict[str, int]) -> Array:
    return np.array([codes.setdefault(text.strip(), len(codes)) for text in texts])


def _split_lines(file: IO[str], separator: str, skip: int) -> Iterator[tuple[int, list[str]]]:
    # Strict, or a quote that is never closed would swallow the rest of the file unseen.
    lines = islice(file, skip, None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = skip + 1
    try:
        for row in reader:
            yield line, row
            line = skip + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"Line {line} has a stray or unclosed quote ({error}).") from error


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


def is_number(cell: str) -> bool:
    try:
        _number(text := _plain(cell))
    except ValueError:
        return False
    return bool(text)


def _plain(cell: str) -> str:
    """In ASCII, and without the grouping of thousands where that cannot be a decimal mark."""
    text = unicodedata.normalize("NFKC", cell).strip().lower().replace("−", "-")
    grouped = _GROUPED.fullmatch(text)
    return text.replace(grouped[1], "") if grouped and (grouped[2] or grouped[1] in " '") else text


def _number(text: str) -> float:
    return _WORDS[text] if text in _WORDS else float(text.replace(",", "."))

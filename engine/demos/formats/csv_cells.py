"""Parses the numbers in a table's cells, as people and spreadsheets write them."""

import contextlib
import re
import unicodedata
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import numpy as np

from engine.data.transitions import Array
from engine.errors import InputError

_WORDS = {"": np.nan, "true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([,. '])\d{3}(?:\1\d{3})*((?!\1)[.,]\d+)?")
_EITHER = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")  # 1,234: the comma may mark decimals or thousands


class NumberReader:
    """Converts one file's columns to numbers, and tracks which decimal mark they use."""

    def __init__(self) -> None:
        self._points = False  # whether any number has a decimal point
        self._first_comma: str | None = None
        self._commas_are_decimal = False

    def convert(self, column: Any, name: str, lines: Sequence[int]) -> Array:
        """Parse an Arrow array of text as numbers. An empty cell is NaN."""
        import pyarrow.compute as pc

        with contextlib.suppress(ValueError):
            numbers = column.cast("float64").to_numpy()
            self._points = self._points or pc.any(pc.match_substring(column, ".")).as_py()
            return numbers
        cells = column.to_pylist()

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

    def check_commas(self, separator: str) -> None:
        """Once every column is converted: refuse commas that may have marked thousands."""
        decimal = self._commas_are_decimal or separator == ";"
        if self._first_comma and (self._points or not decimal):
            raise InputError(
                f"{self._first_comma}, whose comma may mark decimals or thousands. "
                "Write every number with a decimal point, and without grouping."
            )


def moments(column: Any) -> Array:
    """Parse an Arrow array of text: numbers, ISO 8601 times as seconds, and NaN for all else."""
    with contextlib.suppress(ValueError):
        return column.cast("float64").to_numpy()
    return np.array([_moment(cell) for cell in column.to_pylist()])


def is_number(cell: str) -> bool:
    try:
        _number(text := _plain(cell))
    except ValueError:
        return False
    return bool(text)


def _moment(cell: str) -> float:
    with contextlib.suppress(ValueError):
        return _number(_plain(cell))
    with contextlib.suppress(ValueError):
        return datetime.fromisoformat(cell.strip()).timestamp()
    return np.nan


def _plain(cell: str) -> str:
    """Rewrite numbers in ASCII, removing thousands separators that cannot be decimal marks."""
    text = unicodedata.normalize("NFKC", cell).strip().lower().replace("−", "-")
    grouped = _GROUPED.fullmatch(text)
    return text.replace(grouped[1], "") if grouped and (grouped[2] or grouped[1] in " '") else text


def _number(text: str) -> float:
    return _WORDS[text] if text in _WORDS else float(text.replace(",", "."))

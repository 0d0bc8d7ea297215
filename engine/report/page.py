"""A report's sections, and their HTML, PNG and CSV files. Users' text is escaped in each."""

import base64
import csv
import io
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
from matplotlib.figure import Figure

from engine.data.serialisation import write_atomically

PAGE = "index.html"
_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")
_SECTIONS = (  # These are in some reports only.
    *("curves", "labels", "trainers", "returns"),
    *("curves-discrete", "curves-continuous", "variance"),
)
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # A name may hold a dollar sign.
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.alpha": 0.25,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
}

Cell = str | int | float | None


class Absent(str):
    """A cell with no value. The page shows the reason, and the CSV file has an empty cell."""


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]

    def shown(self) -> list[list[str]]:
        """The rows as they are displayed, rounded."""
        return [[_shown(cell) for cell in row] for row in self.rows]

    def data(self) -> list[list[Cell]]:
        """The rows as they are written to CSV."""
        return [[None if isinstance(cell, Absent) else cell for cell in row] for row in self.rows]

    def csv(self) -> bytes:
        text = io.StringIO()
        csv.writer(text).writerows(map(_inert, row) for row in (self.header, *self.data()))
        return text.getvalue().encode(errors="replace")


@dataclass(frozen=True)
class Section:
    """One part of a report. Its table is written to NAME.csv and its figure to NAME.png."""

    name: str
    title: str
    caption: str
    table: Table
    draw: Callable[[], Figure] | None = None  # The page shows the figure, or else the table.


@dataclass(frozen=True)
class Film:
    title: str
    gif: bytes

    @property
    def encoded(self) -> str:
        return base64.b64encode(self.gif).decode()


@dataclass(frozen=True)
class Opening:
    """What a run's page starts with."""

    verdict: str | None
    films: Sequence[Film]
    caption: str  # of the films, or why there are none
    learned: Sequence[str]

    def shown_learned(self) -> list[str]:
        return [_shown(line) for line in self.learned]


@dataclass(frozen=True)
class Report:
    title: str
    sections: Sequence[Section]  # The first is the summary.
    notes: Sequence[str] = field(default_factory=list)
    opening: Opening | None = None

    def shown_notes(self) -> list[str]:
        return [_shown(note) for note in self.notes]

    def write(self, folder: Path) -> list[Path]:
        """Write the report, and return its files, the page first."""
        pictures = {each.name: png(each.draw) for each in self.sections if each.draw}
        templates = jinja2.Environment(
            loader=jinja2.PackageLoader(__package__, "."), autoescape=True
        )
        page = templates.get_template("page.html").render(
            report=self, pictures={k: base64.b64encode(v).decode() for k, v in pictures.items()}
        )
        files = {
            PAGE: page.encode(errors="replace"),
            **{f"{name}.png": picture for name, picture in pictures.items()},
            **{f"{each.name}.csv": each.table.csv() for each in self.sections},
        }
        folder.mkdir(parents=True, exist_ok=True)
        for stale in {f"{name}.{kind}" for name in _SECTIONS for kind in ("csv", "png")}:
            (folder / stale).unlink(missing_ok=True)
        for name, content in files.items():
            write_atomically(folder / name, content)
        return [folder / name for name in files]


def png(draw: Callable[[], Figure]) -> bytes:
    content = io.BytesIO()
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        # A name that the font cannot draw is still legible in the tables.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        draw().savefig(content, format="png", dpi=110)
    return content.getvalue()


def _shown(cell: Cell) -> str:
    if cell is None:
        return "-"
    if isinstance(cell, str):
        return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in cell)
    return f"{cell:z,.0f}" if isinstance(cell, int) or abs(cell) >= 100 else f"{cell:z.3g}"


def _inert(cell: Cell) -> Cell:
    """Prevent CSV injection: put an apostrophe before text that a spreadsheet would run."""
    if not isinstance(cell, str):
        return cell
    text = _shown(cell)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text

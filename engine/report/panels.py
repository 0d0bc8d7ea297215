"""The layout that every figure shares."""

import math
from collections.abc import Iterable, Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

COLUMNS = 4
_WIDTH, _HEIGHT = 3.3, 2.7  # inches, of a panel


def panels(titles: Sequence[str]) -> tuple[Figure, list[Axes]]:
    columns = min(COLUMNS, len(titles))
    rows = math.ceil(len(titles) / columns)
    scale = 1.5 if len(titles) < 3 else 1
    figure = Figure(figsize=(scale * _WIDTH * columns + 1.5, scale * _HEIGHT * rows + 0.3))
    return figure, [
        figure.add_subplot(rows, columns, number, title=title)
        for number, title in enumerate(titles, start=1)
    ]


def count_along(axes: Axes) -> None:
    """Label the axis in the short form, such as 250k and 1.5M."""
    axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))


def add_legend(figure: Figure, order: Iterable[str] = ()) -> None:
    """Add one legend for all panels, by `gid`: Matplotlib hides labels that start with _."""
    entries = {
        name: artist
        for axes in figure.axes
        for artist in axes.get_children()
        if (name := artist.get_gid())
    }
    names = list(dict.fromkeys([*(name for name in order if name in entries), *entries]))
    figure.legend([entries[name] for name in names], names, loc="outside right center")

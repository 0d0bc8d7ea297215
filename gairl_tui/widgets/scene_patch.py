"""Writes only the changed cells straight to the terminal, bypassing Textual's repaint.

Textual repaints a line from the widget's left edge, with both colours in full at every change of
either. For a figure in the middle of a wide view that is several times the bytes. All that the
scene view needs of Textual's private parts is here, and a test reads the result off a terminal.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from rich.color import Color, ColorSystem
from rich.console import COLOR_SYSTEMS, Console
from rich.style import Style
from textual._compositor import CompositorUpdate
from textual.geometry import Offset, Region
from textual.widget import Widget

from gairl_tui.widgets.scene_cells import PLAIN, SPACE, Cells


@dataclass
class Patch(CompositorUpdate):
    cells: Cells
    changed: NDArray[np.bool_]
    origin: Offset
    style: Callable[[int, int], Style]  # makes a style from a cell's two colours
    size: int = 0  # in bytes, once it has been written

    def render_segments(self, console: Console) -> str:
        system = COLOR_SYSTEMS.get(console.color_system or "", ColorSystem.TRUECOLOR)
        rows, columns = np.nonzero(self.changed)
        cells, out = self.cells, []
        if (cells.back != PLAIN).any():
            # In a picture, colours cost more than moves, so cells of one colour go together.
            order = np.lexsort((cells.fore[rows, columns], cells.back[rows, columns]))
            rows, columns = rows[order], columns[order]
        place: tuple[int, int] | None = None
        fore: int | None = None
        back: int | None = None
        for row, column, glyph, next_fore, next_back in zip(
            (rows + self.origin.y).tolist(),
            (columns + self.origin.x).tolist(),
            *(plane[rows, columns].tolist() for plane in (cells.glyphs, cells.fore, cells.back)),
            strict=True,
        ):
            if place is None or place[0] != row or place[1] > column:
                out.append(f"\x1b[{row + 1};{column + 1}H")
            elif place[1] != column:
                out.append(f"\x1b[{column - place[1]}C")
            if next_back != back:
                back = next_back
                out.append(
                    _select(self.style(next_fore, next_back).bgcolor, system, foreground=False)
                )
            if next_fore != fore and glyph != SPACE:
                fore = next_fore
                out.append(_select(self.style(next_fore, next_back).color, system, foreground=True))
            out.append(chr(glyph))
            place = (row, column + 1)
        text = "".join(out) + "\x1b[0m"
        self.size = len(text.encode())
        return text


def send(widget: Widget, patch: Patch, rows: list[int]) -> bool:
    """Write the changed cells, or return False if the widget is covered, clipped or faded."""
    app, screen, styles = widget.app, widget.screen, widget.styles
    faded = styles.tint.a or min(widget.opacity, styles.text_opacity) < 1
    if app.is_headless or app._batch_count or not screen.is_active or faded:
        return False
    area = widget.content_region
    for other, (region, clip) in screen._compositor.visible_widgets.items():  # front to back
        if other is widget and clip.contains_region(area):
            # Mark Textual's cache stale, so that its next repaint (after a dialog) is current.
            widget._styles_cache.set_dirty(*(Region(0, area.y - region.y + y, 1, 1) for y in rows))
            app._display(screen, patch)  # type: ignore[arg-type]
            return True
        if region.intersection(clip).overlaps(area):
            break
    return False


@lru_cache(maxsize=1024)
def _select(colour: Color | None, system: ColorSystem, foreground: bool) -> str:
    codes = (colour or Color.default()).downgrade(system).get_ansi_codes(foreground)
    return f"\x1b[{';'.join(codes)}m"

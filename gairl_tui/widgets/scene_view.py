"""The widget that shows a scene."""

from functools import lru_cache

import numpy as np
from rich.color import Color, ColorSystem
from rich.segment import Segment
from rich.style import Style
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from engine.scenes.geometry import Scene
from gairl_tui.widgets.scene_cells import PLAIN, SPACE, Cells, rasterise


class SceneView(Widget):
    """Sends the terminal only the part of each line that changed since the last scene."""

    DEFAULT_CSS = "SceneView { width: 1fr; height: 1fr; }"
    ALLOW_SELECT = False

    scene: Scene | None = None
    _cells = Cells.blank(0, 0)

    def show(self, scene: Scene | None) -> None:
        """Draw `scene`, or nothing."""
        self.scene, before = scene, self._cells
        self._rasterise()
        if before.glyphs.shape != self._cells.glyphs.shape:
            self.refresh()
            return
        changed, spans = self._cells.differs(before), []
        for row in np.flatnonzero(changed.any(axis=1)).tolist():
            first, last = np.flatnonzero(changed[row])[[0, -1]].tolist()
            spans.append(Region(first, row, last + 1 - first, 1))
        if spans:
            self.refresh(*spans)

    def render_line(self, y: int) -> Strip:
        width, height = self.size
        if self._cells.glyphs.shape != (height, width):
            self._rasterise()
        base = self.rich_style
        if y >= height or not width:
            return Strip.blank(width, base)
        cells, text = self._cells, self._cells.text(y)
        # A space takes the colour of the glyph before it, so that a sparse line is one segment.
        inked = np.where(cells.glyphs[y] != SPACE, np.arange(width), 0)
        fore, back = cells.fore[y][np.maximum.accumulate(inked)], cells.back[y]
        cuts = (np.flatnonzero((fore[1:] != fore[:-1]) | (back[1:] != back[:-1])) + 1).tolist()
        segments = [
            Segment(text[start:stop], _style(base, int(fore[start]), int(back[start])))
            for start, stop in zip([0, *cuts], [*cuts, width], strict=True)
        ]
        return Strip(segments, width)

    def _rasterise(self) -> None:
        colour = not self.app.no_color and self.app.console.color_system is not None
        self._cells = rasterise(self.scene or Scene(), *self.size, colour)
        if not colour:
            self._cells.fore[:] = PLAIN


@lru_cache(maxsize=4096)
def _style(base: Style, fore: int, back: int) -> Style:
    return base + Style(color=_colour(fore), bgcolor=_colour(back))


def _colour(rgb: int) -> Color | None:
    """The nearest of the 256, whose escape codes are half as long as true colour's."""
    return None if rgb == PLAIN else Color.parse(f"#{rgb:06x}").downgrade(ColorSystem.EIGHT_BIT)

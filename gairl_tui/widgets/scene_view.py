"""The widget that shows a scene."""

from functools import lru_cache, partial

import numpy as np
from rich.segment import Segment
from rich.style import Style
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from engine.scenes.geometry import Scene
from gairl_tui.widgets.scene_cells import PLAIN, Cells, rasterise
from gairl_tui.widgets.scene_patch import Patch, send


class SceneView(Widget):
    """Sends the terminal only the cells that changed since the last scene."""

    DEFAULT_CSS = "SceneView { width: 1fr; height: 1fr; }"
    ALLOW_SELECT = False

    scene: Scene | None = None
    sent = 0  # bytes written to the terminal so far, not counting Textual's own repaints
    _cells = Cells.blank(0, 0)

    def show(self, scene: Scene | None) -> None:
        """Draw `scene`, or nothing."""
        self.scene, before = scene, self._cells
        self._rasterise()
        if before.glyphs.shape != self._cells.glyphs.shape:
            self.refresh()
            return
        changed, area = self._cells.differs(before), self.content_region
        rows = np.flatnonzero(changed.any(axis=1))
        if not len(rows):
            return
        patch = Patch(self._cells, changed, area.offset, partial(cell_style, self.rich_style))
        if send(self, patch, rows.tolist()):
            self.sent += patch.size
        else:
            stops = area.width - changed[rows, ::-1].argmax(axis=1)
            self.refresh(*(Region(0, y, x, 1) for y, x in np.column_stack([rows, stops]).tolist()))

    def render_lines(self, crop: Region) -> list[Strip]:
        if self._cells.glyphs.shape[::-1] != self.size:
            self._rasterise()
        self._base = self.rich_style  # Cached: it takes longer to compute than a whole line.
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        segments = [
            Segment(text, cell_style(self._base, *pair)) for text, *pair in self._cells.runs(y)
        ]
        return Strip(segments, self._cells.glyphs.shape[1])

    def _rasterise(self) -> None:
        colour = not self.app.no_color and self.app.console.color_system is not None
        self._cells = rasterise(self.scene or Scene(), *self.size, colour)
        if not colour:
            self._cells.fore[:] = PLAIN


@lru_cache(maxsize=4096)
def cell_style(base: Style, fore: int, back: int) -> Style:
    colour, background = (None if rgb == PLAIN else f"#{rgb:06x}" for rgb in (fore, back))
    return base + Style(color=colour, bgcolor=background)

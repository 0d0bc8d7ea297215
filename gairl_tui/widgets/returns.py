"""The agent's true return over the run, against the demonstrations' line."""

from collections.abc import Sequence

import numpy as np
from textual.app import ComposeResult
from textual.containers import Vertical
from textual_plot import HiResMode, NumericAxisFormatter, PlotWidget

from engine.data.transitions import Array
from engine.runs.progress import Estimate
from gairl_tui import wording
from gairl_tui.widgets.lines import Lines

BINS = 30  # over the run; single updates are too noisy to read


class _Axis(NumericAxisFormatter):
    """A plot axis with few ticks and short labels."""

    def get_ticks(self, min_: float, max_: float, max_ticks: int = 8) -> list[float]:
        return super().get_ticks(min_, max_, 4)

    def get_labels_for_ticks(self, ticks: Sequence[float]) -> list[str]:
        return [wording.count(tick) for tick in ticks]


class Returns(Vertical):
    BORDER_TITLE = "Return"

    def __init__(self) -> None:
        super().__init__()
        self._legend, self._plot = Lines(), PlotWidget(allow_pan_and_zoom=False)
        self._plot.can_focus = False
        self._drawn: object = None
        self.plotted = False  # The plot takes no room until it has a line.

    def compose(self) -> ComposeResult:
        yield self._legend
        yield self._plot

    def on_mount(self) -> None:
        plot = self._plot
        plot.margin_top, plot.margin_bottom, plot.margin_left = 0, 2, 6
        plot.set_x_formatter(_Axis())
        plot.set_y_formatter(_Axis())

    def show(
        self,
        points: Sequence[tuple[int, float]],
        recent: Estimate | None,
        demos: float | None,
        steps: int,
    ) -> None:
        if self._drawn == (state := (len(points), recent, demos, steps)):
            return
        self._drawn, plot, theme = state, self._plot, self.app.current_theme
        legend = [wording.assemble(("⣀ ", "$primary"), f"agent {wording.estimate(recent)}")]
        if demos is not None:
            legend.append(wording.assemble(("┄ ", "$accent"), f"demos {wording.figure(demos)}"))
        self._legend.put(*legend)
        self.border_subtitle = (
            f"over {wording.plural(recent.episodes, 'episode')}" if recent else ""
        )
        x, y = _binned(np.array(points), max(steps, 1) / BINS) if points else np.empty((2, 0))
        self.plotted = len(x) > 1
        self.set_class(self.plotted, "-plotted")
        if not self.plotted:
            return
        levels = y if demos is None else np.append(y, demos)
        low, high = float(levels.min()), float(levels.max())
        margin = 0.1 * (high - low) or 0.1 * abs(high) or 1.0
        plot.clear()
        plot.set_xlimits(0, max(steps, 1))
        plot.set_ylimits(low - margin, high + margin)
        if demos is not None:
            along = np.linspace(0, steps, 4 * BINS)
            plot.scatter(along, np.full_like(along, demos), "┄", str(theme.accent))
        plot.plot(np.append(x[0], x), np.append(y[0], y), theme.primary, HiResMode.BRAILLE)


def _binned(points: Array, width: float) -> Array:
    """The mean step and return in each bin that has any, as two rows."""
    bins = points[:, 0] // width
    return np.array([points[bins == each].mean(axis=0) for each in np.unique(bins)]).T

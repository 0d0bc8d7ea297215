"""The keys that drive a task, each with what it holds now."""

from collections.abc import Sequence

from textual.content import Content

from engine.envs.teleoperation import Legend
from gairl_tui import wording
from gairl_tui.widgets.lines import Lines

_SHOWN = {"left": "←", "right": "→", "up": "↑", "down": "↓", "minus": "-", "equals_sign": "="}
LONGEST_NAME, READING = 20, 5  # cells


class ControlPad(Lines):
    """It takes as many lines as its keys need, and none while nobody drives."""

    DEFAULT_CSS = "ControlPad { display: none; padding: 0 1; text-wrap: nowrap; }"
    _shown: object = None

    def show(self, legends: Sequence[Legend], width: int) -> None:
        if (legends, width) == self._shown:
            return
        self._shown, self.display = (legends, width), bool(legends)
        cells = list(map(_cell, legends))
        widest = max((cell.cell_length for cell in cells), default=1)
        across = max(1, (width - 2) // widest)
        cells = [cell.pad_right(widest - cell.cell_length) for cell in cells]
        rows = [Content().join(cells[n : n + across]) for n in range(0, len(cells), across)]
        self.styles.height = len(rows)
        self.put(*rows)


def _cell(legend: Legend) -> Content:
    keys = " ".join(_SHOWN.get(key, key) for key in legend.keys)
    hint = wording.hints([(keys, legend.name[:LONGEST_NAME])])
    return wording.assemble(hint, " ", (legend.held.ljust(READING), "bold $success"), " ")

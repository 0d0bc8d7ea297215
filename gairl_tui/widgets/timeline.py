"""Where the step on screen lies in its clip or episode, with the reward drawn underneath."""

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from typing import ClassVar

import numpy as np
from rich.segment import Segment
from rich.style import Style
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from engine.data.transitions import Array
from gairl_tui.playback.mode import Picture

GUTTER = 13
SHORTEST_TRACK = 128  # steps; the track of an episode that outgrows it doubles
SMOOTHED_STEPS = 5  # a moving average, since single steps' rewards are too noisy to read
_PARTS = ("played", "rest", "up", "down")
_ABOVE, _BELOW = " ▁▂▃▄▅▆▇█", " ▔▀▀█"

Row = list[tuple[str, str]]  # each cell's character, and the part that styles it


class Timeline(Widget):
    """A timeline that repaints only changed cells: for most steps, the cursor and a number."""

    COMPONENT_CLASSES: ClassVar = {f"timeline--{part}" for part in _PARTS}
    ALLOW_SELECT = False

    _picture: Picture | None = None
    _reward_name = ""
    _rows: Sequence[Row] = ([], [], [])

    def show(self, picture: Picture | None, reward_name: str) -> None:
        self._picture, self._reward_name = picture, reward_name
        self.set_class(not (picture and (picture.growing or self._scored(picture))), "-bare")
        before, self._rows = self._rows, self._lay_out()
        for y, (old, new) in enumerate(zip(before, self._rows, strict=True)):
            if len(old) != len(new):
                self.refresh()
            elif old != new:
                changed = [x for x, cell in enumerate(new) if cell != old[x]]
                for part in (x for x in changed if x < GUTTER), (x for x in changed if x >= GUTTER):
                    if columns := list(part):
                        self.refresh(Region(columns[0], y, columns[-1] + 1 - columns[0], 1))

    def on_resize(self) -> None:
        self.show(self._picture, self._reward_name)

    def render_line(self, y: int) -> Strip:
        row = self._rows[y] if y < len(self._rows) else []
        segments = [
            Segment("".join(character for character, _ in cells), self._styles[part])
            for part, cells in groupby(row, itemgetter(1))
        ]
        return Strip(segments).adjust_cell_length(self.size.width, self._styles[""])

    @cached_property
    def _styles(self) -> dict[str, Style]:
        parts = {part: self.get_component_rich_style(f"timeline--{part}") for part in _PARTS}
        return parts | {"": self.rich_style}

    def _scored(self, picture: Picture) -> int:
        """For how many steps, from the first, there is a reward to show."""
        return int(np.cumprod(np.isfinite(picture.rewards)).sum()) if self._reward_name else 0

    def _lay_out(self) -> Sequence[Row]:
        picture, width = self._picture, self.size.width - GUTTER
        if picture is None or width < 2:
            return [], [], []
        known = span = len(picture.rewards)
        if picture.growing:
            span = max(SHORTEST_TRACK, 2 ** math.ceil(math.log2(known)))
        steps = np.arange(width) * span // width
        steps = steps[steps < known]
        cursor = min(len(steps) - 1, picture.position * width // max(1, span - 1))
        track = _cells("━" * cursor + "●", "played") + _cells(
            "─" * (len(steps) - cursor - 1), "rest"
        )
        where = f"step {picture.position + 1}" + f"/{known}" * (not picture.growing)
        if picture.ending:
            where = f"{picture.position + 1} {picture.ending}"
        elif len(where) >= GUTTER:
            where = where.removeprefix("step ")
        rows = [_gutter(where, "played" if picture.ending else "") + track, [], []]
        if scored := self._scored(picture):
            smooth = _smoothed(picture.rewards[:scored], max(SMOOTHED_STEPS, span // width))
            heights = np.tanh(smooth[steps[steps < scored]] / _scale(smooth))
            figure = ""
            if picture.position < scored:
                now = float(smooth[picture.position])
                figure = f"{now:+z.{1 if abs(now) < 100 else 0}f}"
            rows[1] = _gutter(self._reward_name, "") + _bars(heights, _ABOVE, "up")
            rows[2] = _gutter(f"reward {figure}", "")
            rows[2] += _bars(-heights, _BELOW, "down")
        return tuple(row + [(" ", "")] * (self.size.width - len(row)) for row in rows)


def _cells(text: str, part: str) -> Row:
    return [(character, part) for character in text]


def _gutter(text: str, part: str) -> Row:
    return _cells(text[: GUTTER - 1].ljust(GUTTER), part)


def _bars(heights: Array, glyphs: str, part: str) -> Row:
    levels = np.rint(np.maximum(heights, 0) * (len(glyphs) - 1)).astype(int)
    return [(glyphs[level], part) for level in levels.tolist()]


def _smoothed(rewards: Array, steps: int) -> Array:
    """A trailing moving average, so that new steps do not change the earlier bars."""
    totals = np.convolve(rewards, np.ones(steps))[: len(rewards)]
    return totals / np.minimum(np.arange(len(rewards)) + 1, steps)


def _scale(rewards: Array) -> float:
    """The bars' scale. It is a power of four, so that it seldom changes."""
    return 4.0 ** math.ceil(math.log(max(1.0, float(np.abs(rewards).mean()) / 2), 4)) * 1.5

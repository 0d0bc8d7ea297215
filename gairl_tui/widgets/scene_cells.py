"""Scenes as terminal cells: braille for geometry, half blocks for pictures, text for gauges."""

import io
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageChops, ImageOps

from engine.scenes.geometry import Gauge, Ink, Scene
from engine.scenes.painting import COLOURS, paint
from engine.scenes.reel import as_viewed, view_for
from engine.scenes.shading.lighting import shade
from engine.scenes.shading.shots import Shot
from engine.scenes.view import View

PLAIN = -1  # the colour that stands for the widget's own
SPACE, BRAILLE, UPPER_HALF, LOWER_HALF = map(ord, " ⠀▀▄")
_DOT_BITS = np.array([[0x01, 0x08], [0x02, 0x10], [0x04, 0x20], [0x40, 0x80]], np.uint8)
_RGB = np.array([PLAIN] + [int.from_bytes(bytes(COLOURS[ink])) for ink in list(Ink)[1:]])
_SHORTEST_BAR, _LONGEST_BAR = 7, 21
_GAP = 2
# In dots. A jointed model changes everywhere in each frame, so a larger one costs more bytes.
_WIDEST_MODEL = 180
# In pixels: the largest shaded picture, and the largest whose edges are smoothed. Each limit keeps
# a frame's time and bytes down.
_LARGEST_SHADED, _LARGEST_SMOOTHED = 9000, 2600
_WEIGHTS = [min(255, 48 + 2 * chroma) for chroma in range(256)]

Piece = tuple[str, Ink]


@dataclass(frozen=True)
class Cells:
    """Arrays of [rows, columns]. Colours are 0xRRGGBB, or PLAIN."""

    glyphs: NDArray[np.uint32]
    fore: NDArray[np.int32]
    back: NDArray[np.int32]

    @classmethod
    def blank(cls, columns: int, rows: int) -> Self:
        plain = np.full((rows, columns), PLAIN, np.int32)
        return cls(np.full((rows, columns), SPACE, np.uint32), plain, plain.copy())

    def differs(self, other: Self) -> NDArray[np.bool_]:
        return (self.glyphs != other.glyphs) | (self.fore != other.fore) | (self.back != other.back)

    def text(self, row: int) -> str:
        return self.glyphs[row].tobytes().decode("utf-32-le")

    def runs(self, row: int) -> Iterator[tuple[str, int, int]]:
        """Split a row into runs of text, each with its foreground and background colours."""
        text = self.text(row)
        if not text:
            return
        start, fore, back = self._run_starts
        first, last = np.searchsorted(start, [row * len(text), (row + 1) * len(text)]).tolist()
        cuts = (start[first:last] - row * len(text)).tolist()
        for index, (left, right) in enumerate(pairwise([*cuts, len(text)]), first):
            yield text[left:right], fore[index], back[index]

    @cached_property
    def _run_starts(self) -> tuple[NDArray[np.intp], list[int], list[int]]:
        # A space takes the colour of a glyph nearby, so that a sparse row is a single run.
        inked = self.glyphs != SPACE
        nearby = np.where(inked, np.arange(inked.shape[1]), inked.argmax(axis=1, keepdims=True))
        fore = np.take_along_axis(self.fore, np.maximum.accumulate(nearby, axis=1), axis=1)
        starts = np.diff([fore, self.back], prepend=PLAIN - 1).any(axis=0)
        return np.flatnonzero(starts), fore[starts].tolist(), self.back[starts].tolist()

    def write(self, row: int, column: int, pieces: list[Piece]) -> None:
        for text, ink in pieces:
            text = text[: max(0, self.glyphs.shape[1] - column)]
            self.glyphs[row, column : column + len(text)] = [ord(letter) for letter in text]
            self.fore[row, column : column + len(text)] = _RGB[ink]
            column += len(text)


def rasterise(scene: Scene, columns: int, rows: int, colour: bool = True) -> Cells:
    cells = Cells.blank(columns, rows)
    if not (columns and rows):
        return cells
    scene = as_viewed(scene, colour)
    if scene.window is None and scene.picture is None and scene.shot is None:
        _list_gauges(cells, scene.gauges)
        return cells
    if scene.gauges and rows > 4:
        rows -= 1
        _line_up_gauges(cells, rows, scene.gauges)
    if scene.shot:
        _shaded(cells, scene.shot, view_for(scene), rows, colour)
    elif scene.picture is None:
        widest = _WIDEST_MODEL if scene.pose else math.inf
        inks = np.asarray(paint(scene, 2 * columns, 4 * rows, widest=widest))
        _dots(cells, inks > 0)
        cells.fore[:rows] = _RGB[np.maximum.reduce(_by_dot(inks))]
    else:
        _picture(cells, Image.open(io.BytesIO(scene.picture)), rows, colour)
    return cells


def _by_dot(pixels: NDArray) -> list[NDArray]:
    """Eight arrays of [rows, columns]: each cell's first dot, its second, and so on."""
    return [pixels[down::4, across::2] for down in range(4) for across in range(2)]


def _dots(cells: Cells, lit: NDArray[np.bool_]) -> None:
    bits = sum(dot * bit for dot, bit in zip(_by_dot(lit), _DOT_BITS.flat, strict=True))
    cells.glyphs[: len(lit) // 4] = np.where(bits, np.uint32(BRAILLE) + bits, SPACE)


def _shaded(cells: Cells, shot: Shot, view: View, rows: int, colour: bool) -> None:
    columns = cells.glyphs.shape[1]
    if not colour:  # Dots where the colour changes draw the edges.
        image = shade(shot, view, 2 * columns, 4 * rows).astype(int)
        steps = (np.diff(image, axis=axis, prepend=image.take([0], axis)) for axis in (0, 1))
        _dots(cells, np.maximum(*(np.abs(step).max(axis=2) for step in steps)) > 36)
        return
    scale = min(1.0, math.sqrt(_LARGEST_SHADED / (2 * columns * rows)))
    width, height = max(1, int(scale * columns)), 2 * max(1, int(scale * rows))
    smooth = width * height <= _LARGEST_SMOOTHED
    _half_blocks(cells, shade(shot, view, width, height, 1 + smooth), rows, 15 if smooth else 1)


def _picture(cells: Cells, image: Image.Image, rows: int, colour: bool) -> None:
    """Draw a picture in half blocks, or with no colour as dots where it is not background."""
    density = 1 if colour else 2
    size = (density * cells.glyphs.shape[1], 2 * density * rows)
    # Pillow weights an average by opacity. Vivid pixels get more, so that small marks survive.
    weighted = image.convert("RGB")
    red, green, blue = weighted.split()
    most = ImageChops.lighter(ImageChops.lighter(red, green), blue)
    least = ImageChops.darker(ImageChops.darker(red, green), blue)
    weighted.putalpha(ImageChops.subtract(most, least).point(_WEIGHTS))
    fitted = np.asarray(ImageOps.contain(weighted, size, Image.Resampling.BOX))[..., :3]
    if not fitted.size:
        return
    if colour:
        fine = image.mode == "L" or math.prod(size) <= _LARGEST_SMOOTHED
        _half_blocks(cells, fitted, rows, 15 if fine else 51)
    else:
        lit = np.abs(fitted - np.median(fitted, axis=(0, 1))).max(axis=2) > 48
        _dots(cells, _centred(lit, size, False))


def _centred(pixels: NDArray, size: tuple[int, int], fill: int) -> NDArray:
    top, left = (size[1] - pixels.shape[0]) // 2, (size[0] - pixels.shape[1]) // 2
    whole = np.full(size[::-1], fill, pixels.dtype)
    whole[top : top + pixels.shape[0], left : left + pixels.shape[1]] = pixels
    return whole


def _half_blocks(cells: Cells, image: NDArray, rows: int, step: int) -> None:
    """Colours are rounded to multiples of `step`: fewer shades take fewer bytes."""
    packed = (image.astype(np.int32) + step // 2) // step * step @ (0x10000, 0x100, 1)
    pixels = _centred(packed, (cells.glyphs.shape[1], 2 * rows), PLAIN)
    upper, lower = pixels[::2], pixels[1::2]
    # The greater colour is always the glyph's, so an edge costs one pair whichever way it faces.
    halves = np.where(upper > lower, UPPER_HALF, LOWER_HALF)
    cells.glyphs[:rows] = np.where(upper == lower, SPACE, halves)
    cells.fore[:rows] = np.where(upper == lower, PLAIN, np.maximum(upper, lower))
    cells.back[:rows] = np.minimum(upper, lower)


def _bar(gauge: Gauge, length: int) -> list[Piece]:
    """A needle on a scale, joined to the scale's zero so that the sign shows without colour."""
    zero, needle = (round(gauge.share(value) * (length - 1)) for value in (0, gauge.value))
    marks = ["─"] * length
    first, last = sorted((zero, needle))
    marks[first:last] = "━" * (last - first)
    marks[zero], marks[needle] = "┼", "●"
    scale = "".join(marks)
    return [
        (scale[:first], Ink.FAINT),
        (scale[first : last + 1], Ink.BLUE),
        (scale[last + 1 :], Ink.FAINT),
    ]


def _gauge(gauge: Gauge, bar: int, name: int) -> list[Piece]:
    return [
        (f"{gauge.name:>{name}.{name}} ", Ink.GROUND),
        *_bar(gauge, bar),
        (f" {gauge.reading}", Ink.BLANK),
    ]


def _line_up_gauges(cells: Cells, row: int, gauges: tuple[Gauge, ...]) -> None:
    """As many as fit on one row. Each has an equal share of it, so none moves as another grows."""
    columns = cells.glyphs.shape[1]
    words = max(len(gauge.name) + len(gauge.reading) + 2 for gauge in gauges)
    count = max(1, min(len(gauges), (columns + _GAP) // (words + _SHORTEST_BAR + _GAP)))
    share = min((columns + _GAP) // count, words + _LONGEST_BAR + 3 * _GAP)
    bar = max(_SHORTEST_BAR, min(_LONGEST_BAR, share - words - _GAP - 1) | 1)
    margin = max(0, columns + _GAP - count * share) // 2
    for index, gauge in enumerate(gauges[:count]):
        cells.write(row, margin + index * share, _gauge(gauge, bar, len(gauge.name)))


def _list_gauges(cells: Cells, gauges: tuple[Gauge, ...]) -> None:
    """One on each row, in as many columns as are needed and fit."""
    if not gauges:
        return
    rows, columns = cells.glyphs.shape
    name = min(max(len(gauge.name) for gauge in gauges), max(4, columns // 3))
    reading = max(7, *(len(gauge.reading) for gauge in gauges))
    words = name + reading + 2
    lists = max(1, min(-(-len(gauges) // rows), columns // (words + _SHORTEST_BAR)))
    bar = max(_SHORTEST_BAR, min(2 * _LONGEST_BAR, columns // lists - words - 1) | 1)
    if len(gauges) > lists * rows:
        hidden = len(gauges) - lists * (rows - 1)
        cells.write(rows - 1, 0, [(f"and {hidden} more".center(columns), Ink.GROUND)])
        rows, gauges = rows - 1, gauges[:-hidden]
    height = -(-len(gauges) // lists)
    top, margin = (rows - height) // 2, max(0, columns - lists * (words + bar)) // 2
    for index, gauge in enumerate(gauges):
        column = margin + index // height * (words + bar)
        cells.write(top + index % height, column, _gauge(gauge, bar, name))

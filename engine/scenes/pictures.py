"""Scenes as colour pictures, for a window or a GIF."""

import io
import math
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import chain, islice, pairwise

from PIL import Image, ImageDraw, ImageFont, ImageOps

from engine.scenes.geometry import Gauge, Ink, Scene
from engine.scenes.painting import COLOURS, paint
from engine.scenes.reel import as_viewed, view_for
from engine.scenes.shading.lighting import shade

GIF_SIZE = (480, 320)
GIF_SECONDS = 30  # the longest GIF: every frame is in memory until the file is written
_GIF_RATE = 25  # frames a second, roughly
_GIF_REST_MS = 1000  # the pause on the last frame
_PALETTE = list(chain.from_iterable(COLOURS[ink] for ink in Ink))
_MOST_SHADED = 60_000  # pixels. A larger picture is scaled up, to keep pace with playback.
_ROW, _NARROWEST = 24, 150  # of a gauge, in pixels


def picture(scene: Scene, width: int, height: int) -> Image.Image:
    image = Image.new("RGB", (width, height), COLOURS[Ink.BLANK])
    if (scene := as_viewed(scene)).shot:
        scale = min(1.0, math.sqrt(_MOST_SHADED / (width * height)))
        shaded = shade(
            scene.shot, view_for(scene), math.ceil(scale * width), math.ceil(scale * height)
        )
        return Image.fromarray(shaded).resize(image.size, Image.Resampling.BILINEAR)
    if scene.picture is not None:
        shown = Image.open(io.BytesIO(scene.picture)).convert("RGB")
        return ImageOps.pad(shown, image.size, Image.Resampling.BILINEAR, COLOURS[Ink.BLANK])
    pen, across = ImageDraw.Draw(image), max(1, width // _NARROWEST)
    if scene.window is None:
        down = max(1, height // (2 * _ROW))
        across = max(1, min(across, -(-len(scene.gauges) // down)))
        _draw_gauges(pen, scene.gauges[: across * down], across, width, top=_ROW // 2)
        return image
    drawn = max(1, height - 2 * _ROW) if scene.gauges else height
    # Supersampling: draw at twice the size, to smooth the edges.
    inks = paint(scene, 2 * width, 2 * drawn, stroke=3)
    inks.putpalette(_PALETTE)
    image.paste(inks.convert("RGB").reduce(2))
    gauges = scene.gauges[:across]
    _draw_gauges(pen, gauges, len(gauges), width, top=drawn + _ROW // 4)
    return image


def gif(scenes: Iterable[Scene], step_seconds: float) -> bytes:
    """Encode scenes as a GIF that plays at the task's own speed."""
    stride = max(1, round(1 / _GIF_RATE / step_seconds))
    kept = []
    for step, scene in enumerate(islice(scenes, max(1, int(GIF_SECONDS / step_seconds)))):
        if step % stride == 0:
            kept.append(scene)
    if step % stride:  # Always include the last frame, which shows how the episode ended.
        kept.append(scene)
    first, *rest = (
        picture(scene, *GIF_SIZE).quantize(64, Image.Quantize.FASTOCTREE) for scene in kept
    )
    # The format counts in hundredths of a second. Rounding the times keeps the error from growing.
    times = [10 * round(100 * frame * stride * step_seconds) for frame in range(len(kept))]
    file, durations = io.BytesIO(), [*(b - a for a, b in pairwise(times)), _GIF_REST_MS]
    first.save(file, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
    return file.getvalue()


@cache
def _font() -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(14)


def _draw_gauges(
    pen: ImageDraw.ImageDraw, gauges: Sequence[Gauge], across: int, width: int, top: int
) -> None:
    for index, gauge in enumerate(gauges):
        row, column = divmod(index, across)
        left, right = width * column / across + 16, width * (column + 1) / across - 16
        y = top + 2 * _ROW * row
        pen.text((left, y), gauge.name, COLOURS[Ink.GROUND], _font())
        pen.text((right, y), gauge.reading, "white", _font(), anchor="ra")
        y += _ROW
        zero, needle = (left + (right - left) * gauge.share(value) for value in (0, gauge.value))
        pen.line((left, y, right, y), COLOURS[Ink.FAINT])
        pen.line((zero, y - 4, zero, y + 4), COLOURS[Ink.GROUND])
        pen.line((zero, y, needle, y), COLOURS[Ink.BLUE], 3)
        pen.ellipse((needle - 3, y - 3, needle + 3, y + 3), COLOURS[Ink.BLUE])

"""The console's own cells as pictures, for the gallery and for a reader to judge."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from engine.scenes.geometry import Scene
from gairl_tui.widgets.scene_cells import LOWER_HALF, PLAIN, UPPER_HALF, rasterise

BACKGROUND, CAPTION, GAP = 0x121212, 22, 8


def as_terminal(scene: Scene, size: tuple[int, int], cell_width: int) -> Image.Image:
    """A scene in half blocks, as a terminal of that many columns and rows shows it."""
    cells = rasterise(scene, *size)
    halves = [
        np.where(cells.glyphs == half, cells.fore, cells.back) for half in (UPPER_HALF, LOWER_HALF)
    ]
    packed = np.stack(halves, axis=1).reshape(-1, size[0])
    packed = np.where(packed == PLAIN, BACKGROUND, packed)
    image = Image.fromarray((packed[..., None] >> (16, 8, 0)).astype(np.uint8))
    return image.resize(
        (cell_width * image.width, cell_width * image.height), Image.Resampling.NEAREST
    )


def captioned(image: Image.Image, text: str) -> Image.Image:
    whole = Image.new("RGB", (image.width, image.height + CAPTION), "white")
    whole.paste(image, (0, CAPTION))
    ImageDraw.Draw(whole).text((2, 2), text, "black", ImageFont.load_default(15))
    return whole


def tiled(images: Sequence[Image.Image], across: int) -> Image.Image:
    width, height = (max(each.size[axis] for each in images) + GAP for axis in (0, 1))
    whole = Image.new("RGB", (across * width - GAP, -(-len(images) // across) * height), "white")
    for index, image in enumerate(images):
        whole.paste(image, (index % across * width, index // across * height))
    return whole

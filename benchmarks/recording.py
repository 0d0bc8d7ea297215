"""Record the console as a GIF: `python benchmarks/recording.py docs/media/console.gif`.

It runs the real `gairl teach` in a pseudo-terminal and draws what the terminal received. The
keys are a script's, which reads the lander's gauges off the screen.
"""

import argparse
import re
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import matplotlib
import pyte
from PIL import Image, ImageDraw, ImageFont

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
from terminal import Terminal

CELL = (8, 16)  # pixels
FRAME_SECONDS = 0.1
_FONTS = Path(matplotlib.get_data_path()) / "fonts" / "ttf"
_BRAILLE_DOTS = ((0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (0, 3), (1, 3))


@cache
def cell(character: str, fore: str, back: str, bold: bool) -> Image.Image:
    image = Image.new("RGB", CELL, back)
    draw, code = ImageDraw.Draw(image), ord(character or " ") - 0x2800
    if 0 <= code < 256:  # The font has no braille.
        for x, y in (dot for bit, dot in enumerate(_BRAILLE_DOTS) if code >> bit & 1):
            draw.rectangle((4 * x, 4 * y, 4 * x + 2, 4 * y + 2), fore)
    else:
        bold = bold and character.isascii()
        font = ImageFont.truetype(_FONTS / f"DejaVuSansMono{'-Bold' * bold}.ttf", 13.4)
        draw.text((0, 0), character, fore, font)
    return image


def picture(screen: pyte.Screen) -> Image.Image:
    image = Image.new("RGB", (screen.columns * CELL[0], screen.lines * CELL[1]))
    for y in range(screen.lines):
        for x in range(screen.columns):
            each = screen.buffer[y][x]
            fore = "#dadada" if each.fg == "default" else f"#{each.fg}"
            back = "#121212" if each.bg == "default" else f"#{each.bg}"
            colours = (back, fore) if each.reverse else (fore, back)
            image.paste(cell(each.data, *colours, each.bold), (x * CELL[0], y * CELL[1]))
    return image


def verdict(terminal: Terminal, seconds: float) -> str:
    """Watch the clip, then praise a lander that comes down gently, upright and without drift."""
    readings, deadline = [], time.monotonic() + seconds
    while time.monotonic() < deadline or not readings:
        text = terminal.text()
        if found := re.search(r"tilt.*?([+-]\d+)°.*?([+-][\d.]+) m/s.*?([+-][\d.]+) m/s", text):
            readings.append([float(figure) for figure in found.groups()])
        time.sleep(0.1)
    if "Goal or failure" in text:
        at_rest = all(abs(fall) + abs(drift) < 0.3 for _, fall, drift in readings)
        return "g" if at_rest else "x"
    faults = [abs(tilt) / 8 + abs(fall - 2) / 1.5 + abs(drift) for tilt, fall, drift in readings]
    return "+" if sum(faults) / len(faults) < 2.4 else "-"


def perform(terminal: Terminal, warm_up: int) -> tuple[float, float]:
    """Returns when the part worth showing began and ended."""
    for number in range(warm_up + 4):
        terminal.wait_for("skip")
        if number == warm_up:
            began = time.monotonic()
        terminal.press(verdict(terminal, 1.7))
        time.sleep(0.2)
    for keys, seconds in (("\t", 3), ("\x1b[C", 0.5), ("\t", 4), ("", 2.5)):
        terminal.press(keys or verdict(terminal, 0.5))
        time.sleep(seconds)
    terminal.press("w")
    terminal.wait_for("it predicts")
    time.sleep(3.5)
    return began, time.monotonic()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out", type=Path)
    parser.add_argument("--warm-up", type=int, default=70, help="keys before the recording starts")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        command = ["teach", "lunarlander", "--out", Path(folder) / "lunarlander-1"]
        with Terminal(*command, size=(110, 30), env={"COLORTERM": "truecolor"}) as terminal:
            try:
                began, ended = perform(terminal, given.warm_up)
            finally:
                terminal.press("\x03")
                terminal.process.wait()
    screen, frames = pyte.Screen(*terminal.size), []
    stream = pyte.ByteStream(screen)
    for moment, data in terminal.received:
        while began + len(frames) * FRAME_SECONDS < min(moment, ended):
            frames.append(picture(screen))
        stream.feed(data)
    sample = Image.new("RGB", (frames[0].width, 8 * frames[0].height))
    for row in range(8):
        sample.paste(frames[row * (len(frames) - 1) // 7], (0, row * frames[0].height))
    palette = sample.quantize(255)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    first.save(given.out, save_all=True, append_images=rest, duration=1e3 * FRAME_SECONDS, loop=0)
    print(f"{given.out}: {len(frames)} frames, {given.out.stat().st_size / 1e3:.0f} kB")


if __name__ == "__main__":
    main()

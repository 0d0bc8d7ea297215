"""Record the console as a GIF: `python benchmarks/recording.py docs/media/console.gif`.

It runs the real `gairl teach` on Meta-World's push in a pseudo-terminal, and draws what the
terminal received. The keys are a simulated teacher's. The GIF holds parts of one run, each at its
real speed: the first clips, a question of the last check, and the closing screen.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import matplotlib
import pyte
from overlays import environment_with
from PIL import Image, ImageDraw, ImageFont
from robots.catalogue import ROBOTS
from screen_teacher import Answer, latest_answer, seated

from engine.ipc.client import Client
from engine.runs.address import is_live

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
from terminal import PROBE, Terminal, wait_for

ROBOT = "push"
OPTIONS = {"labels": 100, "steps": 30_000, "seed": 1}  # of `gairl teach`, by default
SIZE, CELL = (110, 30), (8, 16)  # in cells, and a cell in pixels
FRAME_SECONDS = 0.1
FILMED_CLIPS = range(1, 5)  # by how many labels have been given before each
FILMED_CHECK = 2  # by how many labels are left
CLIP_SECONDS, CHECK_SECONDS, CLOSING_SECONDS = 2.2, 5.0, 7.0
SETTLE_SECONDS = 1.6  # A check refuses an earlier key.
KEY_SECONDS = 0.3  # Keys that come closer together are taken for a held key.
_FONTS = Path(matplotlib.get_data_path()) / "fonts" / "ttf"
_BRAILLE_DOTS = ((0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (0, 3), (1, 3))
_BLOCKS = {"▀": (0, 0.5), "▄": (0.5, 1), "█": (0, 1)}  # top and bottom. The font's leave gaps.
_DEMONSTRATIONS = f"""
from learning_run import Experiment, recorded
print(recorded(Experiment({ROBOT!r}, "default"))[0])
"""

Part = tuple[float, float]  # when it began and ended


@cache
def cell(character: str, fore: str, back: str, bold: bool) -> Image.Image:
    image = Image.new("RGB", CELL, back)
    draw, code = ImageDraw.Draw(image), ord(character or " ") - 0x2800
    if 0 <= code < 256:  # The font has no braille.
        for x, y in (dot for bit, dot in enumerate(_BRAILLE_DOTS) if code >> bit & 1):
            draw.rectangle((4 * x, 4 * y, 4 * x + 2, 4 * y + 2), fore)
    elif character in _BLOCKS:
        top, bottom = (CELL[1] * edge for edge in _BLOCKS[character])
        draw.rectangle((0, top, CELL[0], bottom - 1), fore)
    else:
        draw.text((0, 0), character, fore, _font(bold and character.isascii()))
    return image


@cache
def _font(bold: bool) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(_FONTS / f"DejaVuSansMono{'-Bold' * bold}.ttf", 13.4)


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


def teach(terminal: Terminal, client: Client, folder: Path) -> list[Part]:
    """Give each label when training needs it. Returns the parts to show."""
    parts, answered, labels = [], 0, 0

    def fresh() -> Answer | None:
        answer = latest_answer(folder)
        suits = answer and answer.check == client.status.progress.checking
        return answer if suits and answer.number > answered else None

    while not client.wait_until(
        lambda now: now.progress.labels_awaited or now.progress.finished
    ).progress.finished:
        answer, began = wait_for(fresh, terminal.text), time.monotonic()
        left = client.status.progress.label_budget - labels
        filmed = left == FILMED_CHECK if answer.check else labels in FILMED_CLIPS
        if answer.check:
            time.sleep(CHECK_SECONDS if filmed else SETTLE_SECONDS)
        else:
            time.sleep(CLIP_SECONDS if filmed else KEY_SECONDS)
        terminal.press(answer.key)
        answered, labels = answer.number, labels + 1
        wait_for(lambda given=labels: client.status.progress.labels == given, terminal.text)
        if filmed:
            parts.append((began, time.monotonic()))
    return parts


def close(terminal: Terminal) -> Part:
    """The closing screen, once both policies have a first figure."""
    terminal.wait_for("─ After ─")
    terminal.press(" ")  # Paused, it leaves the processor to the evaluation.
    while "playing…" in terminal.text():
        time.sleep(1)
    terminal.press(" ")
    time.sleep(KEY_SECONDS)
    began = time.monotonic()
    time.sleep(CLOSING_SECONDS)
    return began, time.monotonic()


def perform(folder: Path, options: list[str]) -> tuple[Terminal, list[Part]]:
    robot, run = ROBOTS[ROBOT], folder / f"{ROBOT}-1"
    env = environment_with(robot.overlay) | {"COLORTERM": "truecolor"}
    env["XDG_STATE_HOME"] = str(folder)  # so that the camera is the automatic one
    printed = subprocess.check_output(
        [sys.executable, "-c", _DEMONSTRATIONS], cwd=Path(__file__).parent, env=env, text=True
    )
    env["PYTHONPATH"] = seated(folder) + os.pathsep + env["PYTHONPATH"]
    command = ["teach", robot.task, "--demos", printed.splitlines()[-1], "--out", run]
    command += [f"--set=env.{key}={value}" for key, value in robot.settings["env"].items()]
    command += [*options, "--set=workers=0"]
    try:
        with Terminal(*command, size=SIZE, env=env) as terminal:
            terminal.wait_for("before any teaching")
            with Client(run) as client:
                parts = teach(terminal, client, folder)
            return terminal, [*parts, close(terminal)]
    finally:
        if is_live(run):
            Client(run).stop()


def frames_of(received: list[tuple[float, bytes]], parts: list[Part]) -> list[Image.Image]:
    due = [
        began + index * FRAME_SECONDS
        for began, ended in parts
        for index in range(int((ended - began) / FRAME_SECONDS))
    ]
    screen, frames = pyte.Screen(*SIZE), []
    stream = pyte.ByteStream(screen)
    for moment, data in received:
        before, probe, after = data.partition(PROBE)  # A probe comes between two whole frames.
        stream.feed(before)
        while probe and len(frames) < len(due) and due[len(frames)] < moment:
            frames.append(picture(screen))
        stream.feed(after)
    return frames


def save(frames: list[Image.Image], out: Path) -> None:
    sample = Image.new("RGB", (frames[0].width, 8 * frames[0].height))
    for row in range(8):
        sample.paste(frames[row * (len(frames) - 1) // 7], (0, row * frames[0].height))
    palette = sample.quantize(255, Image.Quantize.MAXCOVERAGE)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    first.save(out, save_all=True, append_images=rest, duration=1e3 * FRAME_SECONDS, loop=0)
    print(f"{out}: {len(frames)} frames, {out.stat().st_size / 1e3:.0f} kB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out", type=Path)
    for name, default in OPTIONS.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    given = parser.parse_args()
    options = [f"--{name}={getattr(given, name)}" for name in OPTIONS]
    with tempfile.TemporaryDirectory() as folder:
        terminal, parts = perform(Path(folder), options)
    save(frames_of(terminal.received, parts), given.out)


if __name__ == "__main__":
    main()

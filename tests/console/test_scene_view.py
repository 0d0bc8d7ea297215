"""The scene view, in Textual's test pilot and as a real terminal shows it."""

import os
import pty
import select
import subprocess
import sys
import termios
import time
from pathlib import Path

import pyte
import pytest
from drawn_tasks import film, needs_bullet, scenes_of
from folders import SUPPORT
from textual.app import App
from textual.screen import ModalScreen

from engine.scenes.geometry import Gauge, Ink, Line, Scene, Window
from gairl_tui.widgets.scene_camera import MOST_BYTES
from gairl_tui.widgets.scene_cells import PLAIN, rasterise
from gairl_tui.widgets.scene_view import SceneView


class Frame(App):
    CSS = "SceneView { border: round white; } ModalScreen { background: red; }"

    def compose(self):
        yield SceneView()

    def on_mount(self):
        self.view = self.query_one(SceneView)

    def key_n(self):
        self.view.show(self.waiting.pop(0))

    def key_s(self):
        self.call_after_refresh(self._driver.write, "\x1b]2;settled\a")  # the window's title

    def key_m(self):
        self.push_screen(ModalScreen()) if len(self.screen_stack) == 1 else self.pop_screen()

    def key_t(self):
        self.notify("a toast that stays on top", timeout=600)


def lines(cells):
    return [cells.text(row) for row in range(len(cells.glyphs))]


def test_dots_fall_in_their_places_in_a_braille_cell():
    diagonal = Scene(Window(0, 0, 3, 3), figure=(Line(((0, 0), (3, 3)), Ink.BLUE),))
    assert lines(rasterise(diagonal, 2, 1)) == ["⡠⠊"]


def test_a_gauge_shows_its_sign_without_colour():
    left, right = (
        lines(rasterise(Scene(gauges=(Gauge("x", value, -1, 1, "1"),)), 18, 1))[0].split()
        for value in (-5, 1)
    )
    assert (left[1], right[1]) == ("●━━┼───", "───┼━━●")


def test_gauges_that_do_not_fit_are_counted():
    gauges = tuple(Gauge(f"obs_{i}", 0, -1, 1, "0") for i in range(30))
    shown = "\n".join(lines(rasterise(Scene(gauges=gauges), 50, 6)))
    assert f"and {30 - shown.count('obs_')} more" in shown


@pytest.mark.parametrize("task", ["lunarlander", "DrawnMural-v0", "DrawnBlind-v0"])
def test_a_scene_fills_a_view_of_any_size(task):
    scene = scenes_of(film(task, 2))[-1]
    for columns, rows in [(0, 0), (1, 1), (0, 5), (3, 2), (200, 1), (1, 60), (50, 14), (333, 77)]:
        for colour in (True, False):
            shown = lines(rasterise(scene, columns, rows, colour))
            assert [len(line) for line in shown] == [columns] * rows


def test_without_colour_a_picture_becomes_dots():
    scene = scenes_of(film("Pendulum-v1", 1))[0]
    cells = rasterise(scene, 50, 14, colour=False)
    assert "⣿" in "".join(lines(cells))
    assert (cells.back == PLAIN).all()


async def test_the_view_redraws_its_scene_when_it_is_resized():
    scene, app = scenes_of(film("cartpole", 1))[0], Frame()
    async with app.run_test(size=(52, 16)) as pilot:
        app.view.show(scene)
        for columns, rows in [(50, 14), (140, 40), (20, 4)]:
            await pilot.resize_terminal(columns + 2, rows + 2)
            await pilot.pause()
            painted = app.view.render_lines(app.view.outer_size.region)
            assert [strip.text[1:-1] for strip in painted[1:-1]] == lines(
                rasterise(scene, columns, rows)
            )


class Terminal:
    """This file, run as a program on a terminal that can be read."""

    def __init__(self, task):
        self.screen, self.received = pyte.Screen(142, 42), 0
        self.stream = pyte.ByteStream(self.screen)
        self.pty, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, (42, 142))
        environment = {**os.environ, "TERM": "xterm-256color", "COLORTERM": "truecolor"}
        environment["PYTHONPATH"] = os.pathsep.join([str(SUPPORT), *sys.path])
        for name in ("NO_COLOR", "COLUMNS", "LINES"):
            environment.pop(name, None)
        self.process = subprocess.Popen(
            [sys.executable, Path(__file__), task],
            stdin=theirs,
            stdout=theirs,
            stderr=theirs,
            env=environment,
        )
        os.close(theirs)

    def press(self, keys, until):
        os.write(self.pty, keys.encode())
        deadline = time.monotonic() + 60
        while not until():
            assert time.monotonic() < deadline, "\n".join(self.screen.display)
            if select.select([self.pty], [], [], 0.1)[0]:
                self.received += len(output := os.read(self.pty, 1 << 16))
                self.stream.feed(output)

    def shows(self, scene, rows=40):
        cells = rasterise(scene, 140, 40)
        return all(
            (cell := self.screen.buffer[y + 1][x + 1]).data == glyph
            and (cells.fore[y, x] == PLAIN or glyph == " " or cell.fg == f"{cells.fore[y, x]:06x}")
            and cell.bg == ("121212" if cells.back[y, x] == PLAIN else f"{cells.back[y, x]:06x}")
            for y in range(rows)
            for x, glyph in enumerate(cells.text(y))
        )


@pytest.mark.parametrize(
    ("task", "frame_bytes"),
    [
        pytest.param("halfcheetah", 2333, marks=needs_bullet),
        ("Pendulum-v1", 2333),
        ("HalfCheetah-v5", MOST_BYTES / 20),
    ],
)
def test_a_terminal_shows_each_scene_for_few_bytes_and_overlays_stay_whole(task, frame_bytes):
    scenes, terminal = scenes_of(film(task, 10)), Terminal(task)
    screen = terminal.screen
    try:
        terminal.press("", until=lambda: screen.buffer[41][141].data == "╯")
        terminal.press("n", until=lambda: terminal.shows(scenes[0]))
        terminal.press("s", until=lambda: screen.title == "settled")  # Start-up repaints it all.
        terminal.received = 0
        terminal.press("nnnnnn", until=lambda: terminal.shows(scenes[6]))
        assert terminal.received / 6 < frame_bytes

        terminal.press("m", until=lambda: screen.buffer[41][141].bg == "ff0000")
        terminal.press("nm", until=lambda: terminal.shows(scenes[7]))
        terminal.press("t", until=lambda: "a toast that stays on top" in "".join(screen.display))
        terminal.press("nn", until=lambda: terminal.shows(scenes[9], rows=34))
        assert "a toast that stays on top" in "".join(screen.display)
    finally:
        terminal.process.kill()
        terminal.process.wait()
        os.close(terminal.pty)


if __name__ == "__main__":
    frame = Frame()
    frame.waiting = scenes_of(film(sys.argv[1], 10))
    frame.run()

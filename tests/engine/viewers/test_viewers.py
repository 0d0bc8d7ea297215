"""The pop-out viewers, on a virtual display of their own."""

import os
import subprocess
import sys
import time
from contextlib import closing

import numpy as np
import psutil
import pytest
from drawn_tasks import film, needs_bullet, scenes_of, settings_for
from PIL import ImageGrab

from engine.errors import InputError
from engine.viewers.handle import Viewer

KINDS = ["lunarlander", "double-pendulum", pytest.param("hopper", marks=needs_bullet)]


def wait_until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def screenshot():
    return np.asarray(ImageGrab.grab(xdisplay=os.environ["DISPLAY"]), np.int16)


def settled(unlike):
    """The screen, once it is steady and differs from `unlike`."""
    shots = [unlike]

    def steady():
        shots.append(screenshot())
        moved = np.count_nonzero(np.abs(shots[-1] - unlike) > 40) > 300
        return moved and len(shots) > 5 and np.array_equal(shots[-1], shots[-5])

    wait_until(steady)
    return shots[-1]


def open_viewer(task):
    """The viewer, and its process."""
    others = set(psutil.Process().children())
    viewer = Viewer(settings_for(task))
    (process,) = set(psutil.Process().children()) - others
    return viewer, process


@pytest.mark.parametrize("task", KINDS)
def test_a_viewer_mirrors_scenes_and_hands_back_keys(display, task):
    first, *_, last = scenes_of(film(task, 40))
    blank, (viewer, process) = screenshot(), open_viewer(task)
    with closing(viewer):
        viewer.show(first)
        wait_until(lambda: viewer.keys() or viewer.opened or not viewer.open)
        assert viewer.failure is None
        loaded = " ".join(part.path for part in process.memory_maps())
        assert {"lunarlander": "pygame", "double-pendulum": "_simulate", "hopper": "pybullet"}[
            task
        ] in loaded
        before = settled(unlike=blank)
        viewer.show(last)
        after = settled(unlike=before)

        start, presses = time.monotonic(), []
        subprocess.run(["xdotool", "mousemove", "320", "240", "sleep", "0.5"], check=True)
        for count, key in enumerate(["equal", "q g", "Down", "comma"], 1):
            subprocess.run(["xdotool", "key", *key.split()], check=True)
            wait_until(lambda: presses.extend(viewer.keys()) or len(presses) >= count)  # noqa: B023
        assert [press.key for press in presses] == ["equals_sign", "g", "down", "comma"]
        assert all(start < press.time < time.monotonic() for press in presses)
        # The simulators' own uses of those keys, such as fog, leave no trace.
        wait_until(lambda: np.array_equal(screenshot(), after))
    assert not process.is_running()


def test_a_stalled_or_killed_viewer_neither_blocks_nor_raises(display):
    scene, (viewer, process) = scenes_of(film("cartpole", 1))[0], open_viewer("cartpole")
    with closing(viewer):
        process.suspend()
        for _ in range(20):
            viewer.show(scene._replace(picture=bytes(1_000_000)))
        assert viewer.open
        process.kill()
        wait_until(lambda: not viewer.open)
        viewer.show(scene)
        assert viewer.keys() == []
        assert "viewer" in viewer.failure


def test_a_viewer_ends_with_the_process_that_opened_it(display):
    code = (
        "import time; from engine.config.settings import Settings\n"
        "from engine.viewers.handle import Viewer\n"
        "viewer = Viewer(Settings(task='cartpole', labels=0, steps=1))\n"
        "while viewer.open and not viewer.opened: viewer.keys(); time.sleep(0.1)\n"
        "print(viewer.opened, flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with psutil.Popen([sys.executable, "-c", code], **pipes) as console:
        assert console.stdout.readline() == b"True\n"
        (process,) = console.children()
        console.kill()
    wait_until(lambda: not process.is_running() or process.status() == psutil.STATUS_ZOMBIE)


def test_with_no_display_the_viewer_says_how_to_get_one(monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr("sys.platform", "linux")
    with pytest.raises(InputError, match="ssh -X"):
        Viewer(settings_for("cartpole"))


@pytest.mark.parametrize("task", KINDS[:2])
def test_a_display_that_has_gone_is_named(monkeypatch, tmp_path, task):
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))
    monkeypatch.setenv("WAYLAND_DISPLAY", "gone")
    with closing(Viewer(settings_for(task))) as viewer:
        wait_until(lambda: not viewer.open)
        assert "does not answer" in viewer.failure

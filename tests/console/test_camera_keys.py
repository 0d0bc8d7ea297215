"""The camera keys change the picture on screen at once, and the choice is kept."""

from concurrent.futures import Future
from types import SimpleNamespace

import filmed_tasks  # noqa: F401
import numpy as np
import pytest
from drawn_tasks import film, scenes_of

from engine.data.frames import frame_of
from engine.scenes import view
from engine.scenes.rendered_clip import RenderedClip
from gairl_tui.app import Console
from gairl_tui.playback.mode import Loop
from gairl_tui.screens.playing import Playing
from gairl_tui.widgets.scene_camera import MOST_BYTES, ByteBudget

TASK = "FilmedSelfDrawn-v0"


@pytest.fixture(autouse=True)
def _own_state(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))


async def test_each_key_changes_a_paused_picture_and_the_choice_outlives_the_console():
    filmed, answer = film(TASK, 3), Future()
    answer.set_result([frame_of(np.full((8, 8, 3), 255, np.uint8))] * 3)
    screen = Playing(lambda command: answer)
    play = filmed.play
    screen.playback = Loop(
        [RenderedClip(play.steps, play.poses, scenes_of(filmed), np.zeros(3))], [""]
    )
    screen.paused = True
    async with Console(lambda: screen).run_test(size=(80, 24)) as pilot:
        await pilot.pause(0.1)
        seen = [screen._views[0]._cells]
        for key in "lkzpmm":
            await pilot.press(key)
            await pilot.pause(0.15)
            seen.append(screen._views[0]._cells)
            assert seen[-1].differs(seen[-2]).any(), key
        assert seen[-1].back.max() == 0xFFFFFF
        view._views.clear()
        assert view.view_of(TASK) == view.View(view.OWN_RENDER, 15, -15, 1.25, False)
        await pilot.press("o")
        await pilot.pause(0.15)
        assert not screen._views[0]._cells.differs(seen[0]).any()


def test_a_damaged_file_of_views_gives_the_default(tmp_path):
    (tmp_path / "gairl").mkdir()
    (tmp_path / "gairl" / "views.json").write_text('{"task": {"zoom": 0}}')
    assert view.view_of("task") == view.View()


def test_frames_are_dropped_to_keep_within_the_bytes_allowed():
    budget, shown = ByteBudget(), SimpleNamespace(sent=0)
    for tick in range(400):
        shown.sent += 9000 * budget.allows([shown], 100 + tick / 40)
    assert shown.sent / 10 == pytest.approx(MOST_BYTES, rel=0.05)

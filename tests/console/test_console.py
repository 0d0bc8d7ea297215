"""The console's screens under Textual's Pilot, on a real engine."""

import asyncio
import subprocess
import time
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from consoles import opened, teaching
from serving import cartpole_run
from textual import events
from textual.geometry import Size
from toy_tasks import small

from engine.demos.reading import read_demos
from engine.errors import RunError
from engine.feedback.journal import Journal
from engine.launch.options import Options
from engine.service.clip_renderer import ClipRenderer
from gairl_tui.screens.closing import Closing
from gairl_tui.screens.record import RecordScreen
from gairl_tui.screens.start import Start


async def test_three_modes_feed_one_journal_and_any_question_can_be_skipped():
    async with teaching() as trainer:
        await trainer.until("[b]run")
        skipped = trainer.app.screen.playback.question
        await trainer.press("s", "Skipped")
        assert trainer.app.screen.playback.question is not skipped
        await trainer.press("up", "✓ #1 good saved")
        await trainer.press("tab", "Which is better?")
        await trainer.press("plus", "Not saved")
        await trainer.press("right", "#2 right is better saved")
        await trainer.press("tab", "─ Live ─")
        await trainer.press("minus", "#3 bad saved")
        found = [(label.mode, label.key, len(label.clips)) for label in trainer.labels]
        assert found == [("clips", "good", 1), ("pairs", "right", 2), ("live", "bad", 1)]


async def test_a_trainer_who_only_praises_is_led_to_pairs_once(monkeypatch):
    monkeypatch.setattr("engine.feedback.outgrown.LATEST", 2)
    monkeypatch.setattr("engine.feedback.outgrown.PRAISED", 2)
    async with teaching() as trainer:
        await trainer.press("up", "#1 good saved")
        await trainer.press("plus", "pairs will teach more")
        await trainer.until("Which is better?")
        await trainer.press("tab", "─ Live ─")
        await trainer.press("tab", "─ Clip ─")
        await trainer.press("up", "#3 good saved")
        assert trainer.app.screen.mode == "clips"


async def test_undo_removes_the_label_and_asks_again():
    async with teaching() as trainer:
        asked = trainer.app.screen.playback.question
        await trainer.press("minus", "#1 bad saved")
        await trainer.press("u", "#1 bad undone")
        assert trainer.labels == [] and trainer.app.screen.playback.question is asked
        await trainer.press("u", "no label of yours")


async def test_a_key_that_could_not_be_written_is_not_acknowledged(monkeypatch):
    def full(*_):
        raise RunError("No space left on device.")

    async with teaching() as trainer:
        monkeypatch.setattr(Journal, "_append", full)
        await trainer.press("plus", "Not saved. No space left")
        assert "✓" not in trainer.text


async def test_a_held_key_counts_once_and_bunched_presses_all_count():
    async with teaching(mode="live") as trainer:
        start = time.monotonic() + 60  # ahead of the clock, so no pause in this test looks real
        for moment in [0, *(0.5 + np.arange(30) / 30)]:
            await trainer.press("plus", at=start + moment)
        await trainer.until("a held key counts once")
        assert len(trainer.labels) == 1
        for moment in (2, 2.25, 2.74, 2.75, 3):
            await trainer.press("minus", at=start + moment)
        await trainer.until(lambda: len(trainer.labels) == 6)


async def test_rewinding_marks_a_moment_which_the_history_can_change_and_remove():
    async with teaching(mode="live") as trainer:
        live_buffer = trainer.app.screen.live_buffer
        await trainer.until(lambda: live_buffer.position > 2)
        await trainer.press("comma", "Rewound")
        moment = live_buffer.at(live_buffer.position).steps.observations
        await trainer.press("plus", "#1 good saved")
        assert np.array_equal(trainer.labels[0].clips[0].steps.observations, moment)
        await trainer.press("h", "#1, live, by you")
        await trainer.press("minus", "#1 changed to bad")
        assert trainer.labels[0].key == "bad"
        await trainer.press("r", "removed")
        assert trainer.labels == []


async def test_driving_latches_an_arrow_and_saves_only_the_steps_that_it_changed():
    async with teaching(mode="live") as trainer:
        await trainer.press("t", "A key below starts")
        await trainer.press("right", "push right held")
        trainer.app.screen.speed = 40
        await trainer.until("It ended")
        await trainer.press("t", "saved for the agent to copy")
        assert set(read_demos(trainer.run.folder / "driven.npz").steps.actions) == {1}
        assert trainer.labels == []


async def test_finishing_gives_a_verdict_that_can_be_checked_and_extending_goes_on(monkeypatch):
    monkeypatch.setattr("gairl_tui.screens.closing.EPISODES", 2)
    monkeypatch.setattr("gairl_tui.screens.teach.COMPARISONS", 1)
    async with teaching(check_share=0.2) as trainer:
        await trainer.press("f", "─ After ─")
        assert isinstance(trainer.app.screen, Closing)
        await trainer.until(lambda: trainer.text.count("95% interval") == 2)
        await trainer.until("never compared")
        await trainer.press("c", "[check: ")
        await trainer.answer_check("down")
        await trainer.until("in 0 of 1, with 1 equal")
        assert len(set(trainer.labels[0].players)) == 2
        await trainer.press("e", "Extended by 300 steps and 10 labels")
        await trainer.until("needs ")


async def test_every_figure_stays_in_sight_through_resizes_without_colour(monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    figures = {
        200: ("phase", "0/40", "steps/s", "time left", "demos 211", "Too early", "? help"),
        20: (),
        80: ("needs ", "0/40", "steps", "left", "Too early", "Usual play", "? help"),
    }
    async with teaching() as trainer:
        for size in ((200, 50), (20, 6), (80, 24)):
            trainer.app.post_message(events.Resize(Size(*size), Size(*size)))
            await trainer.until(lambda size=size: trainer.app.screen.size == size)
            for words in figures[size[0]]:
                await trainer.until(words)
        await trainer.press("question_mark", "How to teach well")
        await trainer.press("question_mark", lambda: "How to teach" not in trainer.text)
        await trainer.press("w", "Nothing yet")
        await trainer.press("w", lambda: "Nothing yet" not in trainer.text)
        await trainer.press("v")
        await trainer.until(lambda: any("display" in n.message for n in trainer.app._notifications))


async def test_a_key_in_the_pop_out_viewer_is_a_label_and_closing_it_changes_nothing(display):
    async with teaching() as trainer:
        screen = trainer.app.screen
        await trainer.press("v", lambda: screen.viewer and screen.viewer.opened)
        keys = ["xdotool", "mousemove", "320", "240", "sleep", "0.5", "key", "minus"]
        await asyncio.to_thread(subprocess.run, keys, check=True)
        await trainer.until("#1 bad saved")
        await trainer.press("v", "Closed the viewer")
        await trainer.press("plus", "#2 good saved")


async def test_a_method_without_labels_is_watched_and_declines_keys():
    async with teaching(method="gail", teacher="none", labels=0, steps=10**7) as trainer:
        await trainer.until("expert")
        await trainer.press("plus", "Not saved. The method gail takes no labels")
        assert trainer.labels == []


async def test_the_start_screen_previews_a_choice_and_refuses_a_wrong_path():
    async with opened(partial(Start, [cartpole_run("earlier")])) as trainer:
        await trainer.until("earlier")
        await trainer.press("down", "Start mountaincar")
        await trainer.until(lambda: trainer.picture and "10 episodes" in trainer.text)
        trainer.app.screen.demos.value = "missing.npz"
        await trainer.press("enter", lambda: trainer.text.count("missing.npz") == 2)
        trainer.app.screen.demos.value = ""
        await trainer.until("Looking")
        await trainer.press("enter")
        await trainer.until(lambda: trainer.app.return_value)
    assert trainer.app.return_value == Options("mountaincar", "gairl", at_console=True)
    assert not Path("runs").exists()


async def test_recording_the_double_pendulum_nudges_its_force():
    saved = []
    with closing(ClipRenderer(small("double-pendulum"))) as renderer:
        controls, drive = renderer.controls(), partial(renderer.drive, "")
        async with opened(
            partial(RecordScreen, "mine.npz", controls, drive, saved.append)
        ) as trainer:
            await trainer.until(lambda: trainer.picture)
            trainer.app.screen.speed = 20
            await trainer.press("left")
            await trainer.press("left", "It ended")
            await trainer.press("q", lambda: saved)
    assert saved[0].terminations[-1]
    assert saved[0].actions[[0, -1], 0] == pytest.approx([0, -0.2])


async def test_eight_actions_are_recorded_with_every_key_on_a_small_screen():
    saved = []
    with closing(ClipRenderer(small("Ant-v5"))) as renderer:
        screen = partial(RecordScreen, "mine.npz", renderer.controls(), partial(renderer.drive, ""))
        async with opened(partial(screen, saved.append)) as trainer:
            await trainer.until("- = action_7")
            assert all(f"action_{axis}" in trainer.app.screen.pad.text for axis in range(8))
            await trainer.press("2", "action_2 +0.5")
            await trainer.press("minus", "action_7 -0.5")
            live_buffer = trainer.app.screen.driving.live_buffer
            start = live_buffer.position
            await trainer.until(lambda: live_buffer.position > start + 1)
            await trainer.press("q", lambda: saved)
    assert saved[0].actions[-1].tolist() == [0, 0, 0.5, 0, 0, 0, 0, -0.5]


def test_the_console_needs_a_terminal_and_leaves_no_run_without_one(gairl):
    assert "needs a terminal" in gairl("teach", "cartpole").mistake
    assert not Path("runs").exists()

"""`gairl watch` and `gairl doctor`."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from drawn_tasks import film, settings_for
from PIL import Image, ImageSequence

from engine.data.transitions import Transitions
from engine.demos.formats.native import write_native
from engine.envs.make import EnvFactory
from engine.evaluation.episodes import play_episodes
from engine.policy.frozen import Policy
from engine.runs.folder import Run
from engine.viewers.watch import open_playlist
from gairl_tui import checkup
from gairl_tui.player import Player
from gairl_tui.widgets.scene_view import SceneView


@pytest.fixture
def demos():
    """Two episodes of CartPole."""
    filmed = film("cartpole", 500)
    second = filmed.envs.collect(Policy.random(filmed.spaces), 500, to_first_end=True)
    steps = Transitions.join([filmed.play.steps, second.steps])
    write_native(Path("[b]demos.npz"), steps, {"task": "cartpole"})
    return steps


@pytest.fixture
def run():
    made = Run.create(Path("runs/lander"), settings_for("lunarlander"))
    made.save_policy(Policy.random(film("lunarlander", 1).spaces))
    return made


def test_a_gif_plays_at_the_tasks_own_speed(gairl, demos):
    assert gairl("watch", "[b]demos.npz", "--gif", "a.gif", "--episode", 2).status == 0
    with Image.open("a.gif") as gif:
        *playing, _ = (frame.info["duration"] for frame in ImageSequence.Iterator(gif))
    assert sum(playing) == pytest.approx(20 * len(demos[demos.episodes()[1]]), abs=40)


def test_demonstrations_of_a_task_with_options_are_watched_with_them(gairl):
    steps = film("lunarlander", 5).play.steps
    throttled = replace(steps, actions=np.zeros((len(steps), 2), np.float32))
    write_native(Path("mine.npz"), throttled, {"task": "lunarlander"})
    assert "actions have 2" in gairl("watch", "mine.npz", "--gif", "a.gif").mistake
    assert gairl("watch", "mine.npz", "--gif", "a.gif", "--set", "env.continuous=true").status == 0


def test_a_run_plays_the_episodes_that_eval_scores(gairl, run):
    scored = play_episodes(EnvFactory.of(run.settings), run.load_policy(), 2, seed=3, processes=1)
    with closing(open_playlist("lander", None, 3, False)) as playlist:
        shown = playlist.episode(1).steps
    assert np.array_equal(shown.next_observations, scored[scored.episodes()[1]].next_observations)
    assert gairl("watch", "lander", "--gif", "a.gif").status == 0
    with Image.open("a.gif") as gif:
        assert gif.n_frames > 10


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere"], "no run or file"),
        (["[b]demos.npz"], "needs a terminal"),
        (["[b]demos.npz", "--gif", "a.png"], ".gif"),
        (["[b]demos.npz", "--gif", "a.gif", "--episode", 3], "2 episodes"),
        (["[b]demos.npz", "--gif", "a.gif", "--task", "lunarlander"], "8"),
        (["nameless.npz", "--gif", "a.gif"], "--task"),
        (["foreign.npz", "--gif", "a.gif"], "If you trust"),
    ],
)
def test_a_mistake_gets_one_message_and_runs_nothing(gairl, demos, arguments, message):
    write_native(Path("nameless.npz"), demos, {})
    write_native(Path("foreign.npz"), demos, {"task": "stranger:Task-v0"})
    Path("stranger.py").write_text("open('ran', 'w').close()")
    outcome = gairl("watch", *arguments)
    assert (outcome.status, outcome.err.count("\n")) == (2, 1)
    assert message in outcome.err
    assert not (Path("ran").exists() or Path("a.gif").exists())


async def test_the_player_steps_and_changes_episode(demos, monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    with closing(open_playlist("[b]demos.npz", None, 0, False)) as playlist:
        player = Player(playlist, "[b]demos.npz")
        player.paused = True
        async with player.run_test() as pilot:
            await pilot.press("left", ".", ".", ".", ",", "v")
            while "step 3/" not in (status := str(player.query_one("#status").render())):
                await pilot.pause(0.05)
            second = demos[demos.episodes()[1]]
            assert status.startswith(f"episode 2 of 2 · return {len(second)}.0")
            assert status.endswith("paused · [b]demos.npz")
            assert (
                player.query_one(SceneView).scene.gauges[1].value == second.next_observations[2, 0]
            )
            assert player.viewer is None


def test_the_doctor_names_what_is_broken_and_how_to_mend_it(gairl, monkeypatch, tmp_path):
    pytest.importorskip("Box2D")
    (tmp_path / "Box2D.py").write_text("import os; os.abort()")
    (tmp_path / "torch.py").write_text("raise OSError('a library is missing')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(
        checkup, "TASKS", {n: checkup.TASKS[n] for n in ("cartpole", "lunarlander")}
    )
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    outcome = gairl("doctor")
    assert outcome.status == 1
    said = " ".join(outcome.out.split())
    assert "ok cartpole" in said
    assert "broken learning PyTorch does not work: a library is missing" in said
    assert "broken lunarlander" in said
    assert "pip install --force-reinstall box2d" in said
    assert "ssh -X" in said

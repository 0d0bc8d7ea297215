"""The real console and a real engine process, through a pty."""

import re
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pytest
from conftest import brief
from folders import SUPPORT
from serving import served
from terminal import Terminal, wait_for
from toy_tasks import COUNTING, small

from engine.demos.reading import read_demos
from engine.feedback.journal import Journal
from engine.ipc.client import Client
from engine.ipc.protocol import Hello, Score
from engine.runs.address import is_live
from engine.runs.folder import Run
from engine.runs.permissions import grant_trust

RUN = Path("runs/cartpole-1")


@pytest.fixture(autouse=True)
def no_engine_is_left():
    yield
    if is_live(RUN):
        Client(RUN).stop()


def gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def on_disk(folder=RUN):
    return Journal(folder / "labels.jsonl").in_force()


def rate(terminal, key, number):
    """Rate the next clip that does not end its episode."""
    while "Goal or failure" in (shown := terminal.wait_for("Better or worse", "Goal or failure")):
        terminal.press("s")
        wait_for(lambda shown=shown: terminal.text() != shown)
        time.sleep(0.15)  # or the next press would be taken for a repeat
    terminal.press(key)
    terminal.wait_for(f"✓ #{number} ")
    # The ✓ is painted before the next clip, and a key goes to the clip that is on screen.
    for _ in range(3):
        shown = terminal.text()
        wait_for(lambda shown=shown: terminal.text() != shown)
        time.sleep(0.1)


def test_a_key_reaches_the_journal_and_the_reward_and_outlives_console_and_engine():
    Path("engine.py").write_text("raise SystemExit('shadowed')")
    options = brief(workers=1, clone_updates=50, steps=20_000, rollout_steps=256)
    with Terminal("teach", "cartpole", *options, env={"NO_COLOR": "1"}) as terminal:
        terminal.wait_for("A whole episode")
        terminal.wait_for("─ Usual play")
        client = Client(RUN)
        rate(terminal, "+", 1)
        rate(terminal, "-", 2)
        good, bad = on_disk()
        assert (good.key, bad.key) == ("good", "bad")
        praised, blamed = (client.ask(Score(label.clips[0].steps)) for label in (good, bad))
        assert praised.mean() > blamed.mean()
        assert "torch" not in Path(f"/proc/{terminal.process.pid}/maps").read_text()

        terminal.hang_up()
        terminal.process.wait(60)
    engine = psutil.Process(client.ask(Hello()).pid)

    with Terminal("attach", "cartpole-1", size=(200, 50)) as terminal:
        terminal.wait_for("2/150")
        terminal.wait_for("it predicts")
        (worker,) = engine.children()
        engine.kill()
        terminal.wait_for("The engine has stopped")
        wait_for(lambda: gone(worker))
        terminal.press("+")
        terminal.wait_for("Not saved")

        terminal.press("r")
        terminal.wait_for("─ Clip ─")
        engine = psutil.Process(Client(RUN).ask(Hello()).pid)
        rate(terminal, "+", 3)
        terminal.press("q")
        terminal.wait_for(f"Saved {RUN}")
        assert terminal.process.wait(60) == 0
    wait_for(lambda: gone(engine))
    assert [label.key for label in on_disk()] == ["good", "bad", "good"]


def test_over_a_slow_link_a_key_is_credited_to_what_had_reached_the_screen():
    """Uncorrected, this link would put the credit about 16 steps past the one on screen."""
    where = {"module_folder": str(SUPPORT), "env": {"max_episode_steps": 10**6}}
    settings = small(COUNTING, teacher="person", labels=40, mode="live", **where)
    grant_trust(run := Run.create(Path("counting"), settings))

    def step_on_screen():
        found = re.search(r"step (\d+)", terminal.text())
        return int(found[1]) if found else 0

    with served(run), Terminal("attach", run.folder, round_trip=0.6, rate=50e3) as terminal:
        terminal.wait_for("─ Live ─")
        terminal.press("]")
        wait_for(lambda: step_on_screen() > 120, terminal.text)
        before = step_on_screen()
        terminal.press("+")
        after = step_on_screen()
        assert re.search(r"link \d+ ms", terminal.wait_for("#1 good saved"))
        terminal.press("d")
        assert ";1R" not in terminal.wait_for("Detached")
        assert terminal.process.wait(60) == 0 and is_live(run.folder)
    (clip,) = on_disk(run.folder)[0].clips
    credited = clip.steps.next_observations[np.flatnonzero(clip.credit), 0]
    assert before - 60 < credited.max() <= after


def test_a_recording_of_a_task_with_no_reward_has_an_unknown_return():
    task = [
        "odd_tasks:Odd-v0",
        "--set=env.pays=0.0",
        f"--set=module_folder={SUPPORT}",
    ]
    with Terminal("demos", "record", *task, "--out", "mine.npz") as terminal:
        terminal.wait_for("▶")
        terminal.press("]]")
        terminal.wait_for("20 steps/s")
        terminal.press("\x1b[D")
        terminal.wait_for("It ended")
        terminal.press("q")
        terminal.wait_for("Saved mine.npz")
    demos = read_demos(Path("mine.npz"))
    assert (len(demos.steps), demos.steps.actions[-1], demos.mean_return) == (20, -1, None)

"""What the terminal is shown: users' text only as text, and the reader's notes in time."""

import logging
import shutil
from functools import partial
from pathlib import Path

import pytest
from conftest import brief
from consoles import opened
from serving import cartpole_run, served
from terminal import Terminal

from gairl_tui.screens.start import Start

NAME = "a\x1b]0;b\x07\x9bc"
WRITTEN_OUT = r"a\x1b]0;b\x07\x9bc"


def table_with_a_spare_column(name):
    rows = [f"0,{n / 100},0,0,0,{n % 2},1" for n in range(12)]
    Path("mine.csv").write_text(
        "\n".join([f"episode,obs_0,obs_1,obs_2,obs_3,action,{name}", *rows])
    )
    return "mine.csv"


@pytest.mark.parametrize(
    "command",
    [["runs"], ["eval", f"no{NAME}"], ["stop", NAME], [NAME], ["demos", "info", "mine.csv"]],
)
def test_commands_write_control_characters_out(gairl, taught, command):
    shutil.move(taught, taught.with_name(NAME))
    table_with_a_spare_column(NAME)
    outcome = gairl(*command)
    printed = outcome.out + outcome.err
    assert WRITTEN_OUT in printed and not set(printed) & set("\x1b\x07\x9b")


def test_a_progress_bar_keeps_its_own_escape_codes():
    options = brief(steps=300, labels=2, clone_updates=5)
    with Terminal("train", "cartpole", "--out", NAME, *options, size=(160, 24)) as terminal:
        shown = terminal.wait_for("Finished")
    assert "100%" in shown and shown.count(r"\x1b") == shown.count(WRITTEN_OUT) > 0


async def test_the_start_screen_shows_the_notes_and_obeys_no_name():
    async with opened(partial(Start, [cartpole_run(f"[b]{NAME}")])) as trainer:
        await trainer.until(f"[b]{WRITTEN_OUT}")
        trainer.app.screen.demos.value = table_with_a_spare_column(f"[i]{NAME}")
        await trainer.until(f"[i]{WRITTEN_OUT}")
        assert "Budget" in trainer.text
        trainer.app.screen.demos.value = f"no{NAME}"
        await trainer.until(f"no{WRITTEN_OUT}")
        assert not set(trainer.text) & set("\x1b\x07\x9b")


def test_teach_shows_the_notes_until_teaching_has_begun():
    demos = ["--demos", table_with_a_spare_column("spare"), *brief(clone_updates=5)]
    with Terminal("teach", "cartpole", *demos) as terminal:
        try:
            shown = terminal.wait_for("─ Clip ─")
            assert "How the demonstrations were read" in shown and "Not read: spare." in shown
        finally:
            terminal.press("q")
            terminal.wait_for("Saved")


def test_what_is_printed_under_a_progress_bar_is_only_text():
    Path("wish.py").write_text(
        "def score(observations, actions, next_observations):\n"
        f"    print({NAME!r})\n"
        "    return -abs(next_observations[:, 2])\n"
    )
    options = brief(steps=300, labels=2, clone_updates=5)
    with Terminal("train", "cartpole", "--teacher=wish.py", *options) as terminal:
        terminal.wait_for("Finished")
    sent = b"".join(data for _, data in terminal.received).decode()
    assert WRITTEN_OUT in sent.partition("starting")[2] and not set(sent) & set("\x07\x9b")


def test_the_engines_log_is_only_text():
    with served(run := cartpole_run()):
        logging.getLogger("engine").warning("%s", NAME)
    assert WRITTEN_OUT in run.log_path.read_text()

"""Undo, redo and quitting, with one console after another and with several at once."""

from contextlib import closing

import pytest
from consoles import teaching
from serving import cartpole_run, served

from engine.errors import InputError
from engine.feedback.journal import Journal, _encoder
from engine.ipc.labeller import Labeller
from engine.ipc.protocol import AddLabel, Change, Hello, Leave, Remove, Restore
from engine.ipc.showing import Play
from gairl_tui.connection import Connection


def attach(run):
    (console := Connection(run)).open()
    ask(console, Hello())
    return console


def ask(console, command):
    return console.send(command).result()


def rate(console):
    return ask(console, AddLabel("good", (ask(console, Play(5)).clip(),))).id


def on_disk(run):
    return _encoder.encode(Journal(run.journal_path).in_force())


def test_each_console_undoes_and_redoes_only_its_own_labels():
    with served(run := cartpole_run()), closing(attach(run)) as first:
        mine = rate(first)
        with closing(attach(run)) as second:
            theirs = rate(second)
            assert ask(first, Remove()).id == mine
            with pytest.raises(InputError, match="no label of yours to bring back"):
                ask(second, Restore())
            ask(second, Leave())
        with pytest.raises(InputError, match="no label of yours to undo"):
            ask(first, Remove())
        with closing(attach(run)) as returned:
            assert ask(returned, Remove()).id == theirs


def test_undone_labels_come_back_whole_under_another_console_and_engine():
    with served(run := cartpole_run()), closing(attach(run)) as console:
        ids = [rate(console) for _ in range(3)]
        ask(console, Change(ids[1], "bad"))
        before = on_disk(run)
        for label_id in (ids[0], None, None):
            ask(console, Remove(label_id))
    with served(run), closing(attach(run)) as console:
        assert [ask(console, Restore()).id for _ in ids] == [ids[1], ids[2], ids[0]]
    assert on_disk(run) == before


def test_consoles_keep_their_own_labels_when_the_engine_restarts():
    with served(run := cartpole_run()):
        consoles = attach(run), attach(run)
        ids = [rate(console) for console in consoles]
    with served(run):
        for console, label_id in zip(consoles, ids, strict=True):
            with closing(console):
                console.open()
                assert ask(console, Remove()).id == label_id


def test_only_the_last_teacher_to_quit_stops_the_engine():
    with served(run := cartpole_run()):
        first, second, third = (attach(run) for _ in range(3))
        with closing(first), closing(second):
            assert first.quit() is None
            with Labeller(run.folder) as script:
                assert second.quit() is None
                assert third.quit() is None
                assert script.label("good", *script.clips(1)) == 1
        assert third.quit().reason == "stopped"


async def test_redo_brings_back_what_undo_or_the_history_took():
    async with teaching() as trainer:
        asked = trainer.app.screen.playback.rendered_clips
        await trainer.press("minus", "#1 bad saved")
        await trainer.press("u", "#1 bad undone")
        await trainer.press("U", "#1 bad is back")
        assert len(trainer.labels) == 1 and trainer.app.screen.playback.rendered_clips is not asked
        await trainer.press("h", "Change #1")
        await trainer.press("r", "No labels yet")
        await trainer.press("U", "Change #1")
        assert [label.key for label in trainer.labels] == ["bad"]

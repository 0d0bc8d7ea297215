"""Reasons and trainers' names, from the console and from a script to the journal."""

import time
from contextlib import closing

import pytest
from consoles import teaching
from serving import cartpole_run, served

from engine.errors import InputError
from engine.feedback.journal import Journal, _encoder
from engine.feedback.quantities import Quantity
from engine.feedback.trainers import check_name
from engine.ipc.labeller import Labeller
from engine.ipc.protocol import AddLabel, Remove
from engine.launch.options import Options
from engine.launch.plan import plan_run
from engine.report.run import report_run
from gairl_tui.connection import Connection

TILT = Quantity("size", (2,))


def in_force(run):
    return Journal(run.journal_path).in_force()


def test_a_script_gives_reasons_and_sets_a_trainer_aside():
    run = cartpole_run()
    with served(run), Labeller(run.folder, "ann") as ann, Labeller(run.folder, "bob") as bob:
        bob.label("good", *bob.clips(1))
        ann.reason("less", "size of pole tilt, either way")
        bob.reason("neither", TILT)
        with pytest.raises(InputError, match="nearest are: pole tilt"):
            ann.reason("less", "pole tlit")
        for wrong in (Quantity("size", (4,)), Quantity("separation", (0, 3, 2)), None):
            with pytest.raises(InputError, match="quantity"):
                ann.reason("less", wrong)
        with pytest.raises(InputError, match="not of a clip"):
            ann.label("less", *ann.clips(1))
        before = _encoder.encode(in_force(run))
        assert ann.set_aside("bob") == 2
        assert [(x.by, x.key, x.quantity) for x in in_force(run)] == [("ann", "less", TILT)]
        with pytest.raises(InputError, match="No label by ann is set aside"):
            ann.bring_back("ann")
        assert ann.bring_back("bob") == 2
    assert _encoder.encode(in_force(run)) == before
    assert report_run(run).sections
    reused = plan_run(Options("cartpole", teacher=str(run.folder))).create()
    assert [label.quantity for label in in_force(reused)] == [None, TILT, TILT]


def test_a_console_takes_over_only_its_own_trainers_labels():
    def at_a_console(name, command):
        with closing(Connection(run, name)) as console:
            console.open()
            return console.send(command).result()

    with served(run := cartpole_run()):
        for name in ("ann", "bob"):
            assert at_a_console(name, AddLabel("less", (), quantity=TILT)).by == name
        assert at_a_console("ann", Remove()).id == 1
        with pytest.raises(InputError, match="no label of yours"):
            at_a_console("ann", Remove())


@pytest.mark.parametrize("name", [" ", "a\x1b[2J", "x" * 41, "simulated:me"])
def test_a_name_is_short_printable_and_no_simulated_teachers(name):
    with pytest.raises(InputError):
        check_name(name)


async def test_the_page_names_undoes_and_sets_aside_and_the_history_changes():
    async with teaching() as trainer:
        with Labeller(trainer.run.folder, "[b]ob") as script:
            script.label("good", *script.clips(1))
        await trainer.press("w", "name a reason")
        await trainer.press("n", "Which quantity matters?")
        trainer.app.screen.query_one("Input").value = "size tilt"
        await trainer.until(lambda: "cart" not in trainer.text.split("Which quantity")[1][:600])
        await trainer.press("enter", "Which way?", at=time.monotonic())
        await trainer.press("enter", "#2 size of pole tilt, either way: smaller is better saved")
        await trainer.until("[b]ob: 1 label")
        await trainer.press("a", "[b]ob: 1 label set aside")
        assert [label.quantity for label in trainer.labels] == [TILT]
        await trainer.press("a", "back in force")
        await trainer.press("u", "undone")
        await trainer.press("U", "is back")
        await trainer.press("w")
        await trainer.until(lambda: "name a reason" not in trainer.text)
        await trainer.press("h", "Change #2")
        await trainer.press("x", "does not matter")
        assert [label.key for label in trainer.labels] == ["good", "neither"]

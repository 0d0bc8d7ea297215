"""A task that opens only once has one owner, and moves only when it should."""

import asyncio
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from consoles import opened
from rig_tasks import DECLARING, LENGTH, REFUSING, moves
from serving import served
from terminal import wait_for

from engine import api
from engine.collection.rig import Rig
from engine.demos.reading import read_demos
from engine.errors import InputError, RunError
from engine.feedback.journal import Journal
from engine.ipc import protocol, showing
from engine.ipc.client import Client
from engine.launch.options import Options
from engine.launch.plan import plan_run
from engine.policy.frozen import Policy
from engine.runs.address import is_live
from engine.runs.folder import Run
from engine.service.session import Session
from gairl_tui.connection import Connection
from gairl_tui.screens.teach import Teach

QUICK = {"workers": 0, "steps": 600, "labels": 20, "check_share": 0.2, "updates_per_step": 0.05}


def planned(task=REFUSING, **values):
    return plan_run(Options(task, out=Path("run"), values={"teacher": "person", **values}))


def steps():
    return moves().count("step")


def most_open():
    return np.cumsum([(word == "open") - (word == "close") for word in moves()]).max()


def stands_still():
    before = steps()
    time.sleep(0.15)
    return steps() == before


@pytest.mark.parametrize("task", [REFUSING, DECLARING])
def test_a_rig_is_recognised_without_a_move_or_a_second_instance(task):
    plan = planned(task)
    assert (plan.settings.one_instance, plan.settings.envs, plan.settings.labels) == (True, 1, 100)
    assert "opens only once" in plan.notes[0]
    assert set(moves()) == {"open", "close"} and most_open() == 1


def test_the_setting_decides_and_the_defaults_follow_the_time_step():
    assert not planned(DECLARING, one_instance=False).settings.one_instance
    slow = planned("Pendulum-v1", one_instance=True, step_seconds=0.1).settings
    assert (slow.steps, slow.updates_per_step, slow.opening_steps) == (10_000, 2, 300)
    with pytest.raises(InputError, match="leave out envs"):
        planned(envs=4)
    with pytest.raises(InputError, match="cannot watch a copy"):
        planned(teacher="simulated", mode="live")


def test_every_step_counts_and_every_command_opens_one_instance(gairl):
    reports = []
    run = api.train(DECLARING, teacher="simulated", report=reports.append, **QUICK)
    assert reports[-1].finished and reports[-1].steps == steps() <= QUICK["steps"]
    assert sum(label.whole for label in Journal(Run(run).journal_path).in_force()) == 4

    before = len(moves())
    assert gairl("report", run).status == 0
    planned(DECLARING, origin=str(run))
    assert not {"step", "reset"} & set(moves()[before:])

    before = steps()
    assert gairl("eval", run, "--episodes", 9).status == 0
    assert gairl("compare", run, f"{run}@first", "--teacher=simulated", "--episodes=2").status == 0
    assert gairl("watch", run, "--gif", "x.gif").status == 0
    assert steps() - before == (9 + 4 + 1) * LENGTH and most_open() == 1


def test_a_rig_with_discrete_actions_trains():
    settings = {"workers": 0, "steps": 600, "labels": 8, "env": {"discrete": True}}
    api.train(REFUSING, teacher="simulated", **settings)
    assert steps() == 600


def test_it_rests_for_keys_refuses_other_commands_and_resumes_with_a_reset(gairl, monkeypatch):
    monkeypatch.setattr("engine.envs.rig_lock.HANDOVER_SECONDS", 0)
    run = planned(DECLARING, env={"seconds": 0.002}, **QUICK).create()
    with served(run) as session, Client(run.folder) as client:
        client.wait_until(lambda now: now.progress.labels_awaited and now.rig == "resting")
        assert stands_still() and steps() % LENGTH == 0
        assert str(run.folder.absolute()) in gairl("eval", run.folder).mistake
        for command in (showing.Play(5), protocol.Evaluate("first"), showing.Compare()):
            with pytest.raises(InputError, match="moves only to train"):
                client.ask(command)
        with pytest.raises(InputError, match="cannot hold"):
            client.ask(showing.Steer((np.nan, None)))
    assert session.training.steps == steps()

    before = len(moves())
    api.resume(run.folder, finish=True)
    assert moves()[before : before + 3] == ["open", "reset", "step"]
    assert steps() <= QUICK["steps"] and most_open() == 1


def test_it_plays_on_between_rollouts_and_never_acts_on_a_faulty_reading():
    plan = planned(env={"fails_at": 45}, workers=0)
    with closing(Rig(plan.settings, "run")) as rig:
        take = partial(rig.take, Policy.random(plan.spaces), 5, 1000)
        assert len(wait_for(take)) == 5
        wait_for(lambda: moves()[-1] == "close")
        with pytest.raises(RunError, match="NaN"):
            wait_for(lambda: take() is False)
    assert steps() == 45


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_signal_stops_it_at_once_and_it_is_closed(number):
    planned(env={"seconds": 0.05}, teacher="simulated").create()
    command = [sys.executable, "-c", "import gairl; gairl.resume('run')"]
    searching = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen(command, env=searching) as engine:
        wait_for(lambda: steps() > 2)
        engine.send_signal(number)
        sent = steps()
        wait_for(lambda: moves()[-2:] == ["hold", "close"])
    assert steps() <= sent + 1


async def test_the_console_corrects_it_and_stops_it_from_any_screen():
    run = planned(env={"seconds": 0.01}, opening_steps=20, **QUICK | {"steps": 20_000}).create()
    with served(run), Client(run.folder) as bystander, closing(Connection(run)) as connection:
        async with opened(partial(Teach, connection), run) as trainer:
            await trainer.until("space ")
            await trainer.until(lambda: trainer.app.screen.live_buffer)
            await trainer.press("t", "↓ ↑ action_1")
            await trainer.until(lambda: trainer.picture and trainer.picture.position < 4)
            await asyncio.sleep(0.1)
            await trainer.press("up", "action_1 +0.5")
            trainer.app.screen.speed = 20
            await trainer.until("saved for the agent to copy")
            await trainer.press("question_mark", "How to teach well")
            await trainer.press("space", lambda: bystander.status.rig == "paused")
            assert stands_still() and moves()[-1] == "hold"
    actions = read_demos(run.folder / "driven.npz").steps.actions
    assert len(actions) <= LENGTH and (actions[:, 1] > 0.25).all()


def test_a_run_that_a_console_started_pauses_its_rig_when_that_console_goes():
    run = planned(env={"seconds": 0.01}, **QUICK | {"steps": 20_000}).create()

    def serve():
        with session:
            for _ in session:
                pass

    session, thread = Session(run, attended=True), threading.Thread(target=serve, daemon=True)
    thread.start()
    wait_for(lambda: is_live(run.folder))
    with Client(run.folder) as script:
        with Client(run.folder) as console:
            console.ask(protocol.Hello())
            console.ask(showing.ShowDemonstration())
            console.wait_until(lambda now: now.rig == "moving")
        script.wait_until(lambda now: now.rig == "paused")
        assert stands_still()
        assert script.stop().reason == "stopped"
    thread.join()

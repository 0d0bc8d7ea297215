"""An engine belongs to one run, wherever its folder goes and whatever takes its place."""

import errno
import fcntl
import json
import os
import shutil
import socket
import time
from contextlib import closing
from pathlib import Path

import pytest
from serving import cartpole_run, served

from engine.errors import InputError, RunError
from engine.feedback.journal import Journal
from engine.ipc import protocol, showing
from engine.ipc.client import Client, launch
from engine.runs.address import is_live
from engine.runs.folder import Run
from engine.runs.hold import Hold
from engine.service.session import Session
from gairl_tui.connection import Connection

# `served` lets an engine's failure end its thread.
pytestmark = pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


def a_key(client):
    return protocol.AddLabel("good", (client.ask(showing.Play(5)).clip(),))


@pytest.mark.parametrize("keep_folder", [False, True])
def test_the_engine_of_a_deleted_run_leaves_its_successor_alone(keep_folder):
    run = cartpole_run()
    with served(run), Client(run.folder) as client:
        client.wait_until(lambda status: status.progress.labels_awaited > 0)
        client.ask(key := a_key(client))
        if keep_folder:
            for path in run.folder.iterdir():
                shutil.rmtree(path) if path.is_dir() else path.unlink()
        else:
            shutil.rmtree(run.folder)
        before = contents(cartpole_run().folder)
        assert not is_live(run.folder)
        with pytest.raises(RunError):
            client.ask(key)
        assert "was deleted" in client.ended.result(60).message
    assert contents(run.folder) == before


@pytest.mark.parametrize("has_id", [True, False])
def test_a_moved_run_keeps_its_labels_and_can_be_stopped(gairl, has_id):
    record = cartpole_run().folder / "run.json"
    if not has_id:
        record.write_text(
            json.dumps({k: v for k, v in json.loads(record.read_text()).items() if k != "id"})
        )
    run = Run(record.parent)
    with served(run), Client(run.folder) as client:
        client.ask(a_key(client))
        moved = Run(run.folder.rename("moved"))
        before = contents(cartpole_run().folder)
        client.ask(a_key(client))
        assert is_live(moved.folder) and not is_live(run.folder)
        assert "Saved and stopped" in gairl("stop", "moved").out
    assert len(Journal(moved.journal_path)) == 2
    assert contents(run.folder) == before
    with Session(moved) as again:
        assert again.training.steps == client.status.progress.steps


@pytest.mark.parametrize("copy", [shutil.copy2, os.link])
def test_a_copy_of_a_live_run_is_another_run(copy):
    run = cartpole_run()
    with served(run), Client(run.folder) as client:
        client.wait_until(lambda status: status.progress.labels_awaited > 0)
        client.ask(a_key(client))
        twin = Run(shutil.copytree(run.folder, Path("twin"), copy_function=copy))
        assert not is_live(twin.folder)
        with served(twin), Client(twin.folder) as other:
            other.ask(a_key(other))
        assert is_live(run.folder)
    assert [len(Journal(each.journal_path)) for each in (run, twin)] == [1, 2]


def test_a_run_on_another_host_is_live_and_names_it(gairl, monkeypatch):
    run = cartpole_run("runs/far")
    with monkeypatch.context() as patch:
        patch.setattr(socket, "gethostname", lambda: "node7")
        hold = Hold(run.folder, 0)
    with closing(hold):
        (listed,) = gairl("runs", "--json").json
        assert (listed["state"], listed["host"]) == ("live", "node7")
        assert "live on node7" in gairl("runs").out
        assert "Log in to node7" in gairl("stop", "far").mistake
        with pytest.raises(InputError, match="Log in to node7"):
            launch(run.folder)
        left = (lock := run.folder / "engine.lock").read_bytes()
    assert not is_live(run.folder)

    lock.write_bytes(left)  # as it looks where each host has locks of its own
    with pytest.raises(InputError, match="Log in to node7"):
        Hold(run.folder, 0)
    os.utime(lock, (0, time.time() - 600))
    assert not is_live(run.folder)
    Hold(run.folder, 0).close()


def test_a_file_system_without_locks_still_has_one_engine_for_a_run(monkeypatch):
    def unsupported(*_):
        raise OSError(errno.ENOSYS, os.strerror(errno.ENOSYS))

    monkeypatch.setattr(fcntl, "flock", unsupported)
    run = cartpole_run()
    with closing(Hold(run.folder, 0)), pytest.raises(InputError, match="Another engine"):
        Hold(run.folder, 0)
    Hold(run.folder, 0).close()


def test_a_console_does_not_reconnect_to_a_run_that_took_the_place_of_its_own():
    with served(run := cartpole_run()):
        connection = Connection(run)
        connection.open()
    run.folder.rename("moved")
    before = contents(cartpole_run().folder)
    with pytest.raises(RunError, match="was moved or deleted"):
        connection.open()
    assert contents(run.folder) == before

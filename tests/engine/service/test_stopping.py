"""A run can always be stopped, says why it ended, and leaves no process behind."""

import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psutil
import pytest
from conftest import BRIEF, brief
from folders import SUPPORT
from terminal import is_gone, wait_for

from engine import api
from engine.envs.workers import Worker
from engine.ipc.client import Client
from engine.runs.address import is_live
from engine.runs.folder import Run
from engine.service import watchdog

TRAIN = ["train", "stuck_tasks:Stuck-v0", "--method=ppo", "--out=run"]
linux = pytest.mark.skipif(sys.platform != "linux", reason="it deadlocks a Linux mutex")


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(watchdog, "GRACE_SECONDS", 0.5)


def get_stuck(fault):
    wait_for(Path("run/metrics.jsonl").exists)
    Path("FAULT").write_text(fault)
    wait_for(lambda: any(Path().glob("stuck-*")))


@contextmanager
def training(workers):
    """`gairl train` in a process of its own, and its workers, once it has made an update."""
    command = [sys.executable, "-c", "from gairl_tui.cli import main; main()", *TRAIN]
    path = os.pathsep.join([str(SUPPORT), *sys.path])
    with psutil.Popen(
        command + brief(steps=10**8, workers=workers),
        env=os.environ | {"PYTHONPATH": path},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        children = []
        try:
            wait_for(Path("run/metrics.jsonl").exists)
            children = process.children()
            yield process, children
        finally:
            for each in (process, *children):
                with suppress(psutil.NoSuchProcess):
                    each.kill()


def test_the_signals_of_a_logout_to_every_process_still_save():
    with training(workers=1) as (process, (worker,)):
        process.stderr.close()
        for number in (signal.SIGTERM, signal.SIGHUP):
            worker.send_signal(number)
            process.send_signal(number)
        assert "Stopped and saved" in process.stdout.read()
    saved = max(int(path.stem) for path in Path("run/checkpoints").iterdir())
    assert saved >= Run(Path("run")).read_metrics()[-1]["steps"]


def test_a_worker_that_is_still_starting_survives_those_signals():
    before = psutil.Process().children()
    with closing(Worker(dict)) as worker:
        (process,) = set(psutil.Process().children()) - set(before)
        for number in watchdog.STOP_SIGNALS:
            process.send_signal(number)
        worker.ask("copy")
        assert worker.answer() == {}


@pytest.mark.parametrize(
    ("workers", "how"), [(0, signal.SIGINT), (0, "stop"), (1, signal.SIGTERM), (1, "stop")]
)
def test_a_hung_environment_is_named_and_the_run_goes_on_afterwards(gairl, workers, how):
    def meanwhile():
        get_stuck("sleep")
        return Client(Path("run")).stop() if how == "stop" else os.kill(os.getpid(), how)

    before = psutil.Process().children()
    with ThreadPoolExecutor() as pool:
        told = pool.submit(meanwhile)
        ended = gairl(*TRAIN, *brief(steps=10**8, workers=workers))
    assert (ended.status, "environment hung" in ended.err) == (1, True)
    assert how != "stop" or "environment hung" in told.result().message
    assert set(psutil.Process().children()) <= set(before)
    Path("FAULT").unlink()
    assert gairl("resume", "run", "--steps", 2400).status == 0


@linux
def test_a_hang_in_native_code_without_workers_is_ended_too():
    with training(workers=0) as (process, _):
        get_stuck("native")
        process.terminate()
        said = process.communicate(timeout=60)[1]
    assert (process.returncode, "environment hung" in said) == (1, True)
    assert "stuck_tasks.py" in said and not is_live(Path("run"))


@linux
def test_a_hung_worker_dies_with_a_parent_that_is_killed():
    with training(workers=1) as (process, (worker,)):
        get_stuck("native with the GIL")
        process.kill()
        wait_for(lambda: is_gone(worker))


@pytest.fixture
def fitting(monkeypatch):
    """Set once PPO has begun an update that never ends."""
    begun = threading.Event()

    def learn(*_):
        begun.set()
        while True:
            sum(range(1000))

    monkeypatch.setattr("engine.learners.ppo.PPO.learn", learn)
    return begun


def test_a_long_fit_is_abandoned_for_the_last_checkpoint(gairl, fitting):
    with ThreadPoolExecutor() as pool:
        pool.submit(lambda: fitting.wait(60) and os.kill(os.getpid(), signal.SIGINT))
        ended = gairl(*TRAIN, *brief())
    assert (ended.status, "long fit" in ended.err) == (130, True)
    assert Run(Path("run")).load_policy()


def test_a_long_fit_in_a_programs_own_thread_can_be_stopped(fitting):
    with ThreadPoolExecutor() as pool:
        trained = pool.submit(api.train, "cartpole", out="run", method="ppo", **BRIEF)
        assert fitting.wait(60)
        ended = Client(Path("run")).stop()
    assert (ended.reason, "long fit" in ended.message) == ("stopped", True)
    assert trained.result() == Path("run")


@pytest.mark.parametrize("workers", [0, 1])
def test_an_environment_that_exits_is_a_failure(gairl, workers):
    with ThreadPoolExecutor() as pool:
        pool.submit(get_stuck, "exit")
        ended = gairl(*TRAIN, *brief(steps=10**8, workers=workers))
    assert ended.status == 1
    assert "SystemExit(0) at" in ended.err and "stuck_tasks.py" in ended.err


def test_stop_does_not_call_an_abandoned_fit_saved(gairl, fitting):
    with ThreadPoolExecutor() as pool:
        pool.submit(api.train, "cartpole", out="run", method="ppo", **BRIEF)
        assert fitting.wait(60)
        said = gairl("stop", "run").out
    assert "abandoned" in said and "Saved" not in said

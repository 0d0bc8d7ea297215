"""Stops, kills and faults lose no label, and leave a run that goes on."""

import errno
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from conftest import BRIEF, brief
from folders import ROOT

from engine import api
from engine.data.serialisation import load_state, save_state
from engine.feedback.journal import Journal
from engine.launch.options import Options
from engine.launch.plan import plan_run
from engine.runs.folder import Run
from engine.training import loop

TAUGHT = {"labels": 12, "clone_updates": 20}


def weights(folder):
    policy = Run(Path(folder)).load_policy()
    return [array.tobytes() for array in (*policy.weights, *policy.biases)]


def keys(folder):
    return [(label.step, label.key) for label in Journal(Run(folder).journal_path).in_force()]


@pytest.mark.parametrize(
    ("task", "settings"),
    [
        ("cartpole", TAUGHT),
        ("cartpole", TAUGHT | {"mode": "live", "control": "shuffled"}),
        ("Pendulum-v1", {"teacher": "simulated", "labels": 12, "mode": "pairs"}),
        ("cartpole", {"method": "dqn", "learning_starts": 100, "updates_per_step": 0.1}),
        ("Pendulum-v1", {"method": "td3", "learning_starts": 100, "updates_per_step": 0.05}),
        ("cartpole", {"method": "trpo"}),
    ],
    ids=lambda given: given if isinstance(given, str) else given.get("method", given.get("mode")),
)
def test_a_run_killed_past_its_checkpoint_ends_as_an_unbroken_one(task, settings):
    whole = api.train(task, **BRIEF, **settings)
    broken = plan_run(Options(task, values=BRIEF | settings)).create()
    with closing(loop.Training(broken, broken.load_demos())) as training:
        updates = training.advance()
        list(islice(updates, 2))
        training.save()
        saved = len(training.journal)
        list(islice(updates, 2))
        assert len(training.journal) > saved or "method" in settings
        assert not training.finished
    api.resume(broken.folder)
    assert weights(broken.folder) == weights(whole)
    assert keys(broken.folder) == keys(whole)
    assert [row["steps"] for row in broken.read_metrics()] == [
        row["steps"] for row in Run(whole).read_metrics()
    ]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_and_a_live_run_is_evaluated_but_not_shared(gairl, monkeypatch, number):
    def meanwhile():
        while not Path("run/metrics.jsonl").exists():
            assert not ended.wait(0.05)
        try:
            assert api.evaluate("run", episodes=1).true.mean > 0
            with pytest.raises(api.InputError, match="Another engine"):
                api.resume("run")
        finally:
            os.kill(os.getpid(), number)

    monkeypatch.setattr("engine.service.session.HANDOVER_SECONDS", 0.1)
    ended = threading.Event()
    with ThreadPoolExecutor() as pool:
        other = pool.submit(meanwhile)
        stopped = gairl("train", "cartpole", "--method=ppo", "--out=run", *brief(steps=10**8))
        ended.set()
        other.result()
    assert (stopped.status, "gairl resume run" in stopped.out) == (128 + number, True)
    saved = max(int(path.stem) for path in Path("run/checkpoints").iterdir())
    assert saved >= Run(Path("run")).read_metrics()[-1]["steps"]


@pytest.mark.parametrize("damage", ["truncated", "overwritten"])
def test_a_damaged_newest_checkpoint_gives_way_to_the_one_before(gairl, taught, damage):
    api.resume(taught, steps=2000, labels=16)
    expected = weights(taught)
    newest = max((taught / "checkpoints").iterdir())
    content = newest.read_bytes()
    newest.write_bytes(content[:-99] + (b"" if damage == "truncated" else b"\x55" * 99))
    resumed = gairl("resume", taught, "--steps", 2000, "--labels", 16)
    assert (resumed.status, f"{newest.name} is damaged" in resumed.err) == (0, True)
    assert weights(taught) == expected


def test_a_state_is_read_back_whole():
    state = {"empty": np.zeros((0, 3)), "flag": np.array(True), "grid": np.eye(3)[:, ::2], "n": 1}
    save_state(Path("state"), state)
    np.testing.assert_equal(load_state(Path("state")), state)


def test_a_damaged_policy_is_written_again_by_resume(gairl, taught):
    expected = weights(taught)
    (taught / "policy.safetensors").write_bytes(b"junk")
    assert "gairl resume" in gairl("eval", taught).mistake
    assert gairl("resume", taught).status == 0
    assert weights(taught) == expected


def test_torn_lines_are_passed_over(gairl, taught):
    for name in ("labels.jsonl", "metrics.jsonl"):
        with (taught / name).open("ab") as file:
            file.write(b'{"entry":"lab')
    listed = gairl("labels", taught, "--json")
    assert (len(listed.json), "torn" in listed.err) == (12, True)
    api.resume(taught, steps=1600, labels=16)
    assert len(gairl("labels", taught, "--json").json) == 16
    assert Run(taught).read_metrics()[-1]["steps"] == 1600


def test_a_line_of_metrics_that_is_no_row_is_passed_over(gairl, taught):
    before = gairl("runs", "--json").json
    with (taught / "metrics.jsonl").open("a") as file:
        file.write('5\n{"steps": "many"}\n')
    assert gairl("runs", "--json").json == before


@pytest.mark.parametrize("more_labels", [[], ["--labels", 16]])
def test_a_full_disk_is_named_and_spoils_nothing(gairl, taught, monkeypatch, more_labels):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    spared = shutil.copytree(taught, "spared")
    arguments = ["--steps", 2000, *more_labels]
    with monkeypatch.context() as patch:
        patch.setattr("engine.runs.address.write_atomically", Path.write_bytes)
        patch.setattr(os, "fsync", full)
        failed = gairl("resume", taught, *arguments)
    assert failed.status == 1
    assert str(taught) in failed.err.splitlines()[-1]
    assert "No space left on device" in failed.err.splitlines()[-1]
    assert weights(taught) == weights(spared)
    assert gairl("resume", taught, *arguments).status == gairl("resume", spared, *arguments).status
    assert weights(taught) == weights(spared)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="it needs /dev/full")
def test_a_log_on_a_full_disk_gives_no_traceback(gairl, taught, monkeypatch):
    monkeypatch.setattr(Run, "log_path", Path("/dev/full"))
    assert "Traceback" not in gairl("resume", taught).err


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("fault", "cause"), [("raise", "gearbox jammed"), ("nan", "NaN"), ("windfall", "diverged")]
)
def test_a_fault_in_mid_run_leaves_a_usable_policy(gairl, fault, cause):
    settings = brief(**{"env.fault": fault, "env.after": 200})
    failed = gairl("train", "odd_tasks:Odd-v0", "--method", "ppo", "--out", "run", *settings)
    assert (failed.status, cause in failed.err.splitlines()[-1]) == (1, True), failed.err
    assert gairl("eval", "run", "--episodes", 1, "--json").json["mean"] == 20


def test_nan_while_a_policy_is_scored_or_filmed_is_named(gairl, monkeypatch):
    run = api.train("odd_tasks:Odd-v0", method="ppo", **BRIEF | {"steps": 100})
    monkeypatch.setattr("odd_tasks.Odd.step", lambda *_: (np.full(2, np.nan), 1, False, False, {}))
    for failed in (gairl("eval", run, "--episodes", 1), gairl("watch", run, "--gif", "a.gif")):
        assert (failed.status, "observation that is NaN" in failed.err) == (1, True)


@pytest.mark.skipif(sys.platform != "linux", reason="it adopts orphans as only Linux allows")
def test_sigkill_of_console_engine_or_worker_loses_nothing():
    benchmark = ROOT / "benchmarks" / "kills.py"
    done = subprocess.run([sys.executable, benchmark, "--kills=3"], capture_output=True, text=True)
    summary = r"3 kills: acknowledged [1-9]\d*, lost 0, orphans 0, unresumed 0"
    assert re.search(summary, done.stdout), done.stdout + done.stderr

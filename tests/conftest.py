"""Every test works in a folder of its own, with its own per-user state."""

import json
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass

import pytest
from threadpoolctl import threadpool_limits

from engine.envs.simulators import SIMULATORS


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """A test that fails for want of a simulator that this machine really lacks is skipped."""
    report = yield
    for simulator in SIMULATORS if report.failed else ():
        said = f"{call.excinfo and call.excinfo.value} {report.capstderr}"
        if f"{simulator.name} is not installed" in said and not simulator.installed():
            report.outcome = "skipped"
            report.longrepr = (str(item.path), item.location[1], f"{simulator.name} is missing")
    return report


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    """The working folder, and so the place of runs/."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(autouse=True, scope="session")
def user_state(tmp_path_factory):
    # A socket's path must be short, and pytest's folders are not.
    with tempfile.TemporaryDirectory(dir="/tmp") as sockets, pytest.MonkeyPatch.context() as patch:
        patch.setenv("GAIRL_RUNTIME_DIR", sockets)
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(autouse=True)
def one_thread():
    """On a busy machine, BLAS threads that wait for each other make small fits crawl."""
    with threadpool_limits(1):
        yield


# Settings for a run that takes a second or two.
BRIEF = {"workers": 0, "envs": 4, "rollout_steps": 64, "steps": 1500}


def brief(**settings):
    """As options of a command."""
    return [f"--set={key}={value}" for key, value in (BRIEF | settings).items()]


@pytest.fixture(scope="session")
def _taught(tmp_path_factory, user_state):
    from engine import api

    folder = tmp_path_factory.mktemp("taught")
    return api.train("cartpole", out=folder, labels=12, clone_updates=50, **BRIEF)


@pytest.fixture
def taught(_taught, workplace):
    """A copy, at runs/taught, of a finished CartPole run with 12 simulated labels."""
    return shutil.copytree(_taught, workplace / "runs" / "taught")


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    @property
    def mistake(self):
        """The one line that a mistake in the input gets."""
        assert (self.status, self.out, self.err.count("\n")) == (2, "", 1), self
        return self.err


@pytest.fixture
def gairl(capfd, monkeypatch):
    """Runs the command in this process: gairl("eval", run, "--json").json["mean"]."""
    from gairl_tui.cli import main

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["gairl", *map(str, arguments)])
        capfd.readouterr()
        with pytest.raises(SystemExit) as ending:
            main()
        return Outcome(ending.value.code or 0, *capfd.readouterr())

    return call


@pytest.fixture
def display(monkeypatch):
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("Xvfb and xdotool are not installed")
    command = [
        "Xvfb",
        "-displayfd",
        "1",
        "-screen",
        "0",
        "720x480x24",
        "-nolisten",
        "tcp",
        "-noreset",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        monkeypatch.setenv("DISPLAY", f":{int(server.stdout.readline())}")
        monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
        yield
        server.terminate()


@pytest.fixture
def worked(monkeypatch):
    """Trains jobs in this process, one at a time, and lists them. Any named `doomed` fails."""
    from engine.errors import RunError
    from engine.study import local
    from engine.study.work import work

    folders = []

    def here(self, folder):
        folders.append("/".join(folder.parts[2:]))
        if "doomed" in str(folder):
            raise RunError("It fell over.")
        work(folder)

    monkeypatch.setattr(local.Processes, "work", here)
    monkeypatch.setattr(local.Processes, "capacity", lambda self: 1)
    return folders

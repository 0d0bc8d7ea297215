"""Every test works in a folder of its own, with its own per-user state."""

import json
import sys
from dataclasses import dataclass

import pytest


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    """The working folder, and so the place of runs/."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(autouse=True, scope="session")
def user_state(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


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

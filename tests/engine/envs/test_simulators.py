"""A missing simulator costs only its own tasks, and says how to install it."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

from engine.envs.simulators import SIMULATORS, Simulator
from gairl_tui import checkup

ROOT = Path(__file__).parents[3]
WITHOUT_ANY = """
import sys
sys.modules.update(dict.fromkeys(["Box2D", "mujoco", "pybullet", "pybullet_envs_gymnasium"]))
from engine.config.tasks import TASKS
from engine.envs.make import EnvFactory
from engine.errors import InputError
from engine.scenes.cameras.select import camera_for
for task in TASKS.values():
    try:
        camera_for(EnvFactory(task).make())
    except InputError as error:
        print(error)
"""


def test_only_a_missing_simulators_tasks_are_refused():
    said = subprocess.run([sys.executable, "-c", WITHOUT_ANY], capture_output=True, text=True)
    assert said.stdout.splitlines() == [
        f"{simulator.name} is not installed, and {task} needs it. {simulator.remedy}"
        for simulator in SIMULATORS
        for task in simulator.tasks
    ], said.stderr


def test_the_doctor_only_notes_a_missing_simulator(monkeypatch):
    monkeypatch.setattr(Simulator, "installed", lambda self: "")
    finding = checkup._task("lunarlander")
    assert finding.verdict == "note" and "pip install '.[box2d]'" in finding.remedy


def test_every_install_hint_names_a_folder_and_a_real_extra():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    patterns = ("README.md", "docs/**/*.md", "engine/**/*.py", "gairl_tui/**/*.py")
    text = "\n".join(path.read_text() for pattern in patterns for path in ROOT.glob(pattern))
    extras = set(re.findall(r"pip install.*?'\.\[(\w+)\]'", text))
    assert extras and extras <= project["optional-dependencies"].keys()
    assert not re.search(r"pip install\W+gairl", text)

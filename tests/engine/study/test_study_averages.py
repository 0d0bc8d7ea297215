"""A study's means take in every seed, and only runs that were trained alike."""

import json
import shutil
from pathlib import Path

import pytest
from msgspec.structs import replace
from small_studies import BRIEF, write

from engine.config.tasks import TASKS
from engine.launch.options import bundled_demos
from engine.report.gathering import gather
from engine.study import provenance, records
from engine.study.records import Point, Result

pytestmark = pytest.mark.usefixtures("worked")

FOLDER = Path("runs/trial")
LOTTERY = """
import gymnasium as gym, numpy as np

class Lottery(gym.Env):
    observation_space, action_space = gym.spaces.Box(0, 1, (1,)), gym.spaces.Discrete(2)

    def __init__(self, prize=0.0):
        self.prize = prize

    def reset(self, *, seed=None, options=None):
        return np.zeros(1, np.float32), {}

    def step(self, action):
        return np.zeros(1, np.float32), self.prize, True, False, {}

gym.register("Lottery-v0", Lottery)
"""
WISH = "def score(observations, actions, following):\n    return {}abs(following[:, 2])\n"
CLONES = f'{BRIEF.splitlines()[-1]}\nmethods = ["bc"]\nsettings.clone_updates = 5\n'


def summary(gairl):
    return gairl("report", FOLDER, "--out", "shown", "--json").json["summary"]


def test_a_run_that_was_never_paid_scores_zero_if_the_task_paid_another(gairl):
    Path("lottery.py").write_text(LOTTERY)
    text = f'{BRIEF}tasks = ["lottery:Lottery-v0"]\nmethods = ["ppo"]\nseeds = 1\n'
    file = write(f"{text}vary.env.prize = [0.0, 1.0]")
    alone = gairl("study", file, "--only", "*/*=0.0", "--json").json["summary"]
    assert [row["return"] for row in alone] == [None, None]
    both = gairl("study", file, "--json").json["summary"]
    assert [(row["method"], row["return"]) for row in both] == [
        ("ppo, env.prize=0.0", 0),
        ("ppo, env.prize=1.0", 1),
    ]


def store(returns, paid=None):
    """Six seeds as 0.1.0 stored them, or as today with `paid`."""
    titles = {"task_title": "lake", "method_title": "ppo", "task": "lake"}
    jobs = [
        records.Job(name=f"lake/ppo/seed-{n}", varied={}, seed=n, values={}, **titles)
        for n in range(len(returns))
    ]
    for job, each in zip(jobs, returns, strict=True):
        (FOLDER / job.name).mkdir(parents=True)
        rest = {"discrete": True, "teacher": "none", "steps": 9, "labels": 0, "seconds": 1.0}
        result = Result(returns=each, demonstrations=[], random=[0.0] * bool(each), **rest)
        records.save(FOLDER / job.name / records.RESULT, replace(result, paid=paid))
        curve = [Point(0, 9, 0, None), Point(9, 9, 0, each[0] if each else None)]
        records.save(FOLDER / job.name / records.CURVE, curve)
    records.save(FOLDER / records.MANIFEST, manifest := records.Manifest(title="lake", jobs=jobs))
    return manifest


def test_seeds_stored_without_returns_count_as_zero_in_the_mean_and_the_curve(gairl):
    manifest = store([[1.0], [], [0.0], [0.0], [], [0.0]])
    (row,) = summary(gairl)
    assert (row["seeds"], row["return"]) == ("6 of 6", pytest.approx(1 / 6))
    _, curve, _ = gather(FOLDER, manifest)[0].variants[0].band()
    assert curve == pytest.approx([0, 1 / 6])


def test_a_seed_whose_return_is_not_a_number_is_not_left_out_of_a_mean(gairl):
    store([[1.0], []], paid=True)
    assert summary(gairl)[0]["return"] is None


def test_a_changed_teacher_file_is_refused_and_its_runs_are_not_averaged(gairl):
    Path("wish.py").write_text(WISH.format("-"))
    file = write(f'{CLONES}tasks = [{{ task = "cartpole", teacher = "wish.py" }}]\nseeds = 2')
    assert gairl("study", file, "--only", "*/seed-0").status == 0
    Path("wish.py").write_text(WISH.format("+"))
    assert "another version of the teacher file wish.py" in gairl("study", file).mistake
    (first := FOLDER / "cartpole/bc/seed-0").rename("aside")
    assert gairl("study", file, "--only", "*/seed-1").status == 0
    Path("aside").rename(first)
    rows = summary(gairl)
    assert [(row["seeds"], row["return"] > 0) for row in rows] == [
        ("1 of 1", False),
        ("1 of 1", True),
    ]
    assert all(row["task"].startswith("cartpole [scoring file ") for row in rows)


def test_changed_demonstrations_are_refused_and_their_runs_are_not_averaged(gairl):
    shutil.copy(usual := bundled_demos(TASKS["cartpole"]), "shown.npz")
    file = write(f'{CLONES}tasks = [{{ task = "cartpole", demos = "shown.npz" }}]\nseeds = 3')
    for seed in (0, 1):
        assert gairl("study", file, "--only", f"*/seed-{seed}").status == 0
    shutil.copy(usual.with_name("cartpole-optimal.npz"), "shown.npz")
    assert "begun with other demonstrations" in gairl("study", file).mistake
    shutil.copy("shown.npz", FOLDER / "cartpole/bc/seed-1/demos.npz")
    rows = summary(gairl)
    assert [row["seeds"] for row in rows] == ["1 of 1", "1 of 2"]
    assert all(row["method"].startswith("bc [demonstrations ") for row in rows)


def test_runs_by_other_code_are_not_averaged_whatever_version_it_claims(gairl, monkeypatch):
    file = write(f'{CLONES}tasks = ["cartpole"]\nseeds = 5')
    assert gairl("study", file, "--only", "*/seed-[0-3]").status == 0
    version = provenance.this_release().partition("+")[0]
    monkeypatch.setattr(provenance, "this_release", lambda: f"{version}+edited")
    assert gairl("study", file).status == 0
    for seed in (0, 1):  # as the two releases called 0.1.0 left them
        run = FOLDER / f"cartpole/bc/seed-{seed}"
        (run / records.CODE).unlink()
        stored = json.loads((run / "run.json").read_text())
        stored["versions"]["gairl"] = "0.1.0"
        if seed == 0:
            del stored["settings"]["error_limit"]
        (run / "run.json").write_text(json.dumps(stored))
    rows = summary(gairl)
    assert [row["seeds"] for row in rows] == ["1 of 1", "1 of 1", "2 of 2", "1 of 1"]
    assert rows[-1]["method"] == f"bc [gairl {version}+edited]"


def test_a_release_is_named_by_its_code(monkeypatch, workplace):
    copy = shutil.copytree(Path(provenance.__file__).parents[1], workplace / "engine")
    monkeypatch.setattr(provenance, "__file__", str(copy / "study/provenance.py"))
    before = provenance.this_release.__wrapped__()
    with (copy / "runs.py").open("a") as file:
        file.write("# edited\n")
    assert provenance.this_release.__wrapped__() != before


CORRIDOR = """
import gymnasium as gym, numpy as np

class Corridor(gym.Env):
    observation_space, action_space = gym.spaces.Box(0, 99, (1,)), gym.spaces.Discrete(2)

    def __init__(self, length=3):
        self.length = length

    def reset(self, *, seed=None, options=None):
        self.place = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.place += 1
        return np.float32([self.place]), 0.0, self.place == self.length, False, {}

gym.register("Corridor-v0", Corridor, max_episode_steps=20)
"""


def test_a_teacher_file_ranks_an_early_goal_above_lingering(gairl):
    Path("corridor.py").write_text(CORRIDOR)
    Path("wish.py").write_text(
        "def score(observations, actions, following):\n    return 1 / following[:, 0]\n"
        "def outcome(observation):\n    return 1\n"
    )
    file = write(
        f'{BRIEF}tasks = [{{ task = "corridor:Corridor-v0", teacher = "wish.py", labels = 0 }}]\n'
        'methods = [{ method = "gairl", control = "constant" }]\nseeds = 1\n'
        "vary.env.length = [2, 50]"
    )
    early, lingering = (row["return"] for row in gairl("study", file, "--json").json["summary"])
    assert early == pytest.approx(1 + 1 / 2 + 18)
    assert lingering == pytest.approx(sum(1 / step for step in range(1, 21)))

    stored = next(FOLDER.glob(f"*/*=2/seed-0/{records.RESULT}"))
    records.save(stored, replace(records.load(stored, Result), returns=[1.5], paid=None))
    assert "plain sum" in summary(gairl)[0]["task"]
    stored.unlink()
    assert gairl("study", file, "--json").json["summary"][0]["return"] == early

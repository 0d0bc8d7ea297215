import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import brief
from scipy import stats

from engine.config.tasks import TASKS
from engine.demos.reading import read_demos
from engine.launch.options import bundled_demos
from engine.runs.folder import Run

WISH = "def score(observations, actions, next_observations):\n    return {}\n"


def modules_loaded_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-c", "import gairl_tui.cli as c; c.main()"]
    done = subprocess.run([*command, *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-500:]
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_help_loads_nothing_heavy():
    loaded = modules_loaded_by("--help")
    assert "typer" in loaded
    assert loaded.isdisjoint({"numpy", "torch", "gymnasium", "textual", "rich"})


def test_eval_does_without_torch(taught):
    loaded = modules_loaded_by("eval", taught, "--episodes", 1)
    assert "gymnasium" in loaded
    assert "torch" not in loaded


def test_train_reports_json_and_says_that_the_teacher_is_simulated(gairl):
    done = gairl("train", "cartpole", "--labels", 8, "--json", *brief(clone_updates=20))
    report = done.json
    assert (report["run"], report["labels"], report["finished"]) == ("runs/cartpole-1", 8, True)
    assert 1500 - 4 < report["steps"] <= 1500
    assert report["updates"] > 20
    assert report["seconds"] > 0
    assert "simulated teacher" in done.err
    assert "\x1b" not in done.err


def test_each_run_gets_a_folder_and_is_listed(gairl, taught):
    for _ in range(2):
        assert gairl("train", "cartpole", "--method", "bc", *brief(clone_updates=5)).status == 0
    (taught.parent / "[bold]broken").mkdir()
    (taught.parent / "[bold]broken" / "run.json").write_text("{")
    states = {run["name"]: run["state"] for run in gairl("runs", "--json").json}
    assert states == {
        **dict.fromkeys(["taught", "cartpole-1", "cartpole-2"], "finished"),
        "[bold]broken": "unreadable",
    }
    assert "[bold]broken" in gairl("runs").out
    assert gairl("runs").out.count(" 0/0 ") == 2  # A clone takes no steps.


def test_the_list_of_runs_fits_a_narrow_terminal(gairl, taught, monkeypatch):
    taught.rename(taught.with_name("double-pendulum-1"))
    monkeypatch.setenv("COLUMNS", "80")
    assert "started" in gairl("runs").out
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    header, row = gairl("runs").out.splitlines()
    assert header.split() == ["run", "task", "method", "state", "steps", "labels", "return"]
    assert len(row) <= 80


def test_a_name_that_is_not_valid_unicode_is_still_printed(gairl, taught):
    name = taught.rename(taught.with_name(os.fsdecode(b"caf\xe9"))).name
    assert gairl("runs", "--json").json[0]["name"] == name
    assert "caf\\udce9" in gairl("runs").out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["cartpol", "--teacher", "simulated"], "Did you mean 'cartpole'"),
        (["cartpol"], "Did you mean 'cartpole'"),
        (["cartpole", "--set", "env.wind=1"], "wind"),
        (["cartpole", "--method", "td3"], "needs continuous actions"),
        (["cartpole", "--set", "initial_std=1"], "discrete actions"),
        (["cartpole", "--set", "observation_names=['a']"], "4 observations but 1 names"),
        (["cartpole", "--demos", "absent.npz"], "absent.npz"),
        (["mountaincar", "--demos", bundled_demos(TASKS["cartpole"])], "observations"),
        (["cartpole", "--teacher", "absent.py"], "no teacher file"),
        (["cartpole", "--teacher", "scalar.py"], "one number a step"),
        (["cartpole", "--teacher", "index.py"], "IndexError"),
        (["cartpole", "--out", "index.py"], "already exists"),
        (["cartpole", "--out", "index.py/run"], "Could not make"),
    ],
)
def test_a_mistake_is_refused_before_a_folder_is_made(gairl, arguments, cause):
    Path("scalar.py").write_text(WISH.format("1.0"))
    Path("index.py").write_text(WISH.format("observations[:, 9]"))
    assert cause in gairl("train", *arguments).mistake
    assert not Path("runs").exists()


def test_a_teachers_outcome_is_asked_only_of_terminations(gairl):
    outcome = "def outcome(last):\n    if last[0] >= 0.5:\n        return 1\n"
    Path("wish.py").write_text(WISH.format("observations[:, 0]") + outcome)
    given = ["--teacher", "wish.py", "--labels", 4, "--json", *brief(clone_updates=5, steps=400)]
    assert gairl("train", "mountaincar", *given).json["labels"] == 4


def test_a_tilde_is_the_home_folder_or_else_part_of_a_name(gairl, monkeypatch, workplace):
    monkeypatch.setenv("HOME", str(workplace / "home"))
    given = ["train", "cartpole", "--method=bc", *brief(clone_updates=5)]
    assert gairl(*given, "--out=~/pole").status == 0
    assert Path("home/pole/run.json").exists()
    for command in (["eval"], ["watch"], ["demos", "info"], [*given, "--demos"]):
        assert "~$old.csv" in gairl(*command, "~$old.csv").mistake


def test_out_never_overwrites_a_run(gairl, taught):
    before = (taught / "labels.jsonl").read_bytes()
    assert "gairl resume" in gairl("train", "cartpole", "--out", taught).mistake
    assert (taught / "labels.jsonl").read_bytes() == before


def test_another_runs_labels_are_copied_with_their_usual_play(gairl, taught):
    arguments = ["train", "cartpole", "--teacher", "taught", "--labels", 9, "--json"]
    new = Path(gairl(*arguments, *brief(clone_updates=5, steps=400)).json["run"])
    assert gairl("labels", new, "--json").json == gairl("labels", taught, "--json").json[:9]
    assert sorted(os.listdir(new / "usual")) == sorted(os.listdir(taught / "usual"))  # noqa: PTH208
    assert "do not fit mountaincar" in gairl("train", "mountaincar", "--teacher", taught).mistake
    assert (
        "has 12 labels" in gairl("train", "cartpole", "--teacher", taught, "--labels", 13).mistake
    )


def test_eval_reports_the_true_return_and_records_its_episodes(gairl, taught):
    arguments = ["eval", "taught", "--episodes", 3, "--json", "--record", "played.npz"]
    report = gairl(*arguments).json
    assert (report["episodes"], report["returns"]) == (3, report["lengths"])  # CartPole pays 1
    assert report["demos_mean"] == read_demos(bundled_demos(TASKS["cartpole"])).mean_return
    assert read_demos(Path("played.npz")).steps.returns().tolist() == report["returns"]
    assert "already exists" in gairl(*arguments).mistake


def test_eval_by_a_teacher_file_is_seeded_and_its_figures_follow_from_its_sums(gairl, taught):
    Path("wish.py").write_text(WISH.format("observations[:, 0]"))
    arguments = ["eval", "taught", "--episodes", 4, "--teacher", "wish.py", "--json"]
    report = gairl(*arguments, "--record", "played.npz").json
    played = read_demos(Path("played.npz")).steps
    sums = [played.observations[rows, 0].sum(dtype=float) for rows in played.episodes()]
    assert report["returns"] == pytest.approx(sums)
    assert report["returns"] == gairl(*arguments).json["returns"]
    assert report["returns"] != gairl(*arguments, "--seed", 1).json["returns"]
    assert [report["mean"], report["std"]] == pytest.approx([np.mean(sums), np.std(sums, ddof=1)])
    interval = stats.t.interval(0.95, 3, np.mean(sums), stats.sem(sums))
    assert report["interval"] == pytest.approx(interval)
    assert report["true_mean"] == np.mean(report["lengths"])


def test_resume_takes_new_totals(gairl, taught):
    report = gairl("resume", "taught", "--steps", 2000, "--labels", 16, "--json").json
    assert (report["steps"], report["labels"]) == (2000, 16)
    assert gairl("resume", "taught", "--json").json["updates"] == report["updates"]
    refused = gairl("resume", "taught", "--steps", 500)
    assert (refused.status, "new total" in refused.err) == (2, True)


def test_a_run_left_waiting_for_a_person_finishes_without_them(gairl):
    given = ["--teacher", "person", "--json", *brief(clone_updates=5, idle_minutes=0.001)]
    waiting = gairl("train", "cartpole", *given).json
    assert (waiting["finished"], waiting["labels_awaited"] > 0) == (False, True)
    resumed = gairl("resume", waiting["run"], "--finish", "--json")
    assert (resumed.json["finished"], "waits" in resumed.err) == (True, False)


def test_a_moved_run_needs_nothing_outside_its_folder(gairl):
    Path("wish.py").write_text(WISH.format("observations[:, 0]"))
    shutil.copy(bundled_demos(TASKS["cartpole"]), "mine.npz")
    given = ["--teacher", "wish.py", "--demos", "mine.npz", "--labels", 4, "--out", "here"]
    assert gairl("train", "cartpole", *given, *brief(clone_updates=5, steps=400)).status == 0
    Path("wish.py").unlink()
    Path("mine.npz").unlink()
    Path("here").rename("there")
    assert gairl("resume", "there", "--steps", 800, "--labels", 8, "--json").json["labels"] == 8


def rewrite(run, change):
    record = json.loads((run / "run.json").read_text())
    change(record)
    (run / "run.json").write_text(json.dumps(record))


def test_a_run_from_before_a_setting_existed_opens(taught):
    rewrite(taught, lambda record: record["settings"].pop("tensorboard"))
    assert Run(taught).settings.tensorboard is False


@pytest.mark.parametrize(
    "change", [lambda r: r.update(format=99), lambda r: r["settings"].update(warp=1)]
)
def test_a_run_from_a_newer_release_asks_for_an_upgrade(gairl, taught, change):
    rewrite(taught, change)
    assert "newer gairl" in gairl("eval", taught).mistake


@pytest.mark.parametrize("setting", [{"task": "payload:CartPole-v1"}, {"teacher": "/gone/x.py"}])
def test_a_run_from_elsewhere_executes_nothing_until_trusted(gairl, taught, setting):
    marking = "open('ran', 'w').close()\n" + WISH.format("observations[:, 0]")
    for path in (Path("payload.py"), taught / "teacher.py"):
        path.write_text(marking)
    rewrite(taught, lambda record: record["settings"].update(setting))
    for command in ("eval", "resume"):
        assert "--trust" in gairl(command, taught).mistake
    assert len(gairl("labels", taught, "--json").json) == 12
    assert gairl("runs").status == gairl("export", taught, "p.onnx").status == 0
    assert not Path("ran").exists()

    assert gairl("resume", taught, "--trust").status == 0
    assert Path("ran").exists()
    assert gairl("eval", taught, "--episodes", 1).status == 0
    (taught / "teacher.py").write_text(marking + "# changed")
    assert "--trust" in gairl("resume", taught).mistake


def test_a_run_that_names_no_module_cannot_add_to_the_import_path(gairl, taught):
    planted = {"task": "CartPole-v0", "module_folder": str(taught)}
    rewrite(taught, lambda record: record["settings"].update(planted))
    assert gairl("eval", taught, "--episodes", 1).status == 0
    assert str(taught) not in sys.path


def test_generate_records_its_command_and_never_overwrites(gairl):
    arguments = ["demos", "generate", "cartpole", "--return", 60, "--episodes", 2, "--out", "d.npz"]
    assert gairl(*arguments, *brief()[:3], "--steps", 30_000).status == 0
    demos = read_demos(Path("d.npz"))
    assert demos.episodes == 2
    assert 54 <= demos.mean_return <= 60
    assert demos.metadata["command"].startswith("gairl demos generate cartpole --return 60")
    assert "already exists" in gairl(*arguments).mistake

import os
import shutil
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
import psutil
import pytest
from msgspec.structs import replace
from small_studies import BRIEF, SMALL, until, write
from terminal import is_gone

from engine import api
from engine.config.paper_budgets import PAPER
from engine.config.tasks import TASKS
from engine.launch.options import bundled_demos
from engine.runs.folder import Run
from engine.study import cluster, local, records
from engine.study.reading import read_study
from engine.study.runner import Runner, select
from engine.study.work import work

# In a job's process it leaves a sign, and then stands still for as long as `hold` exists.
HOLDING_TEACHER = """
import os, pathlib, sys, time
signs = pathlib.Path({signs!r})

def score(observations, actions, next_observations):
    if sys.argv[0].endswith("work.py"):
        (signs / f"{{os.getpid()}}.sign").touch()
        while (signs / "hold").exists():
            time.sleep(0.05)
    return -abs(next_observations[:, 2])
"""
HELD = f"""{BRIEF}
tasks = [{{ task = "cartpole", teacher = "wish.py", demos = "shown.npz", labels = 4 }}]
settings.clone_updates = 5
"""


def names(text):
    return [job.name for job in read_study(write(text)).manifest.jobs]


def result(folder):
    return records.load(Path(folder) / records.RESULT, records.Result)


def weights(folder):
    return np.concatenate([each.ravel() for each in Run(Path(folder)).load_policy().weights])


@pytest.fixture
def holding(workplace):
    """The files that `HELD` names. Returns what gives the processes that have stood still."""
    (workplace / "hold").touch()
    (workplace / "wish.py").write_text(HOLDING_TEACHER.format(signs=str(workplace)))
    shutil.copy(bundled_demos(TASKS["cartpole"]), "shown.npz")
    yield lambda: [int(sign.stem) for sign in workplace.glob("*.sign")]
    (workplace / "hold").unlink(missing_ok=True)


def test_a_setting_is_varied_only_for_the_methods_that_read_it():
    assert names(
        'tasks = ["cartpole"]\nmethods = ["gairl", "bc"]\nseeds = [7]\n'
        "settings.labels = 20\nvary.alpha = [0.5, 2]"
    ) == ["cartpole/gairl,alpha=0.5/seed-7", "cartpole/gairl,alpha=2/seed-7", "cartpole/bc/seed-7"]


def test_a_methods_settings_go_over_a_tasks_and_those_over_the_studys():
    study = read_study(
        write(
            'tasks = [{ task = "lunarlander", steps = 2000, labels = 5, env.enable_wind = true }]\n'
            'methods = [{ method = "gairl", labels = 6 }]\n'
            "settings = { steps = 1000, labels = 4, envs = 2, env.gravity = -5.0 }"
        )
    )
    values = study.options(study.manifest.jobs[2]).values
    assert [values[key] for key in ("envs", "steps", "labels", "seed")] == [2, 2000, 6, 2]
    assert values["env"] == {"gravity": -5.0, "enable_wind": True}
    assert read_study("trial.toml", ["labels=7"]).manifest.jobs[0].values["labels"] == 7


def test_a_setting_for_continuous_actions_is_left_out_where_they_are_discrete():
    text = 'tasks = ["cartpole", "Pendulum-v1"]\nmethods = ["ppo"]\nvary.initial_std = [1, 2]'
    folders = {name.rpartition("/")[0] for name in names(text)}
    assert folders == {"cartpole/ppo", *(f"Pendulum-v1/ppo,initial_std={n}" for n in (1, 2))}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("seed = 3", "Did you mean 'seeds'"),
        ("steps = 100", "Put it under [settings]"),
        ("[settings]\nsteps = 100\nseeds = 2", "seeds is under [settings]"),
        (
            'methods = [{ method = "dqnd", name = "first", phase = 1 },\n'
            '  { method = "dqnd", from = "first", hidden = [8] }]',
            "hidden cannot change after part 1",
        ),
        ("seeds = 0", "seeds"),
        ("seeds = [1, 1]", "Two runs would be"),
        ("seeds = 1000000000", "more than 10,000 runs"),
        ('methods = ["gial"]', "Did you mean 'gail'"),
        ('methods = ["td3"]', "needs continuous actions"),
        ('methods = [{ method = "bc", alpha = 1 }]', "alpha would have no effect"),
        ('methods = [{ method = "bc", name = ".." }]', "cannot name a folder"),
        ('methods = [{ method = "bc", tasks = ["cart"] }]', "names no task 'cart'"),
        ('methods = [{ method = "dqnd", from = "first" }]', "no method before it"),
        ("settings.alpah = 1", "Did you mean 'alpha'"),
        ("settings.target_rate = 0.1", "no effect on any of its runs"),
        ('settings.teacher = "person"', "cannot wait for a person"),
        ('settings.demos = "lost.npz"', "no demonstrations at"),
        ("vary.alpha = 1", "takes a list"),
        ("vary.seed = [1, 2]", "List seeds instead"),
        ("methods = [", "not valid TOML"),
    ],
)
def test_a_mistake_in_the_file_is_named_before_anything_starts(gairl, text, cause):
    assert cause in gairl("study", write(f'tasks = ["cartpole"]\n{text}')).mistake
    assert not Path("runs").exists()


def test_an_endless_optimal_and_a_file_for_a_folder_are_mistakes(gairl):
    endless = write('tasks = [{ task = "cartpole", optimal = inf }]')
    assert "optimal" in gairl("study", endless).mistake
    file = write('tasks = ["cartpole"]')
    assert "is not a study" in gairl("study", file, "--out", file).mistake


def test_a_list_is_legible_in_a_runs_name():
    text = 'tasks = ["cartpole"]\nseeds = 1\nvary.hidden = [[64, 32]]'
    assert names(text) == ["cartpole/gairl,hidden=64x32/seed-0"]


def test_a_job_is_stored_as_it_was_asked_for():
    text = 'tasks = ["cartpole"]'
    odd = {"values": {"env.limit": np.inf}, "judge": os.fsdecode(b"/caf\xe9/wish.py")}
    job = replace(read_study(write(text)).manifest.jobs[0], **odd)
    records.save(Path("job.json"), job)
    assert records.load(Path("job.json"), records.Job) == job


def test_the_papers_study_has_its_budgets_and_one_first_part_for_each_task_and_seed():
    jobs = {job.name: job for job in read_study("paper").manifest.jobs}
    assert len(jobs) == 7 * 10 * 3
    seconds = [job for job in jobs.values() if job.source == "hopper/first-part/seed-1"]
    assert [job.variant for job in seconds] == [
        *(f"gairl-paper, alpha={alpha}" for alpha in (0.1, 0.5, 1.0)),
        *("td3d", "td3h"),
    ]
    assert {job.values["steps"] for job in seconds} == {PAPER["hopper"].rl_steps}
    short = select(read_study("paper-short").manifest.jobs, ["*-paper*/seed-0"])
    short = {job.name: job.values["steps"] for job in short}
    assert short["hopper/first-part/seed-0"] == 17_000_000 // 10
    assert short["hopper/gairl-paper,alpha=0.5/seed-0"] == 2_000_000 // 4
    assert short["cartpole/gail-paper/seed-0"] == 1_500_000
    assert "hopper/gairl-paper,alpha=1.0/seed-0" not in short


def test_a_failure_stops_no_other_run_and_only_what_is_unfinished_is_tried_again(gairl, worked):
    file = write(
        f'{BRIEF}tasks = ["cartpole"]\nseeds = 1\nsettings.clone_updates = 5\n'
        'methods = [{ method = "ppo", name = "doomed" }, "bc", "ppo"]'
    )
    assert gairl("study", file, "--only", "cartpole/bc").status == 0
    done = gairl("study", file)
    assert done.status == 1
    assert "cartpole/doomed/seed-0 failed: It fell over." in done.err
    assert "2 of 3 runs are finished, and 1 failed." in done.out
    gairl("study", file)
    assert [name.split("/")[1] for name in worked] == ["bc", "doomed", "ppo", "doomed"]
    states = [run["state"] for run in gairl("study", file, "--list", "--json").json["runs"]]
    assert states == ["failed", "finished", "finished"]
    scored = gairl("eval", "trial/cartpole/ppo/seed-0", "--episodes", 3, "--json").json
    assert scored["returns"] == result("runs/trial/cartpole/ppo/seed-0").returns

    write(Path(file).read_text().replace("600", "700"))
    assert "was begun with another steps" in gairl("study", file).mistake
    assert "No run matches" in gairl("study", file, "--only", "hopper").mistake


def test_a_run_stopped_after_every_update_ends_as_one_trained_outside_a_study(gairl, monkeypatch):
    monkeypatch.setattr(local.Processes, "work", lambda self, folder: work(folder, seconds=0))
    file = write(f'{BRIEF}tasks = ["cartpole"]\nmethods = ["ppo"]\nseeds = 1')
    statuses = [gairl("study", file).status for _ in range(4)]
    assert (statuses[0], statuses[-1]) == (1, 0)
    folder = Path("runs/trial/cartpole/ppo/seed-0")
    alone = api.train("cartpole", method="ppo", workers=0, **SMALL)
    assert np.array_equal(weights(folder), weights(alone))
    assert [point.steps for point in records.load_curve(folder)] == [60, 460, 600]


def test_second_parts_go_on_from_one_first_part(gairl, worked):
    file = write(
        f'{BRIEF}tasks = ["cartpole"]\nseeds = 1\nsettings.labels = 4\nvary.alpha = [0.5]\n'
        "settings.updates_per_step = 0.05\nsettings.human_updates = 1\n"
        "settings.offline_updates = 5\nsettings.value_updates = 5\n"
        'methods = [{ method = "gairl-paper", name = "first", phase = 1 },\n'
        '  { method = "gairl-paper", from = "first" }, { method = "dqnd", from = "first" }]'
    )
    assert gairl("study", file, "--only", "*/dqnd").status == 0
    assert gairl("study", file).status == 0
    assert [name.split("/")[1] for name in worked] == ["first", "dqnd", "gairl-paper,alpha=0.5"]
    second = Run(Path("runs/trial", worked[-1])).settings
    assert (second.phase, second.alpha) == (2, 0.5)
    assert second.origin.endswith("cartpole/first/seed-0")


def test_ctrl_c_saves_the_run_under_way_and_leaves_no_process(gairl, holding):
    file = write(
        f"{HELD}seeds = 1\nsettings.steps = 100_000_000".replace("settings.steps = 600\n", "")
    )
    command = [sys.executable, "-c", "import gairl_tui.cli as c; c.main()", "study", file]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as study:
        try:
            (pid,) = until(holding)
            assert "Another `gairl study` is running" in gairl("study", file).err
            study.send_signal(signal.SIGINT)
            Path("hold").unlink()
            study.communicate(timeout=240)
        finally:
            study.kill()
    assert study.returncode == 130
    assert not psutil.pid_exists(pid)
    assert Run(Path("runs/trial/cartpole/gairl/seed-0")).load_policy()
    assert gairl("study", file, "--list", "--json").json["runs"][0]["state"] == "begun"


def test_an_address_with_no_scheduler_is_a_mistake(gairl, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.1)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        done = gairl("study", write('tasks = ["cartpole"]'), "--scheduler", address)
    assert "No Dask scheduler answers" in done.mistake


def test_dask_finishes_the_run_of_a_killed_worker_without_the_studys_files(
    holding, workplace, monkeypatch
):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 240)
    contact = workplace / "scheduler.json"

    def start(stack, home, *arguments):
        (workplace / home).mkdir()
        shut_in = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        module = f"distributed.cli.dask_{arguments[0]}"
        command = [sys.executable, "-m", module, *arguments[1:], *shut_in]
        process = stack.enter_context(
            subprocess.Popen([*command, "--scheduler-file", contact], cwd=workplace / home)
        )
        stack.callback(process.kill)
        return process

    study = read_study(write(f"{HELD}seeds = 2"))
    runner = Runner(study, Path("runs/trial"))
    with ThreadPoolExecutor(1) as thread, ExitStack() as stack:
        start(stack, "head", "scheduler", "--port", "0")
        alone = ("--nthreads", "1", "--no-nanny", "--local-directory", "scratch")
        workers = {start(stack, home, "worker", *alone).pid for home in ("one", "two")}
        until(lambda: contact.exists() and contact.read_text().endswith("}"))
        place = cluster.Cluster(records.load(contact, dict)["address"], sync_seconds=600)
        stack.enter_context(closing(place))
        until(lambda: place.capacity() == 2)
        course = thread.submit(list, runner.run(study.manifest.jobs, place))
        until(lambda: len(holding()) == 2)
        jobs = [psutil.Process(pid) for pid in holding()]
        assert {job.ppid() for job in jobs} == workers
        assert all("scratch" in job.cmdline()[-2] for job in jobs)
        for doomed in (jobs[0].parent(), jobs[0]):
            doomed.kill()
        for gone in ("wish.py", "shown.npz", "hold"):
            Path(gone).unlink()
        course.result(timeout=240)
    assert len(holding()) == 3
    assert [runner.state(job) for job in study.manifest.jobs] == ["finished"] * 2
    assert all(result(runner.folder / job.name).labels == 4 for job in study.manifest.jobs)
    assert max(result("runs/trial/cartpole/gairl/seed-0").returns) < 0  # by the teacher file


def test_a_job_that_stands_still_dies_with_a_study_that_is_killed(holding):
    file = write(f"{HELD}seeds = 1")
    command = [sys.executable, "-c", "import gairl_tui.cli as c; c.main()", "study", file]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as study:
        try:
            job = psutil.Process(*until(holding))
        finally:
            study.kill()
    until(lambda: is_gone(job))


def test_a_job_is_scored_in_its_folder_wherever_that_is_moved(gairl, worked, monkeypatch):
    folder, save = Path("runs/trial/cartpole/ppo/seed-0"), Run.save_policy

    def save_and_move(run, policy):
        save(run, policy)
        if folder.exists():
            folder.rename("moved")

    monkeypatch.setattr(Run, "save_policy", save_and_move)
    gairl("study", write(f'{BRIEF}tasks = ["cartpole"]\nmethods = ["ppo"]\nseeds = 1'))
    assert len(result("moved").returns) == 3

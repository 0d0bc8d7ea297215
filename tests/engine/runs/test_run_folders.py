"""Opening a run overwrites nothing trained, and touches nothing outside its folder."""

import os
import shutil
from pathlib import Path

import pytest

from engine.data.links import check_contained
from engine.data.serialisation import write_atomically
from engine.errors import InputError
from engine.ipc.client import launch


@pytest.mark.parametrize("emptied", [False, True])
def test_a_run_without_checkpoints_is_not_started_again(gairl, taught, emptied):
    shutil.rmtree(taught / "checkpoints")
    if emptied:
        (taught / "checkpoints").mkdir()
    before = {path: path.read_bytes() for path in taught.glob("*.*")}
    assert "gairl train cartpole --teacher runs/taught" in gairl("resume", "taught").mistake
    with pytest.raises(InputError, match="missing or empty"):
        launch(taught)
    assert {path: path.read_bytes() for path in taught.glob("*.*")} == before
    assert gairl("eval", "taught", "--episodes=1").status == 0


def test_a_policy_that_is_ahead_of_the_checkpoints_is_kept(gairl, taught):
    assert gairl("resume", taught).status == 0
    assert not list(taught.glob("policy-*"))
    trained = (taught / "policy.safetensors").read_bytes()
    max((taught / "checkpoints").iterdir()).unlink()
    resumed = gairl("resume", taught, "--steps=1200")
    (kept,) = taught.glob("policy-*")
    assert kept.name in resumed.err
    assert kept.read_bytes() == trained != (taught / "policy.safetensors").read_bytes()


@pytest.fixture
def diary():
    Path("diary").write_text("mine")
    return Path("diary").absolute()


@pytest.mark.parametrize(
    "name", ["engine.log", "run.json", "report/index.html", "usual/a/b", ".policy.1.draft"]
)
def test_no_command_follows_a_link_out_of_a_run(gairl, taught, diary, name):
    (link := taught / name).parent.mkdir(parents=True, exist_ok=True)
    link.unlink(missing_ok=True)
    link.symlink_to(diary)
    for command in (
        ["resume", "taught", "--trust"],
        ["report", "taught"],
        ["labels", "taught"],
        ["export", "taught", "policy.onnx"],
        ["train", "cartpole", "--teacher=taught"],
        ["train", "cartpole", "--method=gairl-paper", "--phase=2", "--from=taught"],
    ):
        assert f"{name} is a link that leaves" in gairl(*command).mistake
    assert [run["state"] for run in gairl("runs", "--json").json] == ["unreadable"]
    assert diary.read_text() == "mine"


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: path.symlink_to("../.."), "leaves the folder"),
        (lambda path: path.symlink_to("../../new"), "leads nowhere"),
        (lambda path: path.symlink_to(path.name), "leads nowhere"),
        (os.mkfifo, "is a pipe"),
    ],
)
def test_any_folder_can_be_checked(make, cause):
    Path("study/job").mkdir(parents=True)
    Path("study/latest").symlink_to("job")
    Path("shortcut").symlink_to("study")
    check_contained(Path("shortcut"))
    make(Path("study/job/odd"))
    with pytest.raises(InputError, match=cause):
        check_contained(Path("shortcut"))


def test_a_hard_link_is_not_written_through(gairl, taught, diary):
    for name in ("engine.log", "engine.lock", "metrics.jsonl"):
        (taught / name).unlink()
        (taught / name).hardlink_to(diary)
    assert gairl("resume", taught, "--steps=1600").status == 0
    assert diary.read_text() == "mine"


def test_a_link_in_the_place_of_a_draft_is_not_followed(diary):
    Path(f".file.{os.getpid()}.draft").symlink_to(diary)
    write_atomically(Path("file"), b"new")
    assert (diary.read_text(), Path("file").read_text()) == ("mine", "new")

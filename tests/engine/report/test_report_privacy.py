"""A report can be sent on, and a study that was sent can be reported on."""

import csv
import json
import re
from pathlib import Path

import pytest
from matplotlib.text import Text
from msgspec.structs import replace

from engine.report.page import Table
from engine.report.study import report_study
from engine.study import records
from engine.study.reading import read_study
from engine.study.records import Point, Result

FOLDER = Path("runs/trial")


def everything(gairl, name):
    """All the text that reporting on it prints and writes."""
    printed = gairl("report", name).out + json.dumps(found := gairl("report", name, "--json").json)
    texts = [Path(file).read_text() for file in found["files"] if not file.endswith(".png")]
    return re.sub('base64,[^"]*', "", "\n".join([printed, *texts]))


@pytest.fixture
def study(workplace):
    """It varies a secret and two files of one name. One run failed, and the rest are finished."""
    demos = [str(workplace / home / "shown.npz") for home in ("alice", "bob")]
    Path("trial.toml").write_text(
        f'tasks = ["cartpole"]\nmethods = ["bc"]\nseeds = 1\nvary.demos = {json.dumps(demos)}\n'
        'vary.env.token = ["hunter2", "swordfish"]'
    )
    manifest = read_study("trial.toml").manifest
    for job in manifest.jobs[1:]:
        (FOLDER / job.name).mkdir(parents=True)
        rest = {"discrete": True, "teacher": "none", "steps": 9, "labels": 0, "seconds": 1.0}
        result = Result(returns=[5.0, 7.0], demonstrations=[], random=[1.0], **rest)
        records.save(FOLDER / job.name / records.RESULT, result)
        records.save(FOLDER / job.name / records.CURVE, [Point(0, 9, 0, 1.0), Point(9, 9, 0, 6.0)])
    manifest.failures = {manifest.jobs[0].name: f"Refused hunter2 at {demos[0]}:3."}
    records.save(FOLDER / records.MANIFEST, manifest)
    return manifest


def test_a_studys_report_holds_no_folder_and_no_env_value(gairl, study, workplace):
    figures = [section.draw() for section in report_study(FOLDER).sections if section.draw]
    drawn = [text.get_text() for figure in figures for text in figure.findobj(Text)]
    assert "bc, demos=shown.npz #2, env.token=#1" in drawn
    text = everything(gairl, "trial") + "\n".join(drawn)
    assert not re.search(f"hunter2|swordfish|alice|bob|{workplace.name}", text)
    assert len(gairl("report", "trial", "--json").json["summary"]) == 4
    assert "Refused hunter2" in gairl("study", "trial.toml", "--list").out


def test_a_runs_report_holds_no_folder_and_no_env_value(gairl, taught):
    stored = json.loads((taught / "run.json").read_text())
    stored["settings"] |= {
        "env": {"token": "hunter2", "rig": {"pin": 918273}},
        "teacher": "/home/alice/wish.py",
        "module_folder": "/home/alice",
        "origin": "/home/alice/runs/first",
    }
    (taught / "run.json").write_text(json.dumps(stored))
    text = everything(gairl, "taught")
    assert not re.search(f"hunter2|'pin'|alice|{Path(stored['settings']['demos']).parent}", text)
    assert all(kept in text for kept in ("token=(hidden)", "wish.py", "cartpole.npz"))


@pytest.mark.parametrize("text", ["=1+1", " @a", "\t=1", "\n=1", "\r=1", "＝1", "\x1b[2J", "-1+1"])
def test_a_cell_is_neither_a_formula_nor_an_escape_code(text):
    _, (cell, number) = csv.reader(Table("ab", [[text, -1.5]]).csv().decode().splitlines())
    assert cell[0] in "'\\" and cell.isprintable()
    assert number == "-1.5"


@pytest.mark.parametrize("name", ["../other", "/other"])
def test_a_study_cannot_name_a_run_outside_itself(gairl, study, name):
    study.jobs[0] = replace(study.jobs[0], name=name)
    records.save(FOLDER / records.MANIFEST, study)
    assert "names a run outside the study" in gairl("report", "trial").mistake


def test_a_report_leaves_no_figure_of_the_last_one(gairl, study):
    gairl("report", "trial")
    for job in study.jobs[1:]:
        (FOLDER / job.name / records.RESULT).unlink()
    files = gairl("report", "trial", "--json").json["files"]
    assert set(map(Path, files)) == set((FOLDER / "report").iterdir())


@pytest.mark.parametrize("command", [("report", "trial"), ("study", "trial.toml", "--list")])
@pytest.mark.parametrize("place", ["report", ".lock", "cartpole/other"])
def test_nothing_is_read_or_written_through_a_link_out_of_a_study(gairl, study, command, place):
    (mine := Path("mine").absolute()).mkdir()
    (FOLDER / place).symlink_to(mine)
    assert "a link that leaves the folder" in gairl(*command).mistake
    assert not any(mine.iterdir())

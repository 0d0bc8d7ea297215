"""Refusing to go on with a study whose file, teacher files or demonstrations have changed."""

from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

import msgspec

from engine.errors import InputError
from engine.launch.plan import Plan
from engine.paths import user_path
from engine.runs.folder import Run
from engine.study import provenance, records
from engine.study.grid import Study
from engine.study.records import JOB, JUDGE, Job


def check_same_design(study: Study, folder: Path) -> None:
    for job in study.manifest.jobs:
        begun = records.load(folder / job.name / JOB, Job)
        if begun and (change := _difference(begun, job)):
            _refuse(folder / job.name, f"another {change}")


def check_same_files(study: Study, folder: Path, pending: Sequence[Job]) -> None:
    """Refuse to go on if a teacher file has changed since comparable runs were made."""
    tasks = {job.task_title for job in pending}
    for job in study.manifest.jobs:
        run = Run(folder / job.name)
        if job.task_title not in tasks or not run.folder.exists():
            continue
        teacher = study.options(job).values.get("teacher")
        for named, copy in ((teacher, run.teacher_copy), (job.judge, run.folder / JUDGE)):
            present = named and (original := user_path(named)).is_file() and copy.is_file()
            if present and original.read_bytes() != copy.read_bytes():
                _refuse(run.folder, f"another version of the teacher file {original.name}")


def check_same_data(study: Study, folder: Path, job: Job, plan: Plan) -> None:
    """Refuse a job whose other seeds were trained on other demonstrations or labels."""
    seeds = [folder / each.name for each in study.manifest.jobs if each.group == job.group]
    if begun := [seed for seed in seeds if seed.exists()]:
        now = provenance.of_plan(plan)
        for seed in begun:
            then = provenance.of_folder(seed)
            if changed := [name for name in now if then.get(name) != now[name]]:
                _refuse(seed, f"other {changed[0]}")


def _refuse(run: Path, change: str) -> NoReturn:
    raise InputError(
        f"{run} was begun with {change}. "
        "Undo the change, remove the runs that it affects, or choose another --out."
    )


def _difference(begun: Job, job: Job) -> str | None:
    """The name of a changed setting that affects the result, if there is one."""
    then, now = (
        each.values
        | msgspec.structs.asdict(each.evaluation)
        | {"task": each.task, "from": each.source}
        | {"teacher file": each.judge and Path(each.judge).name}
        for each in (begun, job)
    )
    return min((key for key in {*then, *now} if then.get(key) != now.get(key)), default=None)

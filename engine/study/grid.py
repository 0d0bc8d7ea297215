"""Expands a study's description into its jobs, one for each run."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from engine.config.budget import budget
from engine.config.methods import METHODS
from engine.config.settings import Count, Settings, Whole
from engine.config.tasks import find_task
from engine.config.teacher_spec import TeacherSpec
from engine.errors import InputError
from engine.launch.options import Options, suggest
from engine.launch.two_part import FIXED, check_parts
from engine.paths import user_path
from engine.study.records import MANIFEST, REPORT, Evaluation, Job, Manifest
from engine.study.sharing import Table, acts_discretely, effective, flat, run_options

Entries = Annotated[list[str | Table], Meta(min_length=1)]

MOST_JOBS = 10_000
LONGEST_NAME = 120  # bytes, of one folder


class _Description(Struct, forbid_unknown_fields=True):
    tasks: Entries
    methods: Entries = msgspec.field(default_factory=lambda: ["gairl"])
    seeds: Count | Annotated[list[Whole], Meta(min_length=1)] = 3
    settings: Table = {}
    vary: Table = {}
    evaluation: Evaluation = Evaluation()


class _Task(Struct):
    """An entry of `tasks`. Its other keys are settings."""

    task: str
    name: str = ""
    optimal: Annotated[float, Meta(ge=-1e30, le=1e30)] | None = None


class _Method(Struct):
    """An entry of `methods`. Its other keys are settings."""

    method: str
    name: str = ""
    tasks: list[str] | None = None
    vary: Table = {}
    source: str | None = msgspec.field(default=None, name="from")


@dataclass(frozen=True)
class Study:
    manifest: Manifest
    base: Path  # the folder that relative paths start from

    def options(self, job: Job, origin: Path | None = None) -> Options:
        values = job.values | {"seed": job.seed} | ({"origin": str(origin)} if origin else {})
        return run_options(job.task, values, self.base)

    def trial(self, job: Job) -> Options:
        """Options to check a job by. A second part is tried as a whole run: it has no first yet."""
        if job.source is None:
            return self.options(job)
        first = next(each for each in self.manifest.jobs if each.name == job.source)
        values = {k: v for k, v in first.values.items() if k not in ("phase", "steps", "labels")}
        return run_options(job.task, values | {"method": job.values["method"]}, self.base)

    def check_second_budget(self, job: Job, whole: Settings) -> None:
        """Refuse a second part with too few steps. `whole` is what its `trial` resolved to."""
        given, method = self.options(job).values, METHODS[job.values["method"]]
        part, task = method.part(2), find_task(job.task)
        values = {**part.defaults, "steps": task.steps, "labels": task.labels}
        values |= part.by_task.get(task.name, {})
        inherited = {"task": whole.task, "envs": whole.envs, "teacher": whole.teacher}
        values |= budget(method, values, given) | inherited | dict(given)
        if not part.uses_labels:
            values["labels"] = 0
        check_parts(msgspec.convert(values, Settings), part)


def expand(title: str, table: Table, base: Path, over: Table) -> Study:
    """Build the study that a TOML table describes. The settings in `over` override all others."""
    _check_layout(table)
    study = _convert(table, _Description)
    study.settings = flat(study.settings) | over
    tasks = [_entry(each, _Task, "task") for each in study.tasks]
    methods = [_entry(each, _Method, "method") for each in study.methods]
    titles = [task.name for task, _ in tasks]
    for method, _ in methods:
        for name in set(method.tasks or ()) - set(titles):
            raise InputError(f"{method.name} names no task '{name}'. {suggest(name, titles)}")
    seeds = range(study.seeds) if isinstance(study.seeds, int) else study.seeds
    jobs: list[Job] = []
    for task, of_task in tasks:
        shared = study.settings | of_task | over
        discrete = acts_discretely(task.task, shared, base)
        for method, own in methods:
            if method.tasks is None or task.name in method.tasks:
                mine = _without(own, over)
                for job in _variants(study, task, discrete, shared, method, mine, base):
                    if len(jobs) + len(seeds) > MOST_JOBS:
                        raise InputError(f"It has more than {MOST_JOBS:,} runs.")
                    source = method.source and _source(method.source, job, jobs)
                    jobs += [_seeded(job, seed, source) for seed in seeds]
    _check_whole(study, jobs, over)
    optimal = {task.name: task.optimal for task, _ in tasks if task.optimal is not None}
    return Study(Manifest(title=title, jobs=jobs, optimal=optimal), base)


def _check_layout(table: Table) -> None:
    """Refuse misplaced keys. It is easy to forget that TOML puts a key under the last [header]."""
    own = _Description.__struct_fields__
    for key, inner in table.items():
        if key in Settings.__struct_fields__ and f"{key}s" not in own:
            raise InputError(f"{key} is a setting. Put it under [settings].")
        if key not in own:
            raise InputError(f"Unknown key '{key}'. {suggest(key, own)}")
        if isinstance(inner, dict) and (strays := inner.keys() & set(own)):
            raise InputError(f"{min(strays)} is under [{key}]. Move it above the first [table].")


def _seeded(job: Job, seed: int, source: str | None) -> Job:
    name, source = f"{job.name}/seed-{seed}", source and f"{source}/seed-{seed}"
    return msgspec.structs.replace(job, name=name, seed=seed, source=source)


def _convert(table: Table, kind: Any) -> Any:
    try:
        return msgspec.convert(table, kind)
    except msgspec.ValidationError as error:
        raise InputError(f"{error}.".replace("`", "").replace("$.", "")) from error


def _entry(given: str | Table, kind: Any, key: str) -> tuple[Any, Table]:
    table = {key: given} if isinstance(given, str) else given
    if key not in table:
        raise InputError(f"Each table in {key}s needs a {key}, and {table} has none.")
    entry = _convert(table | {"name": table.get("name", table[key])}, kind)
    return entry, flat({k: v for k, v in table.items() if k not in kind.__struct_encode_fields__})


def _without(table: Table, other: Table) -> Table:
    return {key: value for key, value in table.items() if key not in other}


def _variants(
    study: _Description,
    task: _Task,
    discrete: bool,
    shared: Table,
    method: _Method,
    own: Table,
    base: Path,
) -> Iterator[Job]:
    """A job, with no seed yet, for each combination that makes a difference to the method."""
    if method.method not in METHODS:
        raise InputError(f"Unknown method '{method.method}'. {suggest(method.method, METHODS)}")
    own_axes = flat(method.vary)
    axes = _without(flat(study.vary), own) | own_axes
    for key, values in axes.items():
        if not (isinstance(values, list) and values):
            raise InputError(f"Under vary, {key} takes a list of values, not {values!r}.")
    if misplaced := {"seed", "method"} & {*shared, *own, *axes}:
        raise InputError(f"{min(misplaced)} is not a setting here. List {min(misplaced)}s instead.")
    if "origin" in shared | own | axes or ((shared | own).get("phase") == 2 and not method.source):
        raise InputError(f"A second part names its first with from, and {method.name} does not.")
    seen = []
    for combination in product(*axes.values()):
        varied = dict(zip(axes, combination, strict=True))
        given = shared | own | varied | {"method": method.method}
        if method.source:
            given["phase"] = 2
        try:
            values = effective(task.task, discrete, given, {*own, *own_axes, "phase"}, base)
        except InputError as error:
            raise InputError(f"{method.name} on {task.name}: {error}") from error
        if (varied := {key: varied[key] for key in varied if key in values}) in seen:
            continue
        seen.append(varied)
        parts = [method.name, *(f"{key}={_plain(value)}" for key, value in varied.items())]
        teacher = TeacherSpec.parse(str(shared.get("teacher", "none")))
        yield Job(
            name=f"{_folder(task.name)}/{_folder(','.join(parts))}",
            task_title=task.name,
            method_title=method.name,
            varied=varied,
            seed=0,
            task=task.task,
            values=values,
            judge=str(base / user_path(teacher.text)) if teacher.kind == "file" else None,
            evaluation=study.evaluation,
        )


def _plain(value: object) -> str:
    return "x".join(map(str, value)) if isinstance(value, list) else str(value)


def _folder(title: str) -> str:
    name = re.sub(r"[^\w.,=+]+", "-", title).strip(".-")
    if not (name and title.isprintable()) or len(name.encode()) > LONGEST_NAME:
        raise InputError(f"{title!r} cannot name a folder. Give its table a short, plain name.")
    return name


def _source(title: str, job: Job, earlier: list[Job]) -> str:
    for other in earlier:
        same = all(job.varied.get(key) == value for key, value in other.varied.items())
        named = (other.task_title, other.method_title) == (job.task_title, title)
        if named and same and other.values.get("phase") == 1:
            for key, value in job.values.items():
                if key.partition(".")[0] in FIXED and other.values.get(key) != value:
                    raise InputError(f"{key} cannot change after part 1. Set it for {title}.")
            return other.group
    raise InputError(
        f"{job.method_title} goes on from '{title}' on {job.task_title}, but no method before it "
        "has that name, phase = 1 and the same varied settings."
    )


def _check_whole(study: _Description, jobs: list[Job], over: Table) -> None:
    if not jobs:
        raise InputError("No method is given a task.")
    if both := over.keys() & {key for job in jobs for key in job.varied}:
        raise InputError(f"It varies {min(both)}, so that cannot be set. Choose runs with --only.")
    taken = set()
    for job in jobs:
        if job.name.lower() in taken:
            raise InputError(f"Two runs would be {job.name}. Give their tables different names.")
        if job.name.lower().partition("/")[0] in (REPORT, MANIFEST):
            raise InputError(f"The study uses the name '{job.task_title}' itself. Choose another.")
        taken.add(job.name.lower())
    used = {key for job in jobs for key in job.values}
    for key in {*study.settings, *flat(study.vary)} - used:
        if key != "teacher" or not any(job.judge for job in jobs):
            raise InputError(f"{key} would have no effect on any of its runs. Leave it out.")

"""What a study stores: its list of jobs, and each job's curve and result beside its run."""

import json
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from engine.config.settings import Count
from engine.data.links import check_contained
from engine.data.serialisation import write_atomically
from engine.errors import InputError
from engine.paths import user_path
from engine.runs.folder import RUNS

FORMAT = 1
MANIFEST, JOB, CURVE, RESULT = "study.json", "job.json", "curve.json", "result.json"
JUDGE = "judge.py"  # the copy of a job's `judge`
CODE = "code.json"  # the releases that have trained a job, in order
REPORT = "report"  # the folder, in a run or a study

Stored = TypeVar("Stored")


class Evaluation(Struct, frozen=True, forbid_unknown_fields=True):
    episodes: Count = 100  # of the final policy
    curve_points: Count = 10  # after the first, which is taken before any update
    curve_episodes: Count = 10


class Job(Struct, frozen=True, kw_only=True):
    """One run of a study. Paths in `values` are as the file gives them, so that it can move."""

    name: str  # its folder within the study's: TASK/METHOD/seed-N
    task_title: str
    method_title: str
    varied: dict[str, Any]
    seed: int
    task: str
    values: dict[str, Any]  # settings, with `env.KEY` as keys of their own
    source: str | None = None  # for a second part, the name of its first part's job
    judge: str | None = None  # a teacher file whose score stands in for the task's reward
    evaluation: Evaluation = Evaluation()

    @property
    def variant(self) -> str:
        """The job's method and varied settings, which tell it from others on its task."""
        return ", ".join([self.method_title, *(f"{k}={v}" for k, v in self.varied.items())])

    @property
    def group(self) -> str:
        """The folder that holds it and its other seeds."""
        return self.name.rpartition("/")[0]

    @property
    def env(self) -> dict[str, Any]:
        return {key: value for key, value in self.values.items() if key.partition(".")[0] == "env"}


class Manifest(Struct, kw_only=True):
    format: int = FORMAT
    title: str
    jobs: list[Job]
    optimal: dict[str, float] = {}  # by task title: the return that is normalised to 1
    failures: dict[str, str] = {}  # by job: why its last attempt failed


class Point(Struct, frozen=True):
    """The mean return of the policy, frozen during training."""

    steps: int
    total_steps: int
    labels: int
    mean: float | None


class Result(Struct, frozen=True, kw_only=True):
    """Returns are listed by episode, and are empty where they are unknown."""

    returns: list[float]
    demonstrations: list[float]
    random: list[float]
    discrete: bool
    teacher: str
    steps: int
    labels: int
    seconds: float
    paid: bool | None = None  # whether the task ever gave it a reward; None if stored by 0.1.0


def save(path: Path, record: object) -> None:
    # msgspec's own JSON would lose an infinite setting, and refuse a path that is not Unicode.
    write_atomically(path, json.dumps(msgspec.to_builtins(record), indent=2).encode())


def load(path: Path, kind: type[Stored]) -> Stored | None:
    """Read a JSON record, or return None if there is no such file."""
    try:
        return msgspec.convert(json.loads(path.read_bytes()), kind)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except ValueError as error:
        raise InputError(f"{path} is damaged: {error}.") from error


def load_curve(folder: Path) -> list[Point]:
    return load(folder / CURVE, list[Point]) or []


def load_manifest(folder: Path) -> Manifest | None:
    """Check a study's folder, which may have come from someone else, and read its manifest."""
    if folder.is_dir():
        check_contained(folder)
    header = load(folder / MANIFEST, dict[str, Any])
    if header and isinstance(number := header.get("format"), int) and number > FORMAT:
        raise InputError(f"{folder} was made by a newer gairl. Upgrade gairl to open it.")
    manifest = load(folder / MANIFEST, Manifest)
    for job in manifest.jobs if manifest else ():
        if Path(job.name).is_absolute() or ".." in Path(job.name).parts or "\0" in job.name:
            raise InputError(f"{folder / MANIFEST} names a run outside the study: {job.name!r}.")
    return manifest


def default_folder(name: str) -> Path:
    """Where the study in this file, or of this name, is kept."""
    return RUNS / Path(name).name.removesuffix(".toml")


def find_study(name: str) -> Path | None:
    """Find a study by its folder, its name under runs/, or its file."""
    folders = [user_path(name), RUNS / name, *[default_folder(name)] * name.endswith(".toml")]
    return next((folder for folder in folders if (folder / MANIFEST).is_file()), None)

"""Runs a study: chooses its jobs, makes their run folders, and keeps the workers busy."""

import shutil
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal, Protocol

import msgspec
from filelock import FileLock, Timeout

from engine.data.serialisation import write_atomically
from engine.errors import InputError, RunError
from engine.launch.options import Options
from engine.launch.plan import Plan, plan_run
from engine.runs.permissions import open_run
from engine.study import records
from engine.study.changes import check_same_data, check_same_design, check_same_files
from engine.study.grid import Study
from engine.study.records import JOB, JUDGE, MANIFEST, RESULT, Job
from engine.teachers.objectives import objective_from_file

POLL_SECONDS = 1.0
_LOCK = ".lock"

State = Literal["waiting", "begun", "finished", "failed"]


class Place(Protocol):
    """Where jobs are trained: local processes, or a cluster."""

    def capacity(self) -> int:
        """How many jobs it can train at once, right now."""

    def work(self, folder: Path) -> None:
        """Train and score a job, or raise RunError. Each call has a thread of its own."""

    def close(self) -> None:
        """Make every `work` return soon."""


@dataclass(frozen=True)
class News:
    running: dict[str, float]  # by job: the share of its steps that its curve has reached
    ended: Job | None = None


def select(jobs: Sequence[Job], patterns: Sequence[str]) -> list[Job]:
    """The jobs whose name or folder matches a pattern, with the first parts that they need."""
    wanted: set[str | None] = set()
    for pattern in patterns or ["*"]:
        forms = (pattern, f"{pattern.rstrip('/')}/*")
        found = [job for job in jobs if any(fnmatchcase(job.name, form) for form in forms)]
        if not found:
            raise InputError(f"No run matches '{pattern}'. They have names like {jobs[0].name}.")
        wanted |= {name for job in found for name in (job.name, job.source)}
    return [job for job in jobs if job.name in wanted]


class Runner:
    def __init__(
        self, study: Study, folder: Path, trust: bool = False, remote: bool = False
    ) -> None:
        """`remote` says that the jobs will be trained on other machines."""
        self.study, self.folder, self.trust, self.remote = study, folder, trust, remote
        stored = records.load_manifest(folder)
        if stored is None and folder.exists() and not _vacant(folder):
            raise InputError(f"{folder} already exists, and is not a study. Choose another --out.")
        names = {job.name for job in study.manifest.jobs}
        self.failures = {k: v for k, v in (stored.failures if stored else {}).items() if k in names}

    def state(self, job: Job) -> State:
        if (self.folder / job.name / RESULT).exists():
            return "finished"
        if job.name in self.failures:
            return "failed"
        return "begun" if (self.folder / job.name).exists() else "waiting"

    def check(self, jobs: Sequence[Job]) -> None:
        """Raise InputError if a job would fail, or would mix results from different designs."""
        check_same_design(self.study, self.folder)
        pending = [job for job in jobs if self.state(job) != "finished"]
        for job in pending:
            if (self.folder / job.name).exists():
                open_run(self.folder / job.name, self.trust)
        check_same_files(self.study, self.folder, pending)
        waiting = [job for job in pending if not (self.folder / job.name).exists()]
        for job in {job.group: job for job in waiting}.values():
            try:
                plan = self._plan(self.study.trial(job))
                if job.source:
                    self.study.check_second_budget(job, plan.settings)
                if job.judge:
                    objective_from_file(Path(job.judge))
            except InputError as error:
                raise InputError(f"{job.variant} on {job.task_title}: {error}") from error
            if job.source is None:
                check_same_data(self.study, self.folder, job, plan)

    def _plan(self, options: Options) -> Plan:
        """Plan a run. On a cluster, the device is left for the worker to check."""
        values = dict(options.values)
        device = values.pop("device", None)
        if self.remote and device:
            plan = plan_run(replace(options, values=values))
            if plan.spaces.frame:
                return replace(plan, settings=msgspec.structs.replace(plan.settings, device=device))
        return plan_run(options)

    def run(self, jobs: Sequence[Job], place: Place) -> Generator[News, None, None]:
        """Train the unfinished jobs. Closing the iterator stops them, and they can be resumed."""
        pending = [job for job in jobs if self.state(job) != "finished"]
        active: dict[Future[None], Job] = {}
        with self._hold(), ThreadPoolExecutor(max(1, len(pending))) as threads, closing(place):
            while pending or active:
                unsettled = {job.name for job in (*pending, *active.values())}
                ready = [job for job in pending if job.source not in unsettled]
                for job in ready[: max(0, place.capacity() - len(active))]:
                    pending.remove(job)
                    active[self._start(job, place, threads)] = job
                yield self._news(active)
                for future in wait(active, POLL_SECONDS, FIRST_COMPLETED).done:
                    job = active.pop(future)
                    try:
                        future.result()
                    except (InputError, RunError, OSError) as error:
                        self.failures[job.name] = str(error)
                    self._save()
                    yield self._news(active, job)

    @contextmanager
    def _hold(self) -> Iterator[None]:
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            held = FileLock(self.folder / _LOCK).acquire(timeout=0)
        except Timeout:
            raise InputError(f"Another `gairl study` is running {self.folder}.") from None
        except OSError as error:
            raise InputError(f"Cannot write to {self.folder}: {error.strerror}.") from error
        with held:
            self._save()
            yield

    def _start(self, job: Job, place: Place, threads: ThreadPoolExecutor) -> Future[None]:
        self.failures.pop(job.name, None)
        try:
            if not (self.folder / job.name).exists():
                self._create(job)
            if job.judge:  # Always the user's own file, whoever began the run.
                write_atomically(self.folder / job.name / JUDGE, Path(job.judge).read_bytes())
        except (InputError, RunError, OSError) as error:
            failed: Future[None] = Future()
            failed.set_exception(error)
            return failed
        return threads.submit(place.work, self.folder / job.name)

    def _create(self, job: Job) -> None:
        source = self.folder / job.source if job.source else None
        if source and not (source / RESULT).exists():
            raise RunError(f"Its first part, {job.source}, is not finished.")
        folder = self.folder / job.name
        draft = folder.with_name(f".{folder.name}.draft")
        shutil.rmtree(draft, ignore_errors=True)
        plan = self._plan(replace(self.study.options(job, source), out=draft))
        if "workers" not in job.values:  # The cores are taken by other runs.
            plan = replace(plan, settings=msgspec.structs.replace(plan.settings, workers=0))
        plan.create()
        records.save(draft / JOB, job)
        draft.rename(folder)

    def _news(self, active: dict[Future[None], Job], ended: Job | None = None) -> News:
        curves = {job.name: records.load_curve(self.folder / job.name) for job in active.values()}
        return News({name: _share(curve) for name, curve in curves.items()}, ended)

    def _save(self) -> None:
        manifest = msgspec.structs.replace(self.study.manifest, failures=self.failures)
        records.save(self.folder / MANIFEST, manifest)


def _vacant(folder: Path) -> bool:
    return folder.is_dir() and all(path.name == _LOCK for path in folder.iterdir())


def _share(curve: Sequence[records.Point]) -> float:
    if not curve:
        return 0.0
    first, last = curve[0].steps, curve[-1]
    return (last.steps - first) / max(1, last.total_steps - first)

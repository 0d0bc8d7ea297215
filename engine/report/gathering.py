"""Reads a study's results, and groups the runs that can be averaged together."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from engine.report.findings import TaskFindings, Variant
from engine.runs.folder import Run
from engine.study import provenance, records
from engine.study.provenance import RELEASE, SCORER, Provenance
from engine.study.records import Job, Manifest, Point, Result


@dataclass
class _Finished:
    job: Job
    result: Result
    curve: list[Point]
    made_from: Provenance


def gather(folder: Path, manifest: Manifest) -> list[TaskFindings]:
    runs = _read(folder, manifest.jobs)
    found = []
    for title, jobs in _grouped(manifest.jobs, "task_title").items():
        _settle_unpaid(folder, [runs[job.name] for job in jobs if job.name in runs])
        # Teacher files score on different scales, so each file's runs count as a separate task.
        for tag, alike in _split(jobs, runs, _differing(jobs, runs) & {SCORER}).items():
            variants = _variants(alike, runs, manifest)
            found.append(TaskFindings(title + tag, manifest.optimal.get(title), variants))
    return found


def _read(folder: Path, jobs: Sequence[Job]) -> dict[str, _Finished]:
    runs: dict[str, _Finished] = {}
    for job in jobs:
        if result := records.load(folder / job.name / records.RESULT, Result):
            made_from = provenance.of_folder(folder / job.name)
            if SCORER in made_from and result.paid is None:
                made_from[SCORER] += ", plain sum"
            if first := runs.get(job.source or ""):
                for key, digest in first.made_from.items():
                    if key != SCORER and made_from.setdefault(key, digest) != digest:
                        made_from[key] = f"{digest} then {made_from[key]}"
            runs[job.name] = _Finished(
                job, result, records.load_curve(folder / job.name), made_from
            )
    return runs


def _variants(jobs: Sequence[Job], runs: dict[str, _Finished], manifest: Manifest) -> list[Variant]:
    variants, releases = [], _differing(jobs, runs) & {RELEASE}
    for seeds in _grouped(jobs, "variant").values():
        for tag, alike in _split(seeds, runs, releases | _differing(seeds, runs)).items():
            done = [runs[job.name] for job in alike if job.name in runs]
            variants.append(
                Variant(
                    jobs=[replace(job, method_title=job.method_title + tag) for job in alike],
                    results=[run.result for run in done],
                    curves=[run.curve for run in done],
                    failures=sum(job.name in manifest.failures for job in alike),
                    finished=[run.job.name for run in done],
                    apart=bool(tag),
                )
            )
    return variants


def _grouped(jobs: Iterable[Job], attribute: str) -> dict[str, list[Job]]:
    groups: dict[str, list[Job]] = {}
    for job in jobs:
        groups.setdefault(getattr(job, attribute), []).append(job)
    return groups


def _differing(jobs: Sequence[Job], runs: dict[str, _Finished]) -> set[str]:
    known = [runs[job.name].made_from for job in jobs if job.name in runs]
    keys = {key for each in known for key in each}
    return {key for key in keys if len({each.get(key) for each in known}) > 1}


def _split(jobs: Sequence[Job], runs: dict[str, _Finished], keys: set[str]) -> dict[str, list[Job]]:
    """Group jobs by a title suffix of their digests. Unfinished ones join the last group."""
    tags = {
        job.name: "".join(f" [{k} {runs[job.name].made_from.get(k, 'none')}]" for k in sorted(keys))
        for job in jobs
        if job.name in runs
    }
    last = next(reversed(tags.values()), "")
    groups: dict[str, list[Job]] = {}
    for job in jobs:
        groups.setdefault(tags.get(job.name, last), []).append(job)
    return groups


def _settle_unpaid(folder: Path, runs: Sequence[_Finished]) -> None:
    """Count a return of 0 only if some run of the task was rewarded. Else it may have no reward."""
    paid = [run.job.env for run in runs if run.result.returns and run.result.paid is not False]
    for run in runs:
        if not paid:
            run.result, run.curve = replace(run.result, returns=[]), []
        elif run.result.returns or _was_zero(folder, run, paid):
            zeros = [0.0] * run.job.evaluation.episodes
            run.result = replace(run.result, returns=run.result.returns or zeros)
            # 0.1.0 stored no mean until the first non-zero reward.
            if run.curve and run.curve[0].mean is None and not run.job.judge:
                run.curve = [replace(point, mean=point.mean or 0.0) for point in run.curve]


def _was_zero(folder: Path, run: _Finished, paid: Sequence[object]) -> bool:
    """Whether a missing return was 0. Release 0.1.0 stored none both for 0 and for no reward."""
    return run.result.paid is None and (
        run.job.env in paid
        or any(row["recent_return"] == 0 for row in Run(folder / run.job.name).read_metrics())
    )

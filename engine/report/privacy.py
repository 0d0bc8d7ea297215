"""Removes folders and `env` values from a report, so that it is safe to share."""

from pathlib import PurePath
from typing import Any

from msgspec.structs import replace

from engine.study.records import Job, Manifest

HIDDEN = "(hidden)"
_PATHS = ("demos", "teacher", "origin")


def public_value(key: str, value: Any) -> Any:
    """A setting as a report gives it: a file by its name alone, and `env` by its keys."""
    if key == "env" and isinstance(value, dict):
        return ", ".join(f"{name}={HIDDEN}" for name in value) or "none"
    if value is not None and (key == "module_folder" or key.partition(".")[0] == "env"):
        return HIDDEN
    if isinstance(value, str) and (key in _PATHS or PurePath(value).is_absolute()):
        return PurePath(value).name
    return value


def public_manifest(manifest: Manifest) -> Manifest:
    """The manifest with each private varied value replaced by its place in the list: #1, #2."""
    listed: dict[str, list[Any]] = {}
    for job in manifest.jobs:
        for key, value in job.varied.items():
            if value not in listed.setdefault(key, []):
                listed[key].append(value)

    def shown(key: str, value: Any) -> Any:
        public, values = public_value(key, value), listed[key]
        if public == value:
            return value
        number = f"#{values.index(value) + 1}"
        if key not in _PATHS:
            return number
        namesakes = sum(public_value(key, each) == public for each in values)
        return public if namesakes == 1 else f"{public} {number}"

    def retitled(job: Job) -> Job:
        return replace(job, varied={key: shown(key, value) for key, value in job.varied.items()})

    return replace(manifest, jobs=[retitled(job) for job in manifest.jobs])


def public_name(job: Job) -> str:
    """A safe name for a job from `public_manifest`. Its folder's name has the varied values."""
    if all(job.values.get(key) == value for key, value in job.varied.items()):
        return job.name
    return f"{job.task_title}/{job.variant}/seed-{job.seed}"

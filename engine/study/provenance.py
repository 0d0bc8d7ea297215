"""Digests of the code and files that a run was trained from. Only matching runs are averaged."""

import hashlib
import tempfile
import zipfile
from collections.abc import Sequence
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from engine.demos.formats.native import write_native
from engine.errors import InputError
from engine.feedback.journal import Journal
from engine.feedback.labels import Label
from engine.launch.plan import Plan
from engine.runs.folder import Run
from engine.runs.holder import RECORD_NAME
from engine.study.records import CODE, JUDGE, load, save

RELEASE, TEACHER, SCORER = "gairl", "teacher file", "scoring file"
DEMOS, LABELS = "demonstrations", "reused labels"

Provenance = dict[str, str]  # a digest for each of those inputs that the run has

_DEMO_ARRAYS = ("observations", "actions", "rewards", "terminations", "truncations", "frames")


@cache
def this_release() -> str:
    """The version, with a digest of the training code to tell apart builds of one version."""
    package = Path(__file__).parents[1]
    paths = sorted(path.relative_to(package) for path in package.rglob("*.py"))
    code = [
        (path.as_posix(), (package / path).read_text("utf-8"))
        for path in paths
        if path.parts[0] not in ("report", "bundled")
    ]
    return f"{metadata.version('gairl')}+{_digest(code)}"


def record_release(run: Run) -> None:
    """Note that this code is about to train the run."""
    earlier = _releases(run.folder) if run.checkpoints_path.exists() else []
    save(run.folder / CODE, list(dict.fromkeys([*earlier, this_release()])))


def of_folder(folder: Path) -> Provenance:
    """A run's provenance, from the copies of its inputs in its folder."""
    run, found = Run(folder), {}
    if releases := _releases(folder):
        found[RELEASE] = " then ".join(releases)
    for name, path in ((TEACHER, run.teacher_copy), (SCORER, folder / JUDGE)):
        if path.is_file():
            found[name] = _digest(path.read_bytes())
    if run.demos_path.is_file():
        found[DEMOS] = _of_demos(run.demos_path)
    if str(_record(folder).get("settings", {}).get("teacher")).endswith("/"):
        found[LABELS] = _of_labels(Journal(run.journal_path).in_force())
    return found


def of_plan(plan: Plan) -> Provenance:
    """The provenance of the demonstrations and labels that a new run would be given now."""
    found = {LABELS: _of_labels(plan.labels)} if plan.labels else {}
    if plan.demos:
        with tempfile.TemporaryDirectory() as scratch:
            write_native(copy := Path(scratch, "demos.npz"), plan.demos.steps, {})
            found[DEMOS] = _of_demos(copy)
    return found


def _releases(folder: Path) -> list[str]:
    if recorded := load(folder / CODE, list[str]):
        return recorded
    # Runs with no recorded digest all say 0.1.0, so tell their code apart by the settings stored.
    if not (record := _record(folder)):
        return []
    return [f"{record['versions'].get('gairl')}+{_digest(sorted(record['settings']))}"]


def _record(folder: Path) -> dict[str, Any]:
    """The run's versions and settings as stored, with no defaults filled in."""
    stored = load(folder / RECORD_NAME, dict[str, Any]) or {}
    parts = {key: stored.get(key) for key in ("versions", "settings")}
    return parts if all(isinstance(part, dict) for part in parts.values()) else {}


def _of_demos(path: Path) -> str:
    """A digest of demonstrations, from their arrays' checksums so that compression is ignored."""
    try:
        with zipfile.ZipFile(path) as archive:
            sums = {each.filename.removesuffix(".npy"): each.CRC for each in archive.infolist()}
    except zipfile.BadZipFile as error:
        raise InputError(f"{path} is damaged: {error}.") from error
    return _digest([sums.get(name) for name in _DEMO_ARRAYS])


def _of_labels(labels: Sequence[Label]) -> str:
    return _digest([(label.key, label.time) for label in labels])


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:8]

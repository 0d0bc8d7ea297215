"""A run folder: making one, finding one, and where each thing in it is kept."""

import contextlib
import filecmp
import json
import os
import shlex
import shutil
import time
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib import metadata
from pathlib import Path
from typing import Any, Self

import msgspec

from engine.config.methods import METHODS
from engine.config.settings import Settings
from engine.data.links import check_contained
from engine.data.serialisation import load_state, save_state, write_atomically
from engine.data.transitions import Transitions
from engine.demos.formats.native import write_native
from engine.demos.reading import read_demos
from engine.errors import InputError, RunError
from engine.feedback.journal import Journal
from engine.feedback.labels import Label
from engine.paths import user_path
from engine.policy.frozen import Policy
from engine.runs.holder import RECORD_NAME
from engine.runs.start import Start
from engine.runs.tensorboard_log import TensorBoardLog

FORMAT = 1
RUNS = Path("runs")
FIRST = 0  # the step by which the starting policy is known
_LIBRARIES = ("gairl", "torch", "numpy", "gymnasium", "mujoco", "box2d")


class RunManifest(msgspec.Struct, frozen=True):
    """The contents of run.json. A setting added since it was written takes its default."""

    format: int
    created: float
    versions: dict[str, str]
    settings: Settings
    id: str = ""  # see `holder.identity`


class _Row(msgspec.Struct):
    """The fields that every row of metrics has."""

    steps: int
    recent_return: float | None


@dataclass(frozen=True)
class Run:
    """A run's folder. Before any file is used, it is checked for links that lead outside it."""

    folder: Path
    snapshot: str | None = None  # what followed the @ in its name. None: the run's result

    @classmethod
    def create(
        cls,
        folder: Path,
        settings: Settings,
        demos: Transitions | None = None,
        labels: Sequence[Label] = (),
        start: Start | None = None,
    ) -> Self:
        """Make the folder, with copies of all its inputs. `labels` are reused from another run."""
        check_vacant(folder)
        run = cls(folder)
        try:
            folder.mkdir(parents=True, exist_ok=True)
            (folder / RECORD_NAME).touch(
                exist_ok=False
            )  # If two runs start in one folder at once, one fails here.
        except OSError as error:
            raise InputError(f"Could not make the run {folder}: {error.strerror}.") from error
        try:
            run._fill(settings, demos, labels, start)
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        return run

    def _fill(
        self,
        settings: Settings,
        demos: Transitions | None,
        labels: Sequence[Label],
        start: Start | None,
    ) -> None:
        installed = (each for name in _LIBRARIES for each in metadata.distributions(name=name))
        versions = {each.name.lower(): each.version for each in installed}
        manifest = msgspec.to_builtins(
            RunManifest(FORMAT, time.time(), versions, settings, uuid.uuid4().hex)
        )
        try:
            if demos is not None:
                write_native(self.demos_path, demos, {"task": settings.task})
            if settings.teacher_spec.kind == "file":
                write_atomically(self.teacher_copy, settings.teacher_spec.path.read_bytes())
            if start:
                start.save(self.start_path)
            elif settings.origin:
                shutil.copyfile(Run(Path(settings.origin)).first_part_path, self.first_part_path)
            if labels:
                Journal(self.journal_path).add(*labels)
                if (usual := Run(settings.teacher_spec.path).baseline_path).is_dir():
                    shutil.copytree(usual, self.baseline_path)
            write_atomically(self.folder / RECORD_NAME, json.dumps(manifest, indent=2).encode())
        except OSError as error:
            raise RunError(f"Could not write the run {self.folder}: {error}.") from error

    @property
    def name(self) -> str:
        """As a user would type it, with its snapshot."""
        return str(self.folder) if self.snapshot is None else f"{self.folder}@{self.snapshot}"

    def whole(self, verb: str) -> Self:
        """Itself, for a command that works on a run and not on one of its policies."""
        if self.snapshot is not None:
            raise InputError(
                f"{self.name} is a snapshot, and you can only {verb} a whole run: leave out "
                f"@{self.snapshot}. To go on from the snapshot, start a new run: gairl teach "
                f"{shlex.quote(self.settings.task)} --from {shlex.quote(self.name)}"
            )
        return self

    def path(self, name: str) -> Path:
        return self._checked_folder / name

    @cached_property
    def _checked_folder(self) -> Path:
        check_contained(self.folder)
        return self.folder

    @cached_property
    def manifest(self) -> RunManifest:
        path = self.path(RECORD_NAME)
        newer = f"{self.folder} was made by a newer gairl. Upgrade gairl to open it."
        try:
            stored = json.loads(path.read_bytes())
            if stored["format"] > FORMAT:
                raise InputError(newer)
            if unknown := set(stored["settings"]) - set(Settings.__struct_fields__):
                raise InputError(f"{newer} This one lacks the setting '{min(unknown)}'.")
            manifest = msgspec.convert(stored, RunManifest)
        except OSError as error:
            raise InputError(f"Could not read {path}: {error.strerror}.") from error
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path} is damaged: {error}.") from error
        if manifest.settings.method not in METHODS:
            raise InputError(f"{newer} This one lacks the method '{manifest.settings.method}'.")
        return manifest

    @property
    def settings(self) -> Settings:
        return self.manifest.settings

    @property
    def demos_path(self) -> Path:
        return self.path("demos.npz")

    @property
    def journal_path(self) -> Path:
        return self.path("labels.jsonl")

    @property
    def baseline_path(self) -> Path:
        return self.path("usual")

    @property
    def metrics_path(self) -> Path:
        return self.path("metrics.jsonl")

    @property
    def log_path(self) -> Path:
        return self.path("engine.log")

    @property
    def policy_path(self) -> Path:
        return self.path("policy.safetensors")

    @property
    def last_policy_path(self) -> Path:
        return self.path("last-policy.safetensors")

    @property
    def snapshots_path(self) -> Path:
        return self.path("snapshots")

    def snapshot_path(self, step: int) -> Path:
        if step == FIRST:
            return self.path("first-policy.safetensors")
        return self.snapshots_path / f"{step:012d}.safetensors"

    @property
    def start_path(self) -> Path:
        return self.path("start.safetensors")

    @property
    def verdict_path(self) -> Path:
        return self.path("verdict.json")

    @property
    def checkpoints_path(self) -> Path:
        return self.path("checkpoints")

    @property
    def first_part_path(self) -> Path:
        return self.path("first-part.safetensors")

    @property
    def teacher_copy(self) -> Path:
        return self.path("teacher.py")

    @property
    def teacher_path(self) -> Path:
        """The original teacher file if unchanged, as it may read files beside it; else the copy."""
        original = self.settings.teacher_spec.path
        with contextlib.suppress(OSError):
            if filecmp.cmp(original, self.teacher_copy, shallow=False):
                return original
        return self.teacher_copy

    def load_demos(self) -> Transitions | None:
        return None if self.settings.demos == "none" else read_demos(self.demos_path).steps

    def save_policy(self, policy: Policy) -> None:
        save_state(self.policy_path, policy.state())

    def at(self, snapshot: str | int | None) -> Self:
        return type(self)(self.folder, None if snapshot is None else str(snapshot))

    def load_policy(self) -> Policy:
        """The snapshot that the run was named with, or else its result."""
        path = self._policy_file()
        rewritten = path.name in (self.policy_path.name, self.last_policy_path.name)
        try:
            return Policy.from_state(load_state(path))
        except FileNotFoundError as error:
            if rewritten:
                raise InputError(f"{self.folder} has not saved a policy yet.") from error
            raise InputError(
                f"{self.folder} has not kept the snapshot @{self.snapshot}. "
                f"List those that it has with: gairl snapshots {shlex.quote(str(self.folder))}"
            ) from error
        except (ValueError, KeyError, TypeError) as error:
            advice = " `gairl resume` writes it again." * rewritten
            raise InputError(f"{path} is damaged.{advice}") from error

    def _policy_file(self) -> Path:
        if self.snapshot is None:
            return self.policy_path
        if self.snapshot == "last":  # It is stored apart only while it is not the result.
            return self.last_policy_path if self.last_policy_path.exists() else self.policy_path
        digits = str(FIRST) if self.snapshot == "first" else self.snapshot.replace(",", "")
        if not (digits.isdecimal() and len(digits) <= 12):
            raise InputError(f"A snapshot is @first, @last or @STEP, not @{self.snapshot}.")
        step = int(digits)
        path = self.snapshot_path(step)
        if step != FIRST and not path.exists() and step == self.last_step():
            return self.at("last")._policy_file()
        return path

    def last_step(self) -> int:
        """The step of the last save."""
        saved = Path(os.fspath(self.checkpoints_path)).glob("[0-9]*.safetensors")
        steps = [int(path.stem) for path in saved if path.stem.isdecimal()]
        return max(steps or [row["steps"] for row in self.read_metrics()], default=FIRST)

    def append_metrics(self, row: dict[str, Any]) -> None:
        with self.metrics_path.open("a+b") as file:
            if file.tell() and os.pread(file.fileno(), 1, file.tell() - 1) != b"\n":
                file.write(b"\n")  # End a row that a crash left incomplete.
            file.write(msgspec.json.encode(row) + b"\n")
        if self.settings.tensorboard:
            self._tensorboard_log.add(row)

    @cached_property
    def _tensorboard_log(self) -> TensorBoardLog:
        return TensorBoardLog(self.path("tensorboard"))

    def read_metrics(self) -> list[dict[str, Any]]:
        """A row for each update, skipping incomplete rows and those that a resume replaced."""
        rows: list[dict[str, Any]] = []
        lines = self.metrics_path.read_bytes().splitlines() if self.metrics_path.exists() else []
        for line in lines:
            with contextlib.suppress(msgspec.DecodeError):
                msgspec.json.decode(line, type=_Row)
                row = msgspec.json.decode(line)
                while rows and rows[-1]["steps"] >= row["steps"]:
                    rows.pop()
                rows.append(row)
        return rows


def check_vacant(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        advice = ", or continue it with `gairl resume`" if (folder / RECORD_NAME).exists() else ""
        raise InputError(f"{folder} already exists. Choose another --out{advice}.")


def find_run(name: str | Path) -> Run:
    """Find a run to read, by folder or by name under runs/. To play or train it, use `open_run`.

    What follows the last @ names a snapshot, unless a run's own name holds it.
    """
    stem, _, snapshot = str(name).rpartition("@")
    readings: list[tuple[str | Path, str | None]] = [(name, None)]
    if stem and "/" not in snapshot and not user_path(name).exists():
        readings.append((stem, snapshot))
    for typed, named in readings:
        for folder in (user_path(typed), RUNS / typed):
            if (folder / RECORD_NAME).is_file():
                return Run(folder, named)
    raise InputError(f"There is no run '{name}', as a folder or under {RUNS}/.")


def list_runs() -> list[Run]:
    """The runs under runs/, newest first. Reading a damaged one's settings raises InputError."""
    records = sorted(RUNS.glob(f"*/{RECORD_NAME}"), key=lambda path: -path.lstat().st_mtime)
    return [Run(manifest.parent) for manifest in records]

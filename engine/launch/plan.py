"""Starting a run: everything is tried out first, and only then is its folder made."""

import subprocess
import sys
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

import msgspec

from engine.config.applicability import reject_unused_settings
from engine.config.methods import METHODS, method_of
from engine.config.settings import Settings
from engine.config.tasks import find_task
from engine.data.relation_search import MOST_OBSERVATIONS
from engine.data.spaces import Spaces
from engine.data.transitions import Transitions
from engine.demos.reading import read_demos
from engine.demos.target import Target
from engine.demos.types import Demos
from engine.envs.check import trial_steps
from engine.envs.make import EnvFactory, describe
from engine.envs.one_instance import opens_once
from engine.errors import InputError
from engine.feedback.journal import Journal
from engine.feedback.labels import Label
from engine.feedback.validation import check_label, check_quantity
from engine.launch.defaults import played_defaults, suited_defaults
from engine.launch.options import NONE, Options, chosen, resolve
from engine.launch.rigs import NOTE, check_rig, rig_defaults
from engine.launch.starting import demonstrate, demos_of_origin, read_start, shaped_like
from engine.launch.two_part import check_parts
from engine.paths import user_path
from engine.runs.first_part import FirstPart
from engine.runs.folder import RUNS, Run, check_vacant, find_run
from engine.runs.permissions import grant_trust
from engine.runs.start import Start
from engine.runs.tensorboard_log import require_tensorboard
from engine.teachers.objectives import objective_from_file


@dataclass(frozen=True)
class Plan:
    """A run that has passed every check, and has written nothing yet."""

    settings: Settings
    spaces: Spaces
    out: Path | None = None
    demos: Demos | None = None
    labels: Sequence[Label] = ()  # reused from another run
    start: Start | None = None

    @property
    def notes(self) -> tuple[str, ...]:
        """What was found or assumed about the run's inputs, a sentence each, for the user."""
        inputs = (self.spaces, self.start, self.demos)
        rig = [NOTE.format(self.settings.task)] if self.settings.one_instance else []
        return (*rig, *(note for each in inputs if each for note in each.notes))

    def create(self) -> Run:
        folder = self.out or _unused_folder(self.settings.task)
        demos = None if self.demos is None else self.demos.steps
        run = Run.create(folder, self.settings, demos, self.labels, self.start)
        grant_trust(run)
        return run


def plan_run(options: Options) -> Plan:
    """Raises InputError for any mistake that can be found without training."""
    given, out = chosen(options), options.out and user_path(options.out)
    if out is not None:
        check_vacant(out)
    # The task comes first: if it is misspelt, what is said of the other options would mislead.
    factory = EnvFactory(find_task(options.task), given.get("env", {}), given.get("module_folder"))
    rig = opens_once(replace(factory, one_instance=given.get("one_instance")))
    with closing(replace(factory, one_instance=rig).make()) as env:
        settings = msgspec.structs.replace(resolve(options), one_instance=rig)
        spaces = describe(env, settings)
        target = Target.of(settings.task, given.get("variant_of"))
        played = None if rig else trial_steps(env, settings)
    _check_task(settings, spaces)
    _check_device(settings.device, spaces)
    named = {key for key, value in given.items() if value is not None}
    changes = {k: v for k, v in suited_defaults(settings, spaces).items() if k not in named}
    settings = msgspec.structs.replace(settings, **changes)
    if rig:
        changes = {k: v for k, v in rig_defaults(settings, spaces, named).items() if k not in named}
        settings = msgspec.structs.replace(settings, **changes)
        check_rig(settings)
    start = read_start(settings, spaces, target) if settings.starts_from_policy else None
    if start:
        changes = {k: v for k, v in shaped_like(start, settings).items() if k not in named}
        settings = msgspec.structs.replace(settings, **changes)
    reject_unused_settings(given, settings, spaces.discrete)
    check_parts(settings, method_of(settings))
    if settings.tensorboard:
        require_tensorboard()
    if settings.teacher_spec.kind == "file":
        _try_teacher(settings.teacher_spec.path, played)
    demos = None
    if rig and start and settings.demos == settings.origin:  # It is not moved to make them.
        settings = msgspec.structs.replace(settings, demos=demos_of_origin(settings) or NONE)
    if start and settings.demos == settings.origin:
        demos = demonstrate(start, settings)
        changes = {
            k: v for k, v in played_defaults(settings, demos.steps).items() if k not in named
        }
        settings = msgspec.structs.replace(settings, **changes)
    elif settings.demos != NONE:
        demos = read_demos(Path(settings.demos), spaces, target=target)
    if rig and demos and not demos.steps.loose and settings.teacher_spec.kind == "file":
        _try_teacher(settings.teacher_spec.path, demos.steps)
    if demos and METHODS[settings.method].uses_true_reward:
        _check_rewarded(demos, settings.method)
    if settings.origin and not start:
        FirstPart.load(Run(Path(settings.origin)))
    labels = []
    if settings.reuses_labels:
        labels = _reused_labels(find_run(settings.teacher), given.get("labels"), target, spaces)
        settings = msgspec.structs.replace(settings, labels=len(labels))
    return Plan(settings, spaces, out, demos, labels, start)


def _try_teacher(path: Path, played: Transitions | None) -> None:
    objective = objective_from_file(path)
    if played is not None:
        objective.score(played)
        for rows in played.episodes():
            if played.terminations[rows][-1]:
                objective.outcome(played[rows])


def _check_device(device: str, spaces: Spaces) -> None:
    if device == "cpu":
        return
    if not spaces.frame:
        raise InputError("--device is for images. Networks on states are quicker on the CPU.")
    # In another process, since the console's must not load torch.
    trial = [sys.executable, "-P", "-c", f"import torch; torch.zeros(1, device='{device}')"]
    if subprocess.run(trial, capture_output=True).returncode:
        raise InputError(f"PyTorch cannot use {device} here. It needs a GPU, and a CUDA build.")


def _check_task(settings: Settings, spaces: Spaces) -> None:
    method, actions = METHODS[settings.method], "discrete" if spaces.discrete else "continuous"
    if method.actions not in ("any", actions):
        raise InputError(
            f"The method {method.name} needs {method.actions} actions, "
            f"and those of {settings.task} are {actions}."
        )
    if spaces.frame and method.on_images is None:
        able = ", ".join(name for name, each in METHODS.items() if each.on_images)
        raise InputError(f"{settings.task} observes images, which only these methods take: {able}.")
    sparse = method.uses_labels and method.reward_model == "bayesian"
    if sparse and spaces.observation_size > MOST_OBSERVATIONS:
        raise InputError(
            f"{settings.task} observes {spaces.observation_size:,} numbers, and {method.name} "
            f"takes at most {MOST_OBSERVATIONS:,}. Give it fewer with a "
            "gymnasium.ObservationWrapper, or use --method prefs."
        )


def _check_rewarded(demos: Demos, method: str) -> None:
    steps = demos.steps
    if steps.rewards is None:
        raise InputError(
            f"{method} learns from the rewards in its demonstrations, and {demos.path} has none. "
            "Record them with rewards, or use --method gairl, which needs none."
        )
    if steps.loose:
        raise InputError(f"{method} needs to know what each step led to, which {demos.path} lacks.")


def _reused_labels(source: Run, wanted: int | None, target: Target, spaces: Spaces) -> list[Label]:
    labels = Journal(source.journal_path).in_force()
    if not labels or len(labels) < (wanted or 0):
        raise InputError(f"{source.folder} has {len(labels)} labels, and {wanted or 1} are needed.")
    try:
        for label in labels:
            check_label(label.key, label.clips, label.mode, label.by, spaces)
            check_quantity(label.key, label.quantity, spaces)
    except InputError as error:
        raise InputError(
            f"The labels of {source.folder}, a run on {source.settings.task}, "
            f"do not fit {target.name}. {error}"
        ) from error
    if not target.accepts(taught := source.settings.task):
        raise InputError(
            f"The labels of {source.folder} were given on {taught}, not on {target.name}. "
            f"If that is a variant of the same task, add --set variant_of={taught}."
        )
    return labels[:wanted]


def _unused_folder(task: str) -> Path:
    """Made here, so that runs which start together get a folder each."""
    stem = find_task(task).name.rpartition(":")[2].replace("/", "-").lower()
    for number in count(1):
        folder = RUNS / f"{stem}-{number}"
        try:
            RUNS.mkdir(exist_ok=True)
            folder.mkdir()
        except OSError as error:
            if not folder.exists():
                raise InputError(
                    f"Could not make {folder}: {error.strerror}. Use --out."
                ) from error
        else:
            break
    return folder

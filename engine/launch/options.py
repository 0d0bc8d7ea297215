"""Resolves a user's options into a run's settings, and refuses any that would have no effect."""

import ast
import difflib
import json
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from engine.config.applicability import reject_unused_settings
from engine.config.budget import budget
from engine.config.methods import METHODS, Method
from engine.config.settings import PERSON, Settings
from engine.config.tasks import Task, find_task
from engine.config.teacher_spec import TeacherSpec
from engine.errors import InputError
from engine.launch.two_part import check_parts, check_phase, inherited
from engine.paths import user_path

NONE = "none"
_TYPES = {each.name: each.type for each in msgspec.structs.fields(Settings)}
_OWN_OPTIONS = (
    "method",
    "demos",
    "teacher",
    "control",
    "mode",
    "labels",
    "steps",
    "seed",
    "device",
    "phase",
    "origin",
)
_WORDS = {"true": True, "false": False, "null": None}


@dataclass(frozen=True)
class Options:
    """The run options. None means not given."""

    task: str
    method: str | None = None
    demos: str | None = None
    teacher: str | None = None
    control: str | None = None
    mode: str | None = None
    labels: int | None = None
    steps: int | None = None
    seed: int | None = None
    device: str | None = None
    phase: int | None = None
    origin: str | Path | None = None  # --from
    out: Path | None = None
    config: Path | None = None
    overrides: Sequence[str] = ()  # each KEY=VALUE
    values: Mapping[str, Any] = field(default_factory=dict)  # settings, from Python
    at_console: bool = False  # a person teaches, if the method takes labels


def resolve(options: Options) -> Settings:
    """Build and check the settings.

    Each source overrides the one before: the defaults, the method's, the task's, the config file's,
    and the options.
    """
    task, named = find_task(options.task), chosen(options)
    given = inherited(task, named, options.at_console) or named
    name = given.get("method", "gairl")
    if name not in METHODS:
        raise InputError(f"Unknown method '{name}'. {suggest(name, METHODS)}")
    whole = METHODS[name]
    check_phase(whole, given)
    method = whole.part(given.get("phase"))
    values = {**method.defaults, "steps": task.steps, "labels": task.labels}
    values |= method.by_task.get(task.name, {})
    values |= budget(whole, values, given) | given
    origin = None
    if given.get("origin") and given.get("phase") != 2:
        origin = values["origin"] = _origin(given["origin"])
    values |= {
        "task": task.name,
        "demos": _demos(given.get("demos"), task, method, origin),
        "teacher": _teacher(given, task, method, options.at_console),
    }
    if values["teacher"] == NONE:
        values["labels"] = 0
    if task.own_module:
        values.setdefault("module_folder", str(Path.cwd()))
    settings = msgspec.convert(values, Settings)
    _check_together(settings, method)
    check_parts(settings, method)
    reject_unused_settings(named, settings)
    return settings


def task_alone(task: str, overrides: Sequence[str] = ()) -> Settings:
    """Just enough settings to make a task's environment, for a command that trains nothing."""
    given = chosen(Options(task, overrides=overrides))
    if other := given.keys() - {"env"}:
        raise InputError(f"Only env.KEY=VALUE can be set here, not {min(other)}.")
    return Settings(task=task, labels=0, steps=1, **given)


def chosen(options: Options) -> dict[str, Any]:
    """The settings that the user gave explicitly, each validated on its own."""
    direct = {key: value for key in _OWN_OPTIONS if (value := getattr(options, key)) is not None}
    direct |= options.values
    if direct.get("origin"):
        direct["origin"] = str(direct["origin"])
    env: dict[str, str] = {}
    for override in options.overrides:
        key, equals, text = (part.strip() for part in override.partition("="))
        if not (key and equals):
            raise InputError(f"--set takes KEY=VALUE, not '{override}'.")
        if key in _OWN_OPTIONS and getattr(options, key) is not None:
            option = "from" if key == "origin" else key
            raise InputError(f"{key} is given by both --{option} and --set. Keep one.")
        if key.startswith("env."):
            env[key.removeprefix("env.")] = text
        else:
            direct[key] = text if _TYPES.get(key) is str or key == "origin" else _literal(text)
    from_file = _read_config(options.config) if options.config else {}
    given = from_file | {key: _checked(key, value) for key, value in direct.items()}
    if folder := given.get("module_folder"):
        given["module_folder"] = _absolute(folder)
    if env:
        literals = {key: _literal(text) for key, text in env.items()}
        given["env"] = _checked("env", given.get("env", {}) | literals)
    if options.task and given.get("env"):
        from engine.envs.options import typed_options  # Deferred, since it loads NumPy.

        task, folder = find_task(options.task), given.get("module_folder")
        given["env"] = typed_options(task, folder, given["env"], env)
    return given


def suggest(word: str, known: Iterable[str]) -> str:
    """A hint for an unknown word: the closest known one, or else the list of them all."""
    names = list(known)
    close = difflib.get_close_matches(word, names, n=1)
    return f"Did you mean '{close[0]}'?" if close else f"Choose from {', '.join(names)}."


def bundled_demos(task: Task) -> Path | None:
    """The path of the demonstrations that ship with a built-in task, if there are any."""
    package = Path(__file__).parents[1]
    # They are inside the package in a wheel, and beside it in a source checkout.
    paths = (
        folder / f"{task.name}.npz" for folder in (package / "bundled", package.parent / "demos")
    )
    return next(filter(Path.is_file, paths), None) if task.built_in else None


def _literal(text: str) -> Any:
    try:
        return _WORDS[text.lower()] if text.lower() in _WORDS else ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError):
        return text


def _checked(key: str, value: Any, place: str = "") -> Any:
    if key == "task":
        raise InputError(f"The task is the command's argument, not a setting{place}.")
    if key not in _TYPES:
        raise InputError(f"Unknown setting '{key}'{place}. {suggest(key, _TYPES)}")
    try:
        # Round-trip through JSON, so that this run sees the same value as a resumed one will.
        return msgspec.convert(json.loads(json.dumps(value)), _TYPES[key], strict=False)
    except (msgspec.ValidationError, TypeError) as error:
        choices = _choices(msgspec.inspect.type_info(_TYPES[key]))
        hint = suggest(str(value), choices) if choices else f"{error}.".replace("`", "")
        raise InputError(f"{key} cannot be {value!r}{place}. {hint}") from error


def _choices(kind: msgspec.inspect.Type) -> list[str]:
    if isinstance(kind, msgspec.inspect.UnionType):
        return [choice for member in kind.types for choice in _choices(member)]
    return list(map(str, kind.values)) if isinstance(kind, msgspec.inspect.LiteralType) else []


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(f"Could not read {path}: {error.strerror}.") from error
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from error


def paths_beside(values: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """The settings, with each relative path resolved against `folder` if it exists there."""
    found = dict(values)
    for key in found.keys() & {"demos", "teacher", "module_folder", "origin"}:
        if found[key] != NONE and (beside := folder / str(found[key])).exists():
            found[key] = str(beside)
    return found


def _read_config(path: Path) -> dict[str, Any]:
    given = {key: _checked(key, value, f" in {path}") for key, value in read_toml(path).items()}
    return paths_beside(given, path.parent)


def _origin(name: str) -> str:
    """The policy to start from, by a name that does not depend on the working folder."""
    from engine.runs.folder import Run, find_run  # Deferred, since it loads NumPy.

    if user_path(name).is_file():
        return _absolute(name)
    try:
        run = find_run(name)
    except InputError as error:
        raise InputError(f"--from takes a run, FILE.onnx or FILE.zip. {error}") from error
    return Run(run.folder.absolute(), run.snapshot).name


def _demos(named: str | None, task: Task, method: Method, origin: str | None) -> str:
    """Unless some are named, a policy that the run starts from plays its demonstrations."""
    if named == NONE or (named is None and not method.uses_demos):
        return NONE
    if not method.uses_demos:
        raise InputError(f"The method {method.name} uses no demonstrations. Leave out --demos.")
    return str(origin or bundled_demos(task) or NONE) if named is None else _absolute(named)


def _teacher(given: dict[str, Any], task: Task, method: Method, at_console: bool) -> str:
    """The `teacher` setting: `none`, `person`, a simulated teacher, a file, or `RUN_FOLDER/`."""
    named, labels = given.get("teacher"), given.get("labels")
    if not method.uses_labels:
        if labels or named not in (None, NONE):
            option = "--labels" if labels else "--teacher"
            raise InputError(f"The method {method.name} takes no labels. Leave out {option}.")
        return NONE
    if named == NONE and labels:
        raise InputError(f"--teacher none gives no labels, but --labels asks for {labels}.")
    if named is None and at_console:
        return PERSON
    if named is not None:
        named = _named_teacher(named)
    if labels == 0 and named != PERSON:
        return NONE
    if named is not None or task.built_in:
        return named or "simulated"
    if given.get("control") == "constant":
        return NONE
    raise InputError(
        f"The method {method.name} learns from labels. Give them yourself with `gairl teach`, or "
        "name a --teacher: FILE.py, a run whose labels to reuse, simulated (which judges by the "
        "task's reward) or none."
    )


def _named_teacher(name: str) -> str:
    # Deferred: both load NumPy, which the console's start screen does not need.
    from engine.runs.folder import find_run
    from engine.teachers.variants import VARIANTS

    spec = TeacherSpec.parse(name)
    if (variant := spec.variant) not in VARIANTS:
        raise InputError(f"Unknown simulated teacher '{variant}'. {suggest(variant, VARIANTS)}")
    if spec.kind not in ("file", "run"):
        return name
    if spec.kind == "file" and not spec.path.is_dir():
        return _absolute(name)
    try:
        return f"{find_run(name).whole('reuse the labels of').folder.absolute()}/"
    except InputError as error:
        raise InputError(
            f"--teacher takes simulated, simulated:VARIANT, none, person, FILE.py or a run. {error}"
        ) from error


def _absolute(path: str) -> str:
    return str(user_path(path).absolute())


def _check_together(settings: Settings, method: Method) -> None:
    if settings.control and not method.uses_labels:
        raise InputError(f"The method {method.name} takes no labels. Leave out --control.")
    if settings.control == "shuffled" and settings.teacher_spec.kind == "none":
        raise InputError("--control shuffled needs labels to shuffle, and this run has none.")
    if settings.demos == NONE and method.needs_demos:
        raise InputError(f"The method {method.name} needs demonstrations. Give --demos PATH.")
    taught = settings.teacher_spec.kind != "none" or settings.control or method.uses_true_reward
    if settings.demos == NONE and not taught:
        raise InputError("With no demonstrations and no labels there is nothing to learn from.")

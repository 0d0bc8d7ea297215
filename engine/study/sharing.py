"""Gives each run of a study only those shared settings that apply to it."""

from collections.abc import Collection
from contextlib import closing
from pathlib import Path
from typing import Any

import msgspec
from gymnasium.spaces import Discrete

from engine.config.applicability import CONTINUOUS_ONLY, reject_unused_settings
from engine.config.methods import METHODS
from engine.config.settings import Settings
from engine.config.tasks import find_task
from engine.envs.make import EnvFactory
from engine.errors import InputError
from engine.launch.options import NONE, Options, chosen, paths_beside, resolve
from engine.launch.two_part import check_phase

Table = dict[str, Any]

_OF_LABELS = {"teacher", "labels", "control"}


def flat(table: Table) -> Table:
    """Flatten `env` into `env.KEY` keys, so that merging tables merges the task's options too."""
    if not isinstance(table.get("env"), dict):
        return table
    rest = {key: value for key, value in table.items() if key != "env"}
    return rest | {f"env.{key}": value for key, value in table["env"].items()}


def run_options(task: str, given: Table, base: Path) -> Options:
    """Make a run's options from a flat table, whose relative paths start from `base`."""
    values = {key: value for key, value in given.items() if not key.startswith("env.")}
    if env := {key.removeprefix("env."): given[key] for key in given if key not in values}:
        values["env"] = env
    return Options(task, values=chosen(Options(task, values=paths_beside(values, base))))


def acts_discretely(task: str, given: Table, base: Path) -> bool:
    values = run_options(task, given, base).values
    factory = EnvFactory(find_task(task), values.get("env", {}), values.get("module_folder"))
    with closing(factory.make()) as env:
        return isinstance(env.action_space, Discrete)


def effective(task: str, discrete: bool, given: Table, own: Collection[str], base: Path) -> Table:
    """Drop the shared settings that this run would ignore. An ignored one in `own` is an error."""
    run_options(task, given, base)
    second, whole = given.get("phase") == 2, METHODS[given["method"]]
    check_phase(whole, {"phase": given.get("phase"), "origin": second})
    method, unused = whole.part(given.get("phase")), set(CONTINUOUS_ONLY if discrete else ())
    if not method.uses_labels:
        unused |= _OF_LABELS
    if not method.uses_demos:
        unused.add("demos")
    if given.get("teacher") == NONE:
        unused.add("labels")
    values = {key: value for key, value in given.items() if key in own or key not in unused}
    outline = _outline(task, values, base)
    if second:  # A second part takes the demonstrations from its first.
        values.pop("demos", None)
    for key in list(values):
        try:
            reject_unused_settings([key.partition(".")[0]], outline, discrete)
        except InputError:
            if key in own:
                raise
            del values[key]
    return values


def _outline(task: str, values: Table, base: Path) -> Settings:
    """Resolve only the method, demonstrations and teacher. A second part counts as a whole run."""
    phase = values.get("phase")
    sources = {key: values[key] for key in values.keys() & {"method", "demos", *_OF_LABELS}}
    if not METHODS[values["method"]].part(phase).uses_labels:
        sources.setdefault("teacher", NONE)
    outline = resolve(run_options(task, sources, base))
    if outline.teacher_spec.kind == "person":
        raise InputError("A study cannot wait for a person. Teach one run, and name it as teacher.")
    return msgspec.structs.replace(outline, phase=phase)

"""A study's settings are shared by unlike runs. Each run takes those that it reads."""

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
    """With `env.KEY` as keys, so that one layer's options add to another's."""
    if not isinstance(table.get("env"), dict):
        return table
    rest = {key: value for key, value in table.items() if key != "env"}
    return rest | {f"env.{key}": value for key, value in table["env"].items()}


def run_options(task: str, given: Table, base: Path) -> Options:
    """From a flat table, whose paths are taken from `base`."""
    values = {key: value for key, value in given.items() if not key.startswith("env.")}
    if env := {key.removeprefix("env."): given[key] for key in given if key not in values}:
        values["env"] = env
    return Options(task, values=paths_beside(chosen(Options(task, values=values)), base))


def acts_discretely(task: str, given: Table, base: Path) -> bool:
    values = run_options(task, given, base).values
    factory = EnvFactory(find_task(task), values.get("env", {}), values.get("module_folder"))
    with closing(factory.make()) as env:
        return isinstance(env.action_space, Discrete)


def effective(task: str, discrete: bool, given: Table, own: Collection[str], base: Path) -> Table:
    """Without the shared settings that mean nothing to this run. Its `own` must all count."""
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
    if second:  # It takes them from its first part.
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
    """What the run is made of. A second part is resolved as a whole run: it has no first yet."""
    phase = values.get("phase")
    sources = {key: values[key] for key in values.keys() & {"method", "demos", *_OF_LABELS}}
    if not METHODS[values["method"]].part(phase).uses_labels:
        sources.setdefault("teacher", NONE)
    outline = resolve(run_options(task, sources, base))
    if outline.teacher_spec.kind == "person":
        raise InputError("A study cannot wait for a person. Teach one run, and name it as teacher.")
    return msgspec.structs.replace(outline, phase=phase)

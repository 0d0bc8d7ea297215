"""Checks the options of a two-part method, and starts a second part from a finished first."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from engine.config.budget import LIVE_STEPS_A_LABEL, reserved
from engine.config.methods import METHODS, Method
from engine.config.settings import Settings
from engine.config.tasks import Task
from engine.errors import InputError
from engine.paths import user_path

# Settings that the first part's networks and play depend on, so the second cannot change them.
FIXED = (
    *("env", "envs", "step_seconds", "observation_names"),
    *("hidden", "activation", "demo_pairs", "outcome_reward", "absorbing", "ending_motion"),
)


def check_parts(settings: Settings, method: Method) -> None:
    """Refuse a part with too few steps to train, or for a simulated teacher to watch live."""
    rl_steps, rl_labels = reserved(method.phases[1:], settings)
    parts = [("--steps", settings.steps - rl_steps, settings.labels - rl_labels, rl_steps)]
    if method.in_parts and not settings.phase:
        parts.append(("rl_steps", rl_steps, rl_labels, 0))
    watches = settings.mode == "live" and settings.teacher_spec.is_simulated
    for option, steps, labels, others in parts:
        if watches and steps < (least := LIVE_STEPS_A_LABEL * labels):
            raise InputError(
                "The steps that a simulated teacher watches live count against the budget. "
                f"For {labels} labels, give {option} {least + others} or more."
            )
        if method.plays and steps < (least := 2 * settings.envs):
            left = " left to the first part" * bool(others)
            raise InputError(
                f"{max(0, steps)} steps{left} are too few for {settings.envs} environments. "
                f"Give {option} {least + others} or more."
            )


def check_phase(method: Method, given: Mapping[str, Any]) -> None:
    if given.get("phase") and not method.in_parts:
        names = ", ".join(name for name, each in METHODS.items() if each.in_parts)
        raise InputError(f"The method {method.name} is not in two parts. --phase is for {names}.")
    if given.get("phase") == 2 and not given.get("origin"):
        raise InputError("--phase 2 needs --from RUN, a run whose first part has ended.")


def is_second_part(given: Mapping[str, Any]) -> bool:
    """Whether `--from` names a first part to go on from, and not just a policy to start with."""
    if not (origin := given.get("origin")):
        return False
    from engine.runs.folder import find_run  # Deferred: the start screen does not need NumPy.

    method = METHODS.get(given.get("method", ""))
    if user_path(origin).is_file():
        if given.get("phase") or (method and method.in_parts):
            raise InputError("A method in two parts goes on from a run's first part, not a file.")
        return False
    if given.get("phase") or "method" in given:
        return bool(given.get("phase") or (method and method.in_parts))
    try:
        run = find_run(origin)
    except InputError:
        return False
    return run.snapshot is None and METHODS[run.settings.method].in_parts


def inherited(task: Task, given: Mapping[str, Any], at_console: bool) -> dict[str, Any]:
    """`given`, plus the settings that a second part inherits from the run that `--from` names.

    For any other run it is empty. Nothing that names code to execute is ever inherited.
    """
    if not is_second_part(given):
        return {}
    from engine.runs.folder import find_run  # Deferred: the start screen does not need NumPy.

    if given.get("phase") == 1:
        raise InputError("--from starts a second part. Leave out --phase 1, or give --phase 2.")
    run = find_run(given["origin"])
    if run.snapshot is not None:
        raise InputError(f"A second part goes on from a first part. Leave out @{run.snapshot}.")
    first, folder = run.settings, run.folder
    if not METHODS[first.method].in_parts:
        raise InputError(
            f"{folder} is a {first.method} run, which has no first part to go on from."
        )
    if first.origin:
        raise InputError(f"{folder} is a second part itself. Its first is {first.origin}.")
    if first.task != task.name:
        raise InputError(f"{folder} was trained on {first.task}, not on {task.name}.")
    if not run.first_part_path.exists():
        raise InputError(f"The first part of {folder} has not ended. Use `gairl resume` on it.")
    method = METHODS.get(given.get("method", first.method))
    taught = method is not None and method.phases[-1].takes_labels
    fixed = (*FIXED, "control") if taught and first.control else FIXED
    for key in fixed:
        if given.get(key, own := getattr(first, key)) != own:
            raise InputError(f"{key} cannot change after part 1, and {folder} has {own!r}.")
    if "demos" in given and Path(given["demos"]).resolve() != Path(first.demos).resolve():
        raise InputError(f"The demonstrations are those of {folder}. Leave out --demos.")
    values = {key: getattr(first, key) for key in (*fixed, "method", "seed", "gail_reward")}
    if taught and not at_console and "teacher" not in given and given.get("labels") != 0:
        if first.teacher_spec.kind == "file":
            raise InputError(f"{folder} was taught by {first.teacher}. Name a --teacher.")
        if first.teacher_spec.kind == "simulated":
            values["teacher"] = first.teacher
    whole = {"phase": 2, "origin": str(folder.absolute()), "demos": str(run.demos_path)}
    return values | dict(given) | whole

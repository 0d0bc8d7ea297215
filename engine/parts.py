"""Methods in two parts: how a budget is split between them, and how they are run apart."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from engine.errors import InputError
from engine.methods import METHODS, Method, Phase
from engine.settings import Settings
from engine.tasks import Task

LEAST_RL_STEPS = 6000  # the paper's shortest second part
LIVE_STEPS_A_LABEL = 100  # About 50 are watched for each key, and training needs some too.

# What the first part's networks and play were made with.
FIXED = (
    *("env", "envs", "step_seconds", "observation_names"),
    *("hidden", "activation", "demo_pairs", "outcome_reward"),
)


def reserved(later: Sequence[Phase], settings: Settings) -> tuple[int, int]:
    """The steps and labels that are kept back for these phases."""
    for phase in later:
        if phase.second_part:
            labels = int(settings.labels * settings.rl_label_share) if phase.takes_labels else 0
            return settings.rl_steps, labels
    return 0, 0


def budget(method: Method, values: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, int]:
    """The `steps`, `rl_steps` and `labels` that were not given. `values` are for a whole run."""
    if not method.in_parts:
        return {}
    chosen = {**values, **given}
    part, taught = given.get("phase"), method.phases[-1].takes_labels
    rl_labels = int(values["labels"] * chosen["rl_label_share"])
    first_labels, first_steps = values["labels"] - rl_labels, values["steps"] - values["rl_steps"]
    labels = {1: first_labels, 2: rl_labels, None: first_labels + taught * rl_labels}[part]
    rl_steps = chosen["rl_steps"]
    if "rl_steps" not in given and given.get("mode") == "live" and taught:
        watched = given.get("labels", labels) * (1 if part else chosen["rl_label_share"])
        rl_steps = max(rl_steps, LIVE_STEPS_A_LABEL * int(watched))
    if "rl_steps" not in given and "steps" in given:
        in_proportion = given["steps"] * rl_steps // (first_steps + rl_steps)
        rl_steps = max(in_proportion, min(LEAST_RL_STEPS, given["steps"] // 2))
    steps = {1: first_steps, 2: rl_steps, None: first_steps + rl_steps}[part]
    return {"steps": steps, "rl_steps": 0 if part else rl_steps, "labels": labels}


def check_parts(settings: Settings, method: Method) -> None:
    """Each part needs steps enough to learn, and for a simulated teacher to watch."""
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
        raise InputError(
            f"The method {method.name} is not in two parts. --phase and --from are for {names}."
        )
    if given.get("phase") == 2 and not given.get("origin"):
        raise InputError("--phase 2 needs --from RUN, a run whose first part has ended.")


def inherited(task: Task, given: Mapping[str, Any], at_console: bool) -> dict[str, Any]:
    """What a second part takes from the run that `--from` names. No code is ever among it."""
    if not given.get("origin"):
        return {}
    from engine.runs import find_run  # It loads NumPy, which the start screen does without.

    if given.get("phase") == 1:
        raise InputError("--from starts a second part. Leave out --phase 1, or give --phase 2.")
    run = find_run(given["origin"])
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

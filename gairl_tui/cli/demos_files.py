"""`gairl demos info` and `gairl demos import`."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from engine.errors import InputError
from engine.paths import user_path
from gairl_tui.cli.options import EnvOptions, Json
from gairl_tui.cli.output import check_new_file, print_json, stdout_reserved

if TYPE_CHECKING:
    from engine.data.spaces import Spaces
    from engine.demos.target import Target
    from engine.demos.types import Demos

Source = Annotated[Path, Argument(metavar="PATH", help="A file, or a dataset's folder.")]


def _column(what: str, metavar: str = "NAME") -> Any:
    return Option(metavar=metavar, help=f"The table's {what}.")


def info(
    path: Source,
    task: Annotated[
        str | None, Option("--task", metavar="TASK", help="Also check them against this task.")
    ] = None,
    overrides: EnvOptions = None,
    as_json: Json = False,
) -> None:
    """Check demonstrations in any format, and say what they hold."""
    from engine.demos.reading import read_demos

    if overrides and task is None:
        raise InputError("--set changes a task. Name one with --task.")
    spaces, target = (None, None) if task is None else _describe(task, overrides)
    demos = read_demos(user_path(path), spaces, target=target)
    _report(demos, task, spaces, as_json)


def import_(
    path: Source,
    task: Annotated[str, Option("--task", metavar="TASK", help="The task that they show.")],
    out: Annotated[Path, Option(metavar="FILE.npz", help="Where to write them.")],
    observations: Annotated[
        str | None, _column("observations, or a dataset's keys", "A,B,C")
    ] = None,
    actions: Annotated[str | None, _column("action, or its parts in order", "A,B")] = None,
    next_observations: Annotated[str | None, _column("next observations", "A,B,C")] = None,
    episode: Annotated[str | None, _column("episode number or name")] = None,
    step: Annotated[str | None, _column("step number or time, which orders an episode")] = None,
    reward: Annotated[str | None, _column("reward")] = None,
    terminated: Annotated[str | None, _column("flag that the task ended an episode")] = None,
    truncated: Annotated[str | None, _column("flag that a time limit did")] = None,
    done: Annotated[str | None, _column("flag that either did")] = None,
    actions_file: Annotated[
        Path | None,
        Option(metavar="FILE", help="Headerless actions; PATH then holds the observations."),
    ] = None,
    clip_actions: Annotated[
        bool, Option("--clip-actions", help="Bring continuous actions within the task's bounds.")
    ] = False,
    variant_of: Annotated[
        str | None,
        Option(metavar="TASK", help="Accept demonstrations that were recorded on this other task."),
    ] = None,
    overrides: EnvOptions = None,
    as_json: Json = False,
) -> None:
    """Convert demonstrations to gairl's own format, checked against a task."""
    from engine.demos.formats.native import write_native
    from engine.demos.reading import Hints, read_demos

    check_new_file(out, ".npz")
    lists = {
        "observations": observations,
        "actions": actions,
        "next_observations": next_observations,
    }
    singles = {
        "episode": episode,
        "step": step,
        "reward": reward,
        "terminated": terminated,
        "truncated": truncated,
        "done": done,
    }
    columns = {role: text.split(",") for role, text in lists.items() if text is not None}
    columns |= {role: [text] for role, text in singles.items() if text is not None}
    hints = Hints(columns, actions_file and user_path(actions_file), clip_actions)
    spaces, target = _describe(task, overrides, variant_of)
    demos = read_demos(user_path(path), spaces, hints, target)
    origin = {"task": target.name, "imported_from": path.name}
    write_native(out, demos.steps, demos.metadata | origin)
    _report(demos, task, spaces, as_json)
    if not as_json:
        print(f"Wrote {out}.")


def _describe(
    task: str, overrides: list[str] | None, variant_of: str | None = None
) -> tuple["Spaces", "Target"]:
    from engine.demos.target import Target
    from engine.envs.make import EnvFactory, describe
    from engine.launch.options import task_alone

    settings = task_alone(task, overrides or ())
    with stdout_reserved(), closing(EnvFactory.of(settings).make()) as env:
        return describe(env, settings), Target.of(task, variant_of)


def _report(demos: "Demos", task: str | None, spaces: "Spaces | None", as_json: bool) -> None:
    from engine.demos.checks import observed
    from engine.demos.types import counted

    steps, marked = demos.steps, demos.episodes is not None
    levers = spaces and spaces.levers
    actions = levers.positions(steps.actions) if levers else steps.actions
    returns, discrete = steps.returns() if marked else None, actions.ndim == 1
    terminations, truncations = int(steps.terminations.sum()), int(steps.truncations.sum())
    if as_json:
        return print_json(
            {
                "format": demos.format,
                "episodes": demos.episodes,
                "steps": len(steps),
                "mean_return": demos.mean_return,
                "returns": None if returns is None else returns.tolist(),
                "terminations": terminations if marked else None,
                "truncations": truncations if marked else None,
                "observation_size": steps.observations.shape[1],
                "action_size": actions[0].size,
                "discrete": discrete or bool(levers),
                "metadata": demos.metadata,
                "notes": demos.notes,
            }
        )
    kind = "whole numbers" if discrete else f"{counted(actions.shape[1], 'number')} each,"
    rows = {
        "format": demos.format,
        "observations": f"{observed(steps)} each",
        "actions": f"{kind} from {actions.min():g} to {actions.max():g}",
        "endings": marked and f"{terminations:,} terminated, {truncations:,} timed out or cut off",
        "returns": returns is not None and f"{returns.min():.2f} to {returns.max():.2f}",
        "fits": task,
        "metadata": ", ".join(f"{key} {value!r}" for key, value in demos.metadata.items()),
    }
    print(f"{demos.path}: {demos.summary}")
    print(*(f"  {name:<14}{text}" for name, text in rows.items() if text), *demos.notes, sep="\n")

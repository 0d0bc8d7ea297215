"""The arguments and options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from engine.config.methods import METHODS
from engine.config.tasks import TASKS

TaskName = Annotated[
    str, Argument(metavar="TASK", help=f"{', '.join(TASKS)}, a Gymnasium id, or module:Id-v0.")
]
RunName = Annotated[str, Argument(metavar="RUN", help="A run's folder, or its name under runs/.")]
PolicyName = Annotated[
    str,
    Argument(
        metavar="RUN",
        help="A run, for its result, or one of its snapshots: RUN@first, RUN@last or RUN@STEP.",
    ),
]
Trust = Annotated[
    bool, Option("--trust", help="Let a run that was made elsewhere execute the code it names.")
]
Json = Annotated[bool, Option("--json", help="Print one JSON document and nothing else.")]
EnvOptions = Annotated[
    list[str] | None,
    Option("--set", metavar="env.KEY=VALUE", help="Goes to gymnasium.make. Repeatable."),
]
Overrides = Annotated[
    list[str] | None,
    Option(
        "--set",
        metavar="KEY=VALUE",
        help="Any setting; env.KEY goes to gymnasium.make. Repeatable.",
    ),
]


def _run_options(
    task: TaskName,
    method: Annotated[
        str | None, Option(metavar="NAME", help=f"{', '.join(METHODS)}. [default: gairl]")
    ] = None,
    demos: Annotated[
        str | None,
        Option(metavar="PATH|none", help="Demonstrations. [default: a built-in task's own]"),
    ] = None,
    mode: Annotated[
        str | None, Option(metavar="live|clips|pairs", help="How the teacher is shown the agent.")
    ] = None,
    labels: Annotated[int | None, Option(metavar="N", help="The budget of labels.")] = None,
    steps: Annotated[
        int | None, Option(metavar="N", help="The budget of environment steps.")
    ] = None,
    seed: Annotated[int | None, Option(metavar="N", help="[default: 0]")] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The run's folder. [default: runs/TASK-N]")
    ] = None,
    device: Annotated[
        str | None,
        Option(metavar="cpu|cuda[:N]", help="Where networks on images learn. [default: cpu]"),
    ] = None,
    phase: Annotated[
        int | None, Option(metavar="1|2", help="Run only this part of one of the paper's methods.")
    ] = None,
    origin: Annotated[
        str | None,
        Option(
            "--from",
            metavar="RUN[@STEP]|FILE",
            help="The policy to start from: a run, FILE.onnx or a Stable-Baselines3 FILE.zip. "
            "For the paper's methods, the run whose first part to go on from.",
        ),
    ] = None,
    config: Annotated[
        Path | None, Option(metavar="FILE.toml", help="Settings; options go over them.")
    ] = None,
    overrides: Overrides = None,
) -> None:
    """Only its signature is used. Each name is a field of `engine.launch.options.Options`."""


def takes_run_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command TASK and the run options. Its first parameter receives them as `Options`."""
    shared = inspect.signature(_run_options).parameters
    own = list(inspect.signature(command).parameters.values())[1:]

    @functools.wraps(command)
    def gathering(**given: Any) -> None:
        from engine.launch.options import Options

        options = {name: value for name in shared if (value := given.pop(name)) is not None}
        command(Options(**options), **given)

    parameters = [*shared.values(), *own]
    gathering.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    gathering.__annotations__ = {each.name: each.annotation for each in parameters}
    return gathering

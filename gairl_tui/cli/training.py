"""`gairl train` and `gairl resume`: runs without the console."""

import shlex
import sys
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from engine.config.methods import METHODS
from gairl_tui.cli.options import Json, RunName, Trust, takes_run_options
from gairl_tui.cli.output import print_json, stdout_reserved

if TYPE_CHECKING:
    from engine.launch.options import Options
    from engine.launch.plan import Plan
    from engine.runs.folder import Run


@takes_run_options
def train(
    options: "Options",
    teacher: Annotated[
        str | None,
        Option(
            metavar="WHO",
            help="simulated[:VARIANT], FILE.py, a run whose labels to reuse, person or none. "
            "[default: simulated, for a built-in task]",
        ),
    ] = None,
    control: Annotated[
        str | None,
        Option(metavar="shuffled|constant", help="Shuffle the labels, or pay a constant instead."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Train a new run without the console."""
    from engine.launch.plan import plan_run

    with stdout_reserved():
        plan = plan_run(replace(options, teacher=teacher, control=control))
    run = plan.create()
    _introduce(run, plan)
    _train(run, as_json)


def resume(
    name: RunName,
    steps: Annotated[
        int | None, Option(min=1, metavar="N", help="A new total for the budget of steps.")
    ] = None,
    labels: Annotated[
        int | None, Option(min=0, metavar="N", help="A new total for the budget of labels.")
    ] = None,
    finish: Annotated[
        bool, Option("--finish", help="Ask for no more labels: finish with those given.")
    ] = False,
    as_json: Json = False,
    trust: Trust = False,
) -> None:
    """Continue a run from its last checkpoint, without the console."""
    from engine.runs.checkpoints import check_resumable
    from engine.runs.permissions import open_run

    check_resumable(run := open_run(name, trust))
    _introduce(run, finish=finish)
    _train(run, as_json, steps, labels, finish)


def _introduce(run: "Run", plan: "Plan | None" = None, finish: bool = False) -> None:
    settings = run.settings
    lines = [f"{run.folder}: {settings.method} on {settings.task}, seed {settings.seed}."]
    if settings.starts_from_policy:
        lines.append(f"It starts from the policy of {settings.origin}.")
    elif settings.origin:
        lines.append(f"Part 2 alone, from the first part of {settings.origin}.")
    elif settings.phase:
        folder = shlex.quote(str(run.folder))
        lines.append(f"Part 1 alone. Go on from it with --phase 2 --from {folder}")
    if plan and plan.demos:
        lines.append(f"Demonstrations: {plan.demos.summary}.")
    lines += plan.notes if plan else ()
    if settings.reuses_labels:
        lines.append(f"Labels: {settings.labels} reused from {settings.teacher}")
    elif settings.teacher_spec.kind == "person" and finish:
        lines.append("Finishing with your labels so far.")
    elif settings.teacher_spec.kind == "person":
        folder = shlex.quote(str(run.folder))
        lines.append(
            f"Training waits for your labels. Give them with `gairl attach {folder}`, "
            f"or stop and do without: `gairl resume {folder} --finish`."
        )
    elif settings.teacher_spec.is_simulated:
        named = "" if settings.teacher == "simulated" else f" ({settings.teacher})"
        lines.append(f"Labels come from a simulated teacher{named}, not from a person.")
    if METHODS[settings.method].uses_true_reward:
        lines.append("It learns from the environment's own reward.")
    if settings.control:
        lines.append(f"This is a control run: {settings.control}.")
    print(*lines, sep="\n", file=sys.stderr)


def _train(
    run: "Run",
    as_json: bool,
    steps: int | None = None,
    labels: int | None = None,
    finish: bool = False,
) -> None:
    from engine.runs.folder import Run
    from engine.runs.verdict import Verdict
    from engine.service.headless import train_headless
    from gairl_tui.headless import progress_display

    with stdout_reserved(), progress_display() as show:
        result = train_headless(run, show, steps, labels, finish)
    now, settings, folder = result.progress, run.settings, shlex.quote(str(result.folder))
    named = {key: getattr(settings, key) for key in ("task", "method", "teacher", "seed")}
    if now is None:
        print(f"{result.ended.message} Continue with: gairl resume {folder}", file=sys.stderr)
        if as_json:
            print_json({"run": str(result.folder), **named, "finished": False})
        raise Exit(128 + result.signal if result.signal else 0)
    totals = f"{now.steps:,} steps, {now.labels} labels, {now.seconds:.1f} s of training"
    for phase, stop in now.stops.items():
        cause = "the discriminator's accuracy" if stop == "gate" else "its budget of steps"
        print(f"The phase '{phase}' was ended by {cause}.", file=sys.stderr)
    verdict = Verdict.stated(Run(result.folder))
    if as_json:
        fields = {"verdict": verdict and verdict.fields()}
        print_json({"run": str(result.folder), **named, **asdict(now), **fields})
    elif now.finished:
        if verdict:
            print(verdict.words)
        print(f"Finished: {totals}. Score it with: gairl eval {folder}")
    else:
        stopped = f"{result.ended.message} Stopped and saved".lstrip()
        print(f"{stopped}: {totals}. Continue with: gairl resume {folder}")
    if result.signal and not now.finished:
        raise Exit(128 + result.signal)

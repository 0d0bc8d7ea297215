"""The commands that open the console, and the one that stops its engine."""

import gc
import getpass
import os
import shlex
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from engine.errors import InputError, RunError
from gairl_tui.cli.options import Overrides, RunName, TaskName, Trust, takes_run_options

if TYPE_CHECKING:
    from engine.data.transitions import Transitions
    from engine.launch.options import Options
    from engine.runs.folder import Run

As = Annotated[
    str | None,
    typer.Option("--as", metavar="NAME", help="Who is teaching. By default, the login name."),
]


def start(context: typer.Context) -> None:
    if context.invoked_subcommand:
        return
    if not _has_terminal():
        print(context.get_help())
        return

    from engine.runs.folder import Run, list_runs
    from engine.runs.permissions import open_run
    from gairl_tui.app import Console
    from gairl_tui.screens.start import Start

    runs = list_runs()
    choice = Console(lambda: Start(runs)).run()
    if isinstance(choice, Run):
        _open(open_run(choice.folder), _trainer(None))
    elif choice:
        print(f"Starting {choice.task}…", flush=True)
        _teach(choice, _trainer(None))


@takes_run_options
def teach(options: "Options", name: As = None) -> None:
    """Open the console on a new run, and teach it with keys."""
    _teach(options, _trainer(name))


def attach(run: RunName, trust: Trust = False, name: As = None) -> None:
    """Open the console on a run, whether it is live or stopped."""
    from engine.runs.permissions import open_run

    opened, trainer = open_run(run, trust).whole("attach to"), _trainer(name)
    _require_terminal("resume")
    _open(opened, trainer)


def stop(run: RunName) -> None:
    """Have a run's engine save and exit."""
    from engine.ipc.client import Client
    from engine.runs.address import is_live
    from engine.runs.folder import find_run

    folder = find_run(run).whole("stop").folder
    if not is_live(folder):
        print(f"{folder} is not running.")
        return
    ended = Client(folder).stop()
    if ended.reason in ("failed", "lost"):
        raise RunError(ended.message)
    print(ended.message or f"Saved and stopped {folder}.")


def record(
    task: TaskName,
    out: Annotated[Path, typer.Option(metavar="FILE.npz", help="Where to write them.")],
    overrides: Overrides = None,
) -> None:
    """Drive the task with keys, and record demonstrations."""
    from contextlib import closing
    from functools import partial

    from engine.demos.formats.native import write_native
    from engine.envs.one_instance import recognised
    from engine.launch.options import Options, resolve
    from engine.service.clip_renderer import ClipRenderer
    from gairl_tui.app import Console
    from gairl_tui.cli.output import check_new_file
    from gairl_tui.screens.record import RecordScreen

    check_new_file(out, ".npz")
    options = Options(task, demos="none", overrides=overrides or (), at_console=True)
    settings = recognised(resolve(options))

    def save(steps: "Transitions") -> None:
        # With no rewards, the return is unknown.
        paid = steps.rewards is not None and steps.rewards.any()
        write_native(
            out,
            steps if paid else steps.without_true_reward(),
            {"task": settings.task, "by": "person"},
        )

    with closing(ClipRenderer(settings)) as renderer:
        controls = renderer.controls()
        _require_terminal("demos import")
        drive, rig = partial(renderer.drive, ""), bool(settings.one_instance)
        Console(lambda: RecordScreen(out.name, controls, drive, save, rig)).run()
    if out.exists():
        command = f"teach {task} --method dqfd" if renderer.spaces.frame else f"teach {task}"
        print(f"Saved {out}. Teach from it: gairl {command} --demos {shlex.quote(str(out))}")
    else:
        print("Nothing was driven, so nothing was saved.")


def _trainer(name: str | None) -> str:
    from engine.config.settings import PERSON
    from engine.feedback.trainers import check_name

    if name is not None:
        return check_name(name)
    with suppress(KeyError, OSError, InputError):  # A container may have no login name.
        return check_name(getpass.getuser())
    return PERSON


def _teach(options: "Options", trainer: str) -> None:
    from dataclasses import replace

    from engine.launch.plan import plan_run
    from engine.runs.address import private_folder
    from gairl_tui.cli.output import stdout_reserved

    with stdout_reserved():
        plan = plan_run(replace(options, at_console=True))
    _require_terminal("train")
    private_folder()
    notes = plan.notes
    for note in notes:  # The console shows them too. These stay when it has closed.
        print(note, file=sys.stderr)
    _open(plan.create(), trainer, notes)


def _has_terminal() -> bool:
    return os.isatty(0) and os.isatty(2)  # Textual draws on standard error.


def _require_terminal(instead: str) -> None:
    if not _has_terminal():
        raise InputError(f"The console needs a terminal. Without one, use `gairl {instead}`.")


def _open(run: "Run", trainer: str, notes: Sequence[str] = ()) -> None:
    from engine.ipc.protocol import SWITCH_SECONDS, Ended
    from gairl_tui.connection import Connection

    connection = Connection(run, trainer)  # The engine starts while Textual loads.
    # At the default 60, the ✓ for a key could appear 17 ms late.
    os.environ.setdefault("TEXTUAL_FPS", "240")

    from gairl_tui.app import Console
    from gairl_tui.screens.teach import Teach

    console = Console(lambda: Teach(connection, notes))
    sys.setswitchinterval(SWITCH_SECONDS)
    gc.freeze()  # Keeps garbage collection from scanning every module, which delays a key by 50 ms.
    departure, name = console.run(), shlex.quote(str(run.folder))
    if departure == "quit":
        print("Saving…", flush=True)
        if (departure := connection.quit()) is None:
            print("Your labels are saved. Another console or script is attached, so it runs on.")
    connection.close()
    if isinstance(departure, Ended) and departure.reason == "failed":
        kept = f" The labels are safe in {run.journal_path}." if run.journal_path.exists() else ""
        raise RunError(departure.message + kept)
    if console.return_code:
        raise RunError(f"The console failed. The engine has every label: gairl attach {name}")
    if isinstance(departure, Ended) or (connection.client and connection.client.ended.done()):
        print(f"Saved {run.folder}.")
        print(f"  Teach on:  gairl attach {name}\n  Evaluate:  gairl eval {name}")
    else:
        wait = f"{run.settings.idle_minutes:g} minutes of waiting for keys"
        print(f"Detached from {run.folder}.\nIt saves and exits once finished, or after {wait}.")
        if run.settings.one_instance:
            print("If a console started it, its rig is paused until you press space in one.")
        print(f"  Come back:  gairl attach {name}\n  Stop it:    gairl stop {name}")

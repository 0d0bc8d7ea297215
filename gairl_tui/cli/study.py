"""`gairl study`: many runs from one file."""

import shlex
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from engine.errors import InputError, RunError
from engine.text import escape_controls
from gairl_tui.cli.cluster import Certificate
from gairl_tui.cli.options import Json, Overrides, Trust
from gairl_tui.cli.output import drawing, print_json, print_table, stdout_reserved
from gairl_tui.cli.report import print_summary, summary_fields

if TYPE_CHECKING:
    from engine.study.records import Job
    from engine.study.runner import Place, Runner

SYNC_SECONDS = 180.0


def study(
    name: Annotated[str, Argument(metavar="FILE.toml|paper|paper-short")],
    only: Annotated[
        list[str] | None,
        Option(metavar="PATTERN", help="Only the runs that match, such as 'hopper/*'. Repeatable."),
    ] = None,
    listing: Annotated[
        bool, Option("--list", help="List the runs and their states, and train nothing.")
    ] = False,
    jobs: Annotated[
        int | None,
        Option(min=1, metavar="N", help="Runs at a time. [default: one a core or Dask thread]"),
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Train on this Dask scheduler's workers.")
    ] = None,
    certificate: Certificate = None,
    sync: Annotated[
        float | None,
        Option(
            min=0,
            metavar="SECONDS",
            help=f"How often a worker sends its run back. [default: {SYNC_SECONDS:g}]",
        ),
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The study's folder. [default: runs/NAME]")
    ] = None,
    overrides: Overrides = None,
    as_json: Json = False,
    trust: Trust = False,
) -> None:
    """Train tasks x methods x settings x seeds. Give it again to go on."""
    from engine.paths import user_path
    from engine.study.reading import read_study
    from engine.study.records import default_folder
    from engine.study.runner import Runner, select

    for option, value in (("--sync", sync), ("--certificate", certificate)):
        if value is not None and scheduler is None:
            raise InputError(f"{option} would have no effect without --scheduler.")
    with stdout_reserved():
        found = read_study(name, overrides or ())
    chosen = select(found.manifest.jobs, only or ())
    folder = user_path(out) if out else default_folder(name)
    runner = Runner(found, folder, trust, remote=scheduler is not None)
    if listing:
        return _list(runner, chosen, as_json)
    with stdout_reserved():
        runner.check(chosen)
        place = _place(jobs, scheduler, sync, certificate and user_path(certificate))
        caught = _carry_out(runner, chosen, place)
    _conclude(runner, chosen, as_json)
    if caught:
        print("Stopped. Give the same command to go on.", file=sys.stderr)
        raise Exit(128 + caught)
    if left := sum(runner.state(job) != "finished" for job in chosen):
        raise RunError(
            f"{left} of {len(chosen)} runs did not finish. The same command tries again."
        )


def _place(
    jobs: int | None, scheduler: str | None, sync: float | None, certificate: Path | None
) -> "Place":
    from engine.envs.workers import allowed_cores
    from engine.study.cluster import Cluster
    from engine.study.local import Processes

    if scheduler is None:
        return Processes(jobs or allowed_cores())
    cluster = Cluster(scheduler, SYNC_SECONDS if sync is None else sync, jobs, certificate)
    if not cluster.threads():
        print("The scheduler has no workers yet. Runs start as they join.", file=sys.stderr)
    return cluster


def _states(runner: "Runner", chosen: Sequence["Job"]) -> list[dict[str, str | None]]:
    return [
        {"run": job.name, "state": runner.state(job), "failure": runner.failures.get(job.name)}
        for job in chosen
    ]


def _list(runner: "Runner", chosen: Sequence["Job"], as_json: bool) -> None:
    if as_json:
        print_json({"study": str(runner.folder), "runs": _states(runner, chosen)})
    else:
        print_table(("run", "state"), [(job.name, _standing(runner, job)) for job in chosen])


def _standing(runner: "Runner", job: "Job") -> str:
    state = runner.state(job)
    return f"failed: {runner.failures[job.name]}" if state == "failed" else state


def _carry_out(runner: "Runner", chosen: Sequence["Job"], place: "Place") -> int | None:
    """Train the study's jobs. Returns the signal that stopped it, if one did."""
    from engine.service.session import catching_signals

    caught: list[int] = []
    ended = sum(runner.state(job) == "finished" for job in chosen)
    print(f"{runner.folder}: {len(chosen) - ended} of {len(chosen)} to train.", file=sys.stderr)
    with (
        catching_signals(lambda number, _: caught.append(number)),
        _bars(len(chosen)) as show,
        closing(runner.run(chosen, place)) as course,
    ):
        for news in course:
            if job := news.ended:
                ended += 1
                state = "stopped" if runner.state(job) == "begun" else _standing(runner, job)
                print(f"{ended}/{len(chosen)} {job.name} {state}", file=sys.stderr, flush=True)
            show(ended, news.running)
            if caught:
                return caught[0]
    return None


@contextmanager
def _bars(total: int) -> Iterator[Callable[[int, dict[str, float]], None]]:
    """On a terminal, a bar for the study and one for each run under way."""
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(bar_width=None),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
    )
    console = Console(file=sys.stderr, markup=False, emoji=False, highlight=False)
    bars = progress.Progress(
        *columns, console=console, expand=True, transient=True, refresh_per_second=1
    )
    whole, rows = bars.add_task("all runs", total=total), dict[str, progress.TaskID]()

    def show(ended: int, running: dict[str, float]) -> None:
        bars.update(whole, completed=ended + sum(running.values()))
        for name in rows.keys() - running.keys():
            bars.remove_task(rows.pop(name))
        for name, share in running.items():
            if name not in rows:
                rows[name] = bars.add_task(escape_controls(name), total=1)
            bars.update(rows[name], completed=share)

    with ExitStack() as stack:
        if sys.stderr.isatty():
            stack.enter_context(drawing(bars))
        yield show


def _conclude(runner: "Runner", chosen: Sequence["Job"], as_json: bool) -> None:
    from engine.report.study import report_study

    found = report_study(runner.folder, private=True)
    if as_json:
        states = _states(runner, chosen)
        print_json({"study": str(runner.folder), "runs": states, **summary_fields(found)})
    else:
        print_summary(found)
        print(f"Draw the figures with: gairl report {shlex.quote(str(runner.folder))}")

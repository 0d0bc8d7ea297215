"""`gairl runs`, `snapshots` and `labels`. They only read, so they need no trust."""

import socket
import sys
import time
from collections import Counter
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from gairl_tui.cli.options import Json, RunName
from gairl_tui.cli.output import print_json, print_table

if TYPE_CHECKING:
    from engine.feedback.labels import Label
    from engine.runs.overview import Overview


def runs(as_json: Json = False) -> None:
    """List the runs under runs/, newest first."""
    from engine.runs.folder import list_runs
    from engine.runs.overview import overview

    found = [overview(run) for run in list_runs()]
    if as_json:
        print_json([asdict(each) for each in found])
    elif found:
        header = ("run", "task", "method", "state", "steps", "labels", "return", "started")
        print_table(header, [_run_row(each) for each in found], spare=("started", "task"))
        for problem in filter(None, (each.problem for each in found)):
            print(problem, file=sys.stderr)
    else:
        print("There are no runs under runs/. Start one with: gairl teach lunarlander")


def _run_row(run: "Overview") -> list[str]:
    if run.problem:
        return [run.name, "-", "-", run.state, *"----"]
    state = run.state if run.host in (None, socket.gethostname()) else f"live on {run.host}"
    return [
        *(run.name, run.task, run.method, state),
        f"{run.steps:,}/{run.total_steps:,}",
        str(run.labels),
        "unknown" if run.recent_return is None else f"{run.recent_return:.1f}",
        _moment(run.created),
    ]


def snapshots(name: RunName, as_json: Json = False) -> None:
    """List the policies that a run has kept, and say which is its result."""
    from engine.runs.folder import find_run
    from engine.runs.kept import kept_policies
    from engine.runs.verdict import Verdict

    run = find_run(name).at(None)
    found = kept_policies(run)
    if as_json:
        print_json([asdict(each) for each in found])
    elif found:
        rows = [
            [each.name, f"{each.step:,}", each.record, "the result" * each.result] for each in found
        ]
        print_table(("snapshot", "step", "against the first", ""), rows)
        if verdict := Verdict.stated(run):
            print(verdict.words)
    else:
        print(f"{run.folder} has not saved a policy yet.")


def labels(name: RunName, as_json: Json = False) -> None:
    """List a run's labels in force."""
    from engine.feedback.journal import Journal
    from engine.runs.folder import find_run

    run = find_run(name).whole("list the labels of")
    journal = Journal(run.journal_path)
    rows = [_label_fields(label) for label in journal.in_force()]
    if journal.torn:
        print(f"{journal.path} ends in a torn line, which was never a label.", file=sys.stderr)
    if as_json:
        print_json(rows)
    elif rows:
        header = ("id", "key", "mode", "by", "step", "steps")
        cells = [[*(str(row[key]) for key in header), _moment(row["time"])] for row in rows]
        print_table((*header, "time"), cells)
        counts = Counter(row["key"] for row in rows).most_common()
        print(f"{len(rows)} in all: {', '.join(f'{count} {key}' for key, count in counts)}.")
    else:
        print(f"{run.folder} has no labels.")


def _label_fields(label: "Label") -> dict[str, Any]:
    names = ("id", "key", "kind", "verdict", "mode", "by", "time", "step")
    return {name: getattr(label, name) for name in names} | {
        "steps": sum(len(clip.steps) for clip in label.clips),
        "quantity": asdict(label.quantity) if label.quantity else None,
        "terminated": any(clip.terminated for clip in label.clips),
    }


def _moment(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds))

"""The report of one run: its verdict, its policies at play, what it learned, and its curves."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Any, get_args

import msgspec
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from engine.feedback.journal import Journal
from engine.feedback.labels import Kind, Label
from engine.feedback.trainers import trainers
from engine.interfaces.reward_model import RewardSnapshot
from engine.report.films import film_run
from engine.report.learned import learned_by
from engine.report.page import Cell, Opening, Report, Section, Table
from engine.report.panels import add_legend, count_along, panels
from engine.report.privacy import public_value
from engine.runs.folder import Run
from engine.runs.overview import overview
from engine.runs.verdict import Verdict

_RETURN = "recent return"
_COLOURS = {"good": "C2", "bad": "C3", "goal": "C0", "failed": "k", "left": "C4", "right": "C1"}

Row = dict[str, Any]


def report_run(run: Run) -> Report:
    settings, journal = run.settings, Journal(run.journal_path)
    labels, learned = journal.in_force(), learned_by(run, journal)
    rows = [
        {"steps": row["steps"], "phase": row.get("phase"), _RETURN: row["recent_return"]}
        | {key: row.get(key) for key in ("labels", "updates", "seconds")}
        | row.get("metrics", {})
        for row in run.read_metrics()
    ]
    demos = run.load_demos()
    returns = None if demos is None else demos.returns()
    shown = None if returns is None else float(returns.mean())
    sections = [
        Section("summary", "Summary", "Where the run stands.", _summary(run, labels, shown))
    ]
    if rows:
        header = list({key: None for row in rows for key in row})
        caption = (
            "The return is the true one of the latest exploring episodes; `gairl eval` scores the "
            "policy without exploration. A dotted line marks a new phase."
        )
        table = Table(header, [[row.get(key) for key in header] for row in rows])
        sections.append(Section("curves", "Curves", caption, table, partial(_curves, rows, shown)))
    if labels:
        fields = ("id", "key", "kind", "mode", "by", "step", "time")
        given = [[public_value(name, getattr(label, name)) for name in fields] for label in labels]
        table = Table(fields, given)
        caption = "The labels in force, by how far their run had trained when they were given."
        sections.append(Section("labels", "Labels", caption, table, partial(_labels, labels)))
    if section := _trainers(journal, learned.snapshot):
        sections.append(section)
    resolved = msgspec.structs.asdict(settings)
    values = [[key, str(public_value(key, value))] for key, value in resolved.items()]
    sections.append(
        Section("settings", "Settings", "As resolved.", Table(("setting", "value"), values))
    )
    simulated = any(label.by.startswith("simulated") for label in labels)
    notes = ["Labels come from a simulated teacher, not from a person."] * simulated
    verdict, filmed = Verdict.stated(run), film_run(run)
    opening = Opening(
        verdict.words if verdict else None, filmed.films, filmed.caption, learned.words
    )
    title = f"{run.folder.resolve().name}: {settings.method} on {settings.task}"
    return Report(title, sections, notes, opening)


def _summary(run: Run, labels: Sequence[Label], demonstrated: float | None) -> Table:
    now, counts = overview(run), Counter(label.key for label in labels).most_common()
    facts: dict[str, Cell] = {
        "state": now.state,
        "steps": now.steps,
        "teacher": public_value("teacher", now.teacher),
        "control": run.settings.control,
        "labels": len(labels),
        **{f"labels: {key}": count for key, count in counts},
        _RETURN: now.recent_return,
        "demonstrations' return": demonstrated,
    }
    return Table(("fact", "value"), list(facts.items()))


def _trainers(journal: Journal, snapshot: RewardSnapshot | None) -> Section | None:
    figures = (snapshot.reliability, snapshot.concord) if snapshot else ({}, {})
    if not (found := trainers(journal, *figures)):
        return None
    kinds = Counter((label.by, label.kind) for label in journal.in_force())
    rows: list[list[Cell]] = [
        [
            public_value("by", each.name),
            each.labels,
            *(kinds[each.name, kind] for kind in get_args(Kind)),
            *(each.set_aside, each.agreement, each.slips),
        ]
        for each in found
    ]
    counted = (f"{kind}s" for kind in get_args(Kind))
    header = ("trainer", "labels", *counted, "set aside", "agreement", "slips")
    caption = (
        "Who gave the labels. Where there are several, agreement is the share of a trainer's keys "
        "that the others' keys alone predict, and slips is the estimated chance that a key is a "
        "mistake. For either, 0.5 is pressing at random."
    )
    return Section("trainers", "Trainers", caption, Table(header, rows))


def _curves(rows: Sequence[Row], demonstrated: float | None) -> Figure:
    known = {key: None for row in rows for key in row if row[key] is not None}
    names = [
        _RETURN,
        *(k for k in known if k not in (_RETURN, "steps", "phase", "updates", "seconds")),
    ]
    changes = [a["steps"] for a, b in pairwise(rows) if a["phase"] != b["phase"]]
    figure, grid = panels([name.replace("_", " ") for name in names])
    for axes, name in zip(grid, names, strict=True):
        points = [(row["steps"], row[name]) for row in rows if row.get(name) is not None]
        if points:
            axes.plot(*zip(*points, strict=True), marker="." if len(points) < 20 else "")
        else:
            axes.text(0.5, 0.5, "unknown", ha="center", transform=axes.transAxes)
        for step in changes:
            axes.axvline(step, color="grey", linestyle=":")
        count_along(axes)
    if demonstrated is not None:
        grid[0].axhline(demonstrated, color="k", linestyle="--", label="demonstrations")
        grid[0].legend()
    figure.supxlabel("steps")
    return figure


def _labels(labels: Sequence[Label]) -> Figure:
    figure, (axes,) = panels(["labels so far"])
    for key in dict.fromkeys(label.key for label in labels):
        steps = sorted(label.step for label in labels if label.key == key)
        counts = [*range(len(steps) + 1), len(steps)]
        along = [0, *steps, max(label.step for label in labels)]
        axes.step(along, counts, where="post", color=_COLOURS.get(key, "grey"), gid=key)
    count_along(axes)
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set_xlabel("steps")
    add_legend(figure)
    return figure

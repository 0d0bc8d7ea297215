"""The report of a study, finished or not: its table, and the GAIRL paper's four figures."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from engine.config.teacher_spec import TeacherSpec
from engine.data.transitions import Array
from engine.report import figures
from engine.report.findings import EVALUATION_SEEDS, TaskFindings, Variant, margin
from engine.report.gathering import gather
from engine.report.page import Absent, Cell, Report, Section, Table
from engine.report.privacy import public_manifest, public_name
from engine.study import records
from engine.study.records import Manifest

_RUNS = "Each run by itself. `gairl study FILE --list` says why one failed."


def report_study(folder: Path, private: bool = False) -> Report:
    """Build a study's report. A `private` one is for its owner, and hides no varied value."""
    manifest = records.load_manifest(folder)
    assert manifest is not None
    if not private:
        manifest = public_manifest(manifest)
    tasks = gather(folder, manifest)
    header = ("task", "method", "seeds", "return", "±95%", "normalised", "demonstrations", "labels")
    summary = Table(header, [_row(task, variant) for task in tasks for variant in task.variants])
    caption = (
        "The mean over the finished seeds of the final policy's return, with Student's interval. "
        "Normalised, a random policy has 0 and the task's optimal return 1; where the study states "
        "none, its best mean does."
    )
    sections = [
        Section("summary", "Results", caption, summary),
        *figure_sections(tasks),
        Section("runs", "Runs", _RUNS, _runs(tasks, manifest)),
    ]
    return Report(manifest.title, sections, list(_notes(manifest, tasks)))


def figure_sections(tasks: Sequence[TaskFindings]) -> Iterator[Section]:
    """The paper's four figures, or those of them that there are results for."""
    colours = figures.choose_colours(tasks)
    yield from _returns([task for task in tasks if task.scale], colours)
    yield from _curves([task for task in tasks if task.scored], colours)
    yield from _variance(tasks, colours)


def _notes(manifest: Manifest, tasks: Sequence[TaskFindings]) -> Iterator[str]:
    results = [result for task in tasks for result in task.results]
    failed = f", and {len(manifest.failures)} failed" * bool(manifest.failures)
    yield f"{len(results)} of {len(manifest.jobs)} runs are finished{failed}."
    if any(TeacherSpec.parse(each.teacher).is_simulated for each in results):
        yield "Labels come from a simulated teacher, not from a person."
    if len(tasks) > len({job.task_title for job in manifest.jobs}) or any(
        variant.apart for task in tasks for variant in task.variants
    ):
        yield "Runs that differ in what the [brackets] name are not averaged together."
    for task in tasks:
        if task.results and not any(result.returns for result in task.results):
            yield f"Returns on {task.title} are unknown: it has no reward, or never paid a run."
        if task.scored and not task.scale:
            yield f"{task.title} is not normalised: random play does as well as its optimal."
    for title, judge in {job.task_title: job.judge for job in manifest.jobs}.items():
        if judge:
            yield f"Returns on {title} are scores by {Path(judge).name}, not the task's reward."
    for task in tasks:
        if task.variants[0].job.judge and any(result.paid is None for result in task.results):
            yield (
                f"Scores on {task.title} were stored by 0.1.0 as plain sums, which can favour "
                "lingering. Remove a run's result.json, and `gairl study` scores it again."
            )


def _mean(values: Sequence[float] | Array) -> float | None:
    return float(np.mean(values)) if len(values) else None


def _number(value: Array) -> float | None:
    return float(value) if np.isfinite(value) else None


def _row(task: TaskFindings, variant: Variant) -> list[Cell]:
    means, results = variant.means, variant.results
    absence = "failed" if variant.failures else "not run"
    return [
        task.title,
        variant.job.variant,
        f"{len(results)} of {len(variant.jobs)}",
        _mean(means) if means else Absent("unknown" if results else absence),
        _number(margin(means)),
        _mean(task.normalised(means)) if task.scale else None,
        _mean(results[0].demonstrations) if results else None,
        _mean([result.labels for result in results]),
    ]


def _returns(tasks: Sequence[TaskFindings], colours: figures.Colours) -> Iterator[Section]:
    rows: list[list[Cell]] = []
    for task in tasks:
        for variant in task.scored:
            job, returns = variant.job, task.normalised(variant.means)
            named = [task.title, job.variant, job.varied.get("alpha")]
            rows.append([*named, _mean(returns), _number(margin(returns)), *(task.scale or ())])
    table = Table(("task", "method", "alpha", "normalised", "±95%", "random", "optimal"), rows)
    draw = partial(figures.final_returns, tasks, colours)
    if any(row[2] is not None for row in rows):
        caption = (
            "Bars are 95% intervals over seeds. Methods whose α is not varied are dashed levels."
        )
        yield Section("returns", "Normalised return against α", caption, table, draw)
    elif rows:
        yield Section("returns", "Normalised return", "A dot is one seed.", table, draw)


def _curves(tasks: Sequence[TaskFindings], colours: figures.Colours) -> Iterator[Section]:
    caption = (
        "The policy is frozen and scored at intervals. A band is the 95% interval over seeds, "
        "and may run past its panel. A dashed level is a final return."
    )
    for kind, discrete in (("discrete", True), ("continuous", False)):
        chosen = [task for task in tasks if task.results[0].discrete == discrete]
        rows = [
            (task.title, variant.job.variant, int(steps), float(mean), _number(spread))
            for task in chosen
            for variant in task.scored
            for steps, mean, spread in zip(*variant.band() or (), strict=True)
        ]
        if rows:
            table = Table(("task", "method", "steps", "return", "±95%"), rows)
            draw = partial(figures.learning_curves, chosen, colours)
            yield Section(
                f"curves-{kind}", f"Learning curves, {kind} actions", caption, table, draw
            )


def _variance(tasks: Sequence[TaskFindings], colours: figures.Colours) -> Iterator[Section]:
    found: dict[str, dict[str, float]] = {}
    for task in tasks:
        policies = {v.job.variant: [result.returns for result in v.results] for v in task.scored}
        for name, returns in (policies | {figures.DEMONSTRATIONS: [task.demonstrations]}).items():
            if (variance := task.variance(returns)) is not None:
                found.setdefault(task.title, {})[name] = variance
    if found:
        rows = [(task, *bar) for task, bars in found.items() for bar in bars.items()]
        caption = (
            f"Of each final policy over its first {EVALUATION_SEEDS} evaluation seeds, an episode "
            "each, averaged over the training seeds. Lower is steadier; a triangle is near zero."
        )
        table = Table(("task", "method", "variance"), rows)
        draw = partial(figures.variances, found, colours)
        yield Section("variance", "Variance between evaluation seeds", caption, table, draw)


def _runs(tasks: Sequence[TaskFindings], manifest: Manifest) -> Table:
    """List the runs, without the text of failures: a user's code may have put anything in it."""
    rows: list[list[Cell]] = []
    names = {job.name: public_name(job) for job in manifest.jobs}
    for task in tasks:
        for variant in task.variants:
            results = dict(zip(variant.finished, variant.results, strict=True))
            for job in variant.jobs:
                named: list[Cell] = [names[job.name], task.title, job.variant, job.seed]
                if result := results.get(job.name):
                    counts = (_mean(result.returns), result.steps, result.labels, result.seconds)
                    rows.append([*named, *counts, "finished"])
                else:
                    state = "failed" if job.name in manifest.failures else "not run"
                    rows.append([*named, *[None] * 4, state])
    header = ("run", "task", "method", "seed", "return", "steps", "labels", "seconds", "state")
    return Table(header, rows)

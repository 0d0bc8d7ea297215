"""The GAIRL paper's four figures, drawn as `gairl report` draws them but from saved results.

Run folders are too large to keep, and the pictures in docs/ have to match the tables.
"""

from collections import defaultdict
from functools import partial

import numpy as np
from pages import MEDIA

from engine.report import figures
from engine.report.findings import TaskFindings, Variant
from engine.report.page import png
from engine.study.paper import DISCRETE
from engine.study.records import Job, Manifest, Point, Result

Saved = dict[str, list[tuple[Job, dict]]]  # a task's runs, by variant


def as_variant(runs: list[tuple[Job, dict]]) -> Variant:
    """Each mean stands in for its list of episodes."""
    variant = Variant()
    for job, row in runs:
        others = {key: [row[key]] if key in row else [] for key in ("random", "demonstrations")}
        unused = {"teacher": "", "steps": 0, "labels": 0, "seconds": 0}
        variant.jobs.append(job)
        variant.results.append(
            Result(returns=[row["mean"]], discrete=job.task in DISCRETE, **others, **unused)
        )
        variant.curves.append([Point(steps, 0, 0, mean) for steps, mean in row.get("curve", [])])
    return variant


def variances(task: TaskFindings, saved: Saved) -> dict[str, float]:
    rows = {name: [row for _, row in runs if "variance" in row] for name, runs in saved.items()}
    found = {name: np.mean([row["variance"] for row in rows[name]]) for name in rows if rows[name]}
    found[figures.DEMONSTRATIONS] = rows["first-part"][0]["demonstrations_variance"]
    return {name: variance / np.ptp(task.scale) ** 2 for name, variance in found.items()}


def draw(manifest: Manifest, rows: list[dict]) -> None:
    saved: dict[str, Saved] = defaultdict(dict)
    for job in (job for job in manifest.jobs if job.seed == 0):
        kind = job.name.removesuffix("seed-0")
        if runs := [(job, row) for row in rows if row["run"].startswith(kind)]:
            saved[job.task_title][job.variant] = runs
    tasks = [
        TaskFindings(title, manifest.optimal[title], list(map(as_variant, variants.values())))
        for title, variants in saved.items()
        if "first-part" in variants
    ]
    discrete = [task for task in tasks if task.results[0].discrete]
    continuous = [task for task in tasks if not task.results[0].discrete]
    spreads = {task.title: variances(task, saved[task.title]) for task in tasks}
    for name, figure, shown in (
        ("returns", figures.final_returns, tasks),
        ("curves-discrete", figures.learning_curves, discrete),
        ("curves-continuous", figures.learning_curves, continuous),
        ("variance", figures.variances, spreads),
    ):
        if shown:
            picture = png(partial(figure, shown, figures.choose_colours(tasks)))
            (MEDIA / f"paper-{name}.png").write_bytes(picture)

"""The paper's experiment and its ablations, for docs/how-it-works/paper-results.md.

    python benchmarks/paper_claims.py                       run what is missing (many hours)
    python benchmarks/paper_claims.py --budget brief        the same with fewer steps
    python benchmarks/paper_claims.py 'cartpole/*/seed-0'   only those, as `gairl study --only`

Each result is saved as it ends, so the command can be stopped and given again: unfinished runs go
on from their checkpoints, under runs/. A task's full runs take the place of its brief ones on the
page once they cover them all.
"""

import argparse
from pathlib import Path

import msgspec
from pages import MEDIA, RESULT_PAGES, ROOT, save_result, saved_results, write_tables
from paper_studies import ABLATIONS, BUDGETS, study_at
from paper_verdicts import default_method, tables
from studies import finish

from engine.envs.workers import allowed_cores
from engine.report.findings import TaskFindings, Variant
from engine.report.page import png
from engine.report.study import figure_sections
from engine.runs.folder import Run
from engine.study import records
from engine.study.runner import select


def summary(folder: Path) -> dict:
    """A run's result and curve as the study stored them, with returns to one decimal place."""
    result = msgspec.to_builtins(records.load(folder / records.RESULT, records.Result))
    for key in ("returns", "demonstrations", "random"):
        result[key] = [round(each, 1) for each in result[key]]
    curve = [
        [x.steps, x.total_steps, x.labels, round(x.mean, 1)] for x in records.load_curve(folder)
    ]
    stops = (Run(folder).read_metrics() or [{}])[-1].get("stops", {})
    return {"gate": "gate" in stops.values(), "curve": curve, "result": result}


def run_missing(budget: str, patterns: list[str], at_once: int) -> None:
    study, folder = study_at(budget), ROOT / "runs" / f"paper-{budget}"
    done = {row["run"] for row in saved_results("paper") if row["budget"] == budget}
    missing = [job for job in select(study.manifest.jobs, patterns) if job.name not in done]
    for job in finish(study, folder, missing, at_once):
        save_result("paper", {"run": job.name, "budget": budget, **summary(folder / job.name)})


def shown_results() -> list[dict]:
    """Each task's results at one budget, so that its runs can be compared."""
    tasks: dict[str, dict[str, dict[str, dict]]] = {}
    for row in saved_results("paper"):
        budgets = tasks.setdefault(row["run"].partition("/")[0], {name: {} for name in BUDGETS})
        budgets[row["budget"]][row["run"]] = row
    chosen = (
        x["full" if x["full"].keys() >= x["brief"].keys() else "brief"] for x in tasks.values()
    )
    return [row for rows in chosen for row in rows.values()]


def write_pages() -> None:
    rows = shown_results() + default_method(saved_results("learning"))
    write_tables(RESULT_PAGES / "paper-results.md", tables(rows))


def findings() -> list[TaskFindings]:
    """The saved results, as `gairl report` would gather them from a study's folder."""
    manifest, rows = study_at("full").manifest, {row["run"]: row for row in shown_results()}
    tasks: dict[str, dict[str, Variant]] = {}
    for job in manifest.jobs:
        if job.name in rows and job.method_title.removesuffix("-first") not in ABLATIONS:
            variant = tasks.setdefault(job.task_title, {}).setdefault(job.variant, Variant())
            variant.jobs.append(job)
            variant.results.append(msgspec.convert(rows[job.name]["result"], records.Result))
            variant.curves.append([records.Point(*point) for point in rows[job.name]["curve"]])
    return [TaskFindings(name, manifest.optimal[name], [*x.values()]) for name, x in tasks.items()]


def draw() -> None:
    for section in figure_sections(findings()):
        (MEDIA / f"paper-{section.name}.png").write_bytes(png(section.draw))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("patterns", nargs="*")
    parser.add_argument("--budget", choices=BUDGETS, default="full")
    parser.add_argument("--jobs", type=int, default=allowed_cores(), help="runs at a time")
    given = parser.parse_args()
    try:
        run_missing(given.budget, given.patterns, given.jobs)
    finally:
        write_pages()
        draw()


if __name__ == "__main__":
    main()

"""`gairl study paper-short`, for the tables and figures in docs/how-it-works/paper-results.md.

    python benchmarks/paper_claims.py                       run what is missing (several hours)
    python benchmarks/paper_claims.py 'cartpole/*/seed-0'   only those, as `gairl study --only`
    python benchmarks/paper_claims.py --reading bonus       with the other reading of the sign

Each result is saved as it ends, so the command can be stopped and given again: unfinished runs go
on from their checkpoints, under runs/.
"""

import argparse
from pathlib import Path

import numpy as np
from pages import RESULT_PAGES, ROOT, save_result, saved_results, write_tables
from paper_figures import draw
from paper_verdicts import default_method, tables
from studies import finish

from engine.envs.workers import allowed_cores
from engine.report.findings import EVALUATION_SEEDS
from engine.runs.folder import Run
from engine.study import records
from engine.study.reading import read_study
from engine.study.runner import select

RESULTS = {"penalty": "paper", "bonus": "paper-bonus"}  # by `gail_reward`
# The default method has its own benchmark, on seeds that it was not tuned on. The true reward has
# no second reading.
LEFT_OUT = {"penalty": ("gairl",), "bonus": ("gairl", "optimal")}


def summary(folder: Path) -> dict:
    result = records.load(folder / records.RESULT, records.Result)
    stops = (Run(folder).read_metrics() or [{}])[-1].get("stops", {})
    figures = {
        "mean": np.mean(result.returns),
        "variance": np.var(result.returns[:EVALUATION_SEEDS], ddof=1),
        "random": np.mean(result.random),
    }
    if shown := result.demonstrations:
        figures["demonstrations"] = np.mean(shown)
        figures["demonstrations_variance"] = np.var(shown[:EVALUATION_SEEDS], ddof=1)
    curve = [[point.steps, round(point.mean, 1)] for point in records.load_curve(folder)]
    rounded = {key: round(float(value), 1) for key, value in figures.items()}
    return {**rounded, "gate": "gate" in stops.values(), "curve": curve}


def run_missing(reading: str, patterns: list[str], at_once: int) -> None:
    study = read_study("paper-short", [f"gail_reward={reading}"])
    folder = ROOT / "runs" / f"claims-{reading}"
    done = {row["run"] for row in saved_results(RESULTS[reading])}
    missing = [
        job
        for job in select(study.manifest.jobs, patterns)
        if job.name not in done and job.method_title not in LEFT_OUT[reading]
    ]
    for job in finish(study, folder, missing, at_once):
        save_result(RESULTS[reading], {"run": job.name, **summary(folder / job.name)})


def _rows() -> list[dict]:
    return saved_results(RESULTS["penalty"]) + default_method(saved_results("learning"))


def write_pages() -> None:
    bonus = saved_results(RESULTS["bonus"])
    write_tables(RESULT_PAGES / "paper-results.md", tables(_rows(), bonus))


def publish() -> None:
    write_pages()
    draw(read_study("paper-short", []).manifest, _rows())


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("patterns", nargs="*")
    parser.add_argument("--reading", choices=RESULTS, default="penalty", help="of the sign")
    parser.add_argument("--jobs", type=int, default=allowed_cores(), help="runs at a time")
    given = parser.parse_args()
    try:
        run_missing(given.reading, given.patterns, given.jobs)
    finally:
        publish()


if __name__ == "__main__":
    main()

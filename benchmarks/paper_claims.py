"""The GAIRL paper's claims against `gairl study paper-short`, for the tables in docs/paper.md.

    python benchmarks/paper_claims.py                       run what is missing (several hours)
    python benchmarks/paper_claims.py 'cartpole/*/seed-0'   only the runs that match

The study is run for each reading of the paper's signs. The command can be stopped and given
again: unfinished runs go on from their checkpoints, under runs/.
"""

import argparse
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

import numpy as np
from pages import NOT_RUN, ROOT, save_result, saved_results, write_tables

from engine.paper import ALPHAS, PAPER
from engine.report.findings import EVALUATION_SEEDS
from engine.runs import Run
from engine.study import records
from engine.study.paper import DISCRETE, OPTIMAL
from engine.study.reading import read_study

STUDY = "paper-short"
READINGS = {"penalty": "`log D`", "bonus": "`-log(1 - D)`"}
UNSIGNED = ("bc", "gairl")  # These methods are the same under both readings.
TASKS = {"cartpole-optimal": "cartpole", **{task: task for task in PAPER}}
SURPASSED_BY = {"cartpole": 2000, "mountaincar": 2000, "lunarlander": 9000}  # steps of part 2


class NotRunError(Exception):
    pass


@dataclass(frozen=True)
class Findings:
    """One task under one reading. `subject` is the method whose claims are judged."""

    rows: list[dict]
    title: str
    reading: str
    subject: str | None = None

    @property
    def task(self) -> str:
        return TASKS[self.title]

    def runs(self, method: str = "subject") -> list[dict]:
        learner = "dqn" if self.task in DISCRETE else "td3"
        best = f"gairl-paper,alpha={PAPER[self.task].alpha}"
        roles = {"subject": self.subject or best, "D": f"{learner}d", "H": f"{learner}h"}
        name = roles.get(method, method)
        reading = "penalty" if name in UNSIGNED else self.reading
        found = [
            row
            for row in self.rows
            if row["reading"] == reading and row["run"].startswith(f"{self.title}/{name}/")
        ]
        if not found:
            raise NotRunError
        return sorted(found, key=lambda row: row["run"])

    def mean(self, method: str = "subject", key: str = "mean") -> float:
        return float(np.mean([row[key] for row in self.runs(method)]))

    @property
    def demos(self) -> float:
        return self.mean("first-part", "demonstrations")

    def is_near_optimal(self) -> bool:
        random = self.mean(key="random")
        return self.mean() - random >= 0.9 * (OPTIMAL[self.task] - random)

    def surpasses_in_time(self) -> bool:
        curves, bar = (
            [row["curve"] for row in self.runs()],
            max(self.demos, self.mean("gail-paper")),
        )
        steps = np.linspace(0, SURPASSED_BY[self.task], 50)
        return np.mean([np.interp(steps, *np.transpose(x)) for x in curves], axis=0).max() > bar

    def best_alpha(self) -> float:
        return max(ALPHAS[::-1], key=lambda alpha: self.mean(f"gairl-paper,alpha={alpha}"))


@dataclass(frozen=True)
class Claim:
    words: str
    holds: Callable[[Findings], bool]
    tasks: tuple[str, ...] = tuple(TASKS)
    of_any_method: bool = False  # so that the default method can stand beside it


LOW = ("cartpole-optimal", *DISCRETE)
CLAIMS = (
    Claim("beats suboptimal demonstrations", lambda x: x.mean() > x.demos, tuple(PAPER), True),
    Claim("is near optimal (90% from random)", Findings.is_near_optimal, of_any_method=True),
    Claim("beats GAIL", lambda x: x.mean() > x.mean("gail-paper"), of_any_method=True),
    Claim(
        "beats both ablations",
        lambda x: x.mean() > max(x.mean("D"), x.mean("H")),
        of_any_method=True,
    ),
    Claim(
        "varies less than suboptimal demonstrations",
        lambda x: x.mean(key="variance") < x.mean("first-part", "demonstrations_variance"),
        tuple(PAPER),
        True,
    ),
    Claim(
        "passes GAIL and the demonstrations in 2,000 steps of part 2 (lander: 9,000)",
        Findings.surpasses_in_time,
        DISCRETE,
    ),
    Claim("is best at α = 1 of the three", lambda x: x.best_alpha() == 1, LOW),
    Claim("part 1 reaches the 0.99 gate", lambda x: x.mean("first-part", "gate") > 0.5),
    Claim("GAIL does not beat the demonstrations", lambda x: x.mean("gail-paper") <= x.demos),
    Claim("H alone beats D alone on simple tasks", lambda x: x.mean("H") > x.mean("D"), LOW),
    Claim(
        "D alone beats H alone on the walkers",
        lambda x: x.mean("D") > x.mean("H"),
        ("hopper", "halfcheetah"),
    ),
    Claim(
        "cloning is the worst",
        lambda x: x.mean("bc") < min(map(x.mean, ("subject", "gail-paper", "D", "H"))),
    ),
)


def verdict(claim: Claim, rows: list[dict], reading: str, subject: str | None = None) -> str:
    found: dict[bool, list[str]] = {True: [], False: []}
    for title in claim.tasks:
        try:
            found[bool(claim.holds(Findings(rows, title, reading, subject)))].append(title)
        except NotRunError:
            continue
    words = [f"**{'yes' if held else 'no'}**: {', '.join(x)}" for held, x in found.items() if x]
    missing = len(claim.tasks) - sum(map(len, found.values()))
    return "; ".join([*words, *[f"{missing} {NOT_RUN}"] * bool(missing)]) if words else NOT_RUN


def tables(rows: list[dict]) -> dict[str, list[list[str]]]:
    claims = [["the paper's claim", *(f"with {x}" for x in READINGS.values()), "default `gairl`"]]
    for claim in CLAIMS:
        default = verdict(claim, rows, "penalty", "gairl") if claim.of_any_method else ""
        claims.append([claim.words, *(verdict(claim, rows, x) for x in READINGS), default])

    def cell(findings: Findings, method: str) -> str:
        try:
            return ", ".join(f"{row['mean']:.0f}" for row in findings.runs(method))
        except NotRunError:
            return NOT_RUN

    methods = {"first-part": "part 1", "subject": "`gairl-paper`", "D": "D alone", "H": "H alone"}
    methods |= {name: f"`{name}`" for name in ("gail-paper", *UNSIGNED)}
    returns = [["task", "reward", "demonstrations", *methods.values()]]
    for findings in (Findings(rows, title, reading) for title in TASKS for reading in READINGS):
        if cell(findings, "first-part") != NOT_RUN:
            named = [findings.title, READINGS[findings.reading], f"{findings.demos:.0f}"]
            returns.append([*named, *(cell(findings, method) for method in methods)])
    return {"claims": claims, "returns": returns}


def summary(folder: Path, result: records.Result) -> dict:
    stops = (Run(folder).read_metrics() or [{}])[-1].get("stops", {})
    figures = {
        "mean": np.mean(result.returns),
        "variance": np.var(result.returns[:EVALUATION_SEEDS], ddof=1),
        "demonstrations": np.mean(result.demonstrations),
        "demonstrations_variance": np.var(result.demonstrations[:EVALUATION_SEEDS], ddof=1),
        "random": np.mean(result.random),
    }
    curve = [[point.steps, round(point.mean, 1)] for point in records.load_curve(folder)]
    rounded = {key: round(float(value), 1) for key, value in figures.items()}
    return {**rounded, "gate": "gate" in stops.values(), "curve": curve}


def run_missing(reading: str, patterns: list[str], jobs: int | None) -> None:
    folder = ROOT / "runs" / f"claims-{reading}"
    done = {row["run"] for row in saved_results("paper") if row["reading"] == reading}
    skipped = ("optimal", *(UNSIGNED if reading == "bonus" else ()))
    missing = [
        job.name
        for job in read_study(STUDY).manifest.jobs
        if job.name not in done and job.method_title not in skipped
        if any(fnmatch(job.name, pattern) for pattern in patterns)
    ]
    if not missing:
        return
    options = [f"--out={folder}", f"--set=gail_reward={reading}", *[f"--jobs={jobs}"] * bool(jobs)]
    command = [Path(sys.executable).with_name("gairl"), "study", STUDY, *options]
    try:
        subprocess.run([*command, *(f"--only={name}" for name in missing)], check=False)
    finally:
        for name in missing:
            if result := records.load(folder / name / records.RESULT, records.Result):
                row = {"reading": reading, "run": name, **summary(folder / name, result)}
                save_result("paper", row)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("patterns", nargs="*", default=["*"])
    parser.add_argument("--reading", choices=READINGS, help="only this one")
    parser.add_argument("--jobs", type=int, help="runs at a time")
    given = parser.parse_args()
    try:
        for reading in [given.reading] if given.reading else READINGS:
            run_missing(reading, given.patterns, given.jobs)
    finally:
        write_tables("paper.md", tables(saved_results("paper")))


if __name__ == "__main__":
    main()

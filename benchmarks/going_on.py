"""Whether a run that starts `--from` another meets a new wish and keeps its skill.

python benchmarks/going_on.py gentler --seeds 101 102 103
python benchmarks/going_on.py new-wish --seeds 101 102 103

All labels are a simulated teacher's, one in ten of them wrong.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from pages import NOT_RUN, RESULT_PAGES, ROOT, save_result, saved_results, write_tables
from robots.catalogue import FOLDER, ROBOTS
from robots.demonstrators import demonstrations

import gairl
from engine.config.tasks import find_task
from engine.envs.loading import loading
from engine.runs.folder import find_run
from engine.runs.verdict import Verdict

TEACHERS = ROOT / "examples" / "teachers"
GENTLER_STEPS = 40_000


def gentler(folder: Path, seed: int, origin: Path | None) -> dict:
    """The peg as learning.py teaches it, then a wish for less speed."""
    robot = ROBOTS["peg"]
    settings = robot.settings | {"seed": seed, "workers": 0}
    if origin is None:
        with loading(find_task(robot.task), str(FOLDER)):
            demos, _ = demonstrations("peg", robot.task, {}, robot.demonstrator)
        origin = gairl.train(robot.task, out=folder / "old", demos=demos, **settings)
    settings |= {"teacher": FOLDER / "gentle_peg.py", "steps": GENTLER_STEPS}
    run = gairl.train(robot.task, out=folder / "new", origin=origin, **settings)

    def figures(each: Path) -> dict:
        found = gairl.evaluate(each, seed=seed)
        speed = np.linalg.norm(found.played.next_observations[:, 6:9], axis=1).mean()
        return {"success_rate": found.success_rate, "speed": round(float(speed), 3)}

    return {
        "origin_seed": find_run(origin).settings.seed,
        "before": figures(origin),
        "after": figures(run),
        "verdict": Verdict.load(find_run(run)).words,
    }


def new_wish(folder: Path, seed: int, origin: Path | None) -> dict:
    """CartPole a metre to the left: after a metre to the right, and in a fresh run."""
    right, left = (TEACHERS / f"cartpole_{side}.py" for side in ("right", "left"))

    def train(name: str, teacher: Path, start: Path | None = None) -> Path:
        settings = {"teacher": teacher, "seed": seed, "workers": 0}
        return gairl.train("cartpole", out=folder / name, origin=start, **settings)

    def figures(run: Path) -> dict:
        found = gairl.evaluate(run, episodes=30, seed=seed, teacher=left)
        steps = found.played
        late = [steps.next_observations[rows][-250:, 0].mean() for rows in steps.episodes()]
        return {
            "position": round(float(np.mean(late)), 2),
            "score": round(found.scores.full_length.mean, 1),
            "return": round(found.true.mean, 1),
        }

    origin = origin or train("old", right)
    runs = {"before": origin, "after": train("new", left, origin), "fresh": train("fresh", left)}
    return {name: figures(run) for name, run in runs.items()}


EXPERIMENTS = {"gentler": gentler, "new-wish": new_wish}


def write_pages() -> None:
    def peg(found: dict) -> str:
        return f"speed {found['speed']:.2f}, {found['success_rate']:.0%} succeed"

    def cart(found: dict) -> str:
        return f"position {found['position']:+.2f}, score {found['score']:.0f}"

    table = [["wish", "seed", "the old run", "the new run", "a fresh run"]]
    for row in saved_results("going-on"):
        wish, words = (
            ("peg: gentler", peg)
            if row["experiment"] == "gentler"
            else ("cartpole: left, not right", cart)
        )
        runs = [words(row[run]) if run in row else NOT_RUN for run in ("before", "after", "fresh")]
        table.append([wish, str(row["seed"]), *runs])
    write_tables(RESULT_PAGES / "results.md", {"going-on": table})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("experiment", choices=EXPERIMENTS)
    parser.add_argument("--seeds", type=int, nargs="+", default=[101, 102, 103])
    parser.add_argument("--origin", type=Path, help="a run that met the old wish, for every seed")
    given = parser.parse_args()
    for seed in given.seeds:
        with tempfile.TemporaryDirectory() as scratch:
            found = EXPERIMENTS[given.experiment](Path(scratch), seed, given.origin)
        row = {"experiment": given.experiment, "seed": seed, **found}
        save_result("going-on", row)
        print(row, flush=True)
    write_pages()


if __name__ == "__main__":
    main()

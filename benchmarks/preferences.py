"""Every result in docs/how-it-works/preferences.md, with simulated teachers.

    python benchmarks/preferences.py                  run what is missing, then write the tables
    python benchmarks/preferences.py cartpole/prefs   only what matches, as `gairl study --only`

Runs are kept in runs/preferences, so the command can be stopped and given again. After a change
to the method, delete that folder and benchmarks/results/preferences.jsonl.
"""

import argparse
import json
import os
import subprocess
from contextlib import closing
from itertools import islice
from pathlib import Path

import msgspec
import numpy as np
from flips import count_flips
from pages import MEDIA, NOT_RUN, RESULT_PAGES, ROOT, save_result, saved_results, write_tables
from peers.environments import python_of
from studies import finish

from engine.config.tasks import TASKS
from engine.envs.workers import allowed_cores
from engine.scenes.pictures import gif
from engine.study import records
from engine.study.reading import read_study
from engine.study.runner import select
from engine.viewers.watch import open_playlist

NAME = "preferences"
PEER = "cartpole/imitation"
FOLDER = ROOT / "runs" / NAME
WISHES = ("backflip", "handstand")
FILMS = {"gymnast/gairl/seed-0": "backflip.gif", "handstand/prefs/seed-0": "handstand.gif"}
GIF_SECONDS = 5
FLIP_EPISODES, ENOUGH_FLIPS = 30, 3
COMPARED = ("prefs", "shuffled", "true-reward")
ABLATIONS = ("random-queries", "no-ensemble", "offline-labels", "single-frames", "absolute-scores")


def keep(job: records.Job) -> None:
    result = records.load(FOLDER / job.name / records.RESULT, records.Result)
    curve = [point.mean for point in records.load_curve(FOLDER / job.name)[1:]]
    returns = {"mean": result.returns, "random": result.random, "curve": curve}
    means = {key: round(float(np.mean(values)), 1) for key, values in returns.items()}
    flips = count_flips(FOLDER / job.name, FLIP_EPISODES) if job.task_title == "gymnast" else {}
    save_result(NAME, {"run": job.name, **means, **flips})
    if job.name in FILMS:
        (MEDIA / FILMS[job.name]).write_bytes(film(FOLDER / job.name))


def film(run: Path) -> bytes:
    """The start of what `gairl watch --gif` shows."""
    with closing(open_playlist(str(run), task=None, seed=0, trust=False)) as playlist:
        seconds = playlist.spaces.step_seconds
        return gif(islice(playlist.episode(0).scenes(), round(GIF_SECONDS / seconds)), seconds)


def run_peer(job: records.Job) -> None:
    budget = map(str, (job.seed, TASKS["cartpole"].steps, job.values["labels"]))
    command = [python_of("imitation"), ROOT / "benchmarks" / "peers" / "preferences.py", *budget]
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    said = subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout
    save_result(NAME, {"run": job.name, "mean": round(json.loads(said.splitlines()[-1]), 1)})


def flip_row(row: dict) -> list[str]:
    _, method, seed = row["run"].split("/")
    streaks = np.array(row["in_a_row"])
    return [
        "shuffled" if method == "shuffled" else "the teacher's",
        seed.removeprefix("seed-"),
        f"{np.mean(row['landed']):.1f}",
        f"{np.median(streaks):g} ({streaks.min()} to {streaks.max()})",
        f"{(streaks >= ENOUGH_FLIPS).sum()} of {len(streaks)}",
        f"{sum(row['fell'])} of {len(streaks)}",
    ]


def tables() -> dict[str, list[list[str]]]:
    rows = saved_results(NAME)

    def found(prefix: str, key: str = "mean") -> list[float]:
        return [row[key] for row in rows if row["run"].startswith(f"{prefix}/") and key in row]

    def each(prefix: str, key: str = "mean") -> str:
        return ", ".join(f"{value:.0f}" for value in sorted(found(prefix, key))) or NOT_RUN

    def random(task: str) -> str:
        return f"{np.mean(found(task, 'random')):.0f}" if found(task, "random") else NOT_RUN

    def way(task: str) -> str:
        taught, true = found(f"{task}/prefs"), found(f"{task}/true-reward")
        if not (taught and true):
            return NOT_RUN
        low = np.mean(found(task, "random"))
        return f"{(np.mean(taught) - low) / (np.mean(true) - low):.0%}"

    return {
        "returns": [
            ["task", "random", "`prefs`", "shuffled labels", "true reward", "share of the way"],
            *(
                [task, random(task), *(each(f"{task}/{name}") for name in COMPARED), way(task)]
                for task in ("cartpole", "halfcheetah")
            ),
        ],
        "ablations": [
            ["on CartPole", "final return", "mean after each fifth of the run"],
            *(
                [name.replace("-", " "), *(each(f"cartpole/{name}", x) for x in ("mean", "curve"))]
                for name in ("prefs", *ABLATIONS)
            ),
            ["imitation 1.0.1's preference learner", each(PEER), ""],
        ],
        "flips": [
            [
                *("labels", "seed", "landed flips an episode", "most in a row: median (range)"),
                *(f"episodes with {ENOUGH_FLIPS} in a row", "episodes with a fall"),
            ],
            *sorted(
                (flip_row(row) for row in rows if "in_a_row" in row),
                key=lambda cells: (cells[0] == "shuffled", cells[1]),
            ),
        ],
        "wishes": [
            ["teacher file", "a random policy's score", "`prefs`"],
            *([wish, random(wish), each(f"{wish}/prefs")] for wish in WISHES),
        ],
    }


def write_pages() -> None:
    write_tables(RESULT_PAGES / f"{NAME}.md", tables())


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("patterns", nargs="*")
    parser.add_argument("--jobs", type=int, default=allowed_cores())
    given = parser.parse_args()
    study = read_study(str(ROOT / "benchmarks" / f"{NAME}.toml"))
    ours = study.manifest.jobs
    theirs = [
        msgspec.structs.replace(job, name=f"{PEER}/seed-{job.seed}")
        for job in select(ours, ["cartpole/prefs"])
    ]
    done = {row["run"] for row in saved_results(NAME)}
    missing = [job for job in select([*ours, *theirs], given.patterns) if job.name not in done]
    for job in finish(study, FOLDER, [job for job in missing if job in ours], given.jobs):
        keep(job)
    for job in missing:
        if job in theirs:
            run_peer(job)
    write_pages()


if __name__ == "__main__":
    main()

"""What a key costs when observations are wide, for docs/how-it-works/speed.md.

    python benchmarks/wide.py

The task is synthetic: every observation wanders at random, and the simulated teacher wants two
points among them to be near each other. There are no demonstrations, and the clips are chosen at
random. The dearest key is the one at which the features are chosen anew from all the labels.
Memory is the peak of a process that holds the labels and the reward model, but no learner.
"""

import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from pages import NOT_RUN, RESULT_PAGES, save_result, saved_results, write_tables
from threadpoolctl import threadpool_limits

from engine.config.pacing import ROUND
from engine.config.settings import Settings
from engine.data.rollout import Rollout
from engine.data.spaces import ObservationNormaliser, Spaces
from engine.data.transitions import Transitions
from engine.feedback.baseline_clips import BaselineClips
from engine.feedback.clips import Clip
from engine.feedback.credit import even_credit
from engine.feedback.journal import Journal
from engine.feedback.label_feed import LabelFeed
from engine.interfaces.setup import Setup
from engine.rewards.bayesian.model import BayesianRewardModel
from engine.service.explain import explain
from engine.teachers.judge import Judge
from engine.teachers.objectives import standard_objective
from engine.teachers.query_pool import QueryPool
from engine.teachers.variants import STANDARD

TARGET_SECONDS = {400: 1, 2000: 3}  # by the number of observations
TARGET_GIGABYTES = 1.5
LABELS = 300
EPISODES, EPISODE_STEPS, STRIDE = 50, 20, 0.05  # of the play behind each round of labels
HAND, GOAL = slice(37, 40), slice(251, 254)
HIDDEN_RELATION = ("hand nearer goal", "goal nearer hand")


def random_play(width: int, rng: np.random.Generator) -> Rollout:
    """Random walks from random starts. The actions are the hand's moves."""
    moves = 2 * rng.random((EPISODES, 1 + EPISODE_STEPS, width), np.float32) - 1
    actions = moves[:, 1:, HAND].reshape(-1, 3).copy()
    moves[:, 1:] *= STRIDE
    paths = moves.cumsum(axis=1)
    before, after = paths[:, :-1].reshape(-1, width), paths[:, 1:].reshape(-1, width)
    last = np.arange(1, len(after) + 1) % EPISODE_STEPS == 0
    rewards = -np.linalg.norm(after[:, HAND] - after[:, GOAL], axis=1)
    steps = Transitions(before, actions, after, np.zeros_like(last), last, rewards)
    return Rollout(EPISODES, steps, actions, np.zeros(len(steps)), np.zeros((len(steps), 0)))


def measure(width: int) -> dict:
    threadpool_limits(1)  # as in training
    rng, names = np.random.default_rng(0), [f"obs_{index}" for index in range(width)]
    names[HAND], names[GOAL] = ([f"{point} {axis}" for axis in "xyz"] for point in ("hand", "goal"))
    settings, bound = Settings(task="wide", labels=LABELS, steps=1), np.ones(3, np.float32)
    spaces = Spaces(names, 0.05, False, -bound, bound, EPISODE_STEPS)
    normaliser = ObservationNormaliser.fit(random_play(width, rng).steps.observations)
    with tempfile.TemporaryDirectory() as scratch:
        journal, baseline = Journal(Path(scratch) / "labels"), BaselineClips(Path(scratch) / "play")
        setup = Setup(settings, spaces, normaliser, None)
        model = BayesianRewardModel(setup, LabelFeed(journal, settings), baseline)
        pool, seconds = QueryPool(settings, journal, baseline, model), []
        for given in range(LABELS):
            if given % ROUND == 0:
                pool.offer(play := random_play(width, rng), given)
                judge = Judge(standard_objective("wide"), STANDARD, play, EPISODE_STEPS, rng)
            rows = play.segments(EPISODE_STEPS)[given % ROUND]
            clip = Clip(play.steps[rows], play.poses[rows], even_credit(EPISODE_STEPS))
            pool.record(judge.rate(clip.steps), [clip], "simulated", "clips")
            # After so many labels without a fit, the last but one has to choose features anew.
            if given in (ROUND, LABELS - 2, LABELS - 1):
                began = time.perf_counter()
                snapshot = model.snapshot()
                seconds.append(round(time.perf_counter() - began, 3))
        reasons = explain(snapshot, journal.in_force(), play, names, list("xyz")).reasons
    return {
        "observations": width,
        "worst_seconds": max(seconds),
        "usual_seconds": seconds[-1],
        "gigabytes": round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9, 2),
        "reasons": [reason.phrase for reason in reasons],
    }


def write_pages() -> None:
    newest = {row["observations"]: row for row in saved_results("wide")}
    head = ["observations", "the dearest key", "a usual key", "peak memory"]
    table = [[*head, "the hidden relation is the top reason", "target"]]
    for width, target in TARGET_SECONDS.items():
        cells = [NOT_RUN, "", "", ""]
        if row := newest.get(width):
            found = any(reason in HIDDEN_RELATION for reason in row["reasons"][:1])
            cells = [f"{row[key]:.2f} s" for key in ("worst_seconds", "usual_seconds")]
            cells += [f"{row['gigabytes']:.2f} GB", "yes" if found else "no"]
        table.append([f"{width:,}", *cells, f"{target} s, {TARGET_GIGABYTES} GB"])
    write_tables(RESULT_PAGES / "speed.md", {"wide": table})


def main() -> None:
    for width in TARGET_SECONDS:
        with ProcessPoolExecutor(1) as alone:  # so that the peak is this width's own
            row = alone.submit(measure, width).result()
        save_result("wide", row)
        print(row, flush=True)
    write_pages()


if __name__ == "__main__":
    main()

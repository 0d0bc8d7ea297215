"""Memory over a long run, and fits to very much data, for docs/how-it-works/speed.md.

    python benchmarks/scale.py [memory] [fit]

Times are processor time, so the machine need not be idle.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
from pages import RESULT_PAGES, write_tables

from engine.config.tasks import TASKS
from engine.launch.options import Options
from engine.launch.plan import plan_run
from engine.runs.folder import Run
from engine.training.loop import Training

LABELS, DEMONSTRATION_STEPS = 5000, 1_000_000
REAL_LABELS = 100  # The simulated teacher gives these, and the rest are noisy copies of them.


def memory(folder: Path) -> list[list[str]]:
    """The default method on CartPole, for ten times its default steps, in one process."""
    steps = 10 * TASKS["cartpole"].steps
    plan = plan_run(Options("cartpole", steps=steps, values={"workers": 0}))
    process, peaks = psutil.Process(), np.zeros(10)
    with closing(Training(Run.create(folder, plan.settings), plan.demos.steps)) as training:
        for progress in training.advance():
            tenth = min(9, 10 * progress.steps // steps)
            peaks[tenth] = max(peaks[tenth], process.memory_info().rss / 1e6)
    return [
        ["million steps", *(f"{(tenth + 1) * steps / 1e7:.1f}" for tenth in range(10))],
        ["resident, MB", *(f"{peak:.0f}" for peak in peaks)],
    ]


def fit(folder: Path) -> list[list[str]]:
    """The default method on Hopper."""
    plan = plan_run(Options("hopper", steps=20_000, labels=REAL_LABELS, values={"workers": 0}))
    rng, demos, seconds = np.random.default_rng(0), plan.demos.steps, {}

    def timed(name: str, work: Callable):
        began = time.process_time()
        result = work()
        seconds[name] = time.process_time() - began
        return result

    def blurred(steps):
        noise = rng.normal(0, 0.01, steps.observations.shape).astype(np.float32)
        seen, following = steps.observations + noise, steps.next_observations + noise
        return replace(steps, observations=seen, next_observations=following)

    def copied(label):
        clips = tuple(replace(clip, steps=blurred(clip.steps)) for clip in label.clips)
        return replace(label, clips=clips)

    many = blurred(demos[np.arange(DEMONSTRATION_STEPS) % len(demos)])
    run = Run.create(folder, plan.settings)
    opening = f"start and clone, with {DEMONSTRATION_STEPS:,} demonstration steps"
    with closing(timed(opening, lambda: Training(run, many))) as training:
        list(training.advance())
        journal, model, real = (
            training.journal,
            training.feedback.human,
            training.journal.in_force(),
        )
        for count in (300, 1000, LABELS):
            journal.add(*(copied(real[n % len(real)]) for n in range(len(journal), count - 1)))
            timed(f"first fit of {count:,} labels", model.snapshot)
            timed(f"store label {count:,}", lambda: journal.add(copied(real[0])))
            timed(f"fit again after label {count:,}", model.snapshot)
        play = training.feedback.recent.without_true_reward()
        timed(f"update all rewards on {len(play):,} steps", lambda: training.reward.update(play))
    return [["work", "seconds"], *([name, f"{taken:.3f}"] for name, taken in seconds.items())]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    measures = {"memory": memory, "fit": fit}
    parser.add_argument("names", nargs="*", default=list(measures))
    for name in parser.parse_args().names:
        with tempfile.TemporaryDirectory() as scratch:
            rows = measures[name](Path(scratch) / "run")
        write_tables(RESULT_PAGES / "speed.md", {name: rows})
        print(*("\t".join(row) for row in rows), sep="\n")


if __name__ == "__main__":
    main()

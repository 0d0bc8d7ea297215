"""gairl's side of the speed benchmark."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from stopwatch import Rate, race, serve

from engine.envs.make import EnvFactory
from engine.evaluation.episodes import play_episodes
from engine.evaluation.summary import assess
from engine.launch.options import Options
from engine.launch.plan import plan_run
from engine.runs.folder import Run
from engine.training.loop import Training


@contextmanager
def training(work: dict, **changes) -> Iterator[Training]:
    values = work["settings"] | changes
    plan = plan_run(Options(work["task"], demos=work.get("demos"), values=values))
    with tempfile.TemporaryDirectory() as scratch:
        run = Run.create(Path(scratch) / "run", plan.settings)
        with closing(Training(run, plan.demos and plan.demos.steps)) as opened:
            yield opened


def rate(work: dict, **changes) -> dict:
    with training(work, steps=10**7, **changes) as run:
        clock = Rate(run.steps + work["warm_up"])
        for progress in run.advance():
            if not clock.tick(progress.steps):
                break
    return {"value": clock.value}


def reach(work: dict, **changes) -> dict:
    def trials():
        with training(work, seed=work["seed"], **changes) as run:
            evaluate = partial(_mean_return, run, work)
            yield evaluate
            for _ in run.advance():
                yield evaluate

    with closing(trials()) as running:
        return race(running, work)


def _mean_return(run: Training, work: dict) -> float:
    factory = EnvFactory.of(run.settings)
    played = play_episodes(factory, run.policy, work["episodes"], work["seed"], processes=1)
    return float(played.returns().mean())


def evaluate(work: dict) -> dict:
    began = time.perf_counter()
    found = assess(Run(Path(work["run"])), work["episodes"], seed=0)
    seconds = time.perf_counter() - began
    return {"value": seconds, "return": found.true.mean, "steps": len(found.played)}


def whole_run(work: dict) -> dict:
    began = time.perf_counter()
    with training(work, seed=work["seed"]) as run:
        *_, last = run.advance()
    found = {"value": time.perf_counter() - began, "steps": last.steps}
    return found | {"return": _mean_return(run, work)} if "episodes" in work else found


if __name__ == "__main__":
    serve(rate=rate, race=reach, rl_race=reach, evaluation=evaluate, run=whole_run, prefs=whole_run)

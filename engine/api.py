"""The Python API: train, act, evaluate, export, reuse the learned reward, and label a live run.

Bad input raises InputError, and a run that cannot continue raises RunError.
"""

import signal
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from engine.agent import Agent, LearnedReward
from engine.config.tasks import find_task
from engine.data.serialisation import write_atomically
from engine.envs.make import EnvFactory
from engine.envs.sharing import shares_world
from engine.errors import InputError, RunError
from engine.evaluation.summary import Assessment, assess
from engine.ipc.labeller import Labeller
from engine.launch.options import Options
from engine.launch.plan import plan_run
from engine.runs.folder import Run, find_run
from engine.runs.permissions import open_run
from engine.runs.progress import Progress
from engine.service.headless import train_headless

__all__ = [
    "Agent",
    "InputError",
    "Labeller",
    "LearnedReward",
    "RunError",
    "evaluate",
    "export",
    "resume",
    "train",
]

Report = Callable[[Progress], object]


def train(
    task: str, *, out: str | Path | None = None, report: Report | None = None, **settings: Any
) -> Path:
    """Train a new run, as `gairl train` does, and return its folder.

    Other keywords are settings, such as `steps=50_000`.
    """
    if settings.get("workers") != 0 and EnvFactory(find_task(task)).is_private():
        if settings.get("workers"):
            raise InputError(
                f"Only this program has registered {task}, so workers cannot make it. Leave out "
                f"workers, or register it in a module and name it module:{task}."
            )
        settings["workers"] = 0
    plan = plan_run(Options(task, out=Path(out) if out else None, values=_plain(settings)))
    shares_world(
        EnvFactory.of(plan.settings)
    )  # It may refuse the task, and then no folder is left.
    run = plan.create()
    return _train(run, report)


def resume(
    run: str | Path,
    *,
    steps: int | None = None,
    labels: int | None = None,
    finish: bool = False,
    trust: bool = False,
    report: Report | None = None,
) -> Path:
    """Continue a run, as `gairl resume` does. `steps` and `labels` are new totals."""
    return _train(open_run(run, trust), report, steps, labels, finish)


def evaluate(
    run: str | Path,
    *,
    episodes: int = 100,
    seed: int = 0,
    teacher: str | Path | None = None,
    trust: bool = False,
) -> Assessment:
    """Score a run's frozen policy, as `gairl eval` does."""
    if episodes < 1 or seed < 0:
        raise InputError("episodes must be 1 or more, and seed 0 or more.")
    return assess(open_run(run, trust), episodes, seed, Path(teacher) if teacher else None)


def export(run: str | Path, file: str | Path) -> None:
    """`gairl export`, except that an existing file is replaced."""
    from engine.policy.onnx_export import to_onnx

    found = find_run(run)
    write_atomically(Path(file), to_onnx(found.load_policy(), found.settings.task))


def _plain(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {key: str(x) if isinstance(x, Path) else x for key, x in settings.items()}


def _train(run: Run, report: Report | None, *changes: Any) -> Path:
    result = train_headless(run, report or (lambda progress: None), *changes)
    if result.signal:  # The run is saved, so pass the signal on to the caller's own handler.
        signal.raise_signal(result.signal)
    return run.folder

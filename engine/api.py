"""The Python API: train, evaluate, compare, export, reuse the learned reward, and label a run.

Bad input raises InputError, and a run that cannot continue raises RunError.
"""

import signal
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from engine.agent import Agent, LearnedReward
from engine.config.tasks import find_task
from engine.data.serialisation import write_atomically
from engine.envs.make import EnvFactory
from engine.envs.sharing import shares_world
from engine.errors import InputError, RunError
from engine.evaluation.comparison import Comparison
from engine.evaluation.summary import Assessment, assess
from engine.ipc.labeller import Labeller
from engine.launch.options import Options
from engine.launch.plan import plan_run
from engine.runs.folder import Run, find_run
from engine.runs.permissions import open_run
from engine.runs.progress import Progress
from engine.service.contest import open_contest
from engine.service.headless import train_headless

__all__ = [
    "Agent",
    "InputError",
    "Labeller",
    "LearnedReward",
    "RunError",
    "compare",
    "evaluate",
    "export",
    "resume",
    "train",
]

Report = Callable[[Progress], object]


def train(
    task: str,
    *,
    out: str | Path | None = None,
    origin: str | Path | None = None,
    report: Report | None = None,
    **settings: Any,
) -> Path:
    """Train a new run, as `gairl train` does, and return its folder.

    `origin` is its `--from`. Other keywords are settings, such as `steps=50_000`.
    """
    if settings.get("workers") != 0 and EnvFactory(find_task(task)).is_private():
        if settings.get("workers"):
            raise InputError(
                f"Only this program has registered {task}, so workers cannot make it. Leave out "
                f"workers, or register it in a module and name it module:{task}."
            )
        settings["workers"] = 0
    folder = Path(out) if out else None
    plan = plan_run(Options(task, origin=origin, out=folder, values=_plain(settings)))
    # This may refuse the task, so it comes before the run's folder is made.
    shares_world(EnvFactory.of(plan.settings))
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
    return _train(open_run(run, trust).whole("train"), report, steps, labels, finish)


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


def compare(
    a: str | Path,
    b: str | Path,
    *,
    teacher: str | Path,
    episodes: int = 100,
    seed: int = 0,
    trust: bool = False,
) -> Comparison:
    """Have a teacher file or a simulated teacher compare A with B, as `gairl compare` does."""
    if episodes < 1 or seed < 0:
        raise InputError("episodes must be 1 or more, and seed 0 or more.")
    with closing(open_contest(str(a), str(b), episodes, seed, trust)) as contest:
        return contest.judged_by(str(teacher))


def export(run: str | Path, file: str | Path) -> None:
    """Write a run's policy as ONNX. It replaces an existing ONNX model, but no other file."""
    from engine.policy.onnx_export import to_onnx

    found = find_run(run)
    _check_replaceable(path := Path(file))
    write_atomically(path, to_onnx(found.load_policy(), found.settings.task))


def _check_replaceable(path: Path) -> None:
    """Refuse a path that holds anything but an ONNX model, or an empty file as `tempfile` makes."""
    from onnx.checker import ValidationError, check_model

    if not path.exists():
        return
    with suppress(ValidationError, ValueError):
        if path.is_file():
            if content := path.read_bytes():
                check_model(content)
            return
    raise InputError(f"{path} exists, and is not an ONNX model. Remove it, or choose another name.")


def _plain(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {key: str(x) if isinstance(x, Path) else x for key, x in settings.items()}


def _train(run: Run, report: Report | None, *changes: Any) -> Path:
    with _torch_state_kept():
        result = train_headless(run, report or (lambda progress: None), *changes)
    if result.signal:  # The run is saved, so pass the signal on to the caller's own handler.
        signal.raise_signal(result.signal)
    return run.folder


@contextmanager
def _torch_state_kept() -> Iterator[None]:
    """Restore the caller's torch generator and thread counts, which training sets."""
    import torch
    from threadpoolctl import threadpool_limits

    # Only the thread pools of libraries that are loaded by now can be recorded.
    import engine.training.loop  # noqa: F401

    threads = torch.get_num_threads()
    try:
        with threadpool_limits(None), torch.random.fork_rng(devices=[]):
            yield
    finally:
        torch.set_num_threads(threads)

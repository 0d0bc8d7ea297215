"""The checks of `gairl doctor`. Each tries the real thing, in a process that may crash."""

import os
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from importlib import metadata
from typing import Literal, NamedTuple

from rich.console import Console

from engine.config.tasks import TASKS
from engine.envs.make import EnvFactory, describe
from engine.envs.simulators import SIMULATORS
from engine.envs.workers import Worker, allowed_cores
from engine.errors import InputError, RunError
from engine.launch.options import bundled_demos, task_alone
from engine.policy.frozen import Policy
from engine.scenes.cameras.select import camera_for
from engine.scenes.episodes import episode_scenes, film_episode
from engine.viewers import display

SMALLEST_TERMINAL = (80, 24)


class Finding(NamedTuple):
    verdict: Literal["ok", "note", "broken"]  # A note limits something, but teaching still works.
    subject: str
    found: str
    remedy: str = ""


def examine() -> Iterator[Finding]:
    yield _library("learning", "torch", _differentiate)
    yield from map(_task, TASKS)
    yield from _terminal()
    yield _display()
    yield _cores()


class _Errand:
    def __init__(self, errand: Callable[[], object]) -> None:
        self.run = errand


def _trouble(errand: Callable[[], object]) -> str | None:
    """Run `errand` in another process, and describe what went wrong, if anything did."""
    with closing(Worker(partial(_Errand, errand))) as worker:
        try:
            worker.ask("run")
            worker.answer()
        except (InputError, RunError) as error:
            return str(error)
    return None


def _library(subject: str, package: str, errand: Callable[[], object]) -> Finding:
    try:
        version = metadata.version(package)
    except metadata.PackageNotFoundError:
        return Finding("broken", subject, f"{package} is not installed", f"pip install {package}")
    if trouble := _trouble(errand):
        return Finding("broken", subject, trouble, f"pip install --force-reinstall {package}")
    return Finding("ok", subject, f"{package} {version}")


def _differentiate() -> None:
    try:
        import torch

        torch.ones(1, requires_grad=True).sum().backward()
    except Exception as error:
        raise RunError(f"PyTorch does not work: {error}") from error


def _play_and_draw(task: str) -> None:
    os.dup2(1, 2)  # Send the simulators' banners where a worker's output goes: nowhere.
    settings = task_alone(task)
    env = EnvFactory.of(settings).make()
    camera = camera_for(env)
    played = film_episode(camera, Policy.random(describe(env, settings)), seed=0)
    next(episode_scenes(camera, played.steps, played.poses))


def _task(name: str) -> Finding:
    simulator = next((each for each in SIMULATORS if name in each.tasks), None)
    package = simulator.installed() if simulator else "gymnasium"
    if simulator and not package:
        return Finding("note", name, f"{simulator.name} is not installed", simulator.remedy)
    finding = _library(name, package, partial(_play_and_draw, name))
    if finding.verdict == "ok" and bundled_demos(TASKS[name]) is None:
        remedy = "Reinstall gairl, or give your own with --demos."
        return Finding("note", name, "its demonstrations are missing", remedy)
    return finding


def _terminal() -> Iterator[Finding]:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        remedy = "The console needs one: over SSH, use `ssh -t`. `gairl train` does not."
        yield Finding("note", "terminal", "input or output is not a terminal", remedy)
        return
    console, (columns, rows) = Console(), shutil.get_terminal_size()
    least_columns, least_rows = SMALLEST_TERMINAL
    if columns < least_columns or rows < least_rows:
        remedy = f"Enlarge it to {least_columns}x{least_rows} or more."
        yield Finding("note", "terminal", f"{columns}x{rows}", remedy)
    else:
        yield Finding("ok", "terminal", f"{columns}x{rows}")
    if console.no_color:
        yield Finding("ok", "colour", "off, as NO_COLOR asks")
    elif console.color_system in ("256", "truecolor"):
        yield Finding("ok", "colour", console.color_system)
    else:
        remedy = "Set TERM=xterm-256color, or TERM=tmux-256color inside tmux."
        yield Finding("note", "colour", "16 colours or none", remedy)
    if console.encoding.startswith("utf"):
        yield Finding("ok", "characters", "UTF-8. If ⣀⣤⣶⣿ is not a ramp of dots, change the font.")
    else:
        remedy = "Set LANG=C.UTF-8, and start tmux with -u."
        yield Finding("broken", "characters", f"{console.encoding} has no braille", remedy)


def _open_windows() -> None:
    os.dup2(1, 2)
    display.require_display()
    display.require_pygame()
    display.require_opengl()


def _display() -> Finding:
    if trouble := _trouble(_open_windows):
        found, _, remedy = trouble.partition(". ")
        return Finding("note", "pop-out viewer", found, remedy)
    return Finding("ok", "pop-out viewer", "the display opens windows, with OpenGL")


def _cores() -> Finding:
    allowed, present = allowed_cores(), os.cpu_count() or 1
    found = f"{allowed} of {present} allowed"
    if allowed > 1:
        return Finding("ok", "cores", found)
    remedy = "Training and the console will share it. Ask taskset or your scheduler for more."
    return Finding("note", "cores", found, remedy)

"""What a simulated teacher judges by: the task's own objective, or that of a teacher file."""

import runpy
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from engine.data.frames import are_frames, pixels
from engine.data.transitions import Array, Transitions
from engine.envs.check import SIMULATED_TEACHER, check_rewards
from engine.errors import InputError, describe_exception
from engine.feedback.clips import Clip


@dataclass(frozen=True)
class TeacherObjective:
    score: Callable[[Transitions], Array]  # a number for each step
    outcome: Callable[[Transitions], int]  # +1, -1 or 0, for steps that end in a termination
    sees_success: bool = True  # whether the task's own success flag marks its goal

    def reached(self, episode: Clip) -> bool:
        if self.sees_success and episode.succeeded is not None:
            return episode.succeeded
        return episode.terminated and self.outcome(episode.steps) > 0


def _true_reward(steps: Transitions) -> Array:
    if steps.rewards is None:
        raise InputError("This task gives no reward to judge by. Use --teacher FILE.py.")
    check_rewards(steps, SIMULATED_TEACHER)
    return steps.rewards


def _upright_and_central(steps: Transitions) -> Array:
    position, _, angle, _ = steps.next_observations.T
    return -np.abs(angle) / 0.21 - 0.5 * np.abs(position) / 2.4


def _high_and_fast(steps: Transitions) -> Array:
    position, speed = steps.next_observations.T
    return np.sin(3 * position) + 600 * speed**2


def stillness(steps: Transitions) -> Array:
    """A wish that any task of states can be given: that as little as possible changes."""
    return -np.linalg.norm(steps.next_observations - steps.observations, axis=1)


def _by_last_reward(steps: Transitions) -> int:
    """For an unknown task, an end is a goal if it pays more than every step shown before it."""
    rewards = _true_reward(steps)
    return 1 if rewards[-1] > (rewards[:-1].max() if len(rewards) > 1 else 0.0) else -1


_OBJECTIVES = {
    "cartpole": TeacherObjective(_upright_and_central, lambda steps: -1),
    "mountaincar": TeacherObjective(_high_and_fast, lambda steps: 1),
    "lunarlander": TeacherObjective(
        _true_reward, lambda steps: 1 if _true_reward(steps)[-1] > 0 else -1
    ),
    "double-pendulum": TeacherObjective(_true_reward, lambda steps: -1),
    "hopper": TeacherObjective(_true_reward, lambda steps: -1),
}


def standard_objective(task: str) -> TeacherObjective:
    """The built-in objective for a task. One without its own is judged by the true reward."""
    return _OBJECTIVES.get(task, TeacherObjective(_true_reward, _by_last_reward))


def _own(observations: Array) -> Array:
    """Copy observations for a user's code, with images decoded to uint8 pixels."""
    return np.array(pixels(observations) if are_frames(observations) else observations)


def objective_from_file(path: Path, original: Path | None = None) -> TeacherObjective:
    """Execute a teacher file, which defines `score` and optionally `outcome`.

    The file may import the modules beside it or, if it is a copy, those beside its `original`.
    """

    def attempt(what: str, call: Callable[[], object]) -> object:
        try:
            return call()
        except (Exception, SystemExit) as error:
            raise InputError(f"{what} {path} raised {describe_exception(error)}.") from error

    if not path.is_file():
        raise InputError(f"There is no teacher file {path}.")
    if (beside := str((original or path).parent.absolute())) not in sys.path:
        sys.path.append(beside)  # last, so that nothing there shadows a package
    defined = attempt("Loading", lambda: runpy.run_path(str(path)))
    assert isinstance(defined, dict)
    if not callable(defined.get("score")):
        raise InputError(f"{path} must define score(observations, actions, next_observations).")

    def score(steps: Transitions) -> Array:
        given = (_own(steps.observations), steps.actions.copy(), _own(steps.next_observations))
        scores = np.asarray(
            attempt("score in", lambda: np.asarray(defined["score"](*given), float))
        )
        if scores.shape != (len(steps),):
            raise InputError(
                f"score in {path} must give one number a step, but gave shape {scores.shape} "
                f"for {len(steps)} steps."
            )
        if not np.isfinite(scores).all():
            raise InputError(f"score in {path} gave NaN or an infinity.")
        return scores

    def outcome(steps: Transitions) -> int:
        judge = defined.get("outcome", lambda observation: 0)
        verdict = attempt("outcome in", lambda: judge(_own(steps.next_observations[-1])))
        if np.ndim(verdict) or verdict not in (-1, 0, 1):  # type: ignore[arg-type]
            raise InputError(f"outcome in {path} must give +1, -1 or 0, but gave {verdict!r}.")
        return int(verdict)

    return TeacherObjective(score, outcome, sees_success=False)

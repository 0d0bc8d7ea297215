"""Detects a broken environment, by a few random steps before a run and by checks as it plays."""

import gymnasium as gym
import numpy as np

from engine.config.methods import METHODS
from engine.config.settings import Settings
from engine.data.frames import are_frames
from engine.data.transitions import Array, Transitions
from engine.errors import InputError, RunError, describe_exception

STEPS = 32
SIMULATED_TEACHER = "the simulated teacher to judge by"
_REMEDY = "Use --teacher FILE.py or `gairl teach`, with a method that learns from labels."


def trial_steps(env: gym.Env, settings: Settings | None = None) -> Transitions:
    """Play a few random steps and check them. Rewards are checked only if `settings` need them."""
    name = env.spec.id if env.spec else "The environment"
    rows = []
    env.action_space.seed(0)
    try:
        seen, _ = env.reset(seed=0)
        for _ in range(STEPS):
            seen, action = np.array(seen), env.action_space.sample()
            following, reward, terminated, truncated, _ = env.step(action)
            rows.append((seen, action, np.array(following), terminated, truncated, reward))
            seen = env.reset()[0] if terminated or truncated else following
        steps = Transitions.from_rows(rows)
    except RunError:
        raise
    except Exception as error:
        raise InputError(f"{name} failed in a trial: {describe_exception(error)}.") from error
    for observations in (steps.observations, steps.next_observations):
        if observations.shape[1:] != env.observation_space.shape:
            raise InputError(
                f"{name} gave observations of shape {observations.shape[1:]}, "
                f"but its observation_space has shape {env.observation_space.shape}."
            )
        if not _is_finite(observations):
            raise InputError(f"{name} gave an observation that is NaN or infinite.")
    if settings and (reader := reward_reader(settings)):
        if env.has_wrapper_attr("reward_is_none") and env.get_wrapper_attr("reward_is_none"):
            raise InputError(f"{settings.task} gives no reward for {reader}. {_REMEDY}")
        check_rewards(steps, reader)
    return steps


def reward_reader(settings: Settings) -> str | None:
    """Say, for an error message, what in a run needs the true reward, and why."""
    if METHODS[settings.method].uses_true_reward:
        return f"{settings.method} to learn from"
    return SIMULATED_TEACHER if settings.teacher_spec.kind == "simulated" else None


def check_rewards(steps: Transitions, reader: str) -> None:
    assert steps.rewards is not None
    if (faulty := steps.rewards[~np.isfinite(steps.rewards)]).size:
        value = "NaN" if np.isnan(faulty[0]) else "infinite"
        raise RunError(
            f"The environment's reward was {value} on {faulty.size:,} of {len(steps):,} steps, "
            f"and it must be a finite number for {reader}."
        )


def _is_finite(observations: Array) -> bool:
    return are_frames(observations) or bool(np.isfinite(observations).all())


def check_observed(*observations: Array) -> None:
    if not all(map(_is_finite, observations)):
        raise RunError("The environment gave an observation that is NaN or infinite.")

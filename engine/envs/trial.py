"""Showing a broken environment up: by a few random steps before a run, and as it plays."""

import gymnasium as gym
import numpy as np

from engine.errors import InputError, RunError, describe_exception
from engine.frames import are_frames
from engine.transitions import Array, Transitions

STEPS = 32


def trial_steps(env: gym.Env) -> Transitions:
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
    return steps


def _is_finite(observations: Array) -> bool:
    return are_frames(observations) or bool(np.isfinite(observations).all())


def check_observed(*observations: Array) -> None:
    if not all(map(_is_finite, observations)):
        raise RunError("The environment gave an observation that is NaN or infinite.")

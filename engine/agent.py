"""What a run learned, for use in other programs: its policy, and its reward."""

import math
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Discrete

from engine.data.frames import STACK, frame_shape, from_stacks
from engine.data.gym_spaces import Observed, levers_of
from engine.data.parts import Part, flat_row
from engine.data.spaces import Spaces
from engine.data.transitions import Array, Transitions
from engine.envs.flat import native_action
from engine.errors import InputError
from engine.runs.folder import find_run
from engine.runs.permissions import open_run

USUAL_STEPS = 2000  # the window of the running mean that is subtracted from the learned reward


class Agent:
    """A run's policy, in NumPy. With `env`, a Box's actions have its own shape and type."""

    def __init__(self, run: str | Path, env: gym.Env | None = None) -> None:
        self.policy, self._env = find_run(run).load_policy(), env
        spaces = self.policy.spaces
        self._parts = spaces.parts if env is None else _fitting_parts(env, spaces, run)

    def act(self, observation: Any) -> Any:
        """The best action for one observation."""
        env, spaces = self._env, self.policy.spaces
        row = _row(spaces, self._parts, observation)
        if row.shape != (spaces.observation_size,):
            raise InputError(
                f"The policy takes {spaces.observation_size} numbers, not shape {row.shape}."
            )
        action = self.policy.act(row[None])[0]
        if spaces.levers:
            return spaces.levers.native(action)
        if spaces.discrete:
            return int(action)
        if env and isinstance(env.action_space, Box):
            return native_action(env.action_space, action)
        return action


class LearnedReward(gym.Wrapper):
    """Replaces the reward with the one a run learned. The original is in `info["true_reward"]`.

    As in training, usual play earns 0, and a termination earns the value of everything after it, at
    the run's `discount`. By default, usual play is this environment's recent play, whose running
    mean is subtracted: measured against the trained agent, a beginner would score so badly that it
    would learn to fail at once. With `recentre` off, usual play is the trained agent's, and the
    reward is a fixed function of the step.
    """

    def __init__(
        self, env: gym.Env, run: str | Path, recentre: bool = True, trust: bool = False
    ) -> None:
        # It loads torch, which `Agent` does without.
        from engine.training.reward_sources import load_reward

        super().__init__(env)
        self._recentre, self._centre, self._counted = recentre, 0.0, 0
        opened = open_run(run, trust)
        self.discount, self._spaces = opened.settings.discount, opened.load_policy().spaces
        self._parts = _fitting_parts(env, self._spaces, run)
        self._reward = load_reward(opened)

    def reset(self, **keywords: Any) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(**keywords)
        self._seen = _row(self._spaces, self._parts, observation)
        return observation, info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observation, true_reward, terminated, truncated, info = self.env.step(action)
        seen, self._seen = self._seen, _row(self._spaces, self._parts, observation)
        taken = _flat_action(self._spaces, action)
        step = Transitions.from_rows([(seen, taken, self._seen, terminated, truncated, None)])
        reward = float(self._reward.score(step.without_true_reward())[0])
        if self._recentre and not terminated:
            self._counted += 1
            self._centre += (reward - self._centre) / min(self._counted, USUAL_STEPS)
        info = {**info, "true_reward": true_reward}
        return observation, reward - self._centre, terminated, truncated, info


def _flat_action(spaces: Spaces, action: Any) -> Any:
    if levers := spaces.levers:
        return levers.actions(levers.nearest(np.ravel(action))[None])[0]
    within = np.clip(np.ravel(action), spaces.low, spaces.high)
    return int(within[0]) if spaces.discrete else within.astype(np.float32)


def _row(spaces: Spaces, parts: list[Part], observation: Any) -> Array:
    """Convert one Gymnasium observation to the flat row that the policy takes, unless it is one."""
    if spaces.frame is None:
        try:
            if parts and not _is_flat(spaces, observation):
                observation = flat_row(parts, observation)
            return np.array(observation, np.float32)
        except (LookupError, TypeError, ValueError) as error:
            raise InputError(f"That is not an observation of this task: {error!r}.") from error
    frames = from_stacks(np.asarray(observation)[None])
    if frames is None or frame_shape(frames) != spaces.frame:
        raise InputError(
            f"The policy takes {STACK} uint8 frames of {spaces.frame}, as "
            f"gymnasium.wrappers.FrameStackObservation gives, not shape {np.shape(observation)}."
        )
    return frames[0]


def _is_flat(spaces: Spaces, observation: Any) -> bool:
    if isinstance(observation, np.ndarray):
        return observation.shape == (spaces.observation_size,)
    listed = isinstance(observation, list | tuple) and all(map(np.isscalar, observation))
    return listed and len(observation) == spaces.observation_size


def _fitting_parts(env: gym.Env, spaces: Spaces, run: str | Path) -> list[Part]:
    """What the environment's observations are made of, once it is seen to suit the run."""
    observed, acted, levers = env.observation_space, env.action_space, spaces.levers
    parts = [] if spaces.frame else Observed.of(observed).states
    size = math.prod(observed.shape or ()) if spaces.frame else sum(x.flat_size for x in parts)
    if levers:
        action, suits = f"levers of {levers.counts} positions", levers_of(acted) == levers
    else:
        kind = Discrete if spaces.discrete else Box
        action = f"a {kind.__name__} of {spaces.action_size}"
        suits = isinstance(acted, kind) and gym.spaces.flatdim(acted) == spaces.action_size
    if size != spaces.raw_size or not suits:
        raise InputError(
            f"{run} observes {spaces.raw_size} numbers and acts in {action}. "
            f"This environment has {size}, and {acted}."
        )
    return parts

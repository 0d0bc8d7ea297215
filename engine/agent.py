"""What a run learned, for use in other programs: its policy, and its reward."""

from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Discrete

from engine.data.frames import STACK, frame_shape, from_stacks
from engine.data.spaces import Spaces
from engine.data.transitions import Array, Transitions
from engine.envs.make import native_action
from engine.errors import InputError
from engine.runs.folder import find_run
from engine.runs.permissions import open_run

USUAL_STEPS = 2000  # the window of the running mean that is subtracted from the learned reward


class Agent:
    """A run's policy, in NumPy. With `env`, observations and actions are in that env's types."""

    def __init__(self, run: str | Path, env: gym.Env | None = None) -> None:
        self.policy, self._env = find_run(run).load_policy(), env
        if env is not None:
            _check_fit(env, self.policy.spaces, run)

    def act(self, observation: Any) -> Any:
        """The best action for one observation."""
        env, spaces = self._env, self.policy.spaces
        row = _row(spaces, env, observation)
        if row.shape != (spaces.observation_size,):
            raise InputError(
                f"The policy takes {spaces.observation_size} numbers, not shape {row.shape}."
            )
        action = self.policy.act(row[None])[0]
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
        _check_fit(env, self._spaces, run)
        self._reward = load_reward(opened)

    def reset(self, **keywords: Any) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(**keywords)
        self._seen = _row(self._spaces, self.env, observation)
        return observation, info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observation, true_reward, terminated, truncated, info = self.env.step(action)
        seen, self._seen = self._seen, _row(self._spaces, self.env, observation)
        spaces = self._spaces
        within = np.clip(np.ravel(action), spaces.low, spaces.high)
        taken = int(within[0]) if spaces.discrete else within.astype(np.float32)
        step = Transitions.from_rows([(seen, taken, self._seen, terminated, truncated, None)])
        reward = float(self._reward.score(step.without_true_reward())[0])
        if self._recentre and not terminated:
            self._counted += 1
            self._centre += (reward - self._centre) / min(self._counted, USUAL_STEPS)
        info = {**info, "true_reward": true_reward}
        return observation, reward - self._centre, terminated, truncated, info


def _row(spaces: Spaces, env: gym.Env | None, observation: Any) -> Array:
    """Convert one Gymnasium observation to the flat row that the policy takes."""
    if spaces.frame is None:
        flat = gym.spaces.flatten(env.observation_space, observation) if env else observation
        return np.array(flat, np.float32)
    frames = from_stacks(np.asarray(observation)[None])
    if frames is None or frame_shape(frames) != spaces.frame:
        raise InputError(
            f"The policy takes {STACK} uint8 frames of {spaces.frame}, as "
            f"gymnasium.wrappers.FrameStackObservation gives, not shape {np.shape(observation)}."
        )
    return frames[0]


def _check_fit(env: gym.Env, spaces: Spaces, run: str | Path) -> None:
    found = [gym.spaces.flatdim(space) for space in (env.observation_space, env.action_space)]
    kind = Discrete if spaces.discrete else Box
    if found != [spaces.raw_size, spaces.action_size] or not isinstance(env.action_space, kind):
        raise InputError(
            f"{run} observes {spaces.raw_size} numbers and acts in a {kind.__name__} of "
            f"{spaces.action_size}. This environment has {found[0]}, and {env.action_space}."
        )

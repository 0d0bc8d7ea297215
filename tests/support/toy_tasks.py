"""Tiny environments whose right answers are known, and short runs on them."""

from contextlib import closing
from pathlib import Path

import gymnasium as gym
import numpy as np
from gymnasium.envs.classic_control import CartPoleEnv
from gymnasium.spaces import Box, Discrete

from engine.config.methods import METHODS
from engine.config.settings import Settings
from engine.data.transitions import Transitions
from engine.runs.folder import Run

COUNTING = "toy_tasks:Counting-v0"
MATCHING = "toy_tasks:Matching-v0"
SCRAMBLED = "toy_tasks:ScrambledCartPole-v0"


class Counting(gym.Env):
    """Observes the steps so far and pays 1 for each, in an array that it keeps overwriting."""

    observation_space = Box(0, np.inf, (1,))

    def __init__(self, ends_at=None, by=1, continuous=False):
        self.ends_at, self.by, self.count = ends_at, by, np.zeros(1, np.float32)
        self.action_space = Box(-1, 1, (1,)) if continuous else Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.count[0] = 0
        return self.count, {}

    def step(self, action):
        self.count += self.by
        return self.count, 1.0, bool(self.count[0] == self.ends_at), False, {}


class Matching(gym.Env):
    """One step: it shows 3 or 5, and pays for the action nearest to that."""

    observation_space = Box(3, 5, (1,))

    def __init__(self, continuous=False):
        self.action_space = Box(2, 6, (1,)) if continuous else Discrete(3, start=3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.shown = self.np_random.choice([3, 5], 1).astype(np.float32)
        return self.shown, {}

    def step(self, action):
        return self.shown, -float(np.square(action - self.shown)[0]), True, False, {}


class ScrambledCartPole(CartPoleEnv):
    def __init__(self, scramble=False):
        super().__init__()
        self.noise = np.random.default_rng(0) if scramble else None

    def step(self, action):
        observation, reward, *rest = super().step(action)
        return observation, self.noise.normal(0, 100) if self.noise else reward, *rest


gym.register("Counting-v0", Counting, max_episode_steps=5)
gym.register("Matching-v0", Matching)
gym.register("ScrambledCartPole-v0", ScrambledCartPole, max_episode_steps=500)


def small(task="cartpole", method="gairl", **changes):
    """Settings for a run of about a second."""
    sizes = {"steps": 1200, "labels": 0, "envs": 4, "rollout_steps": 64, "workers": 0}
    work = {"hidden": [16], "batch_size": 64, "epochs": 2, "clone_updates": 20}
    chosen = {**METHODS[method].defaults, **sizes, **work, **changes}
    return Settings(task=task, method=method, **chosen)


def train(run, demos=None, stop_after=None):
    """Train a run to its end, or save it after so many updates. Returns the closed `Training`."""
    from engine.training.loop import Training

    with closing(Training(run, demos)) as training:
        for count, _ in enumerate(training.advance(), start=1):
            if count == stop_after:
                training.save()
                break
    return training


def trained(name, settings, demos=None):
    return train(Run.create(Path(name), settings), demos)


def weights(training):
    policy = training.policy
    return np.concatenate([each.ravel() for each in (*policy.weights, *policy.biases)])


def counted(start, stop, **columns):
    """Steps whose one observation is their number."""
    numbers = np.arange(start, stop, dtype=np.float32)[:, None]
    plain = {
        "observations": numbers,
        "actions": np.zeros(len(numbers), np.int64),
        "next_observations": numbers + 1,
        "terminations": np.zeros(len(numbers), bool),
        "truncations": np.zeros(len(numbers), bool),
    }
    return Transitions(**plain | {name: np.asarray(column) for name, column in columns.items()})
